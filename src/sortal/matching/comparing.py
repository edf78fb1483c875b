"""Compares a text with each of its candidate items: the features from which a match is judged."""

from typing import NamedTuple

import numpy as np

from sortal.core import Array, kernel, step
from sortal.matching.tokens import Kind
from sortal.matching.vectors import Vectors

FEATURES = np.dtype(
    [
        (name, "f4")
        for name in (
            "cosine",  # Of the two TF-IDF vectors.
            "item_covered",  # The share of the item's squared weight on terms that the text has too.
            "text_covered",
            "item_word_missing",  # The weight of the item's heaviest word that the text lacks.
            "text_word_missing",
            "word_replaced",  # The weight of two words in the same place: "yogurt peach", "yogurt cherry".
            "item_complete",  # The text has every word and quantity of the item.
            "item_head_found",  # The item's first word is in the text.
            "text_head_found",
            "same_model",  # They share a model number.
            "model_overlap",  # The share of the trigrams of model numbers that they have in common.
            "both_have_models",
            "item_quantity_missing",  # The share of the item's quantities that the text lacks.
            "text_quantity_missing",
            "number_replaced",  # Each has a number that the other lacks.
            "contradiction",  # Each has a quantity that the other lacks, of the same dimension.
        )
    ]
)


class _Text(NamedTuple):
    terms: Array
    weights: Array
    quantities: Array


@kernel
def compare(texts: Vectors, items: Vectors, kinds: Array, candidates: Array, features: Array) -> None:
    """Fill `features`, which has the shape of `candidates`. `kinds` holds each term's `Kind`."""
    places = np.full(len(kinds), -1, np.int32)  # Of each term within the present text.
    shared = np.zeros(np.diff(texts.starts).max() + 1, np.bool_)  # Which of its terms the present item has.
    _compare_all(texts, items, kinds, candidates, features, places, shared)


@step
def _compare_all(
    texts: Vectors, items: Vectors, kinds: Array, candidates: Array, features: Array, places: Array, shared: Array
) -> None:
    for row in range(len(candidates)):
        text = _text(texts, row)
        for place, term in enumerate(text.terms):
            places[term] = place
        for rank, candidate in enumerate(candidates[row]):
            if candidate >= 0:
                item, pair = _text(items, candidate), features[row, rank]
                for place in range(len(text.terms)):
                    shared[place] = False
                _compare_terms(text, item, kinds, places, shared, pair)
                _compare_words(text, item, kinds, places, shared, pair)
                _compare_quantities(text.quantities, item.quantities, pair)
                pair["item_complete"] = pair["item_word_missing"] + pair["item_quantity_missing"] == 0
        for term in text.terms:
            places[term] = -1


@step
def _text(texts: Vectors, row: int) -> _Text:
    """Views that hold no reference to their arrays, so only another `step` may call this."""
    first, end = texts.starts[row], texts.starts[row + 1]
    quantities = texts.quantities[texts.quantity_starts[row] : texts.quantity_starts[row + 1]]
    return _Text(texts.terms[first:end], texts.weights[first:end], quantities)


@step
def _compare_terms(text: _Text, item: _Text, kinds: Array, places: Array, shared: Array, pair: Array) -> None:
    product = item_total = item_shared = text_total = text_shared = 0.0
    item_trigrams = text_trigrams = shared_trigrams = 0
    for at, term in enumerate(item.terms):
        place, weight = places[term], item.weights[at]
        item_total += weight * weight
        item_trigrams += kinds[term] == Kind.TRIGRAM
        if place >= 0:
            shared[place] = True
            product += weight * text.weights[place]
            item_shared += weight * weight
            text_shared += text.weights[place] ** 2
            shared_trigrams += kinds[term] == Kind.TRIGRAM
            if kinds[term] == Kind.MODEL:
                pair["same_model"] = 1
    for place, term in enumerate(text.terms):
        text_total += text.weights[place] ** 2
        text_trigrams += kinds[term] == Kind.TRIGRAM
    if product:
        pair["cosine"] = product / np.sqrt(item_total * text_total)
        pair["item_covered"], pair["text_covered"] = item_shared / item_total, text_shared / text_total
    if item_trigrams and text_trigrams:
        pair["both_have_models"], pair["model_overlap"] = 1, shared_trigrams / min(item_trigrams, text_trigrams)


@step
def _next_word(text: _Text, kinds: Array, place: int) -> int:
    """The place of the first word from here on, or the text's length."""
    while place < len(text.terms) and kinds[text.terms[place]] != Kind.WORD:
        place += 1
    return place


@step
def _compare_words(text: _Text, item: _Text, kinds: Array, places: Array, shared: Array, pair: Array) -> None:
    text_head, item_head = _next_word(text, kinds, 0), _next_word(item, kinds, 0)
    pair["text_head_found"] = text_head < len(text.terms) and shared[text_head]
    pair["item_head_found"] = item_head < len(item.terms) and places[item.terms[item_head]] >= 0
    for place, term in enumerate(text.terms):
        if kinds[term] == Kind.WORD and not shared[place]:
            pair["text_word_missing"] = max(pair["text_word_missing"], text.weights[place])
    opposite = 0  # In the text, the place after the last word that both have; or -1 if the item has since left it.
    for at, term in enumerate(item.terms):
        if kinds[term] != Kind.WORD:
            continue
        if places[term] < 0:
            pair["item_word_missing"] = max(pair["item_word_missing"], item.weights[at])
            opposite = _next_word(text, kinds, opposite) if opposite >= 0 else len(text.terms)
            if opposite < len(text.terms) and not shared[opposite] and not pair["same_model"]:
                pair["word_replaced"] = max(pair["word_replaced"], min(item.weights[at], text.weights[opposite]))
        opposite = places[term] + 1 if places[term] >= 0 else -1


@step
def _agrees_with_any(one: Array, others: Array) -> bool:
    """A bare number agrees with any quantity that is written with it: `sonda 12` and `sonda 12 fr`."""
    for other in others:
        if one["dimension"] == other["dimension"]:
            if abs(one["value"] - other["value"]) <= one["value"] * max(one["tolerance"], other["tolerance"], 1e-6):
                return True
        elif (one["dimension"] == 0 or other["dimension"] == 0) and one["number"] == other["number"]:
            return True
    return False


@step
def _count_numbers(quantities: Array) -> int:
    count = 0
    for quantity in quantities:
        count += quantity["number"] >= 0
    return count


@step
def _compare_quantities(of_text: Array, of_item: Array, pair: Array) -> None:
    text_count, item_count = _count_numbers(of_text), _count_numbers(of_item)
    lacking = 0  # A bit for each of the text's quantities that the item lacks.
    for at in range(len(of_text)):
        if not _agrees_with_any(of_text[at], of_item):
            lacking |= 1 << at
            pair["text_quantity_missing"] += (of_text[at]["number"] >= 0) / max(text_count, 1)
    for quantity in of_item:
        if _agrees_with_any(quantity, of_text):
            continue
        pair["item_quantity_missing"] += (quantity["number"] >= 0) / max(item_count, 1)
        for at in range(len(of_text)):
            if lacking >> at & 1:
                other = of_text[at]
                if quantity["dimension"] == 0 or other["dimension"] == 0:
                    if min(quantity["number"], other["number"]) >= 0:
                        pair["number_replaced"] = 1
                elif quantity["dimension"] == other["dimension"] or (quantity["is_dose"] and other["is_dose"]):
                    pair["contradiction"] = 1
