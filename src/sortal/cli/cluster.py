"""`sortal cluster`."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from sortal.cli import options as o
from sortal.cli.console import call, say, show_json
from sortal.errors import InputError

_SHOWN = 15


def command(
    data: o.Files,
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
    as_json: o.Json = False,
    text: o.Text = None,
    seed: o.Seed = 0,
    threads: o.Threads = None,
    sheet: o.Sheet = None,
    encoding: o.Encoding = None,
    exact: o.Exact = False,
) -> None:
    """Group like items, with no taxonomy and no labels."""
    arguments = dict(locals())
    del arguments["as_json"]
    if as_json and Path("-") in (output, taxonomy_out):
        raise InputError("--json and the output - would write to the same place. Give the output a file.")
    found = call("cluster", arguments).summary
    say("\n".join(_summary(found, k)))
    if as_json:
        show_json(found)


def _summary(found: dict[str, Any], k: int | None) -> Iterator[str]:
    clusters = found["clusters"]
    yield f"Clusters: {len(clusters):,}. Rows that fit nowhere and are left out: {found['left_out']:,}."
    if k and len(clusters) < k:
        yield f"The texts have too few kinds of item for {k:,} clusters."
    if clusters:
        yield f"\n{'Cluster':>7} {'Rows':>9}  {'Name':<36}  Example"
    for one in clusters[:_SHOWN]:
        yield f"{one['cluster']:>7} {one['size']:>9,}  {one['name']:<36.36}  {' '.join(one['examples'][0].split()):.60}"
    if len(clusters) > _SHOWN:
        yield f"And {len(clusters) - _SHOWN:,} more; --json lists them all."
