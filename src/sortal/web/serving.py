"""`serve`: a model's answers over HTTP."""

import gc
from collections.abc import Callable, Sequence
from typing import Any

from sortal.api.model import ModelSource, classifier_of
from sortal.errors import InputError
from sortal.evaluation import read_checked
from sortal.matching import Catalogue
from sortal.tables import Columns, column_names
from sortal.web.guard import LOOPBACK, Guard, listen, run
from sortal.web.serve_answers import Service
from sortal.web.serve_app import serve_app


def serve(
    model: ModelSource = "hs",
    *,
    host: str = LOOPBACK,
    port: int = 8000,
    token: str | None = None,
    allow_host: str | Sequence[str] | None = None,
    rules: Any = None,
    checked: Any = None,
    text: Columns = None,
    label: str | None = None,
    catalogue: Any = None,
    encoder: str | None = None,
    max_texts: int = 100_000,
    max_megabytes: int = 16,
    language: str | None = None,
    threads: int | None = None,
    on_ready: Callable[[str], object] = print,
) -> None:
    """Answer as `classify` does, until Ctrl-C. `on_ready` is given the address, with any token, once it is open."""
    if max_texts < 1 or not 1 <= max_megabytes <= 1024:
        raise InputError("`max_texts=` must be 1 or more, and `max_megabytes=` from 1 to 1024.")
    with listen(host, port) as listener:
        classifier = classifier_of(model, rules, encoder)
        sample = None if checked is None else read_checked(checked, text, label, labels_will_do=True)
        items = None if catalogue is None else Catalogue.read(catalogue, threads=threads)
        service = Service(classifier, language or "en", max_texts, max_megabytes << 20, threads, sample, items)
        guard = Guard(serve_app(service), host, token, service.max_bytes, column_names(allow_host))
        gc.freeze()  # Or each full garbage collection would walk everything loaded so far, while a request waits.
        try:
            run(guard, listener, on_ready)
        finally:
            gc.unfreeze()
