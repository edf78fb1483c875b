"""The searchable form of some item texts: their TF-IDF vectors, and an inverted index of them."""

import numpy as np
import pyarrow as pa

from sortal.core import Array, in_order, kernel
from sortal.matching.comparing import FEATURES, compare
from sortal.matching.search import Postings, candidates_of
from sortal.matching.tokens import Kind, SplitTexts, split_tokens
from sortal.matching.vectors import TermNumbers, Vectors, joined

_BATCH = 1 << 15
CANDIDATES = 24
POSTINGS_READ = 60_000  # For one text.
KIND_WEIGHTS = np.array([1.0, 0.8, 0.7, 1.0, 0.35, 0.15], np.float32)  # In the order of `Kind`.
_SMOOTHING = 100  # Items imagined beside the real ones, so that rarity means something in a tiny catalogue.


class Index:
    """Finds and compares items. Only those that are `searched`, by default all, are ever found."""

    def __init__(self, texts: pa.Array, searched: Array | None = None, threads: int | None = None) -> None:
        from scipy.sparse import csr_array

        self._vocabulary = TermNumbers()
        batches = (texts.slice(at, _BATCH) for at in range(0, len(texts) or 1, _BATCH))
        self.items = items = joined(map(self._vocabulary.vectors, in_order(split_tokens, batches, threads)))
        self._kinds = self._vocabulary.close()
        shape = len(texts), len(self._kinds)
        matrix = csr_array((items.weights, items.terms, items.starts.astype(np.int32)), shape=shape)
        by_term = (matrix if searched is None else matrix[searched]).tocsc()
        frequencies = np.maximum(np.diff(by_term.indptr), 1)
        idf = np.log((len(texts) + _SMOOTHING) / frequencies) / np.log(len(texts) + _SMOOTHING)
        idf[self._kinds == Kind.FILLER] = 1
        self._term_weights = (idf * KIND_WEIGHTS[self._kinds]).astype(np.float32)
        items.weights[:] *= self._term_weights[items.terms]
        norms = np.sqrt(np.add.reduceat(np.append(items.weights**2, np.float32(0)), items.starts[:-1]))
        found = (by_term.indices if searched is None else searched.astype(np.int32)[by_term.indices]).astype(np.uint32)
        by_term.data *= np.repeat(self._term_weights, np.diff(by_term.indptr))
        by_term.data /= norms[found]
        self._postings = Postings(by_term.indptr.astype(np.int64), found, by_term.data)

    def vectors(self, tokens: SplitTexts) -> Vectors:
        """Texts as TF-IDF vectors. An unknown term weighs as much as the rarest known one."""
        vectors = self._vocabulary.vectors(tokens)
        vectors.weights[:] *= self._term_weights[vectors.terms]
        return vectors

    def candidates(self, texts: Vectors) -> Array:
        """Texts by candidates: the items most like each text, or -1."""
        return candidates_of(texts, self._postings, len(self.items.starts) - 1, CANDIDATES, POSTINGS_READ)

    def features(self, texts: Vectors, candidates: Array) -> Array:
        """Texts by candidates: a record of `FEATURES` for each pair."""
        features = np.zeros(candidates.shape, FEATURES)
        compare(texts, self.items, self._kinds, candidates, features)
        return features

    def signatures(self, texts: Vectors) -> Array:
        """A key for each text, shared by texts that differ only in fillers, units, word order, case and punctuation."""
        return _signatures(texts.starts, texts.terms, self._kinds)

    def counts(self, texts: Vectors, kind: Kind) -> Array:
        """How many terms of a kind each text has."""
        return np.diff(np.append(0, np.cumsum(self._kinds[texts.terms] == kind))[texts.starts])


@kernel
def _signatures(starts: Array, terms: Array, kinds: Array) -> Array:
    keys = np.zeros(len(starts) - 1, np.uint64)
    for item in range(len(keys)):
        for term in terms[starts[item] : starts[item + 1]]:
            if kinds[term] != Kind.FILLER and kinds[term] != Kind.NUMBER:
                mixed = np.uint64(term + 1) * np.uint64(0x9E3779B97F4A7C15)
                keys[item] += (mixed ^ mixed >> np.uint64(32)) * np.uint64(0xD6E8FEB86659FD93)
    return keys
