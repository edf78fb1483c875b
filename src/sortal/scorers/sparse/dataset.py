"""The second pass of training: numbers a corpus's features, finds their IDF, and serves rows as TF-IDF vectors."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from sortal.core.compiled import Array, f32, kernel, u64
from sortal.core.intrinsics import prefetch
from sortal.core.key_table import KeyTable, frozen
from sortal.core.ragged import starts_of, take_lists
from sortal.core.threads import in_order
from sortal.core.tokeniser import NUMERIC
from sortal.scorers.sparse import features
from sortal.scorers.sparse.corpus import Corpus, Handle, SpillStore, add_counts
from sortal.scorers.sparse.hyperparameters import Hyperparameters
from sortal.scorers.sparse.lexicon import IDF_STEP
from sortal.scorers.sparse.sgd import SparseRows
from sortal.scorers.sparse.spelling import UNKNOWN_IDF, rejoin

_BYTES_PER_FEATURE = 170  # Of the memory budget: a hash slot, a count, a header and a few weights, with room to spare.
_MIN_ROWS_FOR_INTERCEPT = 5_000  # Fewer real rows estimate class frequencies too poorly to get a SOURCE feature.
_PREFETCHED = 8  # This many words and context features of a coming row are prefetched.
_PART = np.dtype([("feature", np.int32), ("value", np.float32)])


class Bucket(NamedTuple):
    """Rows, of type `corpus.ROW`, with the ids and positions of their words and of their context features."""

    rows: Array
    word_starts: Array
    words: Array
    word_positions: Array
    context_starts: Array
    context: Array
    context_positions: Array

    def take(self, chosen: Array) -> "Bucket":
        return Bucket(
            self.rows[chosen],
            *take_lists(self.word_starts, self.words, chosen),
            take_lists(self.word_starts, self.word_positions, chosen)[1],
            *take_lists(self.context_starts, self.context, chosen),
            take_lists(self.context_starts, self.context_positions, chosen)[1],
        )


class Chunk(NamedTuple):
    """Rows ready for gradient descent."""

    vectors: SparseRows
    nodes: Array
    weights: Array


class Dataset:
    """Features are numbered as a lexicon's tokens are: words, then subwords, then context features.

    Rows keep word ids only. A word's *parts*, which are itself and its subwords, are looked up when a chunk is made.
    """

    def __init__(self, corpus: Corpus, parameters: Hyperparameters, memory: int, threads: int | None) -> None:
        self.parameters, self.rows, self._seed = parameters, corpus.rows, corpus.seed
        self._real_source = np.int8(0 if corpus.real_rows >= _MIN_ROWS_FOR_INTERCEPT else -1)
        self.words, self.derived = corpus.table, KeyTable()
        self.vocabulary = vocabulary = corpus.vocabulary()
        self.counts = corpus.counts[: self.words.size]
        self.idf = frozen(self._idf(self.counts))
        self.stems = frozen(np.empty(0, np.int32))
        if parameters.skipgram_window:
            self.stems = frozen(features.stem_keys(vocabulary.letter_starts, vocabulary.letters))
        self._max_derived = max(memory // _BYTES_PER_FEATURE - self.words.size, 1 << 16)
        self.derived.reserve(min(corpus.length // 3, self._max_derived))
        self._add_subwords()
        self._spill = SpillStore(memory // 14)
        self._handles: list[list[Handle]] = []
        self.held: list[Bucket] = []  # A copy of each bucket's rows that are in some fold.
        self._add_context(corpus, threads)

    def __len__(self) -> int:
        """The number of buckets."""
        return len(self._handles)

    @property
    def features(self) -> int:
        return self.words.size + self.derived.size

    def bucket(self, number: int) -> Bucket:
        return Bucket(*map(self._spill.get, self._handles[number]))

    def close(self) -> None:
        self._spill.close()

    def chunk(self, bucket: Bucket, chosen: Array, position_decay: bool) -> Chunk:
        """The chosen rows of a bucket as TF-IDF vectors, scaled so that words and subwords have unit norm."""
        max_parts = 1 + (features.MAX_SUBWORDS if self.parameters.char_ngrams else 5)
        by_position = features.position_weights(position_decay)
        vectors = _vectors(bucket, chosen, self.part_starts, self.parts, self.derived_values, by_position, max_parts)
        rows = bucket.rows.take(chosen)
        return Chunk(SparseRows(*vectors), rows["node"].copy(), rows["weight"].copy())

    def _idf(self, counts: Array) -> Array:
        """Smoothed inverse document frequency, in units of IDF_STEP. Occurrences stand in for documents."""
        idf = np.maximum(np.log((1 + self.rows) / (1 + counts)), 0) + 1
        steps: Array = (idf / IDF_STEP).round().clip(max=UNKNOWN_IDF - 1).astype(np.uint8)
        return steps

    def _add_subwords(self) -> None:
        size = self.words.size
        starts, keys, weights = features.subwords(self.vocabulary, np.arange(size), self.parameters)
        ids = self.derived.add(keys)[0]
        self.subwords = self.derived.size
        # By derived feature: its IDF, and for a context feature that times its kind's weight.
        self.derived_values = self._idf(np.bincount(ids, np.repeat(self.counts, np.diff(starts)), self.subwords))
        self.part_starts = starts + np.arange(size + 1)
        self.parts = parts = np.empty(size + len(ids), _PART)
        is_word = np.zeros(len(parts), bool)
        is_word[self.part_starts[:-1]] = True
        parts["feature"][is_word], parts["feature"][~is_word] = np.arange(size), size + ids
        parts["value"][is_word] = features.word_kind_weights(self.vocabulary.shapes, self.parameters) * self.idf
        parts["value"][~is_word] = weights * self.derived_values[ids]
        parts["value"] *= IDF_STEP

    def _add_context(self, corpus: Corpus, threads: int | None) -> None:
        counts, kinds = np.zeros(0, np.int32), [np.empty(0, np.uint8)]
        for bucket in in_order(self._with_context_keys, corpus.drain(), threads):
            ids, fresh = self.derived.add(bucket.context, max(self._max_derived, self.subwords * 2))
            kinds.append(features.context_kinds(bucket.context[fresh]))
            counts = add_counts(counts, ids, self.derived.size)
            bucket = bucket._replace(context=ids)
            self._handles.append([self._spill.put(array) for array in bucket])
            self.held.append(bucket.take(np.flatnonzero(bucket.rows["fold"])))
        values = self._idf(counts[self.subwords : self.derived.size]) * features.CONTEXT_WEIGHTS[np.concatenate(kinds)]
        self.derived_values = np.concatenate([self.derived_values, (values + 0.5).clip(max=255).astype(np.uint8)])

    def _with_context_keys(self, raw: tuple[Array, Array]) -> Bucket:
        """A bucket shuffled, with its split words rejoined, and with keys for context features in place of ids."""
        (rows, ids), parameters, vocabulary = raw, self.parameters, self.vocabulary
        order = np.random.default_rng([self._seed, len(ids)]).permutation(len(rows))
        (starts, ids), rows = take_lists(starts_of(rows["length"]), ids, order), rows.take(order)
        if parameters.min_idf_to_join < UNKNOWN_IDF and self.words.size:
            # A word that found no room in the vocabulary has no hash here. Marked as a number, it is never joined.
            hashes, shapes = vocabulary.hashes[ids], np.where(ids < 0, np.uint8(NUMERIC), vocabulary.shapes[ids])
            starts, ids, _ = rejoin(starts, ids, hashes, shapes, self.words, self.idf, parameters.min_idf_to_join)
        sources = np.where(rows["source"], rows["source"], self._real_source)
        around = features.context(starts, ids, sources, self.stems, parameters)
        positions = features.word_positions(starts, ids)
        return Bucket(rows, starts, ids, positions, around.starts, around.keys, around.positions.copy())


def in_chunks(order: Array, size: int) -> Iterator[Array]:
    return (order[start : start + size] for start in range(0, len(order), size))


@kernel
def _vectors(
    bucket: Bucket,
    chosen: Array,
    part_starts: Array,
    parts: Array,
    derived_values: Array,
    by_position: Array,
    max_parts: int,
) -> tuple[Array, Array, Array]:
    word_starts, words, context_starts, context = (
        bucket.word_starts,
        bucket.words,
        bucket.context_starts,
        bucket.context,
    )
    first_derived, room, last = len(part_starts) - 1, 1, len(chosen) - 1
    for row in chosen:
        room += (word_starts[row + 1] - word_starts[row]) * max_parts + context_starts[row + 1] - context_starts[row]
    starts, ids, values = np.empty(len(chosen) + 1, np.int64), np.empty(room, np.int32), np.empty(room, np.float32)
    count, one, starts[0] = u64(0), u64(1), 0
    for i in range(len(chosen)):
        # A row takes three dependent look-ups, which are prefetched nine, six and three rows ahead.
        far, near, soon, row = chosen[min(i + 9, last)], chosen[min(i + 6, last)], chosen[min(i + 3, last)], chosen[i]
        prefetch(words, word_starts[far])
        prefetch(bucket.word_positions, word_starts[far])
        prefetch(context, context_starts[far])
        prefetch(bucket.context_positions, context_starts[far])
        for j in range(_PREFETCHED if len(context) else 0):
            prefetch(part_starts, words[u64(min(word_starts[near] + j, len(words) - 1))])
            prefetch(derived_values, context[u64(min(context_starts[near] + j, len(context) - 1))])
            prefetch(parts, part_starts[max(words[u64(min(word_starts[soon] + j, len(words) - 1))], 0)])

        squared_norm = f32(1e-9)
        for j in range(u64(word_starts[row]), u64(word_starts[row + 1])):
            weight = by_position[bucket.word_positions[j]]
            if words[j] >= 0 and weight > 0:
                for k in range(u64(part_starts[u64(words[j])]), u64(part_starts[u64(words[j] + 1)])):
                    ids[count], values[count] = parts[k].feature, parts[k].value * weight
                    squared_norm, count = squared_norm + values[count] * values[count], count + one
        for j in range(u64(context_starts[row]), u64(context_starts[row + 1])):
            if context[j] >= 0:
                value = derived_values[u64(context[j])] * f32(IDF_STEP) * by_position[bucket.context_positions[j]]
                ids[count], values[count], count = first_derived + context[j], value, count + one
        scale = f32(1) / np.sqrt(squared_norm)
        for j in range(u64(starts[i]), count):
            values[j] *= scale
        starts[i + 1] = count
    return starts, ids[:count], values[:count]
