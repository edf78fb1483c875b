"""Wrong labels as outliers: a one-class SVM for each class."""

from contextlib import suppress

import numpy as np
from sklearn.decomposition import TruncatedSVD
from sklearn.preprocessing import normalize
from sklearn.svm import OneClassSVM

from sortal.baselines.embedding import NoVectorsError, embedding
from sortal.baselines.task import LabelIssues, Task
from sortal.baselines.text import tfidf
from sortal.core import Array

_FEWEST_ROWS, _MOST_ROWS = 5, 2_000
_DIMENSIONS = 100


def one_class_svm(task: Task, nu: float = 0.2, gamma: float = 1.0) -> LabelIssues:
    """Flag the rows outside their class's boundary, and relabel them by keyword rules or else by word vectors."""
    if "lsa" not in task.cache:
        task.cache["lsa"] = _reduced(task)
    vectors, given = task.cache["lsa"], task.at_level[task.nodes]
    scores, random = np.full(len(given), -1.0), np.random.default_rng(task.seed)
    for node in np.unique(given):
        rows = random.permutation(np.flatnonzero(given == node))
        if len(rows) >= _FEWEST_ROWS and vectors[rows].any():
            model = OneClassSVM(kernel="sigmoid", nu=nu, gamma=gamma).fit(vectors[rows[:_MOST_ROWS]])
            # As a share of the offset, so that classes of every size are on one scale.
            scores[rows] = -model.decision_function(vectors[rows]) / max(abs(model.offset_[0]), 1e-9)
    flagged, repaired = scores > 0, given.copy()
    repaired[flagged] = _relabelled(task, flagged)
    return LabelIssues(flagged, scores, np.where(repaired >= 0, repaired, given))


def _reduced(task: Task) -> Array:
    """TF-IDF reduced by LSA: among sparse vectors nearly every row would lie on its class's boundary."""
    weights = tfidf(dtype=np.float32).fit_transform(task.texts)
    vectors: Array = normalize(
        TruncatedSVD(min(_DIMENSIONS, *weights.shape), random_state=task.seed).fit_transform(weights)
    )
    return vectors


def _relabelled(task: Task, outliers: Array) -> Array:
    texts = task.rows["text"].filter(outliers).combine_chunks()
    nodes = task.forced(texts)
    with suppress(NoVectorsError):  # Classes that are bare codes have no names to match.
        nodes[nodes < 0] = embedding(task)(texts.filter(nodes < 0))
    return nodes
