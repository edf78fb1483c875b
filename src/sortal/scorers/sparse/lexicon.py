"""A trained model's vocabulary, which turns texts into sparse vectors of tokens.

A token is a row of the weight matrix: a word, a subword or a context feature. IDF is already part of the weights, and
a known word's row includes its subwords' (see merging.py). So a token's value is only the weight of its position,
divided by the norm of the text's TF-IDF vector. An unknown word gives its spelling suggestions and its subwords.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from sortal.core.cleaning import cleaned
from sortal.core.compiled import Array, f32, kernel, step, u64
from sortal.core.intrinsics import prefetch
from sortal.core.key_table import KeyTable
from sortal.core.tokeniser import NUMERIC, Words, split_words
from sortal.scorers.sparse.clauses import main_clause_lengths
from sortal.scorers.sparse.features import NO_POSITION, REAL_ROWS, context, position_weights, subwords, word_positions
from sortal.scorers.sparse.hyperparameters import Hyperparameters
from sortal.scorers.sparse.spelling import SUGGESTIONS, Speller, rejoin

IDF_STEP = 1 / 12  # Inverse document frequencies are kept as bytes, in units of this size.
_SUGGESTION_WEIGHT = 0.75  # Of a misspelt word's suggestions together, against the word spelt right.
_SUBWORDS_BESIDE_SUGGESTIONS = 0.4  # The weight of an unknown word's subwords if it has suggestions too.
_UNKNOWN_NUMBER_NORM = 0.4  # An unknown number's squared norm, against an unknown word's.
# For `known_shares`: how far an unknown word counts as known if it has suggestions, or else if at least half of its
# subwords are known; and a number's weight against a word's.
_KNOWN_BY_SUGGESTION, _KNOWN_BY_SUBWORDS, _NUMBER_SHARE = 0.5, 0.25, 0.1


class Tokens(NamedTuple):
    """A CSR matrix of texts by tokens, and facts about each."""

    starts: Array
    ids: Array
    values: Array
    positions: Array  # By token: the index, among the words as typed, of the word that it came from.
    partners: Array  # The same for the other word of a pair. Both are NO_POSITION for a token from no word.
    known_shares: Array  # By text: the share of its words that the model knows, weighted by their squared norms.
    lengths: Array  # By text: its number of words.


class _TextWords(NamedTuple):
    """The words of some texts, after rejoining. `origins` index `shapes`, which is of the words as they were split."""

    row_starts: Array
    ids: Array
    positions: Array
    origins: Array
    shapes: Array


class _UnknownWords(NamedTuple):
    """For each word with id -1, in order: its suggestions, and its subwords with their ids among the derived."""

    suggestions: Array
    starts: Array
    ids: Array
    weights: Array


_ALL_KNOWN = _UnknownWords(
    np.empty((0, SUGGESTIONS), np.int32), np.zeros(1, np.int64), np.empty(0, np.int32), np.empty(0, np.float32)
)


class _ContextIds(NamedTuple):
    """A `Context` with ids among the derived features in place of keys."""

    starts: Array
    ids: Array
    positions: Array
    partners: Array


class _PositionWeights(NamedTuple):
    """What a token counts for at each position, and the factor for those after each text's main clause."""

    by_position: Array
    main_lengths: Array
    later_clause: float


def _in_memory() -> None:
    """Arrays in memory need no check."""


@dataclass(frozen=True)
class Lexicon:
    """Words are the tokens from 0 up. The `derived` features, subwords and context, follow them."""

    parameters: Hyperparameters
    folding: Array
    words: KeyTable
    derived: KeyTable
    speller: Speller
    idf: Array  # By word, in units of IDF_STEP.
    squared_norms: Array  # By word: of the TF-IDF vector of the word with its subwords. The last is for unknown words.
    stems: Array  # By word, if there are skip-grams.
    check_intact: Callable[[], None] = field(default=_in_memory, compare=False)  # Raises if a mapped file has changed.

    def __len__(self) -> int:
        return self.words.size + self.derived.size

    def tokens(self, texts: pa.Array | str) -> Tokens:
        self.check_intact()
        parameters, texts = self.parameters, cleaned(texts)
        split = split_words(texts, self.folding)
        main_lengths = np.diff(split.row_starts)
        if parameters.later_clause_weight < 1:
            main_lengths = main_clause_lengths(texts, split, self.folding)
        ids = self.words.find(split.hashes)
        row_starts, ids, origins = rejoin(
            split.row_starts, ids, split.hashes, split.shapes, self.words, self.idf, parameters.min_idf_to_join
        )
        missing, corrected = (ids < 0).nonzero()[0], ids.copy()
        unknown = self._unknown_words(split, origins[missing]) if len(missing) else _ALL_KNOWN
        corrected[missing] = unknown.suggestions[:, 0]
        around = context(row_starts, corrected, REAL_ROWS, self.stems, parameters)
        return Tokens(
            *_tokens(
                _TextWords(row_starts, ids, word_positions(row_starts, corrected), origins, split.shapes),
                unknown,
                _ContextIds(around.starts, self.derived.find(around.keys), around.positions, around.partners),
                self.squared_norms,
                _PositionWeights(
                    position_weights(parameters.position_decay), main_lengths, parameters.later_clause_weight
                ),
            )
        )

    def _unknown_words(self, split: Words, chosen: Array) -> _UnknownWords:
        suggestions = self.speller.suggest(split, chosen, self.words, self.idf)
        parts = subwords(split, chosen, self.parameters)
        return _UnknownWords(suggestions, parts.starts, self.derived.find(parts.keys), parts.weights)


