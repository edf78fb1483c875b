"""Finds a catalogue's item codes where a text quotes them: `CATMAT: 267197`, `(BR0267197)`, `ref. AB-1042`."""

import re
from functools import lru_cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sortal.core import Array
from sortal.matching.tokens import SplitTexts
from sortal.matching.units import UNITS

# A shorter code would be confused with a size or a line's number.
_DISTINCTIVE = r"^(\d{5,}|[\pL\d._/-]*(\pL[\pL\d._/-]*\d\d|\d\d[\pL\d._/-]*[\pL._/-]\d*)[\pL\d._/-]*)$"
_WORD = re.compile(r"\w+(?:[./-]\w+)*")
_DIGITS = re.compile(r"(?<![\d.,/-])\d{5,}(?![.,/-]?\d)(?: ?(\w+))?|(?<=[a-z][.-])\d{5,}")
_TWO_DIGITS = re.compile(r"\d\d").search
MOST_QUOTED = 3


class QuotedCodes:
    def __init__(self, codes: pa.Array) -> None:
        usable = pc.and_(pc.match_substring_regex(codes, _DISTINCTIVE), pc.greater(pc.utf8_length(codes), 3))
        items = np.flatnonzero(usable.fill_null(False).to_numpy(zero_copy_only=False))[::-1]
        spellings = pc.utf8_ltrim(pc.utf8_lower(codes.take(items)), "0").to_pylist()
        self._items = dict(zip(spellings, items.tolist(), strict=True))

    def find(self, tokens: SplitTexts) -> Array:
        """Texts by `MOST_QUOTED`: the items whose codes each text quotes, or -1."""
        items = np.array([self._item(token) if _TWO_DIGITS(token) else -1 for token in tokens.distinct], np.int32)
        places = np.flatnonzero(items[tokens.ids] >= 0)
        texts = np.searchsorted(tokens.starts, places, "right") - 1
        ranks = np.arange(len(texts)) - np.searchsorted(texts, texts)
        found, kept = np.full((len(tokens.starts) - 1, MOST_QUOTED), -1, np.int32), ranks < MOST_QUOTED
        found[texts[kept], ranks[kept]] = items[tokens.ids[places[kept]]]
        return found

    def _item(self, token: str) -> int:
        return next((self._items[code] for code in _possible_codes(token) if code in self._items), -1)


@lru_cache(1 << 17)
def _possible_codes(token: str) -> tuple[str, ...]:
    """The parts of a token that could be an item's code, without leading zeros."""
    numbers = [
        match[0].removesuffix(match[1] or "").strip() for match in _DIGITS.finditer(token) if match[1] not in UNITS
    ]
    words = [word for word in _WORD.findall(token) if not word.isdigit()]
    return tuple(code.lstrip("0") for code in words + numbers)
