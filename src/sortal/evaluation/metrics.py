"""A tally as the figures that `evaluate --json` prints."""

from itertools import pairwise
from typing import Any

import numpy as np
import pyarrow as pa

from sortal.core import Array
from sortal.evaluation.checked import refuse_foreign
from sortal.evaluation.intervals import share_of
from sortal.evaluation.tallies import BINS, USUAL_CONFIDENCE, LevelTally, Pairs, Tally
from sortal.evaluation.wording import Evaluation
from sortal.model import Classifier

Figures = dict[str, Any]
_CALIBRATION_BINS, _CONFUSIONS, _UNMATCHED_SHOWN = 15, 25, 20
_THRESHOLDS = (*range(0, 100, 5), 97, 99)


def figures(classifier: Classifier, tally: Tally, name: str = "the table", language: str | None = None) -> Evaluation:
    """Every figure, as plain JSON values. A level that no label reaches is left out."""
    refuse_foreign(tally.unmatched, tally.rows, classifier.taxonomy, name)
    nodes = pa.table({"code": classifier.taxonomy.codes, "name": classifier.taxonomy.names_in(language)})
    return Evaluation(
        rows=tally.rows,
        **_accuracies(tally.shares),
        levels=[
            {"level": number} | _level(level, len(tally.unmatched), nodes)
            for number, level in enumerate(tally.levels, 1)
            if level.classes[0, :-1].any()
        ],
        default={"min_confidence": USUAL_CONFIDENCE}
        | {figure: _ratio(*tally.shares[figure][:2]) for figure in ("answered", "precision")},
        unseen={
            "rows": tally.unmatched.total(),
            "labels": len(tally.unmatched),
            "examples": sorted(tally.unmatched, key=lambda label: (-tally.unmatched[label], label))[:_UNMATCHED_SHOWN],
        },
        left_out={reason: tally.left_out[reason] for reason in ("unlabelled", "repeats_catalogue")},
        rules=_rules(classifier, tally.rules),
        model=classifier.name,
        file=name,
    )


def _accuracies(shares: dict[str, Array]) -> Figures:
    share, *interval = share_of(*shares["accuracy"].tolist())
    found: Figures = {"accuracy": share, "interval": interval}
    if "money" in shares:
        share, *interval = share_of(*shares["money"].tolist())
        found["money"] = {"accuracy": share, "interval": interval, "total": float(shares["money"][1])}
    return found


def _level(level: LevelTally, unmatched: int, nodes: pa.Table) -> Figures:
    total = level.shares["accuracy"][1]
    _, true, guessed, both = level.classes[:, :-1]
    met = true + guessed > 0
    weights, hits, confidences = level.bins.reshape(3, _CALIBRATION_BINS, -1).sum(axis=2)
    return {
        "rows": int(level.classes[0].sum()),
        **_accuracies(level.shares),
        "macro_f1": float((2 * both[met] / (true + guessed)[met]).sum() / (met.sum() + unmatched)),
        "top_5": _ratio(*level.shares["top"][:2]),
        "calibration_error": _ratio(np.abs(hits - confidences).sum(), total),
        "calibration": [
            {"confidence": _ratio(sure, weight), "accuracy": _ratio(right, weight), "share": _ratio(weight, total)}
            for weight, right, sure in zip(weights, hits, confidences, strict=True)
            if weight
        ],
        "coverage": _coverage(level.bins, total),
        "by_frequency": _by_frequency(level.classes[:, :-1]),
        "confusions": _confusions(level.confusions, level.classes[1], nodes),
        "classes": _classes(level.classes[:, :-1], nodes),
    }


def _coverage(bins: Array, total: float) -> list[Figures]:
    """The share answered at this level and the precision, for each threshold."""
    above = ((threshold / 100, *bins[:2, threshold * BINS // 100 :].sum(axis=1)) for threshold in _THRESHOLDS)
    return [
        {"min_confidence": threshold, "answered": _ratio(weight, total), "precision": _ratio(right, weight)}
        for threshold, weight, right in above
        if weight
    ]


def _by_frequency(classes: Array) -> list[Figures]:
    """Accuracy over the classes that have 1 to 2 rows, 3 to 9, 10 to 29 and so on."""
    rows, true, _, both = classes
    edges = [first * 10**power for power in range(12) for first in (1, 3)]
    bands = ((low, high, (rows >= low) & (rows < high)) for low, high in pairwise(edges))
    return [
        {"from": low, "to": high - 1, "classes": int(inside.sum()), "rows": int(rows[inside].sum())}
        | {"accuracy": _ratio(both[inside].sum(), true[inside].sum())}
        for low, high, inside in bands
        if inside.any()
    ]


def _classes(classes: Array, nodes: pa.Table) -> list[Figures]:
    """Each class that a row has or is given, the commonest first."""
    met = np.flatnonzero(classes[1] + classes[2] > 0)
    met = met[np.argsort(-classes[1, met], kind="stable")]
    return [
        node
        | {"rows": int(rows), "precision": _ratio(both, guessed), "recall": _ratio(both, true)}
        | {"f1": _ratio(2 * both, true + guessed)}
        for node, (rows, true, guessed, both) in zip(
            nodes.take(met).to_pylist(), classes[:, met].T.tolist(), strict=True
        )
    ]


def _confusions(pairs: Pairs, weights: Array, nodes: pa.Table) -> list[Figures]:
    """`share` is of the true class."""
    first = np.lexsort((pairs.keys, -pairs.sums[1]))[:_CONFUSIONS]
    truths, guesses = np.divmod(pairs.keys[first], len(nodes) + 1)
    named = (nodes.take(some).to_pylist() for some in (truths, guesses))
    return [
        {"true": true, "guess": guess, "rows": int(rows), "share": float(weight / whole)}
        for true, guess, rows, weight, whole in zip(*named, *pairs.sums[:, first], weights[truths], strict=True)
    ]


def _rules(classifier: Classifier, sums: Array) -> list[Figures]:
    """Every rule, those that fire most first."""
    rules = [
        {"name": rule.name, "keyword": rule.keyword, "action": "force" if rule.forces else "limit"}
        | {"codes": list(rule.codes), "fired": int(fired), "precision": _ratio(right, judged)}
        for rule, (fired, judged, right) in zip(classifier.rules.rules if classifier.rules else (), sums.T, strict=True)
    ]
    return [rules[place] for place in np.argsort(-sums[0], kind="stable")]


def _ratio(part: float, whole: float) -> float | None:
    return min(float(part / whole), 1.0) if whole else None
