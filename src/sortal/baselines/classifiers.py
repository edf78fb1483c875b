"""Classic classifiers that hold their training rows in memory, as scikit-learn pipelines over raw texts."""

from typing import Any

import numpy as np
from sklearn.ensemble import RandomForestClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline, make_union
from sklearn.svm import LinearSVC

from sortal.baselines.task import Predictor, Task, trained
from sortal.baselines.text import tfidf


def linear_svm(c: float = 1.0, seed: int = 0) -> Any:
    """A linear SVM on words, word pairs and runs of two to five characters."""
    features = make_union(tfidf(2), tfidf(analyzer="char_wb", token_pattern=None, ngram_range=(2, 5)))
    return make_pipeline(features, LinearSVC(C=c, dual=True, random_state=seed))


def random_forest(trees: int = 100, ngrams: int = 1, threads: int = 1, seed: int = 0) -> Any:
    return make_pipeline(
        tfidf(ngrams, dtype=np.float32), RandomForestClassifier(trees, n_jobs=threads, random_state=seed)
    )


def neural_network(units: int = 128, epochs: int = 10, rate: float = 0.01, seed: int = 0) -> Any:
    """One hidden layer over the 20,000 commonest words, trained by Adam."""
    layers = MLPClassifier((units,), learning_rate_init=rate, max_iter=epochs, random_state=seed)
    return make_pipeline(tfidf(max_features=20_000, dtype=np.float32), layers)


def svm(task: Task, catalogue: bool = False, **setting: Any) -> Predictor:
    return trained(linear_svm(**setting, seed=task.seed), task, catalogue)


def forest(task: Task, catalogue: bool = False, **setting: Any) -> Predictor:
    return trained(random_forest(**setting, threads=task.threads, seed=task.seed), task, catalogue)


def network(task: Task, catalogue: bool = False, **setting: Any) -> Predictor:
    return trained(neural_network(**setting, seed=task.seed), task, catalogue)
