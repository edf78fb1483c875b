"""The one error that users are meant to read, and how its messages name options."""

import re
from importlib import import_module
from typing import Any

DATABASE_URL = re.compile(r"([a-zA-Z]\w+)(?:\+\w+)?://")  # The scheme may name a driver, as in postgresql+psycopg://.
# What comes before a URL's password, and the password. A URL that was taken for a path has only one slash.
PASSWORD = re.compile(r"(\w:/{1,2}[^/:@\s]*:(?=\S*@)|[?&]\w*password=)((?<=:)\S+(?=@)|[^&\s]+)")
# Keywords whose flag is not simply the same name with dashes.
_FLAGS = {"base": "--from", "label_map": "--map", "output": "-o", "model": "-m", "k": "-k", "n": "-n", "ids": "--id"}


class InputError(ValueError):
    """Bad input or usage. The message names the cause and the remedy; the command exits with status 2."""

    def __init__(self, message: str) -> None:
        super().__init__(without_passwords(message))


def without_passwords(text: str) -> str:
    """The text, with *** for the password of any URL in it."""
    return PASSWORD.sub(r"\1***", text)


def with_flags(message: str) -> str:
    """A message for users of the command: a keyword such as `min_confidence=0.8` becomes --min-confidence 0.8."""

    def flag(keyword: re.Match[str]) -> str:
        name, value = keyword[1], keyword[2].strip('"')
        option = _FLAGS.get(name, "--" + "no-" * (value == "False") + name.replace("_", "-"))
        return option if value in ("", "True", "False") else f"{option} {value}"

    return re.sub(r"`([a-z_]+)=([^`]*)`", flag, message)


def need(module: str, extra: str) -> Any:
    """Import a module that comes with an optional extra, or say how to install it."""
    try:
        return import_module(module)
    except ImportError as error:
        raise InputError(
            f"This needs {module.partition('.')[0]}, which comes with the extra '{extra}'. "
            f'In the Sortal folder, run: pip install ".[{extra}]"'
        ) from error
