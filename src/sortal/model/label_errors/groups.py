"""The column whose rows are held out together when labels are judged."""

from sortal.model.labelled import Labelled

NO_GROUP = "none"  # As the user's choice of column.


def group_column(table: Labelled, asked: str | None) -> str | None:
    """The column that was asked for, or else one whose heading means buyer or supplier. The choice is logged."""
    source = table.source
    if asked == NO_GROUP and asked not in source.schema.names:
        return None
    if asked:
        return source.column("group", asked)
    usual = (name for role in ("buyer", "supplier") for name in source.candidates(role))
    column = next((name for name in usual if name not in (*table.text, table.label)), None)
    source.say_columns(group=column)
    return column
