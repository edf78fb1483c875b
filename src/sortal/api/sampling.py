"""`sample`: random rows for a person to check."""

from typing import Any

from sortal.api.output import Output, table_output
from sortal.evaluation import draw_sample
from sortal.tables import Columns, ReadOptions, column_names, open_table
from sortal.tables.money import money_of


def sample(
    data: Any,
    n: int,
    *,
    output: Output = None,
    amount: str | None = None,
    quantity: str | None = None,
    unit_price: str | None = None,
    seed: int = 0,
    text: Columns = None,
    sheet: str | None = None,
    encoding: str | None = None,
    exact: bool = False,
) -> Any:
    """`n` random rows, with `sortal_row`, `sortal_weight` and an empty `sortal_checked` added.

    With `amount`, or `quantity` and `unit_price`, a row's chance follows its money. Otherwise an audit's output is
    stratified by verdict.
    """
    source = open_table(
        data,
        [*(column_names(text) or ["text"]), *filter(None, [amount, quantity, unit_price])],
        ReadOptions(sheet, encoding),
    )
    with table_output(output, source, exact=exact, rows=n if isinstance(n, int) else 0) as out:
        drawn = draw_sample(source, n, money_of(source, amount, quantity, unit_price), seed, text)
        out.write(drawn.table)
    return out.result({"population": drawn.population, "method": drawn.method})
