"""A tally as the figures that `evaluate --json` prints."""

from itertools import pairwise
from typing import Any

import numpy as np
import pyarrow as pa

from sortal.evaluation.checked import refuse_foreign
from sortal.evaluation.exclusion import DEFAULT_EXCLUDE
from sortal.evaluation.intervals import share_of
from sortal.evaluation.summary import UNLABELLED, Evaluation
from sortal.evaluation.sums import CONFIDENCE_BINS, ClassSums, ConfidenceSums, LevelTally, RuleSums, ShareSums, Tally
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
        **_accuracies(tally),
        levels=[
            {"level": number} | _level(level, len(tally.unmatched), nodes)
            for number, level in enumerate(tally.levels, 1)
            if level.classes.rows.any()
        ],
        default={
            "min_confidence": classifier.min_confidence,
            "answered": _share(tally.answered),
            "precision": _share(tally.precision),
        },
        unseen={
            "rows": tally.unmatched.total(),
            "labels": len(tally.unmatched),
            "examples": sorted(tally.unmatched, key=lambda label: (-tally.unmatched[label], label))[:_UNMATCHED_SHOWN],
        },
        left_out=dict.fromkeys([UNLABELLED, DEFAULT_EXCLUDE], 0) | dict(tally.left_out),
        rules=_rules(classifier, tally.rules),
        model=classifier.name,
        file=name,
    )


def _accuracies(tally: Tally | LevelTally) -> Figures:
    share, *interval = share_of(tally.accuracy)
    found: Figures = {"accuracy": share, "interval": interval}
    if tally.money:
        share, *interval = share_of(tally.money)
        found["money"] = {"accuracy": share, "interval": interval, "total": tally.money.total}
        if isinstance(tally, Tally):
            found["money"]["rows"] = tally.rows_with_money
    return found


def _level(level: LevelTally, unmatched: int, nodes: pa.Table) -> Figures:
    total, classes, bins = level.accuracy.total, level.classes, level.bins
    sizes = classes.true + classes.guessed
    f1 = 2 * classes.right[sizes > 0] / sizes[sizes > 0]
    weights, hits, confidences = (
        sums.reshape(_CALIBRATION_BINS, -1).sum(axis=1) for sums in (bins.guessed, bins.right, bins.confidence)
    )
    return {
        "rows": level.rows,
        **_accuracies(level),
        "macro_f1": float(f1.sum() / (len(f1) + unmatched)),
        "top_5": _share(level.top_5),
        "calibration_error": _ratio(np.abs(hits - confidences).sum(), total),
        "calibration": [
            {"confidence": _ratio(sure, weight), "accuracy": _ratio(right, weight), "share": _ratio(weight, total)}
            for weight, right, sure in zip(weights, hits, confidences, strict=True)
            if weight
        ],
        "coverage": _coverage(bins, total),
        "by_frequency": _by_frequency(classes),
        "confusions": _confusions(level, nodes),
        "classes": _classes(classes, nodes),
    }


def _coverage(bins: ConfidenceSums, total: float) -> list[Figures]:
    """The share answered at this level and the precision, for each threshold."""
    points = []
    for threshold in _THRESHOLDS:
        above = slice(threshold * CONFIDENCE_BINS // 100, None)
        if weight := bins.guessed[above].sum():
            answered, precision = _ratio(weight, total), _ratio(bins.right[above].sum(), weight)
            points.append({"min_confidence": threshold / 100, "answered": answered, "precision": precision})
    return points


def _by_frequency(classes: ClassSums) -> list[Figures]:
    """Accuracy over the classes that have 1 to 2 rows, 3 to 9, 10 to 29 and so on."""
    edges = [first * 10**power for power in range(12) for first in (1, 3)]
    bands = ((low, high, (classes.rows >= low) & (classes.rows < high)) for low, high in pairwise(edges))
    return [
        {"from": low, "to": high - 1, "classes": int(inside.sum()), "rows": int(classes.rows[inside].sum())}
        | {"accuracy": _ratio(classes.right[inside].sum(), classes.true[inside].sum())}
        for low, high, inside in bands
        if inside.any()
    ]


def _classes(classes: ClassSums, nodes: pa.Table) -> list[Figures]:
    """Each class that a row has or is given, the commonest first."""
    met = np.flatnonzero(classes.true + classes.guessed > 0)
    met = met[np.argsort(-classes.true[met], kind="stable")]
    sums = (
        values[met].tolist() for values in (classes.rows, classes.missed, classes.true, classes.guessed, classes.right)
    )
    return [
        node
        | {"rows": int(rows), "missed": int(missed), "precision": _ratio(right, guessed), "recall": _ratio(right, true)}
        | {"f1": _ratio(2 * right, true + guessed)}
        for node, rows, missed, true, guessed, right in zip(nodes.take(met).to_pylist(), *sums, strict=True)
    ]


def _confusions(level: LevelTally, nodes: pa.Table) -> list[Figures]:
    """The heaviest cells of the confusion matrix. `share` is of the true class."""
    cells = level.confusions
    first = np.argsort(-cells.weights, kind="stable")[:_CONFUSIONS]
    truths, guesses = (nodes.take(some[first]).to_pylist() for some in (cells.truths, cells.guesses))
    shares = cells.weights[first] / level.classes.true[cells.truths[first]]
    return [
        {"true": true, "guess": guess, "rows": int(rows), "share": float(share)}
        for true, guess, rows, share in zip(truths, guesses, cells.rows[first], shares, strict=True)
    ]


def _rules(classifier: Classifier, sums: RuleSums) -> list[Figures]:
    """Every rule, those that fire most first."""
    rules = [
        {"name": rule.name, "keyword": rule.keyword, "action": "force" if rule.forces else "limit"}
        | {
            "codes": list(rule.codes),
            "fired": int(sums.fired[at]),
            "precision": _ratio(sums.right[at], sums.judged[at]),
        }
        for at, rule in enumerate(classifier.rules.rules if classifier.rules else ())
    ]
    return [rules[at] for at in np.argsort(-sums.fired, kind="stable")]


def _share(sums: ShareSums) -> float | None:
    return _ratio(sums.hits, sums.total)


def _ratio(part: float, whole: float) -> float | None:
    return min(float(part / whole), 1.0) if whole else None
