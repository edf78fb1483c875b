"""A scorer as named arrays and JSON, and back. Nothing reaches a kernel before it has been checked."""

from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

import numpy as np

from sortal.core.compiled import Array
from sortal.core.intrinsics import LANES
from sortal.core.key_table import KeyTable
from sortal.core.tokeniser import TOKENISER_VERSION
from sortal.scorers.sparse.layout import Layout
from sortal.scorers.sparse.lexicon import Lexicon
from sortal.scorers.sparse.recipe import Recipe
from sortal.scorers.sparse.scorer import SparseScorer
from sortal.scorers.sparse.spelling import READINGS, Speller
from sortal.scorers.sparse.weights import COLUMN_MASK, MOST_CELLS, Weights
from sortal.taxonomy import Taxonomy

_TYPES = {
    "folding": np.uint32,
    "words": np.uint64,
    "others": np.uint64,
    "spellings": np.uint64,
    "readings": np.int32,
    "rarities": np.uint8,
    "masses": np.float32,
    "stems": np.int32,
    "starts": np.uint32,
    "cells": np.int32,
    "squares": np.uint8,
}


def to_stored(scorer: SparseScorer) -> tuple[dict[str, Any], dict[str, Array]]:
    lexicon = scorer.lexicon
    tables = lexicon.words.slots, lexicon.others.slots, lexicon.speller.table.slots, lexicon.speller.words
    arrays = lexicon.folding, *tables, lexicon.rarities, lexicon.masses, lexicon.stems, *scorer.weights
    facts = {"tokeniser": TOKENISER_VERSION, "recipe": asdict(lexicon.recipe), "sharpness": scorer.inverse_temperature}
    return facts, dict(zip(_TYPES, arrays, strict=True))


def from_stored(facts: Mapping[str, Any], arrays: Mapping[str, Array], tree: Taxonomy) -> SparseScorer:
    """The scorer that was stored. Raises KeyError, TypeError or ValueError if the parts do not fit together."""
    _require(all(arrays[name].dtype == kind and arrays[name].ndim == 1 for name, kind in _TYPES.items()), "array types")
    _require(facts["tokeniser"] == TOKENISER_VERSION, "tokeniser")
    recipe = _recipe(facts["recipe"])
    weights, words = Weights(arrays["starts"], arrays["cells"], arrays["squares"]), len(arrays["rarities"])
    lexicon = Lexicon(
        recipe,
        arrays["folding"],
        KeyTable(arrays["words"], words),
        KeyTable(arrays["others"], len(weights.squares) - words),
        Speller(KeyTable(arrays["spellings"], len(arrays["readings"]) // READINGS), arrays["readings"]),
        arrays["rarities"],
        arrays["masses"],
        arrays["stems"],
    )
    scorer = SparseScorer(lexicon, weights, Layout(tree, recipe.lean), float(facts["sharpness"]))
    _check_lexicon(lexicon)
    _check_weights(scorer)
    return scorer


def _recipe(stored: Mapping[str, Any]) -> Recipe:
    kinds: dict[str, Any] = {name: type(value) for name, value in asdict(Recipe()).items()}
    recipe = Recipe(**{name: kinds[name](value) for name, value in stored.items()})
    _require(0 < len(recipe.prefixes) <= 4 and set(recipe.prefixes) <= set(range(1, 7)), "prefixes")
    _require(0 <= recipe.window <= 64 and 0 <= recipe.near_words <= 64 and 0 <= recipe.join_rarity <= 255, "recipe")
    return recipe


def _check_lexicon(lexicon: Lexicon) -> None:
    words, readings = lexicon.words.size, lexicon.speller.words
    _require(len(lexicon.folding) == 1 << 16, "folding table")
    _require(lexicon.others.size >= 0 and len(lexicon.masses) == words + 1, "number of words")
    _require(len(lexicon.stems) == (words if lexicon.recipe.window else 0), "stems")
    _require(all(table.is_sound() for table in (lexicon.words, lexicon.others, lexicon.speller.table)), "hash tables")
    _require(readings.min(initial=0) >= -1 and readings.max(initial=-1) < words, "spellings")
    _require(0 < lexicon.masses.min() <= lexicon.masses.max() < np.inf, "word weights")


def _check_weights(scorer: SparseScorer) -> None:
    starts, cells, _ = scorer.weights
    _require(len(starts) == len(scorer.lexicon) + 1 and starts[-1] == len(cells) - LANES, "number of weights")
    _require(np.diff(starts).max(initial=0) <= MOST_CELLS and starts.max() == starts[-1], "order of weights")
    step = 1 << 16
    highest = max(((cells[at : at + step] & COLUMN_MASK).max() for at in range(0, len(cells), step)), default=0)
    _require(highest < scorer.layout.columns, "classes")
    _require(0 < scorer.inverse_temperature < 100, "temperature")


def _require(holds: object, what: str) -> None:
    if not holds:
        raise ValueError(what)
