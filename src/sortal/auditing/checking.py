"""What a checked sample teaches: the error rate, and a correction of the probabilities."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from sortal.auditing.curves import chance, logistic, logit, weighed
from sortal.auditing.noise import related
from sortal.auditing.odds import Beliefs
from sortal.auditing.panel import Evidence
from sortal.auditing.sample import Sample, slots_of
from sortal.core import Array, duplicate_keys, exact_keys, folding_table, split_words
from sortal.errors import InputError
from sortal.evaluation import Checked, Share, weighted_share
from sortal.taxonomy import Taxonomy

_USUAL, _TRUST = np.array([0.0, 1.0, 0.0, 0.0]), np.array([0.1, 2.0, 2.0, 1.0])
_CLASS_ROWS = 15  # A class's own error rate is pulled to the overall one by so many rows' worth.


class Truths(NamedTuple):
    """Checked rows beside their labels in the table. A text with several labels there has a row for each."""

    origins: Array  # The checked row.
    texts: pa.Array
    given: Array
    true: Array
    slots: Array
    weights: Array

    @classmethod
    def of(cls, checked: Checked, given: Array | None, alike: Sample, tree: Taxonomy, seed: int) -> "Truths":
        """`alike` holds the table's rows that have a checked text, and `given` their nodes, if the file has them."""
        words, order = split_words(checked.texts, folding_table()), np.argsort(alike["key"], kind="stable")
        first = np.searchsorted(alike["key"][order], exact_keys(words))
        counts = np.searchsorted(alike["key"][order], exact_keys(words), "right") - first
        origins = np.repeat(np.arange(len(counts)), counts)
        entries = order[first[origins] + np.arange(len(origins)) - np.searchsorted(origins, origins)]
        if given is None:
            _refuse_strangers(checked, int((counts > 0).sum()))
            given, slots, copies = (alike[name][entries] for name in ("node", "slot", "copies"))
            shares = copies / np.bincount(origins, copies)[origins]
        else:
            slots = slots_of(duplicate_keys(words), None, seed)
            slots[origins] = alike["slot"][entries]
            origins = np.flatnonzero(given >= 0)
            given, slots, shares = given[origins], slots[origins], np.ones(len(origins))
        if not len(origins):
            raise InputError(f"No row of {checked.name} had a label of this table. Check a sample of its own rows.")
        true = checked.nodes(tree)[origins]
        return cls(origins, checked.texts.take(origins), given, true, slots, checked.weights[origins] * shares)


@dataclass(frozen=True)
class Correction:
    rows: int
    error_rate: Share
    class_terms: Array  # For each node, how far its checked rows' error rate stands out, in log odds.
    slopes: Array
    shift: float  # Of the log odds that a repair is right.

    @classmethod
    def fit(cls, truths: Truths, evidence: Evidence, beliefs: Beliefs, tree: Taxonomy) -> "Correction":
        wrong, given, size = ~related(tree, truths.true, truths.given), truths.given, len(tree) + 1
        origins = np.unique(truths.origins, return_inverse=True)[1]
        totals = np.bincount(origins, truths.weights)
        rate = weighted_share(np.bincount(origins, truths.weights * wrong) / totals, totals)
        weights = truths.weights / totals.mean()
        errors, rows = np.bincount(given, weights * wrong, size), np.bincount(given, weights, size)

        def standing_out(errors: Array, rows: Array) -> Array:
            usual = np.array(rate.estimate)
            return logit((errors + _CLASS_ROWS * usual) / (rows + _CLASS_ROWS)) - logit(usual)

        without_itself = standing_out(errors[given] - weights * wrong, rows[given] - weights)
        slopes = logistic(_inputs(evidence, beliefs, without_itself), wrong, weights, _USUAL, _TRUST)
        offered = beliefs.sureness > 0.5
        inputs = np.array([np.ones(len(given)), logit(beliefs.sureness).clip(max=5)])[:, offered]
        right = related(tree, beliefs.rivals, truths.true)[offered]
        shift = logistic(inputs, right, np.minimum(weights[offered] * 20, 1), _USUAL[:2], np.array([1.0, 1e6]))[0]
        return cls(len(totals), rate, standing_out(errors, rows), slopes, float(shift))

    def __call__(self, evidence: Evidence, beliefs: Beliefs) -> Beliefs:
        wrong = chance(weighed(self.slopes, _inputs(evidence, beliefs, self.class_terms[evidence.given])))
        sureness = chance(logit(beliefs.sureness).clip(max=5) + self.shift)
        proven = np.minimum(sureness / np.maximum(beliefs.recovered, 1e-9), 1)
        wrong = np.where(sureness > 0.5, np.maximum(wrong, proven), wrong)
        return beliefs._replace(wrong=wrong, proven=np.minimum(proven, wrong))


def _inputs(evidence: Evidence, beliefs: Beliefs, class_terms: Array) -> Array:
    against = -logit(np.exp(evidence.own.astype(np.float64))) / 2
    return np.array([np.ones(len(against)), logit(beliefs.wrong), against, class_terms])


def _refuse_strangers(checked: Checked, found: int) -> None:
    if found * 2 < len(checked.texts):
        raise InputError(
            f"Only {found:,} of the {len(checked.texts):,} texts in {checked.name} are labelled rows of this table, "
            "so their given labels are unknown. Draw the rows with `sortal sample`, and fill in sortal_checked."
        )
