"""`sortal prices`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from sortal.cli import options as o
from sortal.cli.console import call, say
from sortal.cli.match import Catalogue, CatalogueCode, CatalogueText


def command(
    data: o.Files,
    output: o.Output,
    catalogue: Catalogue = None,
    report: o.ReportPage = None,
    reference: Annotated[
        Path | None, Option(metavar="FILE", help="Reference prices: text or code, unit, price.")
    ] = None,
    window: Annotated[int | None, Option(metavar="MONTHS", help="Compare only with rows this near in time.")] = None,
    min_comparables: Annotated[int, Option(metavar="N", help="The fewest other buyers, or rows, to judge by.")] = 4,
    text: o.Text = None,
    unit: Annotated[str | None, Option(metavar="COL", help="The column of units, such as CX C/ 100.")] = None,
    unit_price: Annotated[str | None, Option(metavar="COL", help="The column of unit prices.")] = None,
    quantity: Annotated[str | None, Option(metavar="COL", help="The column of quantities.")] = None,
    amount: Annotated[str | None, Option(metavar="COL", help="The column of totals, in place of unit prices.")] = None,
    buyer: Annotated[str | None, Option(metavar="COL", help="The column of buyers. Each counts once.")] = None,
    date: Annotated[str | None, Option(metavar="COL", help="The column of dates.")] = None,
    catalogue_text: CatalogueText = None,
    catalogue_code: CatalogueCode = None,
    language: o.Language = None,
    threads: o.Threads = None,
    sheet: o.Sheet = None,
    encoding: o.Encoding = None,
    exact: o.Exact = False,
) -> None:
    """Compare each row's price with what others paid for the same product."""
    summary = call("prices", locals()).summary
    if summary["rows"]:
        money = "" if summary["judged_money"] is None else f" and {summary['judged_money']:.1%} of the money"
        say(f"Judged {summary['judged_rows']:.1%} of the rows{money}.")
        for title, counts in (("Status", summary["statuses"]), ("Unjudged", summary["unjudged"])):
            if counts:
                say(f"{title}: {', '.join(f'{name} {count:,}' for name, count in counts.items())}.")
    if "high" in summary["statuses"]:
        say(f"The high rows are {summary['above_usual']:,.2f} above the usual prices. Each is a lead, not a finding.")
    if report:
        say(f"Wrote the page {report}.")
