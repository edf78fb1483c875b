"""The figures of each job, worked out in the same way for every method."""

from typing import Any

import numpy as np

from sortal.baselines.task import AUDIT, CLUSTER, Exam, Findings
from sortal.core import Array

Figures = dict[str, Any]

_ROC_POINTS = 101


def figures(exam: Exam, answers: Any) -> Figures:
    """`answers` are for the exam's own rows."""
    if exam.task.job == AUDIT:
        return _of_findings(exam, answers)
    return _of_clusters(exam, answers) if exam.task.job == CLUSTER else _of_codes(exam, answers)


def merit(exam: Exam, answers: Any) -> float:
    """The one figure by which a setting is chosen: F1 of the flags, or the mean over levels of accuracy or AMI."""
    found = figures(exam, answers)
    if exam.task.job == AUDIT:
        return float(found["f1"])
    return float(np.mean([level["ami" if exam.task.job == CLUSTER else "accuracy"] for level in found["levels"]]))


def gap(exam: Exam, answers: Array, others: Array) -> Figures:
    """How far one method's accuracy is above another's on the same rows, and the 95% margin of that difference."""
    (truth, ours), (_, theirs) = (_judged(exam, given, exam.task.level) for given in (answers, others))
    gains = (ours == truth).astype(float) - (theirs == truth)
    return {"gap": float(gains.mean()), "gap_margin": float(1.96 * gains.std() / np.sqrt(len(gains)))}


def _judged(exam: Exam, answers: Array, level: int) -> tuple[Array, Array]:
    """True and answered nodes at a level. As in `evaluate`, a row whose label stops above it is not judged there."""
    tree, truth = exam.task.tree, exam.column("truth")
    judged = tree.is_leaf[truth] | (tree.levels[truth] >= level)
    return tree.ancestors_at(level)[truth[judged]], answers[judged, level - 1]


def _of_codes(exam: Exam, answers: Array) -> Figures:
    from sklearn.metrics import f1_score

    levels = []
    for level in range(1, exam.task.level + 1):
        truth, guesses = _judged(exam, answers, level)
        if len(truth):
            f1 = f1_score(truth, guesses, labels=np.union1d(truth, guesses[guesses >= 0]), average="macro")
            levels.append({"level": level, "accuracy": float(np.mean(truth == guesses)), "macro_f1": float(f1)})
    return {"accuracy": levels[-1]["accuracy"], "levels": levels}


def _of_findings(exam: Exam, findings: Findings) -> Figures:
    from sklearn import metrics

    task = exam.task
    given, truth, repaired = (task.cut[n] for n in (exam.column("node"), exam.column("truth"), findings.repaired))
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


def _of_clusters(exam: Exam, clusters: Array) -> Figures:
    """The rows that a method leaves out count as one more cluster."""
    from sklearn.metrics import adjusted_mutual_info_score

    truth, sizes = exam.column("truth"), np.unique(clusters[clusters >= 0], return_counts=True)[1]
    levels = [
        {"level": level, "ami": float(adjusted_mutual_info_score(exam.task.tree.ancestors_at(level)[truth], clusters))}
        for level in range(1, exam.task.level + 1)
        if (truth >= 0).all()
    ]
    shape = {"clusters": len(sizes), "largest": float(sizes.max(initial=0) / len(clusters))}
    return {
        "ami": levels[-1]["ami"] if levels else None,
        "levels": levels,
        "left_out": float(np.mean(clusters < 0)),
    } | shape
