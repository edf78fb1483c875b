"""`sortal match`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from sortal.cli import options as o
from sortal.cli.console import call, say

Catalogue = Annotated[
    Path | None, Option("--catalogue", "--catalog", metavar="FILE", help="A table of items, with a code and a text.")
]
CatalogueText = Annotated[
    list[str] | None, Option(metavar="COL", help="The catalogue's column of descriptions. Repeat it to join several.")
]
CatalogueCode = Annotated[str | None, Option(metavar="COL", help="The catalogue's column of item codes.")]


def command(
    data: o.Files,
    output: o.Output,
    catalogue: Catalogue = None,
    min_confidence: Annotated[float, Option(metavar="C", help="Give an item only at this confidence or more.")] = 0.6,
    text: o.Text = None,
    catalogue_text: CatalogueText = None,
    catalogue_code: CatalogueCode = None,
    threads: o.Threads = None,
    sheet: o.Sheet = None,
    encoding: o.Encoding = None,
    exact: o.Exact = False,
) -> None:
    """Find each row's item in a catalogue, or else give rows for the same product one key."""
    result = call("match", locals())
    if result.rows:
        matched, kind = result.summary["matched"], "items" if catalogue else "products"
        say(f"Matched {matched:,} rows ({matched / result.rows:.1%}) to {result.summary['items']:,} {kind}.")
