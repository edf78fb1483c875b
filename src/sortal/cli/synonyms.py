"""`sortal synonyms`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import sortal
from sortal.cli import options as o
from sortal.cli.console import progress_bars, taxonomy_of
from sortal.cli.consult import Llm, Parallel, Replies, Requests, Timeout, Url


def command(
    taxonomy: Annotated[list[str], Argument(metavar="TAXONOMY...", help="A taxonomy file, or several to merge.")],
    output: Annotated[Path, Option("--output", "-o", metavar="OUT", help="The table to write: text and label.")],
    llm: Llm,
    url: Url = None,
    requests: Requests = None,
    replies: Replies = None,
    language: Annotated[
        str | None, Option(metavar="NAME", help="Any language, such as pt or German. Default: the taxonomy's.")
    ] = None,
    names: Annotated[int, Option(metavar="N", min=1, help="Names for each leaf. Other nodes get a quarter.")] = 20,
    budget: Annotated[int, Option(metavar="N", min=0, help="The most nodes to ask about, from the top down.")] = 1000,
    store: Annotated[
        Path | None, Option(metavar="FILE", help="Where answers are kept. Default: OUT.replies.sqlite.")
    ] = None,
    timeout: Timeout = 300,
    parallel: Parallel = 1,
    sheet: o.Sheet = None,
    encoding: o.Encoding = None,
    exact: o.Exact = False,
) -> None:
    """Have a language model write everyday names for each node of a taxonomy, as a catalogue for train."""
    options = locals() | {"taxonomy": taxonomy_of(taxonomy)}
    with progress_bars() as progress:  # Not through `call`, which allows only the languages of Sortal's own pages.
        sortal.synonyms(**options, progress=progress)
