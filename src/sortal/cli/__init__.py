"""The `sortal` command. Each command is a thin shell in a module of its own, which imports nothing heavy at its top."""

import gc
import io
import logging
import os
import signal
import sys
from importlib import import_module
from typing import Annotated

import typer

from sortal import __version__
from sortal.cli.console import LogPrinter, say
from sortal.cli.databases import with_databases
from sortal.errors import InputError

COMMANDS = (
    "ask",
    "train",
    "classify",
    "evaluate",
    "audit",
    "info",
    "sample",
    "review",
    "export",
    "consult",
    "synonyms",
    "report",
    "diff",
    "serve",
    "cluster",
    "match",
    "prices",
    "crosswalk",
    "compare",
    "collect",
)

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)


def _show_version(wanted: bool) -> None:
    if wanted:
        typer.echo(f"sortal {__version__}")
        raise typer.Exit


@app.callback()
def _sortal(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version and exit.")
    ] = False,
) -> None:
    """Code short descriptions of goods and services into a taxonomy, and find and repair wrong codes."""
    log = logging.getLogger("sortal")
    log.handlers, log.propagate = [LogPrinter()], False
    log.setLevel(logging.INFO)


for _name in COMMANDS:
    _module = import_module(f"sortal.cli.{_name}")
    if hasattr(_module, "app"):
        for _command in _module.app.registered_commands:
            _command.callback = with_databases(_command.callback)
        app.add_typer(_module.app, name=_name)
    else:
        app.command(_name)(with_databases(_module.command))


def main() -> None:
    """Run the command. Bad input exits with 2 and a message; Ctrl-C, a kill and a hang-up clean up and exit."""
    for stream in (sys.stdout, sys.stderr):  # A pipe on Windows would otherwise be in the local code page.
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    for stop in (signal.SIGTERM, getattr(signal, "SIGHUP", signal.SIGTERM)):  # Windows has no SIGHUP.
        if signal.getsignal(stop) != signal.SIG_IGN:  # Under nohup, a hang-up stays ignored.
            signal.signal(stop, lambda number, _frame: sys.exit(128 + number))
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # Its idle threads would spin beside ours.
    gc.set_threshold(200_000)  # Importing Numba makes many lasting objects, which are not worth searching for cycles.
    try:
        app()
    except (InputError, OSError) as error:
        say(f"Error: {error}")
        sys.exit(2)
    except SystemError as error:
        # A signal that arrives during a kernel is raised while Numba hands back the result, and comes wrapped.
        cause: BaseException = error
        while cause.__cause__:
            cause = cause.__cause__
        if not isinstance(cause, KeyboardInterrupt | SystemExit):
            raise
        sys.exit(cause.code if isinstance(cause, SystemExit) else 128 + signal.SIGINT)
    finally:
        gc.freeze()  # Nor at exit, where that would take a sixth of a short command's time.
