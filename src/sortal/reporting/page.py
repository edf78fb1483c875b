"""The shell of every report: one HTML file that loads nothing, and in which users' text stays text.

A template in `templates/` extends `page.html`, fills its blocks `lead` and `content`, and may import `parts.html`.
The page's policy forbids `style="..."` and inline handlers: name a `style` or `script` file instead.
"""

import base64
import hashlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache, partial
from importlib.metadata import version
from importlib.resources import files
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from sortal.errors import InputError
from sortal.tables import atomic_path

_PORTUGUESE_MARKS = str.maketrans(",.", ".,")


def render(template: str, title: str, language: str = "en", style: str = "", script: str = "", **values: Any) -> str:
    """A whole page. `style` and `script` name files in `templates/`, which alone may take effect in it."""
    css, code = _asset("page.css") + _asset(style), _asset(script)
    policy = f"default-src 'none'; base-uri 'none'; form-action 'none'; img-src data:; style-src {_digest(css)}"
    shell = {
        "policy": Markup(policy + (f"; script-src {_digest(code)}" if code else "")),
        "style": Markup(css),
        "script": Markup(code),
        "version": version("sortal"),
    }
    return _environment(language).get_template(template).render(title=title, language=language, shell=shell, **values)


@contextmanager
def open_page(path: str | Path | None, inputs: Sequence[str | Path] = ()) -> Iterator[Callable[[str], object]]:
    """Gives a function that writes the page. A bad path is refused on entry, and with no path nothing is written."""
    if path is None:
        yield lambda _page: None
        return
    if Path(path).suffix.lower() not in (".html", ".htm"):
        raise InputError(f"A report is a web page, so end its name with .html, unlike {path}.")
    with atomic_path(path, inputs) as temporary:
        yield partial(temporary.write_text, encoding="utf-8", errors="replace", newline="\n")


def number(value: float | None, decimals: int = 0, language: str = "en") -> str:
    """A number with its thousands marked, or a dash for none. Also a filter, in the page's language."""
    if value is None or value != value:
        return "–"
    written = f"{value:,.{decimals}f}"
    return written.translate(_PORTUGUESE_MARKS) if language == "pt" else written


def percent(share: float | None, decimals: int = 1, language: str = "en") -> str:
    """A fraction as a percentage, or a dash for none. Also a filter, in the page's language."""
    return "–" if share is None or share != share else number(100 * share, decimals, language) + "%"


@cache
def _environment(language: str) -> Environment:
    environment = Environment(
        loader=PackageLoader("sortal.reporting"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {write.__name__: partial(write, language=language) for write in (number, percent)}
    return environment


def _asset(name: str) -> str:
    return files("sortal.reporting").joinpath("templates", name).read_text(encoding="utf-8") if name else ""


def _digest(source: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()}'"
