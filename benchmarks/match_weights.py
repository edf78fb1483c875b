"""Fits the weights in `sortal/matching/scoring.py`, on the tuning half of each data set, and prints them.

Neither real set has goods that differ by one plain word, as groceries do. So two more sets are made from real product
names, whose queries are those names with words dropped, added, misspelt and moved.
"""

import random

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.lib.recfunctions import structured_to_unstructured
from scipy.optimize import Bounds, minimize
from scipy.special import expit, logsumexp

from benchmarks.common import DATA
from benchmarks.match import real_sets
from sortal.matching import Catalogue
from sortal.matching.comparing import FEATURES
from sortal.matching.scoring import ABSENT, choose
from sortal.matching.tokens import split_tokens

NAMES = list(FEATURES.names)
FOR = {"cosine", "item_covered", "text_covered", "item_head_found", "text_head_found", "same_model", "model_overlap"}
FOR |= {"item_complete", "margin"}
REMOVED = 0.25  # Each query also counts this much with its item taken out of the catalogue.
ROWS, PENALTY = 400, 0.2  # Each set weighs as much as so many rows.


def reworded_set(file, queries=1000):
    names = sorted({name.lower() for name in pq.read_table(DATA / file)["text"].to_pylist()})
    names = [name for start in range(0, len(names), 2000) for name in names[start : start + 500]]
    draw, asked = random.Random(0), []
    for item in draw.sample(range(len(names)), queries):
        words = names[item].split()
        if len(words) > 3 and draw.random() < 0.5:
            del words[draw.randrange(len(words))]
        if draw.random() < 0.3:
            longest = max(words, key=len)
            if len(longest) > 7 and longest.isalpha():
                words[words.index(longest)] = longest[:4] + longest[5:]
        if draw.random() < 0.3:
            words.append(draw.choice(draw.choice(names).split()))
        if draw.random() < 0.3:
            words.append(words.pop(0))
        asked.append((" ".join(words), {str(item)}))
    return pa.table({"code": list(map(str, range(len(names)))), "text": names}), asked


def pairs_of(table, queries):
    """Each query's candidates; their features and products; whether each is right, or at least the same product."""
    catalogue = Catalogue.read(table)
    texts = catalogue.index.vectors(split_tokens(pa.array([text for text, _ in queries])))
    candidates = catalogue.index.candidates(texts)
    codes, products = catalogue.codes.to_numpy(zero_copy_only=False), catalogue.products[candidates]
    right = np.array(
        [np.isin(codes[found], list(items)) for found, (_, items) in zip(candidates, queries, strict=True)]
    )
    right &= candidates >= 0
    same = np.array([np.isin(row, row[mask]) for row, mask in zip(products, right, strict=True)])
    features = structured_to_unstructured(catalogue.index.features(texts, candidates)).astype(float)
    return candidates, features, products, right, same, np.full(len(queries), ROWS / len(queries))


def fitted(loss, names):
    """Minimise a loss with an L2 penalty. Evidence for a match may not count against it, nor the other way round."""
    lowest = [0 if name in FOR else -np.inf for name in names]
    highest = [np.inf if name in FOR or name == "intercept" else 0 for name in names]
    penalty = PENALTY * (np.array(names) != "intercept")

    def penalised(weights):
        value, gradient = loss(weights)
        return value + penalty @ weights**2 / 2, gradient + penalty * weights

    return minimize(penalised, np.zeros(len(names)), jac=True, bounds=Bounds(lowest, highest)).x.round(1)


def fit_ranking(features, present, right, weights):
    """A conditional logit: the right candidate against the others."""

    def loss(vector):
        scores = np.where(present, features @ vector, ABSENT)
        wanted = np.where(right, scores, 10 * ABSENT)
        total, found = logsumexp(scores, 1, keepdims=True), logsumexp(wanted, 1, keepdims=True)
        errors = np.exp(scores - total) - np.exp(wanted - found)
        return weights @ (total - found)[:, 0], np.einsum("n,nk,nkf->f", weights, errors, features)

    return fitted(loss, NAMES)


def fit_logistic(inputs, targets, weights, names):
    weights = weights * (inputs[:, NAMES.index("contradiction")] == 0)
    inputs = np.column_stack([inputs, np.ones(len(inputs))])

    def loss(vector):
        logits = inputs @ vector
        return weights @ (np.logaddexp(0, logits) - targets * logits), inputs.T @ (weights * (expit(logits) - targets))

    return fitted(loss, [*names, "intercept"])


def show(title, names, vector):
    print(title, "=", {name: float(weight) for name, weight in zip(names, vector, strict=True) if weight})


def main():
    sets = [*real_sets(tuning=True).values(), *map(reworded_set, ("foods/test.parquet", "barcodes/test.parquet"))]
    columns = zip(*(pairs_of(*one) for one in sets), strict=True)
    candidates, features, products, right, same, weights = map(np.concatenate, columns)
    ranking = fit_ranking(features, candidates >= 0, right, weights * right.any(axis=1))
    show("RANKING", NAMES, ranking)

    scores, rows = np.where(candidates >= 0, features @ ranking, ABSENT), np.arange(len(candidates))
    inputs, targets = [], []
    for kept in (scores, np.where(same, ABSENT, scores)):
        best, margins = choose(kept, candidates, products)
        inputs.append(np.column_stack([features[rows, best], margins]))
        targets.append(same[rows, best])
    inputs, targets = np.concatenate(inputs), np.concatenate(targets)
    confidence = fit_logistic(inputs, targets, np.append(weights, REMOVED * weights), [*NAMES, "margin"])
    show("CONFIDENCE", [*NAMES, "margin", "intercept"], confidence)
    show("PAIR", [*NAMES, "intercept"], fit_logistic(inputs[:, :-1], targets, np.append(weights, weights), NAMES))


if __name__ == "__main__":
    main()
