"""Spelling correction: words split by a stray space, words cut short, and words one edit from a known word."""

from typing import NamedTuple

import numpy as np

from sortal.core.compiled import Array, i64, kernel, u64
from sortal.core.key_table import KeyTable, frozen
from sortal.core.tokeniser import BASE, Words

SUGGESTIONS = 3  # The most known words suggested for one unknown word.
UNKNOWN_IDF = 255  # Above that of any known word.
_SHORTEST, _LONGEST = 4, 20  # The lengths of the words that are corrected.


class Joined(NamedTuple):
    """Word ids after rejoining, and for each the index of its first part among the words as they were split."""

    row_starts: Array
    ids: Array
    origins: Array


def rejoin(
    row_starts: Array, ids: Array, hashes: Array, shapes: Array, table: KeyTable, idf: Array, min_idf: int
) -> Joined:
    """Join two neighbours, as in "FIXAÇ ÃO", if together they spell a known word that is commoner than the rarer.

    The rarer must have an IDF of at least `min_idf`.
    """
    lefts, keys, rarer_idfs = _join_keys(row_starts, ids, hashes, shapes, idf, min_idf)
    return Joined(*_join(row_starts, ids, lefts, table.find(keys), rarer_idfs, idf))


@kernel
def _join_keys(
    row_starts: Array, ids: Array, hashes: Array, shapes: Array, idf: Array, min_idf: int
) -> tuple[Array, Array, Array]:
    """For each pair that may be joined: the left word's index, the hash of both as one word, and the higher IDF."""
    lefts, keys = np.empty(len(ids), np.int64), np.empty(len(ids), np.uint64)
    rarer_idfs = np.empty(len(ids), np.uint8)
    powers, count = np.empty(2 * _LONGEST, np.uint64), 0
    powers[0] = 1
    for size in range(1, len(powers)):
        powers[size] = powers[size - 1] * BASE
    for row in range(len(row_starts) - 1):
        for i in range(row_starts[row], row_starts[row + 1] - 1):
            rarer_idf = UNKNOWN_IDF
            if ids[i] >= 0 and ids[i + 1] >= 0:
                rarer_idf = max(idf[ids[i]], idf[ids[i + 1]]) if min_idf < UNKNOWN_IDF else 0
            # A shape is a length, unless it has the flag for a number, which puts it out of this range.
            if rarer_idf >= min_idf and _SHORTEST <= i64(shapes[i]) + shapes[i + 1] < len(powers):
                keys[count] = hashes[i] * powers[shapes[i + 1]] + hashes[i + 1]
                lefts[count], rarer_idfs[count], count = i, rarer_idf, count + 1
    return lefts[:count], keys[:count], rarer_idfs[:count]


@kernel
def _join(
    row_starts: Array, ids: Array, lefts: Array, wholes: Array, rarer_idfs: Array, idf: Array
) -> tuple[Array, Array, Array]:
    starts, joined, origins = np.empty_like(row_starts), np.empty_like(ids), np.empty(len(ids), np.int64)
    count = pair = starts[0] = 0
    for row in range(len(row_starts) - 1):
        i = row_starts[row]
        while i < row_starts[row + 1]:
            joined[count], origins[count] = ids[i], i
            while pair < len(lefts) and (lefts[pair] < i or wholes[pair] < 0):
                pair += 1
            if pair < len(lefts) and lefts[pair] == i and idf[wholes[pair]] < rarer_idfs[pair]:
                joined[count] = wholes[pair]
                i += 1
            i, count = i + 1, count + 1
        starts[row + 1] = count
    return starts, joined[:count], origins[:count]


class Speller(NamedTuple):
    """A symmetric-delete index, as in SymSpell: two words one edit apart share a key with one letter deleted.

    Known words are also indexed by their prefixes. An unknown word that is such a prefix is taken to be cut short,
    and gets only the words that it begins.
    """

    table: KeyTable
    words: Array  # SUGGESTIONS word ids for each key, commonest first, padded with -1.

    @classmethod
    def of(cls, vocabulary: Words, commonest_first: Array) -> "Speller":
        starts, keys = _index_keys(
            vocabulary.letter_starts, vocabulary.letters, vocabulary.shapes, commonest_first, True
        )
        table = KeyTable()
        slots = table.add(keys)[0]
        words = np.full(table.size * SUGGESTIONS, -1, np.int32)
        _fill_index(starts, slots, commonest_first, words)
        return cls(table.renumbered(np.arange(table.size), table.size), frozen(words))

    def suggest(self, words: Words, chosen: Array, idf: Array) -> Array:
        """For each chosen word, SUGGESTIONS known words that it may stand for, commonest first, padded with -1."""
        starts, keys = _index_keys(words.letter_starts, words.letters, words.shapes, chosen, False)
        return _commonest(starts, self.table.find(keys), self.words, idf)


@kernel
def _index_keys(letter_starts: Array, letters: Array, shapes: Array, chosen: Array, known: bool) -> tuple[Array, Array]:
    """Each word's keys: itself as a prefix (for a known word, its prefixes), then its deletions, then itself."""
    starts, keys = np.empty(len(chosen) + 1, np.int64), np.empty(len(chosen) * 2 * _LONGEST, np.uint64)
    count = starts[0] = 0
    for i in range(len(chosen)):
        first, length, value = letter_starts[chosen[i]], i64(shapes[chosen[i]]), u64(0)
        length = length if _SHORTEST - 1 <= length <= _LONGEST else -1
        for size in range(1, length + 1):
            value = value * BASE + u64(letters[first + size - 1])
            if _SHORTEST <= size < min(length, _LONGEST // 2) if known else size == length:
                keys[count], count = ~value, count + 1
        for left_out in range(0 if length >= _SHORTEST else max(length, 0), length + 1):
            value = u64(0)
            for at in range(length):
                value = value if at == left_out else value * BASE + u64(letters[first + at])
            keys[count], count = value, count + 1
        starts[i + 1] = count
    return starts, keys[:count]


@kernel
def _fill_index(starts: Array, slots: Array, chosen: Array, words: Array) -> None:
    for i in range(len(chosen)):
        for j in range(starts[i], starts[i + 1]):
            for at in range(slots[j] * SUGGESTIONS, (slots[j] + 1) * SUGGESTIONS):
                if words[at] < 0 or words[at] == chosen[i]:
                    words[at] = chosen[i]
                    break


@kernel
def _commonest(starts: Array, slots: Array, words: Array, idf: Array) -> Array:
    found = np.empty((len(starts) - 1, SUGGESTIONS), np.int32)
    for i in range(len(found)):
        for k in range(SUGGESTIONS):
            found[i, k] = -1
        is_cut_short = starts[i + 1] > starts[i] and slots[starts[i]] >= 0
        for j in range(starts[i], starts[i] + 1 if is_cut_short else starts[i + 1]):
            for at in range(max(slots[j], 0) * SUGGESTIONS, (slots[j] + 1) * SUGGESTIONS):
                word = words[at]
                for k in range(SUGGESTIONS):
                    if word < 0 or word == found[i, k]:
                        break
                    if found[i, k] < 0 or idf[word] < idf[found[i, k]]:
                        word, found[i, k] = found[i, k], word
    return found
