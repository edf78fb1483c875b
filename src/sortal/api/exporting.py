"""`export`: the results of a review, as tables."""

import logging
from contextlib import closing
from pathlib import Path
from typing import Any

from sortal.api.output import Output, same_place, table_output
from sortal.api.reviewing import open_state
from sortal.errors import InputError
from sortal.reviewing import EXPORTS, ReviewState, TableOptions, checked_rows
from sortal.tables.databases import Query

_log = logging.getLogger("sortal")


def export(
    file: str | Path | Query,
    *,
    table: Output = None,
    corrections: Output = None,
    rules: Output = None,
    checked: Output = None,
    label_map: Output = None,
    store: str | Path | None = None,
    exact: bool = False,
) -> Any:
    """Write the results of the review of a file, which may still be running. Gives a `Written` for each, by name.

    `table` is every row with the decisions applied, `corrections` the decided texts, `rules` the keyword rules,
    `label_map` the merged classes, and `checked` the checked rows of a sample. With none of these, it returns the
    finished table as an Arrow table.
    """
    asked = {"checked": checked, "table": table, "corrections": corrections, "rules": rules, "label_map": label_map}
    outputs = {what: output for what, output in asked.items() if output is not None}
    if same_place(*outputs.values()):
        raise InputError("Two outputs have the same name. Give each its own.")
    state = open_state(file, store, TableOptions(), snapshot=True)
    with closing(state.store):
        if not outputs:
            return write_export(state, "table", None)
        return {what: write_export(state, what, output, exact) for what, output in outputs.items()}


def write_export(state: ReviewState, what: str, output: Output, exact: bool = False) -> Any:
    """Write one of `EXPORTS`, and give its `Written`. Without an output, give the table."""
    rows = len(state.table.row_entries) if what == "table" else 0
    with table_output(output, state.table.source, exact=exact, inputs=[state.store.path], rows=rows) as out:
        for part in EXPORTS[what](state):
            out.write(part)
    left_out = checked_rows(state).left_out if what == "checked" else 0
    if left_out:
        _log.warning(
            f"Left out {left_out:,} decided rows that follow an open card, to keep the sample random. Decide that card."
        )
    return out.result({"left_out": left_out} if what == "checked" else {})
