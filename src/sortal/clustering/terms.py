"""The words that can tell what an item is, as stems, with how far each stands from where the item is named."""

from functools import cache
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sortal.learner import Array, KeyTable, folding_table, kernel, split_words, step
from sortal.learner.words import BASE, NUMERIC, spellings

# Model-written. A phrase that ends with its noun, as English ones do, is closed by punctuation or a preposition.
_CLOSERS = "丶 with for in by from featuring"
_FILLERS = """de da do das dos em no na nos nas com sem para pra por ou ao aos as os um uma que se ate entre tipo
    the of and or to on at an is
    mm cm km mt mts ml lt lts kg mg mcg gr un und unid unidade unidades pct cx pc pcs oz lb lbs ft ct pk fl"""
_SKIP, _CLOSE, _TERM = range(3)
_STEM = 6
_MOST_WORDS = 56


class Terms(NamedTuple):
    """The terms of a batch of texts. Numbers, single letters, units and grammatical words are none."""

    starts: Array
    stems: Array
    origins: Array  # The term's place among all the words of its text.
    forward: Array  # Its distance from the first term.
    backward: Array  # Its distance from the last term of the first phrase. Later phrases stand further still.


def terms_of(texts: pa.Array) -> Terms:
    words = split_words(_marked(texts), _folding(), _MOST_WORDS)
    listed, closers = _listed()
    found = listed.find(words.hashes)
    roles = np.where(found < 0, _TERM, np.where(found < closers, _CLOSE, _SKIP)).astype(np.uint8)
    roles[words.shapes >= NUMERIC] = _SKIP
    return Terms(*_terms(words.row_starts, roles, words.letter_starts, words.letters))


def typed_words(texts: pa.Array) -> list[list[str]]:
    """The words of a few texts as they were typed, in the places that `Terms.origins` counts."""
    return [spellings(text, _folding()) for text in pc.utf8_slice_codeunits(_marked(texts), 0, 2000).to_pylist()]


def _marked(texts: pa.Array) -> pa.Array:
    return pc.replace_substring(texts, " - ", ",")


@cache
def _folding() -> Array:
    """The learner's folding, except that a mark that ends a phrase is a word of its own, as a Han character is."""
    folding = folding_table().copy()
    folding[[ord(mark) for mark in ",;:(|–—"]] = folding[ord(_CLOSERS[0])]
    folding.flags.writeable = False
    return folding


@cache
def _listed() -> tuple[KeyTable, int]:
    """The closers and then the fillers, and the number of closers."""
    table = KeyTable()
    table.add(split_words(f"{_CLOSERS} {_FILLERS}", _folding(), 1000).hashes)
    return table, len(_CLOSERS.split())


@step
def _stem(letters: Array, first: int, end: int) -> np.uint64:
    """A hash of the word's first letters, less the s of a plural."""
    end -= end - first > 3 and letters[end - 1] == ord("s")
    value = np.uint64(0)
    for at in range(first, min(end, first + _STEM)):
        value = (value + np.uint64(letters[at])) * BASE
    return value


@kernel
def _terms(
    row_starts: Array, roles: Array, letter_starts: Array, letters: Array
) -> tuple[Array, Array, Array, Array, Array]:
    starts, stems = np.zeros(len(row_starts), np.int64), np.empty(len(roles), np.uint64)
    origins, forward, backward = np.empty((3, len(roles)), np.uint8)
    count = 0
    for row in range(len(row_starts) - 1):
        first, phrase = count, 0
        for word in range(row_starts[row], row_starts[row + 1]):
            begin, end = letter_starts[word], letter_starts[word + 1]
            if roles[word] == _CLOSE and not phrase:
                phrase = count - first
            elif roles[word] == _TERM and (end - begin > 1 or letters[begin] >= 0x0E00):
                stems[count], origins[count] = _stem(letters, begin, end), word - row_starts[row]
                count += 1
        phrase = phrase or count - first
        for place in range(count - first):
            forward[first + place] = place
            backward[first + place] = phrase - 1 - place if place < phrase else place + 2
        starts[row + 1] = count
    return starts, stems[:count], origins[:count], forward[:count], backward[:count]
