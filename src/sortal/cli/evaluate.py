"""`sortal evaluate`."""

from typing import Annotated

from typer import Option

from sortal.cli import options as o
from sortal.cli.console import call, say, show, show_json
from sortal.cli.money import Quantity, UnitPrice


def command(
    data: o.Files,
    model: o.ModelName = "hs",
    level: o.Level = None,
    amount: Annotated[str | None, Option(metavar="COL", help="Also give the share of this money coded right.")] = None,
    quantity: Quantity = None,
    unit_price: UnitPrice = None,
    exclude: Annotated[
        str | None, Option(metavar="COL", help="Leave out the rows that are true here. Default: repeats_catalogue.")
    ] = None,
    rules: o.RulesFile = None,
    encoder: o.Encoder = None,
    as_json: o.Json = False,
    report: o.ReportPage = None,
    language: o.Language = None,
    text: o.Text = None,
    label: o.Label = None,
    threads: o.Threads = None,
    sheet: o.Sheet = None,
    encoding: o.Encoding = None,
) -> None:
    """Measure a model on labelled rows, or on a checked sample."""
    arguments = dict(locals())
    del arguments["as_json"]
    found = call("evaluate", arguments)
    if as_json:
        show_json(found)
        for note in found.notes:
            say(note)
    else:
        show(str(found))
