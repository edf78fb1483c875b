"""The words of the sample's rows, for the findings that look at whole classes."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
from scipy.sparse import csr_array

from sortal.auditing.fitting import Judged
from sortal.core import Array, folding_table, split_words
from sortal.core.tokeniser import NUMERIC, spellings

_MOST_ROWS, _FEWEST_PER_CLASS = 400_000, 500


@dataclass(frozen=True)
class WordBag:
    """Rows that are not flagged, one of each set of near duplicates, in random order."""

    texts: pa.Array
    nodes: Array
    copies: Array  # The rows of the table that each stands for.
    words: Any  # A sparse matrix of rows by words, with a 1 for each word that has no digit.
    hashes: Array
    classes: Any  # A sparse matrix of nodes by rows.

    @classmethod
    def of(cls, judged: Judged, size: int) -> "WordBag":
        sample, nodes = judged.sample, judged.sample["node"]
        keys = sample["near"] + nodes.astype(np.uint64)
        _, first, kin = np.unique(keys, return_index=True, return_inverse=True)
        rows = np.sort(first[judged.beliefs.sureness[first] < 0.5])
        counts = np.bincount(nodes[rows], minlength=size)
        shares = np.maximum(_MOST_ROWS / max(len(rows), 1), _FEWEST_PER_CLASS / np.maximum(counts, 1)).clip(max=1)
        drawn = np.zeros(size)
        np.maximum.at(drawn, nodes, sample["draw"])
        shares *= drawn if sample.share < 1 else 1
        rows = rows[sample["draw"][rows] <= shares[nodes[rows]]]
        texts, copies = sample.texts.take(rows), np.bincount(kin, sample["copies"])[kin[rows]] / shares[nodes[rows]]
        found = split_words(texts, folding_table())
        plain, owners = found.shapes < NUMERIC, np.repeat(np.arange(len(rows)), np.diff(found.row_starts))
        hashes, ids = np.unique(found.hashes[plain], return_inverse=True)
        words = csr_array((np.ones(len(ids), np.float32), (owners[plain], ids)), shape=(len(rows), len(hashes)))
        words.data[:] = 1
        members = np.ones(len(rows), np.float32), (nodes[rows], np.arange(len(rows)))
        return cls(texts, nodes[rows], copies, words, hashes, csr_array(members, shape=(size, len(rows))))

    def typed(self, row: int, word: int) -> str:
        """A word as it stands in one of its rows."""
        text = self.texts[row].as_py()
        place = split_words(text, folding_table()).hashes.tolist().index(self.hashes[word])
        return str(spellings(text, folding_table())[place])
