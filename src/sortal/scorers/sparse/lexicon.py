"""What a model knows of words, and the weighted tokens that it makes of a text."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from sortal.core.compiled import Array, f32, kernel, step, u64
from sortal.core.intrinsics import prefetch
from sortal.core.key_table import KeyTable
from sortal.core.tokeniser import NUMERIC, split_words
from sortal.scorers.sparse.features import NOWHERE, REAL_ROWS, link_keys, piece_keys, word_places
from sortal.scorers.sparse.recipe import REPEAT, Recipe
from sortal.scorers.sparse.spelling import READINGS, Speller, rejoin

RARITY_STEP = 1 / 12  # Inverse document frequencies are kept as bytes, in steps of this size.
_READING = 0.75  # What a respelt word counts for, beside the word spelt right.
_PIECES_BESIDE_READING = 0.4


class Tokens(NamedTuple):
    """Each text as rows of the weight table, with what each counts for."""

    starts: Array
    ids: Array
    values: Array
    sources: Array  # Two bytes for each token: the positions, among the words as typed, that it came from.
    known: Array  # For each text, the share of its words that the model knows, weighted by rarity.
    lengths: Array


@dataclass(frozen=True)
class Lexicon:
    """Words take the ids from 0 up. Pieces and links, the `others`, follow them."""

    recipe: Recipe
    folding: Array
    words: KeyTable
    others: KeyTable
    speller: Speller
    rarities: Array
    masses: Array  # The squared length of each word with its pieces. The last is that of an unknown word.
    stems: Array

    def __len__(self) -> int:
        return self.words.size + self.others.size

    def tokens(self, texts: pa.Array | str) -> Tokens:
        recipe = self.recipe
        words = split_words(texts, self.folding)
        row_starts, ids, origins = rejoin(
            words.row_starts,
            self.words.find(words.hashes),
            words.hashes,
            words.shapes,
            self.words,
            self.rarities,
            recipe.join_rarity,
        )
        unknown = (ids < 0).nonzero()[0]
        chosen, linked = origins[unknown], ids.copy()
        readings = self.speller.readings(words, chosen, self.rarities)
        linked[unknown] = readings[:, 0]
        piece_starts, pieces, piece_weights = piece_keys(words, chosen, recipe)
        link_starts, links, *link_places = link_keys(
            row_starts, REAL_ROWS, linked, self.stems, recipe.window, recipe.near_words
        )
        return Tokens(
            *_tokens(
                (row_starts, ids, word_places(row_starts, linked), origins, words.shapes),
                (readings, piece_starts, self.others.find(pieces), piece_weights),
                (link_starts, self.others.find(links), link_places[0], link_places[1]),
                self.masses,
                recipe.place_weights,
            )
        )


@step
def _put(out: tuple[Array, Array, Array], count: int, token: int, value: float, source: int, partner: int) -> int:
    """Write a token, and count it if it is known."""
    at = u64(count)
    out[0][at], out[1][at], out[2][at] = token, value, source | partner << 8
    return count + (token >= 0)


@step
def _put_unknown(
    out: tuple[Array, Array, Array],
    count: int,
    parts: tuple[Array, ...],
    word: int,
    weight: float,
    source: int,
    first: int,
) -> tuple[int, float]:
    """Write an unknown word's readings and pieces, and say how far it counts as known.

    Every reading is scored, so each class gains from the one that suits it.
    """
    readings, piece_starts, pieces, piece_weights = parts
    found = 0
    for k in range(READINGS):
        found += readings[word, k] >= 0
    for k in range(found):
        count = _put(out, count, readings[word, k], weight * _READING / np.sqrt(found), source, source)
    before = count
    for j in range(piece_starts[word], piece_starts[word + 1]):
        if pieces[j] >= 0:
            share = piece_weights[j] * (_PIECES_BESIDE_READING if found else 1.0)
            count = _put(out, count, first + pieces[j], weight * share, source, source)
    familiar = 2 * (count - before) >= max(piece_starts[word + 1] - piece_starts[word], 1)
    return count, 0.5 if found else 0.25 * familiar


@kernel
def _tokens(
    words: tuple[Array, ...], parts: tuple[Array, ...], links: tuple[Array, ...], masses: Array, place_weights: Array
) -> tuple[Array, Array, Array, Array, Array, Array]:
    row_starts, ids, places, origins, shapes = words
    link_starts, link_ids, link_places, partners = links
    rows, first_other = len(row_starts) - 1, len(masses) - 1
    room = len(ids) + parts[0].size + len(parts[2]) + len(link_ids) + 1
    out = np.empty(room, np.int32), np.empty(room, np.float32), np.empty(room, np.uint16)
    starts, known, lengths = np.empty(rows + 1, np.int64), np.empty(rows, np.float32), np.empty(rows, np.float32)
    count = unknown = starts[0] = 0
    for row in range(rows):
        first, norm, total, familiar = row_starts[row], 1e-9, 1e-9, 0.0
        for i in range(first, row_starts[row + 1]):
            prefetch(masses, ids[min(i + 32, len(ids) - 1)])
            weight, source, word, share = place_weights[places[i]], origins[i] - origins[first], ids[i], 1.0
            if word >= 0:
                count = _put(out, count, word, weight, source, source)
            else:
                count, share = _put_unknown(out, count, parts, unknown, weight, source, first_other)
                word, unknown = parts[0][unknown, 0], unknown + 1
            mass = masses[word] * weight * weight * (0.4 if word < 0 and shapes[origins[i]] >= NUMERIC else 1.0)
            norm += mass
            mass *= 0.1 if shapes[origins[i]] >= NUMERIC else 1.0
            total, familiar = total + mass, familiar + mass * share
        for j in range(link_starts[row], link_starts[row + 1]):
            source = origins[first + (link_places[j] & REPEAT - 1)] - origins[first]
            token = first_other + link_ids[j] if link_ids[j] >= 0 else -1
            partner = NOWHERE if partners[j] == NOWHERE else origins[first + partners[j]] - origins[first]
            source = NOWHERE if partner == NOWHERE else source
            count = _put(out, count, token, place_weights[link_places[j]], source, partner)
        scale = f32(1 / np.sqrt(norm))
        for j in range(starts[row], count):
            out[1][j] *= scale
        starts[row + 1], known[row], lengths[row] = count, familiar / total, row_starts[row + 1] - first
    return starts, out[0][:count], out[1][:count], out[2][:count], known, lengths
