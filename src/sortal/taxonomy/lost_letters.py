"""Mending names in which a failed conversion left "¿" or "�" for an accented letter, as in "SERVI¿S"."""

import re
from collections import Counter
from collections.abc import Iterable
from functools import cache

import pyarrow as pa
import pyarrow.compute as pc

from sortal.taxonomy.schemes import index
from sortal.taxonomy.tree import strings

_MARK = "[¿\ufffd]"
_WORD = re.compile(r"(?:[^\W\d_]|[¿\ufffd])+")
_LOST = "[à-ÿ].?"  # The conversion often swallowed the next letter too.
_FEWEST_LETTERS = 2
_LEAD = 10  # How many times commoner than the next a word must be, to be the plain reading.


def with_lost_letters(names: pa.Array) -> pa.Array:
    """The names with each damaged word replaced by the word that plainly fits it, or else left as it is.

    The words come from the other names and from the shipped Portuguese indexes.
    """
    if not pc.any(pc.match_substring_regex(names, _MARK)).as_py():
        return names
    texts: list[str] = names.to_pylist()
    counts = _shipped_words() + _accented_words(text for text in texts if not re.search(_MARK, text))
    vocabulary = "\n".join(word for word, _ in counts.most_common())

    @cache
    def mended(word: str) -> str:
        parts = re.split(_MARK, word.lower())
        if len(parts) == 1 or sum(map(len, parts)) < _FEWEST_LETTERS:
            return word
        fits: list[str] = re.findall(f"(?m)^{_LOST.join(parts)}$", vocabulary)
        if not fits and re.fullmatch("...+[aeiu]", parts[0]) and parts[1:] in (["o"], ["es"]):
            fits = [parts[0] + {"o": "ção", "es": "ções"}[parts[1]]]  # The commonest accented ending by far.
        if not fits or (len(fits) > 1 and counts[fits[0]] < _LEAD * counts[fits[1]]):
            return word
        return fits[0].upper() if word.isupper() else fits[0].capitalize() if word[0].isupper() else fits[0]

    # In a Spanish question, "¿" is meant.
    return strings([text if "?" in text else _WORD.sub(lambda word: mended(word[0]), text) for text in texts])


@cache
def _shipped_words() -> Counter[str]:
    entries = [*index.entries("catmat").values(), *index.common_entries().values()]
    return _accented_words(name for entry in entries for name in entry.names.get("pt", ()))


def _accented_words(texts: Iterable[str]) -> Counter[str]:
    return Counter(word for word in _WORD.findall(" ".join(texts).lower()) if not word.isascii())
