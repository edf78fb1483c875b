"""A corpus made ready for training: its features numbered and weighed, and its rows served in shuffled chunks."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from sortal.core.compiled import Array, f32, kernel, u64
from sortal.core.intrinsics import prefetch
from sortal.core.key_table import KeyTable, frozen
from sortal.core.ragged import starts_of, take_lists
from sortal.core.threads import in_order
from sortal.core.tokeniser import NUMERIC
from sortal.scorers.sparse.corpus import Corpus, Spill, Ticket, tallied
from sortal.scorers.sparse.features import (
    LINK_WEIGHTS,
    link_keys,
    own_weights,
    piece_keys,
    stem_keys,
    word_places,
)
from sortal.scorers.sparse.lexicon import RARITY_STEP
from sortal.scorers.sparse.recipe import Recipe
from sortal.scorers.sparse.spelling import UNKNOWN, rejoin

_BYTES_PER_FEATURE = 170  # Of the budget: a slot, a count, a head and a few cells, with room to spare.
_ROWS_FOR_A_MIX = 5_000
_FEW = 8  # The tokens of a coming row that are fetched ahead.
PART = np.dtype([("feature", np.int32), ("value", np.float32)])


class Bucket(NamedTuple):
    """Rows with their word ids and link ids, and the place of each."""

    rows: Array
    word_starts: Array
    words: Array
    word_places: Array
    link_starts: Array
    links: Array
    link_places: Array

    def take(self, chosen: Array) -> "Bucket":
        words, links = self[1:4], self[4:]
        parts = [(*take_lists(s, ids, chosen), take_lists(s, places, chosen)[1]) for s, ids, places in (words, links)]
        return Bucket(self.rows[chosen], *parts[0], *parts[1])


class Chunk(NamedTuple):
    """Rows as sparse vectors of features."""

    starts: Array
    features: Array
    values: Array
    nodes: Array
    weights: Array


class Dataset:
    """Features are numbered like a lexicon's tokens: words, then pieces, then links."""

    def __init__(self, corpus: Corpus, recipe: Recipe, memory: int, threads: int | None) -> None:
        self.recipe, self.rows, self._seed = recipe, corpus.rows, corpus.seed
        # A few rows say little of the mix of classes, which would then decide texts that say nothing.
        self._real_source = np.int8(0 if corpus.real_rows >= _ROWS_FOR_A_MIX else -1)
        self.words, self.others = corpus.table, KeyTable()
        self.vocabulary = corpus.vocabulary()
        self.counts = corpus.counts[: self.words.size]
        self.rarities = frozen(self.rarity(self.counts))
        self.stems = frozen(stem_keys(*self.vocabulary[3:]) if recipe.window else np.empty(0, np.int32))
        self._most_others = max(memory // _BYTES_PER_FEATURE - self.words.size, 1 << 16)
        self.others.reserve(min(corpus.length // 3, self._most_others))
        self._add_pieces()
        self._spill = Spill(memory // 14)
        self._tickets: list[list[Ticket]] = []
        self.held: list[Bucket] = []
        self._add_links(corpus, threads)

    def __len__(self) -> int:
        return len(self._tickets)

    @property
    def features(self) -> int:
        return self.words.size + self.others.size

    def bucket(self, number: int) -> Bucket:
        return Bucket(*map(self._spill.get, self._tickets[number]))

    def close(self) -> None:
        self._spill.close()

    def rarity(self, counts: Array) -> Array:
        """Inverse document frequency, in steps."""
        table = np.maximum(np.log((1 + self.rows) / np.arange(1, 4097)), 0) + 1
        rarities: Array = (table / RARITY_STEP).round().clip(max=UNKNOWN - 1).astype(np.uint8).take(counts, mode="clip")
        common = np.flatnonzero(counts >= len(table))
        rarities[common] = ((np.maximum(np.log((1 + self.rows) / (1 + counts[common])), 0) + 1) / RARITY_STEP).round()
        return rarities

    def chunk(self, bucket: Bucket, chosen: Array, place_weights: Array) -> Chunk:
        """The chosen rows of a bucket, with every word opened into itself and its pieces."""
        vectors = _vectors(
            tuple(bucket[1:]),
            chosen,
            (self.part_starts, self.parts["feature"], self.parts["value"]),
            self.other_values,
            place_weights,
            46 if self.recipe.grams else 2 + len(self.recipe.prefixes),
        )
        rows = bucket.rows.take(chosen)
        return Chunk(*vectors, rows["node"].copy(), rows["weight"].copy())

    def _add_pieces(self) -> None:
        """List each word's parts: the word itself, then its pieces."""
        size = self.words.size
        starts, keys, weights = piece_keys(self.vocabulary, np.arange(size), self.recipe)
        pieces = self.others.add(keys)[0]
        self.pieces = self.others.size
        counts = np.bincount(pieces, np.repeat(self.counts, np.diff(starts)), self.pieces).astype(np.int64)
        self.other_values = self.rarity(counts)
        self.part_starts = starts + np.arange(size + 1)
        self.parts = np.empty(size + len(pieces), PART)
        is_piece = np.ones(len(self.parts), bool)
        is_piece[self.part_starts[:-1]] = False
        self.parts["feature"][is_piece], self.parts["feature"][~is_piece] = size + pieces, np.arange(size)
        own = own_weights(self.vocabulary.shapes, self.recipe) * self.rarities
        self.parts["value"][is_piece], self.parts["value"][~is_piece] = weights * self.other_values[pieces], own
        self.parts["value"] *= RARITY_STEP

    def _add_links(self, corpus: Corpus, threads: int | None) -> None:
        counts, kinds = np.zeros(0, np.int32), [np.empty(0, np.uint8)]
        for bucket in in_order(self._linked, corpus.drain(), threads):
            keys = bucket.links
            links, fresh = self.others.add(keys, max(self._most_others, self.pieces * 2))
            kinds.append((keys[fresh] >> u64(60)).astype(np.uint8))
            counts = tallied(counts, links, self.others.size)
            bucket = bucket._replace(links=links)
            self._tickets.append([self._spill.put(array) for array in bucket])
            self.held.append(bucket.take(np.flatnonzero(bucket.rows["fold"])))
        values = self.rarity(counts[self.pieces : self.others.size]) * LINK_WEIGHTS[np.concatenate(kinds)]
        self.other_values = np.concatenate([self.other_values, (values + 0.5).clip(max=255).astype(np.uint8)])

    def _linked(self, raw: tuple[Array, Array]) -> Bucket:
        """A bucket shuffled, with its broken words rejoined, and with the keys of its links in place of their ids."""
        (rows, ids), recipe = raw, self.recipe
        order = np.random.default_rng([self._seed, len(ids)]).permutation(len(rows))
        (starts, ids), rows = take_lists(starts_of(rows["length"]), ids, order), rows.take(order)
        if recipe.join_rarity < UNKNOWN and self.words.size:
            hashes, shapes = (
                self.vocabulary.hashes[ids],
                np.where(ids < 0, np.uint8(NUMERIC), self.vocabulary.shapes[ids]),
            )
            starts, ids, _ = rejoin(starts, ids, hashes, shapes, self.words, self.rarities, recipe.join_rarity)
        links = link_keys(
            starts,
            np.where(rows["source"], rows["source"], self._real_source),
            ids,
            self.stems,
            recipe.window,
            recipe.near_words,
        )
        return Bucket(rows, starts, ids, word_places(starts, ids), links[0], links[1], links[2].copy())


def in_chunks(order: Array, size: int) -> Iterator[Array]:
    return (order[start : start + size] for start in range(0, len(order), size))


@kernel
def _vectors(
    bucket: tuple[Array, ...],
    chosen: Array,
    parts: tuple[Array, Array, Array],
    other_values: Array,
    place_weights: Array,
    most_parts: int,
) -> tuple[Array, Array, Array]:
    word_starts, words, places, link_starts, links, link_places = bucket
    part_starts, part_features, part_values = parts
    first_other, room, last = len(part_starts) - 1, 1, len(chosen) - 1
    one, last_word, last_link = u64(1), u64(len(words) - 1), u64(len(links) - 1)
    for row in chosen:
        room += (word_starts[row + 1] - word_starts[row]) * most_parts + link_starts[row + 1] - link_starts[row]
    starts, features, values = np.empty(len(chosen) + 1, np.int64), np.empty(room, np.int32), np.empty(room, np.float32)
    count, starts[0] = u64(0), 0
    for i in range(len(chosen)):
        far, near, soon, row = chosen[min(i + 9, last)], chosen[min(i + 6, last)], chosen[min(i + 3, last)], chosen[i]
        prefetch(words, word_starts[far])
        prefetch(places, word_starts[far])
        prefetch(links, link_starts[far])
        prefetch(link_places, link_starts[far])
        for j in range(u64(_FEW if len(links) else 0)):
            prefetch(part_starts, words[min(u64(word_starts[near]) + j, last_word)])
            prefetch(other_values, links[min(u64(link_starts[near]) + j, last_link)])
            prefetch(part_features, 2 * part_starts[max(words[min(u64(word_starts[soon]) + j, last_word)], 0)])
        norm = f32(1e-9)
        for j in range(u64(word_starts[row]), u64(word_starts[row + 1])):
            weight, word = place_weights[places[j]], u64(max(words[j], 0))
            first, end = u64(part_starts[word]), u64(part_starts[word + one])
            is_used, k = (words[j] >= 0) & (weight > 0), first
            while k < first + u64(3) or k < end:  # Three steps at least, so that the loop's end is foreseen.
                at, is_part = min(k, end - one), is_used & (k < end)
                features[count], values[count] = part_features[at], part_values[at] * weight
                norm, count, k = (
                    norm + values[count] * values[count] * f32(is_part),
                    count + u64(is_part),
                    k + one,
                )
        for j in range(u64(link_starts[row]), u64(link_starts[row + 1])):
            value = other_values[np.uint32(max(links[j], 0))] * f32(RARITY_STEP) * place_weights[link_places[j]]
            features[count], values[count], count = first_other + links[j], value, count + u64(links[j] >= 0)
        scale = f32(1) / np.sqrt(norm)
        for j in range(u64(starts[i]), u64(count)):
            values[j] *= scale
        starts[i + 1] = count
    return starts, features[:count], values[:count]
