"""`sortal export`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from sortal.cli import options as o
from sortal.cli.console import call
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
    label_map: Annotated[Path | None, Option("--map", metavar="OUT", help="The merged classes, for --map.")] = None,
    store: StoreFile = None,
    exact: o.Exact = False,
) -> None:
    """Write the results of a review, which may still be running."""
    if not (table or corrections or rules or checked or label_map):
        raise InputError("Say what to write: --table, --corrections, --rules, --map or --checked, with a file name.")
    call("export", locals())
