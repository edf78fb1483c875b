"""Every word on every page comes from the catalogue, which has it in both languages."""

import ast
import re
from html.parser import HTMLParser
from pathlib import Path

import pytest
from jinja2 import Environment, nodes

import sortal
from sortal.messages import LANGUAGES, PLACEHOLDER, Messages, entries

SOURCE = Path(sortal.__file__).parent
AREAS = sorted(file.stem for file in (SOURCE / "messages").glob("*.toml"))
NAMES = re.compile(
    r"Sortal|SHA-256|JSON|API|ROC|AMI|F1|GET|POST|Bearer|Enter|Esc(ape)?|Tab|Shift|Ctrl|Alt(Graph)?|OpenAPI"
)
KEY_NAMES = re.compile(r"Arrow\w+|Backspace|Delete|Home|End|Space|Page(Up|Down)|Content-Type|Authorization|\w+Error")


def sources(*suffixes):
    found = (file for suffix in suffixes for file in sorted(SOURCE.rglob(f"*{suffix}")))
    return [pytest.param(file, id=named(file)) for file in found]


def named(file):
    return file.relative_to(SOURCE).as_posix()


def is_prose(string):
    """Whether a string in code is meant for a reader: it has a capitalised word, or three words in a row."""
    string = KEY_NAMES.sub("", NAMES.sub("", re.sub(r"\$\{[^}]*\}", "", string)))
    return bool(
        re.search(r"(?<![\w.#-])[A-ZÀ-Ý][a-zà-ÿ]+\b|(?<![\w.#-])[a-zà-ÿ]{2,} [a-zà-ÿ]{2,} [a-zà-ÿ]{2,}", string)
    )


class Readable(HTMLParser):
    """Collects the text and the attributes of some HTML that a person sees or hears."""

    def __init__(self, html):
        super().__init__()
        self.texts, self.in_code = [], False
        self.feed(html)

    def handle_starttag(self, tag, attrs):
        self.in_code = tag in ("code", "kbd", "script", "style", "pre", "textarea")
        self.texts += [value for name, value in attrs if name in ("title", "alt", "aria-label", "placeholder")]

    def handle_endtag(self, tag):
        self.in_code = False

    def handle_data(self, data):
        self.texts += [] if self.in_code else [data]


def words_in_template(source):
    html = re.sub(r"\{\{.*?\}\}|\{%.*?%\}|\{#.*?#\}", "", source, flags=re.S)
    strings = [node.value for node in Environment().parse(source).find_all(nodes.Const) if isinstance(node.value, str)]
    texts = [text.strip() for text in Readable(html).texts if re.search(r"[^\W\d_]{2}", NAMES.sub("", text))]
    return texts + list(filter(is_prose, strings))


def words_in_script(source):
    tokens = re.findall(
        r"""//[^\n]*|/\*.*?\*/|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'|`(?:\\.|[^`\\])*`""", source, re.S
    )
    return [token[1:-1] for token in tokens if token[0] != "/" and is_prose(token[1:-1])]


def words_in_module(source):
    """The prose in Python, other than docstrings and the errors that only the terminal shows."""
    found, waiting = [], [ast.parse(source)]
    while waiting:
        node = waiting.pop()
        is_docstring = isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
        if isinstance(node, ast.Constant) and isinstance(node.value, str):
            found += filter(is_prose, Readable(node.value).texts)
        elif not (is_docstring or isinstance(node, ast.Raise)):
            waiting += ast.iter_child_nodes(node)
    return found


@pytest.mark.parametrize("area", AREAS)
def test_every_entry_is_in_both_languages_with_the_same_values(area):
    for key, entry in entries(area).items():
        assert sorted(entry) == sorted(LANGUAGES) and all(entry.values()), key
        english, portuguese = ({found[0] for found in PLACEHOLDER.findall(entry[language])} for language in LANGUAGES)
        assert english == portuguese, key
        assert entry["en"] != entry["pt"] or len(PLACEHOLDER.sub("", entry["en"]).split()) < 4, key


def test_every_key_that_the_code_asks_for_has_an_entry():
    """A file of a page's folder draws on that page's area. Other files may draw on any."""
    missing = []
    for file in (source.values[0] for source in sources(".py", ".html", ".js")):
        folder = file.parent.name.removesuffix("_page")
        known = {key for area in (["common", folder] if folder in AREAS else AREAS) for key in entries(area)}
        asked = re.findall(r"""\b(?:say|messages)\(\s*["'](\w+)["']\s*[,)]""", file.read_text("utf-8"))
        missing += [(named(file), key) for key in asked if key not in known and file.parent.name != "messages"]
    assert missing == []


@pytest.mark.parametrize("file", sources(".html", ".js"))
def test_no_template_or_script_has_words_of_its_own(file):
    find = words_in_template if file.suffix == ".html" else words_in_script
    assert find(file.read_text("utf-8")) == []


def test_no_module_that_fills_a_page_has_words_of_its_own():
    modules = [*SOURCE.glob("reporting/*/page.py"), *SOURCE.glob("reporting/*/summary.py")]
    modules += [SOURCE / "reporting" / "charts.py"]
    assert len(modules) > 6
    assert [(named(file), word) for file in modules for word in words_in_module(file.read_text("utf-8"))] == []


def test_hard_coded_words_would_be_found():
    template = '<p title="hint" class="soft note">of {{ say("rows") }}<code>-m</code>{{ tile("Error rate") }}</p>'
    assert words_in_module('"""A page."""\nchart(f"Level {n}", say("rows"))') == ["Level "]
    assert words_in_template(template) == ["hint", "of", "Error rate"]
    assert words_in_script('a.append("Undone", say("undone")); // A "Comment"\nb("tbody tr", "Enter")') == ["Undone"]


def test_numbers_and_plurals_follow_the_language():
    assert [Messages("common", "en")("n_rows", n=n) for n in (1, 1200)] == ["1 row", "1,200 rows"]
    assert Messages("common", "pt-BR")("n_rows", n=1200) == "1.200 linhas"
    with pytest.raises(sortal.InputError, match="en or pt"):
        Messages("common", "fr")
