"""The figures of each job, worked out in the same way for every method."""

from typing import Any

import numpy as np

from sortal.baselines.task import AUDIT, CLUSTER, LabelIssues, ScoredTask
from sortal.core import Array

Figures = dict[str, Any]

_ROC_POINTS = 101


def figures(scored: ScoredTask, answers: Any) -> Figures:
    """`answers` are for the scored rows."""
    if scored.task.job == AUDIT:
        return _of_findings(scored, answers)
    return _of_clusters(scored, answers) if scored.task.job == CLUSTER else _of_codes(scored, answers)


def selection_score(scored: ScoredTask, answers: Any) -> float:
    """The one figure by which a setting is chosen: F1 of the flags, or the mean over levels of accuracy or AMI."""
    found = figures(scored, answers)
    if scored.task.job == AUDIT:
        return float(found["f1"])
    return float(np.mean([level["ami" if scored.task.job == CLUSTER else "accuracy"] for level in found["levels"]]))


def gap(scored: ScoredTask, answers: Array, others: Array) -> Figures:
    """How far one method's accuracy is above another's on the same rows, and the 95% margin of that difference."""
    (truth, ours), (_, theirs) = (_judged(scored, given, scored.task.level) for given in (answers, others))
    gains = (ours == truth).astype(float) - (theirs == truth)
    return {"gap": float(gains.mean()), "gap_margin": float(1.96 * gains.std() / np.sqrt(len(gains)))}


def _judged(scored: ScoredTask, answers: Array, level: int) -> tuple[Array, Array]:
    """True and answered nodes at a level. As in `evaluate`, a row whose label stops above it is not judged there."""
    tree, truth = scored.task.tree, scored.column("truth")
    judged = tree.is_leaf[truth] | (tree.levels[truth] >= level)
    return tree.ancestors_at(level)[truth[judged]], answers[judged, level - 1]


def _of_codes(scored: ScoredTask, answers: Array) -> Figures:
    from sklearn.metrics import f1_score

    levels = []
    for level in range(1, scored.task.level + 1):
        truth, guesses = _judged(scored, answers, level)
        if len(truth):
            f1 = f1_score(truth, guesses, labels=np.union1d(truth, guesses[guesses >= 0]), average="macro")
            levels.append({"level": level, "accuracy": float(np.mean(truth == guesses)), "macro_f1": float(f1)})
    return {"accuracy": levels[-1]["accuracy"], "levels": levels}


def _of_findings(scored: ScoredTask, findings: LabelIssues) -> Figures:
    from sklearn import metrics

    task = scored.task
    given, truth, repaired = (
        task.at_level[n] for n in (scored.column("node"), scored.column("truth"), findings.repaired)
    )
    wrong, left = (~task.tree.contains(n, truth) & ~task.tree.contains(truth, n) for n in (given, repaired))
    found = metrics.precision_recall_fscore_support(wrong, findings.flagged, average="binary", zero_division=0)
    changed = repaired != given
    result: Figures = dict(zip(("precision", "recall", "f1"), map(float, found[:3]), strict=True))
    result |= {"errors_before": float(wrong.mean()), "errors_after": float(left.mean()), "repairs": int(changed.sum())}
    result["repairs_right"] = float(1 - left[changed].mean()) if changed.any() else None
    if wrong.all() or not wrong.any():
        return result | {"average_precision": None, "roc_auc": None, "roc": []}
    false, true, _ = metrics.roc_curve(wrong, findings.scores)
    steps = np.linspace(0, 1, _ROC_POINTS)
    return result | {
        "average_precision": float(metrics.average_precision_score(wrong, findings.scores)),
        "roc_auc": float(metrics.auc(false, true)),
        "roc": np.column_stack([steps, np.interp(steps, false, true)]).round(4).tolist(),
    }


def _of_clusters(scored: ScoredTask, clusters: Array) -> Figures:
    """The rows that a method leaves out count as one more cluster."""
    from sklearn.metrics import adjusted_mutual_info_score

    truth, sizes = scored.column("truth"), np.unique(clusters[clusters >= 0], return_counts=True)[1]
    levels = [
        {
            "level": level,
            "ami": float(adjusted_mutual_info_score(scored.task.tree.ancestors_at(level)[truth], clusters)),
        }
        for level in range(1, scored.task.level + 1)
        if (truth >= 0).all()
    ]
    shape = {"clusters": len(sizes), "largest": float(sizes.max(initial=0) / len(clusters))}
    return {
        "ami": levels[-1]["ami"] if levels else None,
        "levels": levels,
        "left_out": float(np.mean(clusters < 0)),
    } | shape
