"""The 64-bit keys of the features other than whole words.

*Subwords* come from one word: its prefixes, its singular form, its character n-grams, and a number's unit, such as
the "mg" of "500mg". *Context features* come from a word's surroundings: bigrams, skip-grams, the first and the last
word, and the source of the example.
"""

from typing import Any, NamedTuple

import numpy as np

from sortal.core.compiled import Array, i64, kernel, step, u64
from sortal.core.tokeniser import BASE, NUMERIC, Words
from sortal.scorers.sparse.hyperparameters import Hyperparameters

_PREFIX_SEED, _NGRAM_SEED, _SINGULAR_SEED = u64(0xC2B2AE3D27D4EB4F), u64(0x165667B19E3779F9), u64(0x27D4EB2F165667C5)
_UNIT_SEED = u64(0x85EBCA77C2B2AE63)
_MAX_LETTERS = 20  # Subwords come from this many of a word's first letters.
_STEM_LETTERS = 5
MAX_SUBWORDS = 5 + 2 * _MAX_LETTERS  # Of one word: four prefixes, a singular or a unit, and n-grams of two lengths.
# A position is a word's index in its text, plus REPEATED if the same word came earlier.
REPEATED, NO_POSITION = 64, 63
REAL_ROWS = np.empty(0, np.int8)  # As `sources`: every text is a real row.

# A feature's value is its IDF times the weight of its kind.
WORD_WEIGHT, NUMBER_WEIGHT, SINGULAR_WEIGHT, UNIT_WEIGHT = 1.15, 0.75, 1.2, 1.0
PREFIX_WEIGHT, NGRAM_WEIGHT = 1.3, 1.4  # Shared by all of a word's subwords of that kind.
# The SOURCE feature is an intercept for each source of examples. It absorbs that source's class frequencies, so that
# those of a catalogue do not bias the answers for real rows.
BIGRAM, FIRST_WORD, LAST_WORD, SKIPGRAM, SOURCE = range(5)
CONTEXT_WEIGHTS = np.array([0.7, 0.8, 0.65, 0.4, 2.5], np.float32)


class Subwords(NamedTuple):
    """Word i has the subwords from `starts[i]` up to `starts[i + 1]`."""

    starts: Array
    keys: Array
    weights: Array


class Context(NamedTuple):
    """Text i has the context features from `starts[i]` up to `starts[i + 1]`."""

    starts: Array
    keys: Array
    positions: Array  # Of the feature's later word.
    partners: Array  # The position of its earlier word, which may be the same one. NO_POSITION for SOURCE.


def position_weights(decay: bool) -> Array:
    """What a token counts for at each position. With decay, later words count for less; without, repeats count 0."""
    return _DECAYING if decay else _FLAT


_DECAYING = ((1.0 + np.arange(2 * REPEATED) % REPEATED) ** -0.3).astype(np.float32)
_FLAT = (np.arange(2 * REPEATED) < REPEATED).astype(np.float32)


def word_kind_weights(shapes: Array, parameters: Hyperparameters) -> Array:
    """The weight of each word as a feature of its own. It is halved if the word also has a singular form."""
    has_singular = parameters.singulars & (shapes >= 3)
    return np.where(shapes >= NUMERIC, NUMBER_WEIGHT, np.where(has_singular, WORD_WEIGHT / 2, WORD_WEIGHT))


def subwords(words: Words, chosen: Array, parameters: Hyperparameters) -> Subwords:
    """The subwords of the words with these indices."""
    prefixes = parameters.prefix_mask, PREFIX_WEIGHT / len(parameters.prefix_lengths) ** 0.5
    spelt = words.letter_starts, words.letters, words.shapes
    return Subwords(*_subwords(*spelt, chosen, *prefixes, parameters.char_ngrams, parameters.singulars))


@kernel
def _subwords(
    letter_starts: Array,
    letters: Array,
    shapes: Array,
    chosen: Array,
    prefix_mask: int,
    prefix_weight: float,
    ngrams: bool,
    singulars: bool,
) -> tuple[Array, Array, Array]:
    room = len(chosen) * (MAX_SUBWORDS if ngrams else 5)
    starts, keys, weights = np.empty(len(chosen) + 1, np.int64), np.empty(room, np.uint64), np.empty(room, np.float32)
    count = starts[0] = 0
    for i in range(len(chosen)):
        first = letter_starts[chosen[i]]
        length = min(letter_starts[chosen[i] + 1] - first, _MAX_LETTERS)
        damping = NUMBER_WEIGHT / WORD_WEIGHT if shapes[chosen[i]] >= NUMERIC else 1.0
        value = _PREFIX_SEED
        for size in range(1, min(length, 6) + 1):
            value = value * BASE + u64(letters[first + size - 1])
            if prefix_mask >> size & 1 and count - starts[i] < 4:
                keys[count], weights[count] = value, prefix_weight * damping
                count += 1
        if singulars and shapes[chosen[i]] < NUMERIC and length >= 3:
            keys[count], weights[count] = _singular(letters, first, length, _MAX_LETTERS), SINGULAR_WEIGHT
            count += 1
        elif singulars and shapes[chosen[i]] >= NUMERIC:
            keys[count], weights[count] = _unit(letters, first, length), UNIT_WEIGHT
            count += keys[count] != 0
        for size in range(3, 5 if ngrams else 3):
            for start in range(-1, length + 2 - size):
                keys[count] = _ngram(letters, first, length, start, size)
                weights[count] = NGRAM_WEIGHT * damping / (2.0 * length) ** 0.35 / 1.5
                count += 1
        starts[i + 1] = count
    return starts, keys[:count], weights[:count]


