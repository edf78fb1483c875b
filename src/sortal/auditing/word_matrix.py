"""Which words the sample's rows hold, for the findings that look at whole classes."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
from scipy.sparse import csr_array

from sortal.core import Array, folding_table, split_words
from sortal.core.tokeniser import NUMERIC, spellings
from sortal.model.label_errors import JudgedClasses, Judgement, Sample

_MOST_ROWS, _FEWEST_PER_CLASS = 400_000, 500


@dataclass(frozen=True)
class WordMatrix:
    """Rows that are not repaired, one of each set of near duplicates, in random order."""

    texts: pa.Array
    classes: Array
    copies: Array  # The rows of the table that each stands for.
    words: Any  # A sparse matrix of rows by words, with a 1 for each word that has no digit.
    hashes: Array  # Of the words.
    members: Any  # A sparse matrix of classes by rows.

    @classmethod
    def of(cls, sample: Sample, classes: Array, judgement: Judgement, judged: JudgedClasses) -> "WordMatrix":
        """`classes` and `judgement` are those of the sample's entries."""
        size, keys = len(judged.tree), sample["near"] + classes.astype(np.uint64)
        _, first, duplicates = np.unique(keys, return_index=True, return_inverse=True)
        rows = np.sort(first[~judgement.repair[first]])
        shares = _kept_shares(sample, classes, rows, size)
        rows = rows[sample["draw"][rows] <= shares[classes[rows]]]
        texts, classes = sample.texts.take(rows), classes[rows]
        copies = np.bincount(duplicates, sample["copies"])[duplicates[rows]] / shares[classes]

        found = split_words(texts, folding_table())
        plain, owners = found.shapes < NUMERIC, np.repeat(np.arange(len(rows)), np.diff(found.row_starts))
        hashes, columns = np.unique(found.hashes[plain], return_inverse=True)
        words = csr_array((np.ones(len(columns), np.float32), (owners[plain], columns)), shape=(len(rows), len(hashes)))
        words.data[:] = 1
        members = csr_array((np.ones(len(rows), np.float32), (classes, np.arange(len(rows)))), shape=(size, len(rows)))
        return cls(texts, classes, copies, words, hashes, members)

    def as_typed(self, row: int, word: int) -> str:
        """A word as it stands in one of its rows."""
        text = self.texts[row].as_py()
        place = split_words(text, folding_table()).hashes.tolist().index(self.hashes[word])
        return str(spellings(text, folding_table())[place])


def _kept_shares(sample: Sample, classes: Array, rows: Array, size: int) -> Array:
    """For each class, the share of the table's texts to keep, so that there are not too many rows."""
    counts = np.bincount(classes[rows], minlength=size)
    shares: Array = np.maximum(_MOST_ROWS / max(len(rows), 1), _FEWEST_PER_CLASS / np.maximum(counts, 1)).clip(max=1)
    sampled = np.zeros(size)
    np.maximum.at(sampled, classes, sample["draw"])
    return shares * sampled if sample.share < 1 else shares
