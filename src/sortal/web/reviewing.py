"""`review`: a local web page on which a person decides the doubtful rows of a table."""

import getpass
import logging
import socket
from collections.abc import Callable, Sequence
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

from sortal.api.model import ModelSource
from sortal.api.reviewing import open_review
from sortal.errors import InputError
from sortal.messages import Messages
from sortal.tables import Columns, column_names
from sortal.tables.databases import Query
from sortal.web.guard import LOOPBACK, Guard, listen, run
from sortal.web.review_app import review_app

_USUAL_PORT = 8710
_log = logging.getLogger("sortal")


def review(
    file: str | Path | Query,
    model: ModelSource | None = None,
    *,
    taxonomy: Any = None,
    amount: str | None = None,
    quantity: str | None = None,
    unit_price: str | None = None,
    sure: float = 0.9,
    reviewer: str | None = None,
    store: str | Path | None = None,
    language: str | None = None,
    host: str = LOOPBACK,
    port: int | None = None,
    token: str | None = None,
    allow_host: str | Sequence[str] | None = None,
    text: Columns = None,
    label: str | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
    on_ready: Callable[[str], object] = print,
) -> None:
    """Serve the page for an output of `classify`, `audit` or `sample`, until Ctrl-C. The file is never changed.

    `on_ready` is given the page's address once it is open. Pass `webbrowser.open` to see the page at once.
    """
    spoken = Messages("review", language).language
    options: dict[str, Any] = {"taxonomy": taxonomy, "amount": amount, "quantity": quantity, "unit_price": unit_price}
    options |= {"sure": sure, "store": store, "text": text, "label": label, "sheet": sheet, "encoding": encoding}
    with _listener(host, port) as listener, closing(open_review(file, model, **options)) as opened:
        rows, cards = len(opened.table.row_entries), opened.queue.left().cards
        _log.info(f"{rows:,} rows; {cards:,} cards to review. Decisions go to {opened.state.store.path}.")
        app = review_app(opened, reviewer or _login(), spoken)
        run(Guard(app, host, token, names=column_names(allow_host)), listener, on_ready)


def _listener(host: str, port: int | None) -> socket.socket:
    """The port that was asked for. By default, the usual one or else any that is free."""
    if port is None:
        with suppress(InputError, OSError):
            listener = listen(host, _USUAL_PORT)
            listener.listen()  # Or a second review, started while this one loads, would take the port too.
            return listener
    return listen(host, port or 0)


def _login() -> str:
    with suppress(KeyError, OSError):
        return getpass.getuser()
    return "reviewer"
