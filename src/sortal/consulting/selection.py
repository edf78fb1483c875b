"""The texts on which an answer is worth most: those that are doubtful, heavy, and like many others that are too.

The most doubtful texts alone are often oddities, or a hundred variants of one item, and teach the classifier little.
So texts are picked to cover the table's doubt: a greedy solution of the facility location problem on cosine similarity.
"""

import heapq

import numpy as np
import pyarrow as pa
from scipy import sparse

from sortal.clustering.vocabulary import Matrix, unit_rows
from sortal.core import Array, folding_table, split_words, uniform
from sortal.reviewing import Card, Review

_POOL, _CANDIDATES = 15_000, 3_000  # Texts whose doubt is to be covered, and those of them that may be picked.
_DOUBT_POWER = 4  # Learning mends grave doubts more than it mends slight ones.
_SIMILARITY_POWER, _LEAST_SIMILARITY = 2, 0.2
_CHUNK = 250


def select(review: Review, most: int, skipped: Array) -> list[Card]:
    """The next cards to ask about, without those that hold a `skipped` entry."""
    if review.table.kind == "audit":  # There an answer settles its own rows, and few others.
        return review.next_cards(most, skipped)
    with review.locked():
        queue = review.queue
        entries = np.flatnonzero(
            queue.doubtful & review.state.is_open() & ~np.isin(queue.groups, queue.groups[skipped])
        )
        if not len(entries):
            return []
        _, firsts, cards = np.unique(queue.groups[entries], return_index=True, return_inverse=True)
        weights, doubts = queue.weights[entries], queue.doubts[entries]
        errors, learnable = (np.bincount(cards, weights * doubts**power) for power in (1, _DOUBT_POWER))
        picked = covering(review.table.texts.take(entries[firsts]), errors, learnable, most)
        return [review.card(entry) for entry in entries[firsts[picked]].tolist()]


def covering(texts: pa.Array, errors: Array, learnable: Array, most: int) -> Array:
    """The places of the `most` texts whose answers mend the most.

    An answer mends all the expected `errors` of its text, and a share of the `learnable` errors of each similar text.
    """
    # Priority sampling (Duffield et al. 2007): every heavy text is in the pool, and a light one stands for several.
    priorities = errors / (1 - uniform(np.arange(len(errors)), len(errors)))
    order = np.argsort(-priorities, kind="stable")
    pool, threshold = order[:_POOL], priorities[order[_POOL]] if len(order) > _POOL else 0
    weights = learnable[pool] * np.maximum(threshold / errors[pool].clip(1e-12), 1)
    own = (errors - learnable)[pool[:_CANDIDATES]]
    picked = pool[_greedy(_similarities(texts.take(pool)), weights, own, min(most, _CANDIDATES // 2))]
    by_errors = np.argsort(-errors, kind="stable")
    return np.append(picked, by_errors[~np.isin(by_errors, picked)][: most - len(picked)])


def _similarities(texts: pa.Array) -> Matrix:
    """A sparse row for each candidate, which are the first texts, with the share of each text that it covers."""
    vectors = _tf_idf(texts)
    candidates, columns, parts = vectors[:_CANDIDATES], vectors.T.tocsr(), []
    for start in range(0, candidates.shape[0], _CHUNK):
        part = candidates[start : start + _CHUNK] @ columns
        part.data[part.data < _LEAST_SIMILARITY] = 0
        part.eliminate_zeros()
        parts.append(part.power(_SIMILARITY_POWER))
    return sparse.vstack(parts, "csr").maximum(sparse.eye_array(candidates.shape[0], len(texts), dtype=np.float32))


def _tf_idf(texts: pa.Array) -> Matrix:
    words = split_words(texts, folding_table())
    distinct, ids = np.unique(words.hashes, return_inverse=True)
    counts = sparse.csr_array((np.ones(len(ids), np.float32), ids, words.row_starts), (len(texts), len(distinct)))
    counts.sum_duplicates()
    idf = 1 + np.log((1 + len(texts)) / (1 + np.bincount(counts.indices)))
    counts.data[:] = idf[counts.indices]
    return unit_rows(counts)


def _greedy(covers: Matrix, weights: Array, own: Array, most: int) -> list[int]:
    """Gains only fall as texts are picked, so a candidate's is worked out again only when it leads."""
    covered, picked = np.zeros(len(weights)), list[int]()
    heap = [(-gain, row) for row, gain in enumerate((own + covers @ weights).tolist())]
    heapq.heapify(heap)
    while heap and len(picked) < most:
        _, row = heapq.heappop(heap)
        span = slice(covers.indptr[row], covers.indptr[row + 1])
        texts, shares = covers.indices[span], covers.data[span]
        gain = float(own[row] + (shares - covered[texts]).clip(0) @ weights[texts])
        if heap and gain < -heap[0][0]:
            heapq.heappush(heap, (-gain, row))
        else:
            picked.append(row)
            covered[texts] = np.maximum(covered[texts], shares)
    return picked
