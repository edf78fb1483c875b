"""`sortal sample`."""

from typing import Annotated

from typer import Option

from sortal.cli import options as o
from sortal.cli.console import say, say_written, start_arrow


def command(
    files: o.Files,
    output: o.Output,
    size: Annotated[int, Option("-n", "--rows", metavar="N", min=1, help="The number of rows to draw.")],
    amount: Annotated[
        str | None, Option(metavar="COL", help="Take all the largest rows by this column, and draw the rest by value.")
    ] = None,
    seed: o.Seed = 0,
    text: o.Text = None,
    threads: o.Threads = None,
    sheet: o.Sheet = None,
    encoding: o.Encoding = None,
    exact: o.Exact = False,
) -> None:
    """Draw a random sample for a person to check. An audit's output is drawn by verdict."""
    start_arrow(threads)
    from sortal.evaluation import sample
    from sortal.tables import ReadOptions, open_output, open_table

    source = open_table(files, [*(text or ["text"]), *filter(None, [amount])], ReadOptions(sheet, encoding))
    with open_output(output, source, exact=exact, rows=size) as writer:
        drawn = sample(source, size, amount, seed)
        writer.write(drawn.table)
    say_written(writer, output)
    say(f"Drawn from {drawn.population:,} rows: {drawn.method}.")
    say("From the top down, type the true code of each row into sortal_checked, or 'none' where no code fits.")
