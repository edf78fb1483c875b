"""`sortal crosswalk`."""

from typing import Annotated

from typer import Argument, Option

from sortal.cli import options as o
from sortal.cli.console import call, say


def command(
    source: Annotated[str, Argument(metavar="FROM", help="The nodes to map: a taxonomy file, a model file, or hs.")],
    target: Annotated[str, Argument(metavar="TO", help="What to map them to: a taxonomy file, a model file, or hs.")],
    output: o.Output,
    catalogue: o.Catalogue = None,
    level: Annotated[
        int | None, Option(metavar="N", min=1, help="The level of TO to map to. Default: its deepest.")
    ] = None,
    top: Annotated[int, Option(metavar="K", help="The most matches for a node.")] = 3,
    language: o.Language = None,
    text: o.Text = None,
    label: o.Label = None,
    threads: o.Threads = None,
    seed: o.Seed = 0,
    sheet: o.Sheet = None,
    encoding: o.Encoding = None,
    exact: o.Exact = False,
) -> None:
    """Map each node of one taxonomy to its likeliest nodes in another, with shares."""
    counts = call("crosswalk", locals()).summary
    nodes, clear, unmatched = counts["nodes"], counts["clear"], counts["unmatched"]
    say(
        f"Nodes: {nodes:,}. With a match of share 0.5 or more: {clear:,}. "
        f"With weaker matches only: {nodes - clear - unmatched:,}. With none: {unmatched:,}."
    )
