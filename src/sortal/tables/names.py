"""Column names: how they are compared, told apart and listed."""

import re
import unicodedata
from collections.abc import Sequence
from functools import lru_cache

_LINKING_WORDS = {"de", "do", "da", "of"}
_NUMBER = re.compile(r"[-+(]?(?:[A-Z]{0,2}[$€£]\s?)?-?\d[\d.,]*\)?(?:\s?€)?")
_YEAR = re.compile(r"(?:19|20)\d\d")


def fold(text: str) -> str:
    """Lower case, without accents or outer spaces."""
    if text.isascii():
        return text.lower().strip()
    letters = unicodedata.normalize("NFKD", text.casefold())
    return "".join(c for c in letters if unicodedata.category(c) not in ("Mn", "Cf")).lower().strip()


@lru_cache(maxsize=4096)
def key(name: str) -> str:
    """A name without its punctuation: `Descrição do Item` and `descricao_item` have the same key."""
    words = re.findall(r"[^\W_]+|%", fold(name.replace("R$", "")))
    return " ".join(word for word in words if word not in _LINKING_WORDS) or fold(name)


def is_number(cell: str) -> bool:
    """Whether a cell is a number or a sum of money. A year is not: titles and headings often have one."""
    return bool(_NUMBER.fullmatch(cell.strip())) and not _YEAR.fullmatch(cell.strip())


def distinct(headings: Sequence[str]) -> list[str]:
    """A name of its own for each column, although headings may be blank or repeated."""
    reserved = set(headings)
    names: dict[str, None] = {}
    for position, heading in enumerate(headings, 1):
        name = heading
        if not heading.strip() or heading in names:
            name = f"{heading.strip() or 'column'}_{position}"
            while name in reserved or name in names:
                name += "_"
        names[name] = None
    return list(names)


def listed(names: Sequence[str], most: int = 30) -> str:
    """Names for a message: quoted, and cut short if there are many."""
    shown = ", ".join(repr(name[:60]) for name in names[:most])
    return shown + (f" and {len(names) - most:,} more" if len(names) > most else "")
