"""The shipped lists of everyday names, in the format that data/README.md describes."""

import hashlib
import re
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

from sortal.errors import InputError
from sortal.taxonomy.hs import hs_file

DATA = Path(__file__).parent / "data"
NO_CODE = "none"  # The label of a line that is not of goods.

_HEADING = re.compile(r"\[(\w+)\]\s*(.*)")
_NAMES = re.compile(r"(en|pt):(.*)")


@dataclass
class Entry:
    """What an index says of one code: a short Portuguese title, and everyday names by language."""

    title: str = ""
    names: dict[str, list[str]] = field(default_factory=dict)

    @property
    def texts(self) -> list[str]:
        """The everyday names in all languages."""
        return [name for names in self.names.values() for name in names]


@cache
def entries(index: str) -> dict[str, Entry]:
    """The entries of the index `hs` or `catmat`, by code."""
    found: dict[str, Entry] = {}
    for path in sorted((DATA / index).glob("*.txt")):
        _read_into(found, path)
    found.pop("", None)
    return found


def loose_names(name: str) -> list[str]:
    """The names in a data file that has no codes."""
    found: dict[str, Entry] = {}
    _read_into(found, DATA / name)
    return found[""].texts


def labelled_lines(name: str) -> list[tuple[str, str]]:
    """The texts and labels of a tab-separated data file."""
    rows = (line.rpartition("\t") for _, line in _lines(DATA / name))
    return [(text, label) for text, _, label in rows if label.isdecimal() or label == NO_CODE]


def digest() -> str:
    """A fingerprint of all the shipped data and of the built-in tree."""
    fingerprint = hashlib.sha256(str(hs_file().stat().st_size).encode())
    for path in sorted([*DATA.rglob("*.txt"), *DATA.rglob("*.tsv")]):
        fingerprint.update(path.name.encode() + b"\0" + path.read_bytes())
    return fingerprint.hexdigest()[:16]


def _read_into(found: dict[str, Entry], path: Path) -> None:
    entry = found.setdefault("", Entry())
    for number, line in _lines(path):
        if heading := _HEADING.fullmatch(line):
            entry = found.setdefault(heading[1], Entry())
            entry.title = heading[2] or entry.title
        elif names := _NAMES.fullmatch(line):
            entry.names.setdefault(names[1], []).extend(filter(None, map(str.strip, names[2].split(";"))))
        else:
            raise InputError(f"{path}, line {number}: a line of an index begins with [code], en:, pt: or #.")


def _lines(path: Path) -> list[tuple[int, str]]:
    lines = enumerate(map(str.strip, path.read_text("utf-8-sig").splitlines() if path.exists() else []), 1)
    return [(number, line) for number, line in lines if line and not line.startswith("#")]
