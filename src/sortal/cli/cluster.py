"""`sortal cluster`."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from sortal.cli import options as o
from sortal.cli.console import load_model, progress_bars, say, say_written, show_json, start_arrow
from sortal.errors import InputError

if TYPE_CHECKING:
    from sortal.clustering import Clusters

_SHOWN = 15


def command(
    files: o.Files,
    output: o.Output,
    k: Annotated[
        int | None, Option("-k", "--clusters", metavar="N", help="How many clusters. Default: as the texts show.")
    ] = None,
    model: Annotated[
        str | None, Option("--model", "-m", metavar="MODEL", help="Also use what a model file, or hs, knows.")
    ] = None,
    encoder: o.Encoder = None,
    taxonomy_out: Annotated[
        Path | None, Option(metavar="FILE", help="Also write a two-level draft taxonomy, for train.")
    ] = None,
    json: o.Json = False,
    text: o.Text = None,
    seed: o.Seed = 0,
    threads: o.Threads = None,
    sheet: o.Sheet = None,
    encoding: o.Encoding = None,
    exact: o.Exact = False,
) -> None:
    """Group like items, with no taxonomy and no labels."""
    _check_outputs([output, *filter(None, [taxonomy_out]), *[Path("-")] * json])
    start_arrow(threads)
    from sortal.clustering import find_clusters
    from sortal.clustering.table import clustered, draft_output, read_texts
    from sortal.tables import ReadOptions, open_output

    loaded = None if model is None else load_model(model, threads)
    source, texts = read_texts(files, text, ReadOptions(sheet, encoding))
    with (
        open_output(output, source, exact=exact, inputs=[model] if model else []) as writer,
        draft_output(taxonomy_out, source, model, exact) as write_draft,
        progress_bars() as progress,
    ):
        found = find_clusters(texts, k, model=loaded, encoder=encoder, seed=seed, threads=threads, progress=progress)
        write_draft(found)
        for batch in clustered(source, found):
            writer.write(batch)
    say_written(writer, output)
    if taxonomy_out:
        say(f"Wrote a draft taxonomy to {taxonomy_out}.")
    say("\n".join(_summary(found, k)))
    if json:
        show_json(found.to_dict())


def _check_outputs(paths: list[Path]) -> None:
    if len({os.path.realpath(path.expanduser()) for path in paths}) < len(paths):
        raise InputError("Two of -o, --taxonomy-out and --json would write to the same place. Give each its own.")


def _summary(found: "Clusters", k: int | None) -> list[str]:
    lines = [f"Clusters: {len(found):,}. Rows that fit nowhere and are left out: {found.left_out:,}."]
    if k and len(found) < k:
        lines.append(f"The texts have too few kinds of item for {k:,} clusters.")
    if len(found):
        lines.append(f"\n{'Cluster':>7} {'Rows':>9}  {'Name':<36}  Example")
    for number, (size, name, examples) in enumerate(
        zip(found.sizes[:_SHOWN], found.names, found.examples, strict=False), 1
    ):
        lines.append(f"{number:>7} {size:>9,}  {name:<36.36}  {' '.join(examples[0].split()):.60}")
    if len(found) > _SHOWN:
        lines.append(f"And {len(found) - _SHOWN:,} more; --json lists them all.")
    return lines
