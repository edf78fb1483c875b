"""The features besides whole words: pieces of one word, and links between two."""

from typing import Any

import numpy as np

from sortal.core.compiled import Array, i64, kernel, step, u64
from sortal.core.tokeniser import BASE, NUMERIC, Words
from sortal.scorers.sparse.recipe import LINK, REPEAT, Recipe

_PREFIX, _GRAM = u64(0xC2B2AE3D27D4EB4F), u64(0x165667B19E3779F9)
_SINGULAR = u64(0x27D4EB2F165667C5)
_LONGEST = 20  # Letters of a word that give pieces.
_STEM = 5
NOWHERE = 63  # The position of a token that comes from no word.
REAL_ROWS = np.empty(0, np.int8)

# What each kind of feature counts for, beside its rarity.
WORD_WEIGHT, NUMBER_WEIGHT, SINGULAR_WEIGHT = 1.15, 0.75, 1.2
PREFIX_WEIGHT, GRAM_WEIGHT = 1.3, 1.4  # Shared by all the pieces of that kind in a word.
# A SOURCE link stands for where an example came from. It takes up each source's own mix of classes, so that a
# catalogue's mix does not sway real rows.
PAIR, FIRST, LAST, NEAR, SOURCE = range(5)
LINK_WEIGHTS = np.array([0.7, 0.8, 0.65, 0.4, 2.5], np.float32)


def own_weights(shapes: Array, recipe: Recipe) -> Array:
    """What each word counts for in itself. One that has a singular leaves most of its say to that."""
    has_singular = recipe.singulars & (shapes >= 3)
    return np.where(shapes >= NUMERIC, NUMBER_WEIGHT, np.where(has_singular, WORD_WEIGHT / 2, WORD_WEIGHT))


def piece_keys(words: Words, chosen: Array, recipe: Recipe) -> tuple[Array, Array, Array]:
    """The offsets, keys and weights of the prefixes and letter runs of the chosen words."""
    share = PREFIX_WEIGHT / len(recipe.prefixes) ** 0.5
    return _pieces(
        words.letter_starts,
        words.letters,
        words.shapes,
        chosen,
        recipe.prefix_mask,
        share,
        recipe.grams,
        recipe.singulars,
    )


@kernel
def _pieces(
    letter_starts: Array,
    letters: Array,
    shapes: Array,
    chosen: Array,
    prefixes: int,
    share: float,
    grams: bool,
    singulars: bool,
) -> tuple[Array, Array, Array]:
    room = len(chosen) * (5 + 2 * _LONGEST * grams)
    starts, keys, weights = np.empty(len(chosen) + 1, np.int64), np.empty(room, np.uint64), np.empty(room, np.float32)
    count = starts[0] = 0
    for i in range(len(chosen)):
        first = letter_starts[chosen[i]]
        length = min(letter_starts[chosen[i] + 1] - first, _LONGEST)
        damping = NUMBER_WEIGHT / WORD_WEIGHT if shapes[chosen[i]] >= NUMERIC else 1.0
        value = _PREFIX
        for size in range(1, min(length, 6) + 1):
            value = value * BASE + u64(letters[first + size - 1])
            if prefixes >> size & 1 and count - starts[i] < 4:
                keys[count], weights[count] = value, share * damping
                count += 1
        if singulars and shapes[chosen[i]] < NUMERIC and length >= 3:
            keys[count], weights[count] = _singular(letters, first, length, _LONGEST), SINGULAR_WEIGHT
            count += 1
        for size in range(3, 5 if grams else 3):
            for start in range(-1, length + 2 - size):
                keys[count] = _gram(letters, first, length, start, size)
                weights[count] = GRAM_WEIGHT * damping / (2.0 * length) ** 0.35 / 1.5
                count += 1
        starts[i + 1] = count
    return starts, keys[:count], weights[:count]


@step
def _singular(letters: Array, first: int, length: int, most: int) -> Any:
    """A key of at most so many letters that a word shares with its regular plural: bus and buses, luva and luvas."""
    end = first + length
    end -= length > 3 and letters[end - 1] == ord("s") and letters[end - 2] != ord("s")
    end -= end - first > 3 and letters[end - 1] == ord("e")
    value = _SINGULAR
    for at in range(first, min(end, first + most)):
        value = (value + u64(ord("i") if letters[at] == ord("y") else letters[at])) * BASE
    return value


@step
def _gram(letters: Array, first: int, length: int, start: int, size: int) -> Any:
    value = _GRAM
    for at in range(start, start + size):
        value = value * BASE + u64(letters[first + at] if 0 <= at < length else 32)
    return value


@kernel
def stem_keys(letter_starts: Array, letters: Array) -> Array:
    """A 30-bit hash of each word's first letters. Words near each other are linked by these."""
    stems = np.empty(len(letter_starts) - 1, np.int32)
    for word in range(len(stems)):
        first = letter_starts[word]
        stems[word] = _singular(letters, first, letter_starts[word + 1] - first, _STEM) >> u64(34)
    return stems


@step
def _link(kind: int, left: int, right: int) -> Any:
    return u64(kind << 60 | i64(left) << 30 | i64(right))


@kernel
def link_keys(
    row_starts: Array, sources: Array, ids: Array, stems: Array, window: int, near_words: int
) -> tuple[Array, Array, Array, Array]:
    """The offsets, keys and places of each row's links, and the position of each link's other word.

    A key's top bits are its kind. Unknown words have no links, and nor has source -1.
    With no `sources`, every text is a real row.
    """
    rows = len(row_starts) - 1
    room = len(ids) + 2 * rows + window * min(len(ids), rows * near_words)
    starts, keys = np.empty(rows + 1, np.int64), np.empty(room, np.uint64)
    places, partners = np.empty(room, np.uint8), np.empty(room, np.uint8)
    count = starts[0] = 0
    for row in range(rows):
        first, end = row_starts[row], row_starts[row + 1]
        source = sources[row] if len(sources) else 0
        if window and end > first and source >= 0:
            keys[count], places[count], partners[count] = (
                _link(SOURCE, 0, source),
                LINK,
                NOWHERE,
            )
            count += 1
        for i in range(first, end):
            if ids[i] < 0:
                continue
            place, before = i - first, count
            if place == 0 or ids[i - 1] >= 0:
                keys[count] = _link(PAIR, ids[i - 1], ids[i]) if place else _link(FIRST, 0, ids[i])
                partners[count] = max(place - 1, 0)
                count += 1
            if window and i == end - 1:
                keys[count], partners[count] = _link(LAST, 0, stems[ids[i]]), place
                count += 1
            for j in range(max(first, i - window), i if place < near_words else 0):
                if ids[j] >= 0:
                    own, other = stems[ids[i]], stems[ids[j]]
                    keys[count], partners[count] = _link(NEAR, min(own, other), max(own, other)), j - first
                    count += 1
            for k in range(before, count):
                places[k] = LINK + place
        starts[row + 1] = count
    return starts, keys[:count], places[:count], partners[:count]


@kernel
def word_places(row_starts: Array, ids: Array) -> Array:
    """Each word's position in its text, flagged where the word has stood there before."""
    places = np.empty(len(ids), np.uint8)
    for row in range(len(row_starts) - 1):
        first, seen = row_starts[row], 0
        for i in range(first, row_starts[row + 1]):
            places[i], bit = i - first, 1 << (ids[i] & 63)
            if seen & bit and ids[i] >= 0:
                for j in range(first, i):
                    if ids[j] == ids[i]:
                        places[i] |= REPEAT
            seen |= bit
    return places
