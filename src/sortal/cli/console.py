"""What every command needs of the terminal: messages, progress, the locale, and a quick start."""

import json
import logging
import os
import sys
from contextlib import AbstractContextManager, closing
from inspect import signature
from pathlib import Path
from typing import TYPE_CHECKING, Any

import typer

import sortal
from sortal.errors import InputError, with_flags

if TYPE_CHECKING:
    from sortal.core import Progress

_CONTROLS = dict.fromkeys([*range(9), *range(11, 32), *range(127, 160)], " ")


def call(name: str, arguments: dict[str, Any], **more: Any) -> Any:
    """Call a function of `sortal` with a command's arguments, which have the names of its keywords.

    The command adds only what a terminal needs: the locale's language, and progress bars.
    """
    given = arguments | more
    start_arrow(given.get("threads"))
    function = getattr(sortal, name)
    if "language" in given:
        given["language"] = language_of(given["language"])
    if "taxonomy" in given:
        given["taxonomy"] = taxonomy_of(given["taxonomy"])
    if "progress" not in signature(function).parameters:
        return function(**given)
    with progress_bars() as progress:
        return function(**given, progress=progress)


def progress_bars() -> AbstractContextManager["Progress"]:
    """A bar on a terminal, and plain lines in a log."""
    from sortal.cli.progress import ProgressBar, ProgressLines

    return closing(ProgressBar() if sys.stderr.isatty() else ProgressLines())


class LogPrinter(logging.Handler):
    """Prints what the library logs."""

    def emit(self, record: logging.LogRecord) -> None:
        say(record.getMessage())


def say(message: str) -> None:
    """A message, on standard error."""
    typer.echo(with_flags(message).translate(_CONTROLS), err=True)


def show(text: str) -> None:
    """A result, on standard output. Control characters in users' text never reach the terminal."""
    typer.echo(text.translate(_CONTROLS))


def show_json(value: Any) -> None:
    typer.echo(json.dumps(value, ensure_ascii=False, indent=2, allow_nan=False))


def language_of(given: str | None) -> str:
    """ "pt" or "en": the language asked for, or else the locale's."""
    if given and given[:2].lower() not in ("en", "pt"):
        raise InputError(f"--language is en or pt, not {given!r}.")
    import locale

    settings = (given, *map(os.environ.get, ("LANGUAGE", "LC_ALL", "LC_MESSAGES", "LANG")), locale.getlocale()[0])
    return "pt" if next(filter(None, settings), "").lower().startswith(("pt", "portug")) else "en"


def taxonomy_of(given: list[str] | None) -> Any:
    """What `Taxonomy.read` takes, from the values of `--taxonomy`."""
    return None if not given else given[0] if len(given) == 1 else [Path(name) for name in given]


def start_arrow(threads: int | None = None) -> None:
    """Keep Arrow to the threads asked for, and from loading pandas merely because it is installed."""
    import pyarrow as pa

    if threads:
        pa.set_cpu_count(threads)
    # Arrow looks for pandas once. The command never needs it, and its import is about a third of a small job's time.
    sys.meta_path.insert(0, _NoPandas())
    try:
        pa.array([0])
    finally:
        del sys.meta_path[0]


class _NoPandas:
    """An import hook under which pandas seems not to be installed."""

    def find_spec(self, name: str, *_: Any) -> None:
        if name == "pandas":
            raise ImportError(name)
