"""Words as people mistype them: broken by a stray space, cut short, or one slip away from a known word."""

from typing import NamedTuple

import numpy as np

from sortal.core.compiled import Array, i64, kernel, u64
from sortal.core.key_table import KeyTable, frozen
from sortal.core.tokeniser import BASE, Words

READINGS = 3  # The most known words that one unknown word is read as.
UNKNOWN = 255  # The rarity of a word never seen.
_SHORTEST, _LONGEST = 4, 20


class Joined(NamedTuple):
    """Word ids after rejoining, and for each the index of its first part among the words as they were split."""

    row_starts: Array
    ids: Array
    origins: Array


def rejoin(
    row_starts: Array, ids: Array, hashes: Array, shapes: Array, table: KeyTable, rarities: Array, suspect: int
) -> Joined:
    """Join neighbours whose letters make a word that is commoner than the rarer of the two."""
    lefts, keys, bounds = _join_keys(row_starts, ids, hashes, shapes, rarities, suspect)
    return Joined(*_join(row_starts, ids, lefts, table.find(keys), bounds, rarities))


@kernel
def _join_keys(
    row_starts: Array, ids: Array, hashes: Array, shapes: Array, rarities: Array, suspect: int
) -> tuple[Array, Array, Array]:
    lefts, keys, bounds = np.empty(len(ids), np.int64), np.empty(len(ids), np.uint64), np.empty(len(ids), np.uint8)
    powers, count = np.empty(2 * _LONGEST, np.uint64), 0
    powers[0] = 1
    for size in range(1, len(powers)):
        powers[size] = powers[size - 1] * BASE
    for row in range(len(row_starts) - 1):
        for i in range(row_starts[row], row_starts[row + 1] - 1):
            rarity = UNKNOWN
            if ids[i] >= 0 and ids[i + 1] >= 0:
                rarity = max(rarities[ids[i]], rarities[ids[i + 1]]) if suspect < UNKNOWN else 0
            if rarity >= suspect and _SHORTEST <= i64(shapes[i]) + shapes[i + 1] < len(powers):
                lefts[count], keys[count], bounds[count] = i, hashes[i] * powers[shapes[i + 1]] + hashes[i + 1], rarity
                count += 1
    return lefts[:count], keys[:count], bounds[:count]


@kernel
def _join(
    row_starts: Array, ids: Array, lefts: Array, wholes: Array, bounds: Array, rarities: Array
) -> tuple[Array, Array, Array]:
    starts, joined, origins = np.empty_like(row_starts), np.empty_like(ids), np.empty(len(ids), np.int64)
    count = pair = starts[0] = 0
    for row in range(len(row_starts) - 1):
        i = row_starts[row]
        while i < row_starts[row + 1]:
            joined[count], origins[count] = ids[i], i
            while pair < len(lefts) and (lefts[pair] < i or wholes[pair] < 0):
                pair += 1
            if pair < len(lefts) and lefts[pair] == i and rarities[wholes[pair]] < bounds[pair]:
                joined[count] = wholes[pair]
                i += 1
            i, count = i + 1, count + 1
        starts[row + 1] = count
    return starts, joined[:count], origins[:count]


class Speller(NamedTuple):
    """Known words under each way of leaving out one letter, so that two words a slip apart share a key.

    They are also under their beginnings. An unknown word that is one is taken to be cut short, not mistyped.
    """

    table: KeyTable
    words: Array  # READINGS word ids for each key, commonest first, padded with -1.

    @classmethod
    def of(cls, vocabulary: Words, commonest_first: Array) -> "Speller":
        starts, keys = _near_keys(
            vocabulary.letter_starts, vocabulary.letters, vocabulary.shapes, commonest_first, True
        )
        table = KeyTable()
        slots = table.add(keys)[0]
        words = np.full(table.size * READINGS, -1, np.int32)
        _file_words(starts, slots, commonest_first, words)
        return cls(table.renumbered(np.arange(table.size), table.size), frozen(words))

    def readings(self, words: Words, chosen: Array, rarities: Array) -> Array:
        """For each chosen word, READINGS known words that it may stand for, commonest first, padded with -1."""
        starts, keys = _near_keys(words.letter_starts, words.letters, words.shapes, chosen, False)
        return _readings(starts, self.table.find(keys), self.words, rarities)


@kernel
def _near_keys(letter_starts: Array, letters: Array, shapes: Array, chosen: Array, known: bool) -> tuple[Array, Array]:
    """Each word's keys: as a beginning (for a known word, its beginnings), then less each letter, then whole."""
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
def _file_words(starts: Array, slots: Array, chosen: Array, words: Array) -> None:
    for i in range(len(chosen)):
        for j in range(starts[i], starts[i + 1]):
            for at in range(slots[j] * READINGS, (slots[j] + 1) * READINGS):
                if words[at] < 0 or words[at] == chosen[i]:
                    words[at] = chosen[i]
                    break


@kernel
def _readings(starts: Array, slots: Array, words: Array, rarities: Array) -> Array:
    found = np.empty((len(starts) - 1, READINGS), np.int32)
    for i in range(len(found)):
        for k in range(READINGS):
            found[i, k] = -1
        is_cut_short = starts[i + 1] > starts[i] and slots[starts[i]] >= 0
        for j in range(starts[i], starts[i] + 1 if is_cut_short else starts[i + 1]):
            for at in range(max(slots[j], 0) * READINGS, (slots[j] + 1) * READINGS):
                word = words[at]
                for k in range(READINGS):
                    if word < 0 or word == found[i, k]:
                        break
                    if found[i, k] < 0 or rarities[word] < rarities[found[i, k]]:
                        word, found[i, k] = found[i, k], word
    return found
