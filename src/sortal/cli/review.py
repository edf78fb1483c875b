"""`sortal review`."""

import sys
import threading
from functools import partial
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from sortal.cli import options as o
from sortal.cli.console import call, say, show
from sortal.cli.money import Quantity, UnitPrice

Reviewed = Annotated[Path, Argument(metavar="FILE", help="An output of classify, audit or sample.")]
StoreFile = Annotated[
    Path | None, Option("--store", metavar="FILE", help="Where decisions are kept. Default: FILE.review.sqlite.")
]


def command(
    file: Reviewed,
    model: Annotated[
        str | None,
        Option("--model", "-m", metavar="MODEL", help="The model that suggests. Default: hs, if it coded the file."),
    ] = None,
    taxonomy: o.TaxonomyFiles = None,
    amount: Annotated[str | None, Option(metavar="COL", help="Put cards in order of this money, not of rows.")] = None,
    quantity: Quantity = None,
    unit_price: UnitPrice = None,
    sure: Annotated[
        float, Option(metavar="C", min=0.5, max=1, help="The confidence at which a small card needs no look.")
    ] = 0.9,
    reviewer: Annotated[str | None, Option(metavar="NAME", help="Who decides. Default: your login.")] = None,
    store: StoreFile = None,
    language: o.Language = None,
    host: o.Host = "127.0.0.1",
    port: Annotated[
        int | None, Option(metavar="N", min=0, max=65535, help="Default: 8710, or any that is free.")
    ] = None,
    token: o.Token = None,
    allow_host: o.AllowHost = None,
    browser: Annotated[bool, Option(help="Open the page in a browser, when run from a terminal.")] = True,
    text: o.Text = None,
    label: o.Label = None,
    sheet: o.Sheet = None,
    encoding: o.Encoding = None,
) -> None:
    """Decide on the doubtful rows of a classify, audit or sample output, in a local web page.

    FILE is never changed. Get the results from the page, or with `sortal export`.
    """
    options = {name: value for name, value in locals().items() if name != "browser"}
    call("review", options, on_ready=partial(_announce, browser=browser))


def _announce(address: str, browser: bool) -> None:
    say("Open this address. Ctrl-C stops the review, and every decision is already saved.")
    show(address)
    if browser and sys.stdout.isatty():
        import webbrowser

        threading.Thread(target=webbrowser.open, args=[address], daemon=True).start()