@step
def _singular(letters: Array, first: int, length: int, max_letters: int) -> Any:
    """A hash that a word shares with its regular plural: bus and buses, city and cities, luva and luvas."""
    end = first + length
    end -= length > 3 and letters[end - 1] == ord("s") and letters[end - 2] != ord("s")
    end -= end - first > 3 and letters[end - 1] == ord("e")
    value = _SINGULAR_SEED
    for at in range(first, min(end, first + max_letters)):
        value = (value + u64(ord("i") if letters[at] == ord("y") else letters[at])) * BASE
    return value


@step
def _unit(letters: Array, first: int, length: int) -> Any:
    """A hash of the one to three letters that end a word that begins with a digit, or 0 if it does not end so."""
    end = at = first + length
    value = _UNIT_SEED
    while at > first and letters[at - 1] > ord("9"):
        value, at = value * BASE + u64(letters[at - 1]), at - 1
    return value if letters[first] <= ord("9") and 1 <= end - at <= 3 else u64(0)


@step
def _ngram(letters: Array, first: int, length: int, start: int, size: int) -> Any:
    """The hash of some letters of a word that is padded with a space at each end."""
    value = _NGRAM_SEED
    for at in range(start, start + size):
        value = value * BASE + u64(letters[first + at] if 0 <= at < length else 32)
    return value


@kernel
def stem_keys(letter_starts: Array, letters: Array) -> Array:
    """A 30-bit hash of the first five letters of each word's singular. Skip-grams and LAST_WORD use these stems."""
    stems = np.empty(len(letter_starts) - 1, np.int32)
    for word in range(len(stems)):
        first = letter_starts[word]
        stems[word] = _singular(letters, first, letter_starts[word + 1] - first, _STEM_LETTERS) >> u64(34)
    return stems


def context(row_starts: Array, ids: Array, sources: Array, stems: Array, parameters: Hyperparameters) -> Context:
    """The context features of rows of word ids. Unknown words (-1) have none, and source -1 has no SOURCE feature."""
    return Context(*_context(row_starts, ids, sources, stems, parameters.skipgram_window, parameters.skipgram_words))


def context_kinds(keys: Array) -> Array:
    """The kind of each context feature: an index into CONTEXT_WEIGHTS."""
    kinds: Array = (keys >> u64(60)).astype(np.uint8)
    return kinds


@step
def _context_key(kind: int, left: int, right: int) -> Any:
    return u64(kind << 60 | i64(left) << 30 | i64(right))


@kernel
def _context(
    row_starts: Array, ids: Array, sources: Array, stems: Array, window: int, skipgram_words: int
) -> tuple[Array, Array, Array, Array]:
    rows = len(row_starts) - 1
    room = len(ids) + 2 * rows + window * min(len(ids), rows * skipgram_words)
    starts, keys = np.empty(rows + 1, np.int64), np.empty(room, np.uint64)
    positions, partners = np.empty(room, np.uint8), np.empty(room, np.uint8)
    count = starts[0] = 0
    for row in range(rows):
        first, end = row_starts[row], row_starts[row + 1]
        source = sources[row] if len(sources) else 0
        if window and end > first and source >= 0:
            keys[count], positions[count], partners[count] = _context_key(SOURCE, 0, source), 0, NO_POSITION
            count += 1
        for i in range(first, end):
            if ids[i] < 0:
                continue
            at, before = i - first, count
            if at == 0 or ids[i - 1] >= 0:
                keys[count] = _context_key(BIGRAM, ids[i - 1], ids[i]) if at else _context_key(FIRST_WORD, 0, ids[i])
                partners[count], count = max(at - 1, 0), count + 1
            if window and i == end - 1:
                keys[count], partners[count], count = _context_key(LAST_WORD, 0, stems[ids[i]]), at, count + 1
            for j in range(max(first, i - window), i if at < skipgram_words else 0):
                if ids[j] >= 0:
                    own, other = stems[ids[i]], stems[ids[j]]
                    keys[count] = _context_key(SKIPGRAM, min(own, other), max(own, other))
                    partners[count], count = j - first, count + 1
            for k in range(before, count):
                positions[k] = at
        starts[row + 1] = count
    return starts, keys[:count], positions[:count], partners[:count]


@kernel
def word_positions(row_starts: Array, ids: Array) -> Array:
    """Each word's index in its text, plus REPEATED if the same word came earlier."""
    positions = np.empty(len(ids), np.uint8)
    for row in range(len(row_starts) - 1):
        first, seen = row_starts[row], 0  # `seen` is a 64-bit Bloom filter, which spares most words the search.
        for i in range(first, row_starts[row + 1]):
            positions[i], bit = i - first, 1 << (ids[i] & 63)
            if seen & bit and ids[i] >= 0:
                for j in range(first, i):
                    if ids[j] == ids[i]:
                        positions[i] |= REPEATED
            seen |= bit
    return positions
