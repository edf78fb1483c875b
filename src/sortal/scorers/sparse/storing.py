"""A scorer as named arrays and JSON, and back. Kernels check no bounds, so loading checks every index."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from sortal.core.compiled import Array
from sortal.core.key_table import KeyTable
from sortal.core.tokeniser import TOKENISER_VERSION
from sortal.scorers.sparse.hyperparameters import Hyperparameters
from sortal.scorers.sparse.layout import Layout
from sortal.scorers.sparse.lexicon import Lexicon
from sortal.scorers.sparse.scorer import SparseScorer
from sortal.scorers.sparse.spelling import SUGGESTIONS, Speller
from sortal.scorers.sparse.weights import COLUMN_MASK, MAX_ROW_ENTRIES, PADDING, Weights
from sortal.taxonomy import Taxonomy

# Format 1's key for each hyperparameter. It may also hold "noisy_rate", which is ignored.
_KEYS = {
    "prefix_lengths": "prefixes",
    "char_ngrams": "grams",
    "singulars": "singulars",
    "skipgram_window": "window",
    "skipgram_words": "near_words",
    "min_idf_to_join": "join_rarity",
    "min_count_to_suggest": "spelling_count",
    "position_decay": "head_first",
    "later_clause_weight": "later_clause_weight",
    "epochs": "epochs",
    "runs": "runs",
    "learning_rate": "rate",
    "margin": "margin",
    "max_classes": "cells",
    "negative_threshold": "rival",
    "prune_below": "faint",
    "narrow_beam": "narrow_beam",
    "large_corpus": "lean",
}
# Format 1's name and type for each array.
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
    lexicon, weights = scorer.lexicon, scorer.weights
    lexicon.check_intact()
    parameters = {key: getattr(lexicon.parameters, name) for name, key in _KEYS.items()}
    facts = {"tokeniser": TOKENISER_VERSION, "recipe": parameters, "sharpness": scorer.inverse_temperature}
    return facts, {
        "folding": lexicon.folding,
        "words": lexicon.words.slots,
        "others": lexicon.derived.slots,
        "spellings": lexicon.speller.table.slots,
        "readings": lexicon.speller.words,
        "rarities": lexicon.idf,
        "masses": lexicon.squared_norms,
        "stems": lexicon.stems,
        "starts": weights.starts,
        "cells": weights.entries,
        "squares": weights.log_adagrad_sums,
    }


def from_stored(
    facts: Mapping[str, Any], arrays: Mapping[str, Array], tree: Taxonomy, check_intact: Callable[[], None]
) -> SparseScorer:
    """The scorer that was stored. Raises KeyError, TypeError or ValueError if the parts do not fit together."""
    _require(all(arrays[name].dtype == kind and arrays[name].ndim == 1 for name, kind in _TYPES.items()), "array types")
    _require(facts["tokeniser"] == TOKENISER_VERSION, "tokeniser")
    parameters = _parameters(facts["recipe"])
    weights, words = Weights(arrays["starts"], arrays["cells"], arrays["squares"]), len(arrays["rarities"])
    lexicon = Lexicon(
        parameters,
        arrays["folding"],
        KeyTable(arrays["words"], words),
        KeyTable(arrays["others"], len(weights.log_adagrad_sums) - words),
        Speller(KeyTable(arrays["spellings"], len(arrays["readings"]) // SUGGESTIONS), arrays["readings"]),
        arrays["rarities"],
        arrays["masses"],
        arrays["stems"],
        check_intact,
    )
    scorer = SparseScorer(lexicon, weights, Layout(tree, parameters.large_corpus), float(facts["sharpness"]))
    _check_lexicon(lexicon)
    _check_weights(scorer)
    return scorer


def _parameters(stored: Mapping[str, Any]) -> Hyperparameters:
    defaults = Hyperparameters()
    stored = {"later_clause_weight": 1.0, "narrow_beam": False, **stored}  # The first models of format 1 lack these.
    read = Hyperparameters(**{name: type(getattr(defaults, name))(stored[key]) for name, key in _KEYS.items()})
    _require(0 < len(read.prefix_lengths) <= 4 and set(read.prefix_lengths) <= set(range(1, 7)), "prefixes")
    _require(0 <= read.skipgram_window <= 64 and 0 <= read.skipgram_words <= 64, "skip-grams")
    _require(0 <= read.min_idf_to_join <= 255, "joining of words")
    _require(0 < read.later_clause_weight <= 1, "weight of later clauses")
    return read


def _check_lexicon(lexicon: Lexicon) -> None:
    words, suggested = lexicon.words.size, lexicon.speller.words
    _require(len(lexicon.folding) == 1 << 16, "folding table")
    _require(lexicon.derived.size >= 0 and len(lexicon.squared_norms) == words + 1, "number of words")
    _require(len(lexicon.stems) == (words if lexicon.parameters.skipgram_window else 0), "stems")
    _require(all(table.is_sound() for table in (lexicon.words, lexicon.derived, lexicon.speller.table)), "hash tables")
    _require(suggested.min(initial=0) >= -1 and suggested.max(initial=-1) < words, "spellings")
    _require(0 < lexicon.squared_norms.min() <= lexicon.squared_norms.max() < np.inf, "word weights")


def _check_weights(scorer: SparseScorer) -> None:
    starts, entries = scorer.weights.starts, scorer.weights.entries
    _require(len(starts) == len(scorer.lexicon) + 1 and starts[-1] == len(entries) - PADDING, "number of weights")
    _require(np.diff(starts).max(initial=0) <= MAX_ROW_ENTRIES and starts.max() == starts[-1], "order of weights")
    step = 1 << 16
    highest = max(((entries[at : at + step] & COLUMN_MASK).max() for at in range(0, len(entries), step)), default=0)
    _require(highest < scorer.layout.columns, "classes")
    _require(0 < scorer.inverse_temperature < 100, "temperature")


def _require(holds: object, what: str) -> None:
    if not holds:
        raise ValueError(what)
