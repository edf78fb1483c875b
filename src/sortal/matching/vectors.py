"""Texts as arrays for the kernels: each text's terms with their weights, and its quantities."""

from array import array
from collections.abc import Iterable
from struct import Struct
from typing import Any, NamedTuple
from zlib import crc32

import numpy as np

from sortal.core import Array, kernel
from sortal.core.ragged import starts_of, take_lists
from sortal.matching.quantities import Quantity
from sortal.matching.spelling import WordCorrector
from sortal.matching.tokens import Kind, SplitTexts, read_token
from sortal.matching.units import LARGEST_DOSE

QUANTITY = np.dtype([("dimension", "u4"), ("value", "f4"), ("number", "f4"), ("tolerance", "f4"), ("is_dose", "u4")])
_RECORD = Struct("=IfffI")
_SPARE = 1 << 12  # Numbers for the unknown terms of each kind.
_MOST_QUANTITIES = 24  # Of one text.
_HALVING = 20  # A term weighs half as much after this many tokens: a text names its product first.
_MOST_REMEMBERED = 600_000


class Vectors(NamedTuple):
    """Text `i` has `terms[starts[i]:starts[i + 1]]`, each once and in the order written, and likewise quantities."""

    starts: Array
    terms: Array
    weights: Array
    quantity_starts: Array
    quantities: Array

    def rows(self, start: int, end: int) -> "Vectors":
        """Some of the texts, without a copy."""
        return self._replace(starts=self.starts[start : end + 1], quantity_starts=self.quantity_starts[start : end + 1])


class TermNumbers:
    """Numbers a catalogue's terms. Once it is closed, terms that it lacks share some spare numbers, by their hash."""

    def __init__(self) -> None:
        self._ids: dict[tuple[Kind, str], int] = {}
        self._speller: WordCorrector | None = None
        self._remembered: dict[str, tuple[bytes, bytes]] = {}

    def close(self) -> Array:
        """Take no more terms. Returns the `Kind` of each number, the spare ones too."""
        self._speller = WordCorrector(term for kind, term in self._ids if kind == Kind.WORD)
        return np.append([kind for kind, _ in self._ids], np.repeat(list(Kind), _SPARE)).astype(np.uint8)

    def vectors(self, tokens: SplitTexts) -> Vectors:
        """The texts' vectors, with terms weighted by their position alone."""
        read = [self._remembered.get(token) or self._read(token) for token in tokens.distinct]
        token_terms = _unpacked([terms for terms, _ in read], np.dtype(np.int32))
        terms = _terms_of(tokens.starts, tokens.ids, *token_terms, len(self._ids) + len(Kind) * _SPARE)
        starts, quantities = take_lists(*_unpacked([quantities for _, quantities in read], QUANTITY), tokens.ids)
        starts = starts[tokens.starts]
        kept = np.minimum(np.diff(starts), _MOST_QUANTITIES)
        places = np.arange(len(quantities)) - np.repeat(starts[:-1], np.diff(starts))
        return Vectors(*terms, starts_of(kept), quantities[places < _MOST_QUANTITIES])

    def _read(self, token: str) -> tuple[bytes, bytes]:
        """A token's term numbers and quantities, packed. A dimension becomes its checksum: 0 for a bare number."""
        terms, quantities = read_token(token)
        records = (
            _RECORD.pack(crc32(q.dimension.encode()), q.value, q.number, q.tolerance, _is_dose(q)) for q in quantities
        )
        read = array("i", map(self._id, terms)).tobytes(), b"".join(records)
        if len(self._remembered) < _MOST_REMEMBERED:
            self._remembered[token] = read
        return read

    def _id(self, term: tuple[Kind, str]) -> int:
        if self._speller is None or term in self._ids:
            return self._ids.setdefault(term, len(self._ids))
        kind, spelling = term
        spare = len(self._ids) + kind * _SPARE + crc32(spelling.encode()) % _SPARE
        return self._ids.get((kind, self._speller.corrected(spelling)), spare) if kind == Kind.WORD else spare


def _unpacked(lists: list[bytes], dtype: np.dtype[Any]) -> tuple[Array, Array]:
    """The offsets and the values of some packed lists."""
    lengths = np.fromiter(map(len, lists), np.int64, len(lists)) // dtype.itemsize
    return starts_of(lengths), np.frombuffer(bytearray().join(lists), dtype)


def _is_dose(quantity: Quantity) -> bool:
    if quantity.dimension == "mass":
        return quantity.value <= LARGEST_DOSE
    return quantity.dimension.startswith(("concentration", "activity"))


def joined(parts: Iterable[Vectors]) -> Vectors:
    """The vectors of several batches as one."""
    parts = list(parts)
    return Vectors(
        starts_of(np.concatenate([np.diff(part.starts) for part in parts])),
        np.concatenate([part.terms for part in parts]),
        np.concatenate([part.weights for part in parts]),
        starts_of(np.concatenate([np.diff(part.quantity_starts) for part in parts])),
        np.concatenate([part.quantities for part in parts]),
    )


@kernel
def _terms_of(
    text_starts: Array, tokens: Array, token_starts: Array, token_terms: Array, size: int
) -> tuple[Array, Array, Array]:
    room = 0
    for token in tokens:
        room += token_starts[token + 1] - token_starts[token]
    starts, terms, weights = np.zeros(len(text_starts), np.int64), np.empty(room, np.int32), np.empty(room, np.float32)
    last_seen_in, count = np.full(size, -1, np.int32), 0
    for text in range(len(text_starts) - 1):
        for position in range(text_starts[text + 1] - text_starts[text]):
            token = tokens[text_starts[text] + position]
            for at in range(token_starts[token], token_starts[token + 1]):
                term = token_terms[at]
                if last_seen_in[term] != text:
                    last_seen_in[term], terms[count], weights[count] = text, term, _HALVING / (_HALVING + position)
                    count += 1
        starts[text + 1] = count
    return starts, terms[:count], weights[:count]
