"""The evidence for a suggestion: the words that speak for it, and the most similar example of the suggested class."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy.sparse import csr_array

from sortal.core import Array, cleaned, folding_table, split_words
from sortal.model.label_errors.sample import ranks_within
from sortal.scorers.protocol import Scorer

_MOST_WORDS, _LEAST_WEIGHT = 3, 0.05
_MOST_EXAMPLES, _MOST_PER_CLASS = 150_000, 2_000
_WORDS_COMPARED, _CHARACTERS_SHOWN = 16, 80
_ROWS_AT_ONCE = 1024


def deciding_words(scorers: Sequence[Scorer | None], texts: pa.Array, classes: Array, folds: Array) -> list[list[str]]:
    """For each text, the few words that speak most for its class, in the scorer of its fold, in lower case."""
    found: list[list[str]] = [[] for _ in classes]
    for fold, scorer in enumerate(scorers):
        rows = np.flatnonzero(folds == fold)
        if scorer is None or not len(rows):
            continue
        some = texts.take(rows)
        weights = scorer.word_weights(some, classes[rows])
        places = np.argsort(-weights, axis=1, kind="stable")[:, :_MOST_WORDS]
        words = split_words(cleaned(some), scorer.folding)
        is_telling = np.take_along_axis(weights, places, 1) >= _LEAST_WEIGHT
        chosen = (words.row_starts[:-1, None] + places)[is_telling & (places < np.diff(words.row_starts)[:, None])]
        owners = rows[np.searchsorted(words.row_starts, chosen, "right") - 1]
        letters, starts = words.letters.astype("<u4").tobytes().decode("utf-32-le", "replace"), words.letter_starts
        for row, start, end in zip(owners.tolist(), starts[chosen].tolist(), starts[chosen + 1].tolist(), strict=True):
            if letters[start:end] not in found[row]:
                found[row].append(letters[start:end])
    return found


@dataclass(frozen=True)
class SimilarExamples:
    """Trusted rows and catalogue entries, searched within one class by the cosine of their TF-IDF vectors.

    A feature is a word together with a class, so that one sparse product compares each text with its own class alone.
    """

    examples: pa.Table  # Columns `text`, `label` and `is_entry`.
    features: Array  # Sorted hashes.
    vectors: Any  # Features by examples.

    @classmethod
    def of(cls, texts: pa.Array, labels: pa.Array, classes: Array, is_entry: Array) -> "SimilarExamples":
        """Keep the first examples of each class, as many as there is room for."""
        ranks = ranks_within(classes)
        per_class = np.searchsorted(np.cumsum(np.bincount(ranks)), _MOST_EXAMPLES, "right")
        kept = np.flatnonzero(ranks < np.clip(per_class, 1, _MOST_PER_CLASS))
        texts, classes = texts.take(kept), classes[kept]
        rows, hashes = _features(texts, classes)
        features, columns, counts = np.unique(hashes, return_inverse=True, return_counts=True)
        idf = np.log1p(np.bincount(classes)[classes[rows]] / counts[columns])
        values = idf**2 / np.sqrt(np.bincount(rows, idf**2))[rows]  # The second IDF is the query's.
        vectors = csr_array((values.astype(np.float32), (columns, rows)), shape=(len(features), len(kept)))
        shown = pc.replace_substring_regex(pc.utf8_slice_codeunits(texts, 0, _CHARACTERS_SHOWN), r"\s+", " ")
        return cls(pa.table({"text": shown, "label": labels.take(kept), "is_entry": is_entry[kept]}), features, vectors)

    def nearest(self, texts: pa.Array, classes: Array) -> list[dict[str, Any] | None]:
        """For each text, the nearest example of its class, or None if none shares a word with it."""
        rows, hashes = _features(texts, classes)
        columns = np.searchsorted(self.features, hashes)
        known = np.append(self.features, np.uint64(0))[columns] == hashes
        ones = np.ones(known.sum(), np.float32)
        queries = csr_array((ones, (rows[known], columns[known])), shape=(len(texts), len(self.features)))
        nearest = np.full(len(texts), -1)
        for start in range(0, len(texts), _ROWS_AT_ONCE):
            found = queries[start : start + _ROWS_AT_ONCE] @ self.vectors
            lengths = np.diff(found.indptr)
            best = np.maximum.reduceat(found.data, found.indptr[:-1][lengths > 0])
            is_best = found.data == np.repeat(best, lengths[lengths > 0])
            np.maximum.at(nearest, start + np.repeat(np.arange(len(lengths)), lengths)[is_best], found.indices[is_best])
        examples = self.examples.take(pa.array(nearest, mask=nearest < 0)).to_pylist()
        return [example if example["text"] is not None else None for example in examples]


def _features(texts: pa.Array, classes: Array) -> tuple[Array, Array]:
    """For each of the texts' first words: its row, and a hash of it and the row's class."""
    words = split_words(texts, folding_table(), _WORDS_COMPARED)
    rows = np.repeat(np.arange(len(texts)), np.diff(words.row_starts))
    return rows, words.hashes + classes[rows].astype(np.uint64) * np.uint64(0x9E3779B97F4A7C15)
