"""`sortal crosswalk`."""

from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from sortal.cli import options as o
from sortal.cli.console import language_of, progress_bars, say, say_written, start_arrow

if TYPE_CHECKING:
    import pyarrow as pa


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
    start_arrow(threads)
    from sortal.crosswalks import crosswalk
    from sortal.tables import open_output

    inputs = [source, target, *([str(catalogue)] if catalogue else [])]
    with open_output(output, exact=exact, inputs=inputs) as writer, progress_bars() as progress:
        say(f"Mapping {source} onto {target}.")
        table = crosswalk(
            source,
            target,
            catalogue=catalogue,
            level=level,
            top=top,
            text=text,
            label=label,
            language=language_of(language),
            threads=threads,
            seed=seed,
            sheet=sheet,
            encoding=encoding,
            progress=progress,
        )
        writer.write(table)
    say_written(writer, output)
    say(_summary(table))


def _summary(table: "pa.Table") -> str:
    import pyarrow.compute as pc

    nodes, unmatched = len(table["from_code"].unique()), table["to_code"].null_count
    clear = len(table.filter((pc.field("rank") == 1) & (pc.field("share") >= 0.5)))
    return (
        f"Nodes: {nodes:,}. With a match of share 0.5 or more: {clear:,}. "
        f"With weaker matches only: {nodes - clear - unmatched:,}. With none: {unmatched:,}."
    )
