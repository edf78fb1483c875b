"""`sortal review`."""

import getpass
import sys
import threading
from contextlib import suppress
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from sortal.cli import options as o
from sortal.cli.console import language_of, load_model, say, show, start_arrow, taxonomy_of
from sortal.errors import InputError

Reviewed = Annotated[Path, Argument(metavar="FILE", help="An output of classify, audit or sample.")]
StoreFile = Annotated[
    Path | None, Option("--store", metavar="FILE", help="Where decisions are kept. Default: FILE.review.sqlite.")
]
_USUAL_PORT = 8710
_NOTES = {
    "unrelated_model": "The model does not fit the file's codes, so it is not used. Give -m the one that does.",
    "own_labels": "Only the file's own codes can be chosen. Give --taxonomy or -m for the whole tree.",
    "retired_codes": "Some earlier decisions name codes that this taxonomy lacks. They are exported as they are.",
}


def command(
    file: Reviewed,
    model: Annotated[
        str | None,
        Option("--model", "-m", metavar="MODEL", help="The model that suggests. Default: hs, if it coded the file."),
    ] = None,
    taxonomy: o.TaxonomyFiles = None,
    amount: Annotated[str | None, Option(metavar="COL", help="Put cards in order of this money, not of rows.")] = None,
    sure: Annotated[
        float, Option(metavar="C", min=0.5, max=1, help="The confidence at which a small card needs no look.")
    ] = 0.9,
    reviewer: Annotated[str | None, Option(metavar="NAME", help="Who decides. Default: your login.")] = None,
    store: StoreFile = None,
    language: o.Language = None,
    host: o.Host = "127.0.0.1",
    port: Annotated[
        int | None, Option(metavar="N", min=0, max=65535, help=f"Default: {_USUAL_PORT}, or any that is free.")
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
    from sortal.web.guard import Guard, listen, run

    spoken, listener = language_of(language), None
    if port is None:
        with suppress(InputError, OSError):
            listener = listen(host, _USUAL_PORT)
            listener.listen()  # Or a second review, started while this one loads, would take the port too.
    with listener or listen(host, port or 0) as bound:
        start_arrow()
        from sortal.reviewing import Guide, Ledger, Reading, Review, View
        from sortal.taxonomy import Taxonomy
        from sortal.web.review import review_app

        given = load_model(model) if model else None
        tree = Taxonomy.read(taxonomy_of(taxonomy)) if taxonomy else None
        ledger = Ledger(file, Reading(text, label, sheet, encoding), store)
        review = Review(ledger, Guide(ledger.items, given, tree), amount, sure)
        about, state = review.about(), review.state(View(language=spoken))
        if not model:
            say("Model: hs (built-in Harmonized System)" if about["model"] else "Model: none")
        for note in about["notes"]:
            say(_NOTES[note])
        say(f"{about['rows']:,} rows; {state['left']['cards']:,} cards to review. Decisions go to {ledger.store.path}.")
        guard = Guard(review_app(review, reviewer or _login(), spoken), host, token, names=allow_host or ())
        run(guard, bound, lambda address: _announce(address, browser))


def _announce(address: str, browser: bool) -> None:
    say("Open this address. Ctrl-C stops the review, and every decision is already saved.")
    show(address)
    if browser and sys.stdout.isatty():
        import webbrowser

        threading.Thread(target=webbrowser.open, args=[address], daemon=True).start()


def _login() -> str:
    with suppress(KeyError, OSError):
        return getpass.getuser()
    return "reviewer"
