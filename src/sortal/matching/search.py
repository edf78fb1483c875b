"""Finds each text's candidate items in an inverted index. Rare terms are looked up first; common ones, seldom."""

from typing import NamedTuple

import numpy as np

from sortal.core import Array, kernel, step
from sortal.matching.vectors import Vectors

_HOPELESS = 0.35  # A candidate with less than this share of the best sum is dropped.


class Postings(NamedTuple):
    """Term `t` occurs in `items[starts[t]:starts[t + 1]]`, with these weights in their unit vectors."""

    starts: Array
    items: Array
    weights: Array


@kernel
def candidates_of(texts: Vectors, postings: Postings, item_count: int, most: int, budget: int) -> Array:
    """Texts by `most`: the items with the greatest cosine over the terms whose postings fit the budget, or -1."""
    found = np.full((len(texts.starts) - 1, most), -1, np.int32)
    sums, touched = np.zeros(item_count, np.float32), np.empty(item_count + 1, np.uint32)
    best = np.empty(most, np.float32)
    for text in range(len(found)):
        terms = texts.terms[texts.starts[text] : texts.starts[text + 1]]
        weights = texts.weights[texts.starts[text] : texts.starts[text + 1]]
        costs = np.zeros(len(terms), np.float32)
        for i, term in enumerate(terms):
            costs[i] = (postings.starts[term + 1] - postings.starts[term]) / weights[i] ** 4
        spent = count = 0
        unread = total = (weights[costs > 0] ** 2).sum()
        for i in np.argsort(costs):
            first, end = postings.starts[terms[i]], postings.starts[terms[i] + 1]
            if end > first and (spent == 0 or spent + end - first <= budget * (unread / total) ** 2):
                spent, unread = spent + end - first, unread - weights[i] ** 2
                count = _add(postings.items[first:end], postings.weights[first:end], weights[i], sums, touched, count)
        _take_best(touched[:count], sums, best, found[text])
    return found


@step
def _add(items: Array, weights: Array, weight: float, sums: Array, touched: Array, count: int) -> int:
    for at in range(len(items)):
        item = items[at]
        touched[np.uint64(count)] = item
        count += sums[item] == 0
        sums[item] += weight * weights[at]
    return count


@step
def _take_best(touched: Array, sums: Array, best: Array, found: Array) -> None:
    """Keep the items with the greatest sums, in order, by insertion; and clear the sums."""
    for place in range(len(best)):
        best[place] = 0
    for item in touched:
        value, sums[item] = sums[item], 0
        if value > best[len(best) - 1]:
            place = len(best) - 1
            while place and best[place - 1] < value:
                best[place], found[place] = best[place - 1], found[place - 1]
                place -= 1
            best[place], found[place] = value, item
    for place in range(len(best)):
        if best[place] < _HOPELESS * best[0]:
            found[place] = -1
