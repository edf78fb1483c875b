"""cleanlab's confident learning, over TF-IDF and logistic regression."""

import warnings
from typing import Any

import numpy as np
from cleanlab.filter import find_label_issues
from cleanlab.rank import get_label_quality_scores
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold, cross_val_predict

from sortal.baselines.task import LabelIssues, Task
from sortal.baselines.text import Texts, tfidf


def cleanlab_findings(
    texts: Texts, labels: Any, c: float = 10.0, ngrams: int = 1, folds: int = 5, seed: int = 0
) -> LabelIssues:
    """Judge each row by a model that did not see it. A flagged row is repaired to the predicted label."""
    classes, given = np.unique(labels, return_inverse=True)
    model = LogisticRegression(C=c, max_iter=200)
    splits = StratifiedKFold(folds, shuffle=True, random_state=seed)
    with warnings.catch_warnings(action="ignore"):  # Of classes with fewer rows than there are folds.
        probabilities = cross_val_predict(
            model, tfidf(ngrams).fit_transform(texts), given, cv=splits, method="predict_proba"
        )
        flagged = find_label_issues(given, probabilities, n_jobs=1)
    repaired = classes[np.where(flagged, probabilities.argmax(axis=1), given)]
    return LabelIssues(flagged, 1 - get_label_quality_scores(given, probabilities), repaired)


def cleanlab(task: Task, **setting: Any) -> LabelIssues:
    return cleanlab_findings(*task.examples(catalogue=False), seed=task.seed, **setting)
