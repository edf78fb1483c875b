"""`sortal serve`."""

import gc
from typing import Annotated

from typer import Option

from sortal.cli import options as o
from sortal.cli.console import language_of, load_model, say, show


def command(
    model: o.ModelName = "hs",
    host: o.Host = "127.0.0.1",
    port: Annotated[int, Option(metavar="N", min=0, max=65535, help="0 takes any that is free.")] = 8000,
    token: o.Token = None,
    allow_host: o.AllowHost = None,
    rules: o.RulesFile = None,
    checked: o.Checked = None,
    text: Annotated[list[str] | None, Option(metavar="COL", help="The descriptions in the checked file.")] = None,
    label: Annotated[str | None, Option(metavar="COL", help="The true codes in the checked file.")] = None,
    catalogue: o.Catalogue = None,
    encoder: o.Encoder = None,
    max_texts: Annotated[int, Option(metavar="N", min=1, help="The most texts in one request.")] = 100_000,
    max_megabytes: Annotated[int, Option(metavar="N", min=1, max=1024, help="The largest request body.")] = 16,
    language: o.Language = None,
    threads: o.Threads = None,
) -> None:
    """Answer as classify does, over HTTP. The page at /docs describes the calls."""
    from sortal.web.guard import Guard, listen, run

    spoken = language_of(language)
    with listen(host, port) as listener:
        loaded = load_model(model, threads, rules, encoder)
        from sortal.evaluation import read_checked
        from sortal.model.nearest import NearestItems
        from sortal.web.serve import serve_app
        from sortal.web.serve_answers import Service

        sample = read_checked(checked, text, label, labels_will_do=True) if checked else None
        items = NearestItems(catalogue, loaded.taxonomy) if catalogue else None
        service = Service(loaded, spoken, max_texts, max_megabytes << 20, threads, sample, items)
        guard = Guard(serve_app(service), host, token, service.max_bytes, allow_host or ())
        gc.freeze()  # Or each full collection would walk everything loaded so far, while a request waits.
        run(guard, listener, _announce)


def _announce(address: str) -> None:
    say("Ready. Open this address to see the calls. Ctrl-C stops the server.")
    show(address)
