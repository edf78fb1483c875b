"""Chooses among a text's candidates, and says how likely the choice is to be right.

Three small logistic models weigh the features of `comparing`. `python -m benchmarks.match_weights` fits them.
"""

import numpy as np
from numpy.lib.recfunctions import structured_to_unstructured

from sortal.core import Array
from sortal.matching.comparing import FEATURES

SURE = 0.6  # The confidence from which a match is committed to.
CERTAIN = 0.99  # Of a quoted code, and of an item with the same words and quantities as the text.
ABSENT = -1e3  # The score of a place that holds no candidate.
_WIDEST_MARGIN = 6
_TELLING = 0.4  # The weight of a word, on a scale where one that only a single item has, in first place, weighs 1.

RANKING = {
    "cosine": 8.7,
    "item_covered": 3.0,
    "text_covered": 8.2,
    "text_word_missing": -0.4,
    "word_replaced": -1.0,
    "item_complete": 1.0,
    "item_head_found": 0.3,
    "text_head_found": 1.3,
    "same_model": 0.3,
    "model_overlap": 3.1,
    "both_have_models": -3.4,
    "text_quantity_missing": -1.4,
    "number_replaced": -1.6,
    "contradiction": -2.3,
}
CONFIDENCE = {
    "cosine": 2.7,
    "item_covered": 1.2,
    "word_replaced": -0.1,
    "item_complete": 0.8,
    "item_head_found": 0.2,
    "text_head_found": 0.8,
    "same_model": 0.8,
    "model_overlap": 1.8,
    "text_quantity_missing": -0.4,
    "number_replaced": -0.5,
    "margin": 0.6,
    "intercept": -4.9,
}
PAIR = {
    "cosine": 6.1,
    "item_covered": 0.9,
    "text_covered": 0.8,
    "item_complete": 1.1,
    "item_head_found": 0.1,
    "text_head_found": 1.0,
    "same_model": 0.8,
    "model_overlap": 3.4,
    "text_quantity_missing": -0.6,
    "number_replaced": -1.2,
    "intercept": -7.4,
}


def scores_of(features: Array, weights: dict[str, float] = RANKING) -> Array:
    """A weighted sum of each record of features."""
    vector = np.array([weights.get(name, 0) for name in FEATURES.names or ()], np.float32)
    scores: Array = np.einsum("...f,f->...", structured_to_unstructured(features), vector)
    return scores


def choose(scores: Array, candidates: Array, products: Array) -> tuple[Array, Array]:
    """The place of each text's best candidate, and its margin in log odds over the candidates for other products.

    Of equal candidates, the one that comes first in the catalogue is chosen.
    """
    rows, top = np.arange(len(scores)), scores.max(axis=1, keepdims=True)
    best = np.where(scores >= top - 1e-4, candidates, np.iinfo(np.int32).max).argmin(axis=1)
    rivals = np.where(products == products[rows, best, None], 0, np.exp(np.maximum(scores - top, -30)))
    return best, -np.log(np.maximum(rivals.sum(axis=1), np.exp(-_WIDEST_MARGIN)))


def confidence_of(features: Array, margins: Array) -> Array:
    """The probability that the best candidate is the text's product, when the catalogue may lack that product."""
    return _probability(features, CONFIDENCE, CONFIDENCE["margin"] * margins)


def same_product_probability(features: Array) -> Array:
    """The probability that two texts name one product, with no other candidates to go by."""
    return _probability(features, PAIR)


def _probability(features: Array, weights: dict[str, float], more: Array | float = 0) -> Array:
    """It is 0 for a contradiction. It is at most a half if a telling word is replaced, or the names differ."""
    logits = scores_of(features, weights) + more + weights["intercept"]
    named = features["item_head_found"] + features["text_head_found"] + features["same_model"] > 0
    doubtful = ~named | (features["word_replaced"] >= _TELLING)
    ceiling = np.where(features["contradiction"] > 0, 0, np.where(doubtful, 0.5, CERTAIN))
    return np.asarray(np.minimum(1 / (1 + np.exp(-logits)), ceiling))
