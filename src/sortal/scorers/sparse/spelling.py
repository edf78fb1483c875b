"""Spelling correction: words split by a stray space, cut short, without their vowels, misspelt or run together."""

from typing import Any, NamedTuple

import numpy as np

from sortal.core.compiled import Array, i64, kernel, step, u64
from sortal.core.key_table import KeyTable, frozen
from sortal.core.tokeniser import BASE, Words

SUGGESTIONS = 3  # The most known words suggested for one unknown word.
UNKNOWN_IDF = 255  # Above that of any known word.
_SHORTEST, _LONGEST = 4, 20  # The lengths of the words that are corrected.
_SHORTEST_PART, _SHORTEST_COMPOUND = 3, 7  # The lengths of a word that is found inside another, and of that other.
_SKELETON_SEED = u64(0x9FB21C651E98DF25)
_SHORTEST_CUT_SKELETON = 4
_VOWELS = sum(1 << ord(vowel) - ord("a") for vowel in "aeiou")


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
    """An index of known words by the ways in which they are miswritten. An unknown word gets the first that fits:

    1. It is cut short: the words that it begins ("stethosc").
    2. It has few vowels: the words with the same *skeleton*, which is the first letter and the later consonants
       ("shmpo"), or whose skeleton it begins ("cndtn").
    3. The words one edit away. As in SymSpell, they share a key with one letter deleted.
    4. It is two known words run together ("bodywash").
    """

    table: KeyTable
    words: Array  # SUGGESTIONS word ids for each key, commonest first, padded with -1.

    @classmethod
    def of(cls, vocabulary: Words, commonest_first: Array) -> "Speller":
        starts, keys = _known_keys(vocabulary, commonest_first)
        table = KeyTable()
        slots = table.add(keys)[0]
        words = np.full(table.size * SUGGESTIONS, -1, np.int32)
        _fill_index(starts, slots, commonest_first, words)
        return cls(table.renumbered(np.arange(table.size), table.size), frozen(words))

    def suggest(self, words: Words, chosen: Array, known: KeyTable, idf: Array) -> Array:
        """For each chosen word, SUGGESTIONS known words that it may stand for, commonest first, padded with -1."""
        starts, keys = _unknown_keys(words, chosen)
        cuts, halves = _halves(words, chosen)
        return _suggestions(starts, self.table.find(keys), self.words, cuts, known.find(halves), idf)


@step
def _correctable(words: Words, word: int) -> tuple[int, int]:
    """Where a word's letters start, and their number, which is 0 for a number and a word too short or too long."""
    length = i64(words.shapes[word])
    return words.letter_starts[word], length if _SHORTEST - 1 <= length <= _LONGEST else 0


@step
def _hash(letters: Array, first: int, end: int, left_out: int) -> Any:
    """The tokeniser's hash of some letters, less the one at `left_out`."""
    value = u64(0)
    for at in range(first, end):
        value = value if at == left_out else value * BASE + u64(letters[at])
    return value


@step
def _is_vowel(letter: int) -> bool:
    return ord("a") <= letter <= ord("z") and _VOWELS >> (i64(letter) - ord("a")) & 1 != 0


@step
def _in_skeleton(letters: Array, first: int, at: int) -> bool:
    """Whether a letter is the word's first, or a consonant that does not double the one before."""
    return bool(at == first or not (_is_vowel(letters[at]) or letters[at] == letters[at - 1]))


@step
def _append_edits(keys: Array, count: int, letters: Array, first: int, length: int) -> int:
    """Write the keys of a word with each letter deleted, and of the word itself. Returns the new count."""
    for left_out in range(0 if length >= _SHORTEST else length, length + 1):
        keys[count], count = _hash(letters, first, first + length, first + left_out), count + 1
    return count


