"""The message catalogue: every word on every page, in English and Portuguese.

Each area has a TOML file in this folder, and all areas share `common.toml`. An entry gives both languages:

    left.en = "{n|card|cards} left in {file}"
    left.pt = "{n|cartão|cartões} na fila de {file}"

`{file}` stands for a value, and `{n|card|cards}` for a number with its noun. Numbers get the language's thousands mark.
Python and templates call `say("left", n=3, file=name)`. A browser gets `Messages.phrases` as JSON, and `say.js`.
"""

import re
import tomllib
from decimal import ROUND_HALF_UP, Decimal, localcontext
from functools import cache
from importlib.resources import files
from numbers import Real
from typing import Any

from sortal.errors import InputError

LANGUAGES = ("en", "pt")
PLACEHOLDER = re.compile(r"\{(\w+)(?:\|(.+?)\|(.+?))?\}")
_PORTUGUESE_MARKS = str.maketrans(",.", ".,")


class Messages:
    """The messages of one area in one language, by default English. Call it to word one."""

    def __init__(self, area: str, language: str | None = None) -> None:
        self.area, self.language = area, (language or "en")[:2].lower()
        if self.language not in LANGUAGES:
            raise InputError(f"`language=` is en or pt, not {language!r}.")
        self.phrases = {key: entry[self.language] for key, entry in (entries("common") | entries(area)).items()}

    def __contains__(self, key: str) -> bool:
        return key in self.phrases

    def __call__(self, key: str, /, **values: Any) -> str:
        return self.fill(self.phrases[key], values)

    def fill(self, phrase: str, values: dict[str, Any]) -> str:
        """A phrase with values in place of its placeholders."""

        def filled(placeholder: re.Match[str]) -> str:
            name, one, many = placeholder.groups()
            value: Any = values[name]
            written = number(float(value), 0, self.language) if isinstance(value, Real) else str(value)
            return f"{written} {one if written == '1' else many}" if one else written

        return PLACEHOLDER.sub(filled, phrase)


@cache
def entries(area: str) -> dict[str, dict[str, str]]:
    """An area's file: for each key, its phrase in each language."""
    return tomllib.loads(files(__name__).joinpath(f"{area}.toml").read_text(encoding="utf-8"))


def script() -> str:
    """The source of `say.js`, for a page to load before its own script."""
    return files(__name__).joinpath("say.js").read_text(encoding="utf-8")


def number(value: float | None, decimals: int = 0, language: str = "en") -> str:
    """A number with its thousands marked, or a dash for none. A half is rounded away from zero, as browsers do."""
    return _written(value, 0, decimals, language)


def percent(share: float | None, decimals: int = 1, language: str = "en") -> str:
    """A fraction as a percentage, or a dash for none."""
    return _written(share, 2, decimals, language, "%")


def _written(value: float | None, shift: int, decimals: int, language: str, unit: str = "") -> str:
    if value is None or value != value:
        return "–"
    with localcontext(rounding=ROUND_HALF_UP):
        written = f"{Decimal(repr(float(value))).scaleb(shift):z,.{decimals}f}"
    return (written.translate(_PORTUGUESE_MARKS) if language == "pt" else written) + unit
