"""The shell of every report: one HTML file that loads nothing, and in which users' text stays text.

Each page has a folder, such as `spending/`, with `page.html`, and `page.css` and `page.js` if it needs them. Its words
are in `messages/spending.toml`, which must have a `title`. The template extends `shell.html`, fills the blocks `lead`
and `content`, and may import `parts.html`. It has `say(key, ...)`, and the filters `number` and `percent`.
The content policy forbids `style="..."` and inline handlers.
"""

import base64
import hashlib
import html
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache, partial
from importlib.resources import files
from numbers import Real
from pathlib import Path
from typing import Any

from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined
from markupsafe import Markup, escape

from sortal import __version__
from sortal.errors import InputError, with_flags
from sortal.messages import Messages, number, percent, script
from sortal.reporting.provenance import command_line
from sortal.tables import atomic_path


def render_page(folder: str, language: str | None = None, **values: Any) -> str:
    """The page of one folder of `reporting/`. `values` are the variables of its template."""
    messages = Messages(folder, language)
    css, own_script = _asset("templates/page.css") + _asset(f"{folder}/page.css"), _asset(f"{folder}/page.js")
    shell = _shell(css, own_script and script() + own_script)
    template = _environment(messages.language).get_template(f"{folder}/page.html")
    say = partial(_markup, messages)
    return template.render({"title": say("title"), "language": messages.language, "say": say, "shell": shell} | values)


def _shell(css: str, code: str) -> dict[str, Any]:
    """The style and script, and a content policy that lets only these take effect."""
    policy = f"default-src 'none'; base-uri 'none'; form-action 'none'; img-src data:; style-src {_digest(css)}"
    return {
        "policy": Markup(policy + (f"; script-src {_digest(code)}" if code else "")),
        "style": Markup(css),
        "script": Markup(code),
        "version": __version__,
    }


def _markup(messages: Messages, key: str, /, **values: Any) -> Markup:
    """A message as HTML. What it has in backticks is set as code, and a keyword there becomes the command's flag."""
    phrase = re.sub(
        r"`[^`]+`",
        lambda code: f"<code>{with_flags(code[0]).strip('`')}</code>",
        html.escape(messages.phrases[key], quote=False).replace('"', "&quot;"),
    )
    escaped = {name: value if isinstance(value, Real) else escape(value) for name, value in values.items()}
    return Markup(messages.fill(phrase, escaped))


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


@cache
def _environment(language: str) -> Environment:
    environment = Environment(
        loader=ChoiceLoader([PackageLoader("sortal.reporting", folder) for folder in ("templates", "")]),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {write.__name__: partial(write, language=language) for write in (number, percent)}
    environment.filters |= {"with_headings": _with_headings, "command_line": command_line}
    environment.policies["json.dumps_kwargs"] = {"ensure_ascii": False, "separators": (",", ":")}
    return environment


def _with_headings(rows: Markup, headings: Sequence[str]) -> Markup:
    """A table's rows, with each cell's heading as its `data-label`. Users' text is escaped, so it has no tags."""

    def labelled(row: re.Match[str]) -> str:
        labels = (escape(Markup(escape(heading)).striptags()) for heading in headings)
        return re.sub(r"<td\b", lambda _: f'<td data-label="{next(labels, "")}"', row[0])

    return Markup(re.sub(r"<tr\b.*?</tr>", labelled, rows, flags=re.S))


def _asset(name: str) -> str:
    file = files("sortal.reporting").joinpath(name)
    return file.read_text(encoding="utf-8") if file.is_file() else ""


def _digest(source: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()}'"