@kernel
def _known_keys(words: Words, chosen: Array) -> tuple[Array, Array]:
    """The keys under which each word is indexed: its prefixes, its skeleton and that one's prefixes, and its edits."""
    starts, keys = np.empty(len(chosen) + 1, np.int64), np.empty(len(chosen) * 3 * _LONGEST, np.uint64)
    count = starts[0] = 0
    for i in range(len(chosen)):
        first, length = _correctable(words, chosen[i])
        for size in range(_SHORTEST, min(length, _LONGEST // 2)):
            keys[count], count = ~_hash(words.letters, first, first + size, -1), count + 1
        skeleton, size = _SKELETON_SEED, 0
        for at in range(first, first + length):
            if _in_skeleton(words.letters, first, at):
                if _SHORTEST_CUT_SKELETON <= size < _LONGEST // 3:
                    keys[count], count = ~skeleton, count + 1
                skeleton, size = skeleton * BASE + u64(words.letters[at]), size + 1
        if length:
            keys[count] = skeleton
            count = _append_edits(keys, count + 1, words.letters, first, length)
        starts[i + 1] = count
    return starts, keys[:count]


@kernel
def _unknown_keys(words: Words, chosen: Array) -> tuple[Array, Array]:
    """The keys to look up: each word as a prefix, as a skeleton and as a skeleton's prefix, and then its edits."""
    starts, keys = np.empty(len(chosen) + 1, np.int64), np.empty(len(chosen) * (_LONGEST + 4), np.uint64)
    count = starts[0] = 0
    for i in range(len(chosen)):
        first, length = _correctable(words, chosen[i])
        skeleton, vowels = _SKELETON_SEED, 0
        for at in range(first, first + length):
            vowels += at > first and _is_vowel(words.letters[at])
            if _in_skeleton(words.letters, first, at):
                skeleton = skeleton * BASE + u64(words.letters[at])
        if length:
            skeleton = skeleton if 5 * vowels <= length else _SKELETON_SEED  # The bare seed is no word's key.
            keys[count] = ~_hash(words.letters, first, first + length, -1)
            keys[count + 1], keys[count + 2] = skeleton, ~skeleton
            count = _append_edits(keys, count + 3, words.letters, first, length)
        starts[i + 1] = count
    return starts, keys[:count]


@kernel
def _halves(words: Words, chosen: Array) -> tuple[Array, Array]:
    """For each way to cut each word in two, the hash of the left part and of the right."""
    starts, keys = np.empty(len(chosen) + 1, np.int64), np.empty(len(chosen) * 2 * _LONGEST, np.uint64)
    count = starts[0] = 0
    for i in range(len(chosen)):
        first, length = _correctable(words, chosen[i])
        end = first + length
        for cut in range(first + _SHORTEST_PART, end - _SHORTEST_PART + 1 if length >= _SHORTEST_COMPOUND else 0):
            keys[count], keys[count + 1] = _hash(words.letters, first, cut, -1), _hash(words.letters, cut, end, -1)
            count += 2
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


@step
def _insert_commonest(found: Array, row: int, words: Array, slot: int, idf: Array) -> None:
    """Merge the words of one key of the index into a row of suggestions, which stays sorted by IDF."""
    for at in range(max(slot, 0) * SUGGESTIONS, (slot + 1) * SUGGESTIONS):
        word = words[at]
        for k in range(SUGGESTIONS):
            if word < 0 or word == found[row, k]:
                break
            if found[row, k] < 0 or idf[word] < idf[found[row, k]]:
                word, found[row, k] = found[row, k], word


@kernel
def _suggestions(starts: Array, slots: Array, words: Array, cuts: Array, halves: Array, idf: Array) -> Array:
    """See `Speller` for the order. `slots` are those of `_unknown_keys`, and `halves` the word ids of `_halves`."""
    found = np.full((len(starts) - 1, SUGGESTIONS), -1, np.int32)
    for i in range(len(found)):
        first_edit = min(starts[i] + 3, starts[i + 1])
        for j in range(starts[i], first_edit):
            if found[i, 0] < 0:
                _insert_commonest(found, i, words, slots[j], idf)
        for j in range(first_edit, starts[i + 1] if found[i, 0] < 0 else 0):
            _insert_commonest(found, i, words, slots[j], idf)
        rarest = UNKNOWN_IDF
        for j in range(cuts[i], cuts[i + 1] if found[i, 0] < 0 else 0, 2):
            left, right = halves[j], halves[j + 1]
            if left >= 0 and right >= 0 and max(idf[left], idf[right]) < rarest:
                found[i, 0], found[i, 1], rarest = left, right, max(idf[left], idf[right])
    return found
