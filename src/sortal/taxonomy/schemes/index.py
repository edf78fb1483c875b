"""The shipped lists of everyday names, in the format that data/README.md describes."""

import hashlib
import re
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

from sortal.errors import InputError

DATA = Path(__file__).parent.parent / "data"
NO_CODE = "none"  # The label of a line that is not of goods.

_HEADING = re.compile(r"\[(\w+)\]\s*(.*)")
_NAMES = re.compile(r"(en|pt):(.*)")


@dataclass
class IndexEntry:
    """What an index says of one code: a short Portuguese title, and everyday names by language."""

    title: str = ""
    names: dict[str, list[str]] = field(default_factory=dict)

    @property
    def texts(self) -> list[str]:
        """The everyday names in all languages."""
        return [name for names in self.names.values() for name in names]


@cache
def entries(index: str) -> dict[str, IndexEntry]:
    """The entries of the index `hs` or `catmat`, by code. Any number of files may add names to one code."""
    return {code: entry for code, entry in _read(f"{index}/**/*.txt").items() if code}


@cache
def common_entries() -> dict[str, IndexEntry]:
    """The small part of the HS index that has the titles and the common names, without trade terms and brands."""
    return {code: entry for code, entry in _read("hs/??.txt").items() if code}


def common_words() -> list[str]:
    """The one-word names of common goods."""
    return list(dict.fromkeys(name for entry in common_entries().values() for name in entry.texts if " " not in name))


def names_in_files(pattern: str) -> list[str]:
    """All the names in the data files that match a pattern."""
    return [name for entry in _read(pattern).values() for name in (entry.title, *entry.texts)]


def loose_names(pattern: str) -> list[str]:
    """The names that stand under no code, in the data files that match a pattern."""
    return _read(pattern)[""].texts


def labelled_lines(pattern: str) -> list[tuple[str, str]]:
    """The texts and labels in the tab-separated data files that match a pattern."""
    rows = (line.rpartition("\t") for path in sorted(DATA.glob(pattern)) for _, line in _lines(path))
    return [(text, label) for text, _, label in rows if label.isdecimal() or label == NO_CODE]


def digest(salt: str) -> str:
    """A fingerprint of all the shipped data, and of one more string."""
    fingerprint = hashlib.sha256(salt.encode())
    for path in sorted([*DATA.rglob("*.txt"), *DATA.rglob("*.tsv")]):
        fingerprint.update(path.name.encode() + b"\0" + path.read_bytes())
    return fingerprint.hexdigest()[:16]


def _read(pattern: str) -> dict[str, IndexEntry]:
    found = {"": IndexEntry()}
    for path in sorted(DATA.glob(pattern)):
        entry = found[""]
        for number, line in _lines(path):
            if heading := _HEADING.fullmatch(line):
                entry = found.setdefault(heading[1], IndexEntry())
                entry.title = heading[2] or entry.title
            elif names := _NAMES.fullmatch(line):
                entry.names.setdefault(names[1], []).extend(filter(None, map(str.strip, names[2].split(";"))))
            else:
                raise InputError(f"{path}, line {number}: a line of an index begins with [code], en:, pt: or #.")
    return found


def _lines(path: Path) -> list[tuple[int, str]]:
    lines = enumerate(map(str.strip, path.read_text("utf-8-sig").splitlines()), 1)
    return [(number, line) for number, line in lines if line and not line.startswith("#")]
