"""`sortal serve`."""

from typing import Annotated

from typer import Option

from sortal.cli import options as o
from sortal.cli.console import call, say, show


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
    call("serve", locals(), on_ready=_announce)


def _announce(address: str) -> None:
    say("Ready. Open this address to see the calls. Ctrl-C stops the server.")
    show(address)