@step
def _append(out: Tokens, count: int, token: int, value: float, position: int, partner: int) -> int:
    """Write a token, and return the new count. Token -1 is not counted, so the next one overwrites it."""
    at = u64(count)
    out.ids[at], out.values[at], out.positions[at], out.partners[at] = token, value, position, partner
    return count + (token >= 0)


@step
def _append_unknown(
    out: Tokens, count: int, unknown: _UnknownWords, word: int, weight: float, position: int, first_derived: int
) -> tuple[int, float]:
    """Write an unknown word's suggestions and subwords. Returns the new count, and how far the word is known."""
    found = 0
    for k in range(SUGGESTIONS):
        found += unknown.suggestions[word, k] >= 0
    for k in range(found):
        value = weight * _SUGGESTION_WEIGHT / np.sqrt(found)
        count = _append(out, count, unknown.suggestions[word, k], value, position, position)
    before, first, end = count, unknown.starts[word], unknown.starts[word + 1]
    for j in range(first, end):
        if unknown.ids[j] >= 0:
            share = unknown.weights[j] * (_SUBWORDS_BESIDE_SUGGESTIONS if found else 1.0)
            count = _append(out, count, first_derived + unknown.ids[j], weight * share, position, position)
    return count, _KNOWN_BY_SUGGESTION if found else _KNOWN_BY_SUBWORDS * (2 * (count - before) >= max(end - first, 1))


@kernel
def _tokens(
    words: _TextWords, unknown: _UnknownWords, around: _ContextIds, squared_norms: Array, weights: _PositionWeights
) -> tuple[Array, Array, Array, Array, Array, Array, Array]:
    rows, first_derived, origins = len(words.row_starts) - 1, len(squared_norms) - 1, words.origins
    room = len(words.ids) + unknown.suggestions.size + len(unknown.ids) + len(around.ids) + 1
    starts, ids, values = np.empty(rows + 1, np.int64), np.empty(room, np.int32), np.empty(room, np.float32)
    positions, partners = np.empty(room, np.uint8), np.empty(room, np.uint8)
    out = Tokens(starts, ids, values, positions, partners, np.empty(rows, np.float32), np.empty(rows, np.float32))
    by_position, later = weights.by_position, f32(weights.later_clause)
    count = next_unknown = starts[0] = 0
    for row in range(rows):
        first, end = words.row_starts[row], words.row_starts[row + 1]
        squared_norm, total, known, main_length = 1e-9, 1e-9, 0.0, weights.main_lengths[row]
        for i in range(first, end):
            prefetch(squared_norms, words.ids[min(i + 32, len(words.ids) - 1)])
            word, position = words.ids[i], origins[i] - origins[first]
            weight = by_position[words.positions[i]] * (later if position >= main_length else f32(1))
            if word >= 0:
                count, credit = _append(out, count, word, weight, position, position), 1.0
            else:
                count, credit = _append_unknown(out, count, unknown, next_unknown, weight, position, first_derived)
                word, next_unknown = unknown.suggestions[next_unknown, 0], next_unknown + 1
            is_number = words.shapes[origins[i]] >= NUMERIC
            square = squared_norms[word] * weight * weight * (_UNKNOWN_NUMBER_NORM if word < 0 and is_number else 1.0)
            squared_norm += square
            square *= _NUMBER_SHARE if is_number else 1.0
            total, known = total + square, known + square * credit
        for j in range(around.starts[row], around.starts[row + 1]):
            position = partner = NO_POSITION
            if around.partners[j] != NO_POSITION:
                position = origins[first + around.positions[j]] - origins[first]
                partner = origins[first + around.partners[j]] - origins[first]
            token = first_derived + around.ids[j] if around.ids[j] >= 0 else -1
            weight = by_position[around.positions[j]] * (later if main_length <= position < NO_POSITION else f32(1))
            count = _append(out, count, token, weight, position, partner)
        scale = f32(1 / np.sqrt(squared_norm))
        for j in range(starts[row], count):
            values[j] *= scale
        starts[row + 1], out.known_shares[row], out.lengths[row] = count, known / total, end - first
    return starts, ids[:count], values[:count], positions[:count], partners[:count], out.known_shares, out.lengths
