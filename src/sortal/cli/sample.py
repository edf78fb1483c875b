"""`sortal sample`."""

from typing import Annotated

from typer import Option

from sortal.cli import options as o
from sortal.cli.console import call, say, start_arrow
from sortal.cli.money import Quantity, UnitPrice


def command(
    data: o.Files,
    output: o.Output,
    n: Annotated[int, Option("-n", "--rows", metavar="N", min=1, help="The number of rows to draw.")],
    amount: Annotated[
        str | None, Option(metavar="COL", help="Take all the largest rows by this column, and draw the rest by value.")
    ] = None,
    quantity: Quantity = None,
    unit_price: UnitPrice = None,
    seed: o.Seed = 0,
    text: o.Text = None,
    threads: o.Threads = None,
    sheet: o.Sheet = None,
    encoding: o.Encoding = None,
    exact: o.Exact = False,
) -> None:
    """Draw a random sample for a person to check. An audit's output is drawn by verdict."""
    arguments = dict(locals())
    start_arrow(arguments.pop("threads"))
    drawn = call("sample", arguments).summary
    say(f"Drawn from {drawn['population']:,} rows: {drawn['method']}.")
    say("From the top down, type the true code of each row into sortal_checked, or 'none' where no code fits.")
