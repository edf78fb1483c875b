"""`sortal export`."""

from contextlib import closing
from pathlib import Path
from typing import Annotated

from typer import Option

from sortal.cli import options as o
from sortal.cli.console import say, say_written, start_arrow
from sortal.cli.review import Reviewed, StoreFile
from sortal.errors import InputError


def command(
    file: Reviewed,
    table: Annotated[Path | None, Option(metavar="OUT", help="Every row, with the decisions applied.")] = None,
    corrections: Annotated[
        Path | None, Option(metavar="OUT", help="The decided texts, for train --from and audit --decisions.")
    ] = None,
    rules: Annotated[Path | None, Option(metavar="OUT", help="The keyword rules, for --rules.")] = None,
    checked: Annotated[Path | None, Option(metavar="OUT", help="The checked rows of a sample, for --checked.")] = None,
    store: StoreFile = None,
    exact: o.Exact = False,
) -> None:
    """Write the results of a review, which may still be running."""
    asked = {"checked": checked, "table": table, "corrections": corrections, "rules": rules}
    outputs = {what: path for what, path in asked.items() if path}
    if not outputs:
        raise InputError("Say what to write: --table, --corrections, --rules or --checked, each with a file name.")
    if len({path.resolve() for path in outputs.values()}) < len(outputs):
        raise InputError("Two outputs have the same name. Give each its own.")
    start_arrow()
    from sortal.reviewing import Ledger, Reading, checked_rows, export

    ledger = Ledger(file, Reading(), store, create=False)
    with closing(ledger.store):
        for what, path in outputs.items():
            say_written(export(ledger, what, path, exact), path)
    if checked and (stranded := checked_rows(ledger).stranded):
        say(
            f"Left out {stranded:,} decided rows that follow an open card, to keep the sample random. Decide that card."
        )
