"""The one error that users are meant to read."""

from importlib import import_module
from typing import Any


class InputError(ValueError):
    """Bad input or usage. The message names the cause and the remedy; the command exits with status 2."""


def need(module: str, extra: str) -> Any:
    """Import a module that comes with an optional extra, or say how to install it."""
    try:
        return import_module(module)
    except ImportError as error:
        raise InputError(
            f"This needs {module.partition('.')[0]}, which comes with the extra '{extra}'. "
            f'In the Sortal folder, run: pip install ".[{extra}]"'
        ) from error
