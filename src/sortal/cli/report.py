"""`sortal report`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from sortal.cli import options as o
from sortal.cli.console import call, say
from sortal.cli.money import Quantity, UnitPrice
from sortal.messages import number

_NO_MONEY = "name their money with --amount"


def command(
    data: o.Files,
    output: Annotated[Path, Option("--output", "-o", metavar="PAGE", help="The HTML page to write.")],
    amount: Annotated[str | None, Option(metavar="COL", help="The money of each row. Default: by its name.")] = None,
    quantity: Quantity = None,
    unit_price: UnitPrice = None,
    measure: Annotated[
        str | None, Option(metavar="estimated|awarded|paid", help="What the amounts are, if their name does not say.")
    ] = None,
    by: Annotated[
        list[str] | None,
        Option(metavar="COL", help="Split by a column, or by year, quarter, month or COL:month. Repeatable."),
    ] = None,
    totals: Annotated[
        Path | None, Option(metavar="OUT", help="The table of totals. Default: NAME-totals.csv, beside the page.")
    ] = None,
    model: Annotated[
        str | None,
        Option("--model", "-m", metavar="MODEL", help="Gives the tree, and codes a file that has no codes."),
    ] = None,
    checked: o.Checked = None,
    taxonomy: o.TaxonomyFiles = None,
    label: Annotated[str | None, Option(metavar="COL", help="Codes that take the place of the model's.")] = None,
    ids: Annotated[
        list[str] | None, Option("--id", metavar="COL", help="An id that is counted once. Repeat it to join several.")
    ] = None,
    status: Annotated[
        list[str] | None, Option(metavar="COL", help="A column that marks cancelled items. Repeatable.")
    ] = None,
    keep_cancelled: Annotated[bool, Option("--keep-cancelled", help="Count cancelled and failed items too.")] = False,
    language: o.Language = None,
    text: o.Text = None,
    threads: o.Threads = None,
    sheet: o.Sheet = None,
    encoding: o.Encoding = None,
    exact: o.Exact = False,
) -> None:
    """Add up what was bought, by taxonomy node, as one offline page and a table."""
    summary = call("report", locals()).summary
    counted = summary["counted"]
    money = f"{summary['measure']} adds up to {number(counted['amount'], 2)}" if summary["measure"] else _NO_MONEY
    say(f"Counted {counted['rows']:,} of {summary['input']['rows']:,} rows; {money}.")
    parts = {"not coded": summary["uncoded"]["rows"], "with no amount": summary["missing_amounts"]}
    parts |= {f"set aside as {reason.replace('_', ' ')}": part["rows"] for reason, part in summary["set_aside"].items()}
    if any(parts.values()):
        say("Rows " + "; ".join(f"{what}: {rows:,}" for what, rows in parts.items() if rows) + ".")
    say(f"Wrote {output}.")
