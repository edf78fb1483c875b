"""`sortal diff`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from sortal.cli import options as o
from sortal.cli.console import call, show, show_json
from sortal.cli.money import Quantity, UnitPrice


def command(
    old: Annotated[Path, Argument(metavar="OLD", help="The earlier coded table, or a folder of them.")],
    new: Annotated[Path, Argument(metavar="NEW", help="The later one.")],
    as_json: o.Json = False,
    report: o.ReportPage = None,
    amount: Annotated[str | None, Option(metavar="COL", help="The money of each row. Default: by its name.")] = None,
    quantity: Quantity = None,
    unit_price: UnitPrice = None,
    ids: Annotated[
        list[str] | None, Option("--id", metavar="COL", help="What names a row in both. Repeat it to join several.")
    ] = None,
    level: Annotated[int | None, Option(metavar="N", min=1, help="Compare at this level; 1 is the top.")] = None,
    model: Annotated[str | None, Option("--model", "-m", metavar="MODEL", help="Gives the tree, for --level.")] = None,
    taxonomy: o.TaxonomyFiles = None,
    label: o.Label = None,
    language: o.Language = None,
    text: o.Text = None,
    sheet: o.Sheet = None,
    encoding: o.Encoding = None,
) -> None:
    """Say what moved between two runs: rows and money from category to category, and rows that are new or gone."""
    arguments = dict(locals())
    del arguments["as_json"]
    found = call("diff", arguments)
    if as_json:
        show_json(found)
    else:
        show(str(found))
