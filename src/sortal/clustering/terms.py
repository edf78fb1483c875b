"""Texts as terms: their words without stop words or numbers, stemmed, with each one's distance from either end."""

from functools import cache
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sortal.clustering.wordlists import ENGLISH, PHRASE_ENDS, PORTUGUESE, UNITS
from sortal.core import Array, KeyTable, Words, exact_keys, folding_table, kernel, split_words, step
from sortal.core.tokeniser import BASE, NUMERIC, spellings

_MARK = "丶"  # Stands for punctuation that ends a phrase. See `_folding`.
_SKIP, _PHRASE_END, _TERM = range(3)
_STEM_LETTERS = 7
_PHRASE_LAG = 2
_FIRST_UNSPACED = 0x0E00  # From Thai on, one character may be a word.
_MOST_WORDS, _MOST_CHARACTERS = 56, 1000


class Terms(NamedTuple):
    """The terms of a batch of texts. Numbers, single letters and stop words are not terms."""

    starts: Array
    stems: Array
    origins: Array  # The term's place among all the words of its text.
    forward: Array  # Its distance from the first term.
    backward: Array  # Its distance from the last term of its phrase, plus `_PHRASE_LAG` for each phrase before.
    language: float  # By the stop words in the batch: from -1 for English to 1 for Portuguese.


def terms_of(texts: pa.Array) -> Terms:
    words = _words(texts)
    stop_words, roles, languages = _stop_words()
    found = stop_words.find(words.hashes)
    votes = languages[found]
    language = float(votes.sum() / (np.count_nonzero(votes) + 0.05 * len(texts) + 1))
    roles = np.where(words.shapes >= NUMERIC, np.int8(_SKIP), roles[found])
    return Terms(*_terms(words.row_starts, roles, words.letter_starts, words.letters), language)


def text_keys(texts: pa.Array) -> Array:
    """One key for each text, shared by texts that have the same words and phrases."""
    return exact_keys(_words(texts))


def typed_words(texts: pa.Array) -> list[list[str]]:
    """The words of a few texts as they were typed, in the places that `Terms.origins` counts."""
    return [spellings(text, _folding()) for text in _marked(texts).to_pylist()]


def _words(texts: pa.Array) -> Words:
    return split_words(_marked(texts), _folding(), _MOST_WORDS)


def _marked(texts: pa.Array) -> pa.Array:
    return pc.replace_substring(pc.utf8_slice_codeunits(texts, 0, _MOST_CHARACTERS), " - ", ",")


@cache
def _folding() -> Array:
    """The usual folding, with phrase punctuation mapped to a Han character, which the tokeniser keeps as a word."""
    folding = folding_table().copy()
    folding[[ord(mark) for mark in ",;:(|–—"]] = folding[ord(_MARK)]
    folding.flags.writeable = False
    return folding


@cache
def _stop_words() -> tuple[KeyTable, Array, Array]:
    """The stop words, with the role and the language of each. The last entry, index -1, is for any other word."""
    lists = (
        (_MARK, _PHRASE_END, 0),
        (PHRASE_ENDS, _PHRASE_END, -1),
        (ENGLISH, _SKIP, -1),
        (PORTUGUESE, _SKIP, 1),
        (UNITS, _SKIP, 0),
    )
    table, facts = KeyTable(), []
    for words, role, language in lists:
        _, new = table.add(split_words(words, _folding(), len(words)).hashes)
        facts += [(role, language)] * len(new)
    roles, languages = np.array([*facts, (_TERM, 0)], np.int8).T
    return table, roles, languages


@step
def _stem(letters: Array, first: int, end: int) -> np.uint64:
    """A hash of the word's first letters, less the s of a plural."""
    end -= end - first > 3 and letters[end - 1] == ord("s")
    value = np.uint64(0)
    for at in range(first, min(end, first + _STEM_LETTERS)):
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
        first, phrase, lag = count, count, 0
        for word in range(row_starts[row], row_starts[row + 1]):
            begin, end = letter_starts[word], letter_starts[word + 1]
            if roles[word] == _PHRASE_END and count > phrase:
                phrase, lag = count, lag + _PHRASE_LAG
            elif roles[word] == _TERM and (end - begin > 1 or letters[begin] >= _FIRST_UNSPACED):
                stems[count], origins[count] = _stem(letters, begin, end), word - row_starts[row]
                forward[count], backward[count] = count - first, lag
                for earlier in range(phrase, count):
                    backward[earlier] += 1
                count += 1
        starts[row + 1] = count
    return starts, stems[:count], origins[:count], forward[:count], backward[:count]
