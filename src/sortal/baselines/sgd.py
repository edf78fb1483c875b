"""Out-of-core stochastic gradient descent: one linear model per class against all others, learnt a chunk at a time."""

import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.feature_extraction import FeatureHasher
from sklearn.linear_model import SGDClassifier
from sklearn.preprocessing import normalize

from sortal.baselines.task import Predictor, Task, trained
from sortal.baselines.text import Texts, words_of
from sortal.core import Array

_CHUNK = 20_000
_LOSSES = {"logistic": "log_loss"}


@dataclass
class Sgd:
    """Hashed words and word pairs, weighted by IDF. The chunks wait on disk, and one is in memory at a time."""

    loss: str = "modified_huber"
    penalty: str = "l2"
    rate: float = 0.2
    position: bool = False  # Early words count for more.
    groups: Array | None = None  # The group of each label: choose a group first, then the best class inside it.
    epochs: int = 5
    threads: int = 1
    seed: int = 0

    def fit(self, texts: Texts, labels: Array) -> Self:
        self._width = int(np.clip(8 * len(texts), 1 << 14, 1 << 19))
        targets = [labels]
        if self.groups is not None and len(np.unique(self.groups[labels])) > 1:
            targets.append(self.groups[labels])
        self.models_, classes = [self._model() for _ in targets], [np.unique(target) for target in targets]
        for rows, vectors in self._passes(texts):
            for model, target, known in zip(self.models_, targets, classes, strict=True):
                model.partial_fit(vectors, target[rows], known)
        return self

    def predict(self, texts: Texts) -> Array:
        return np.concatenate([self._best(texts[start : start + _CHUNK]) for start in range(0, len(texts), _CHUNK)])

    def _model(self) -> Any:
        loss, steps = _LOSSES.get(self.loss, self.loss), {"learning_rate": "constant", "eta0": self.rate}
        return SGDClassifier(
            loss, penalty=self.penalty, alpha=1e-6, n_jobs=self.threads, random_state=self.seed, **steps
        )

    def _passes(self, texts: Texts) -> Iterator[tuple[Array, Any]]:
        """Hash the rows in a random order and count their features, then give each chunk once for every epoch."""
        order = np.random.default_rng(self.seed).permutation(len(texts))
        chunks, document_counts = np.array_split(order, -(-len(order) // _CHUNK)), np.zeros(self._width)
        with tempfile.TemporaryDirectory() as folder:
            paths = [Path(folder, f"{number}.npz") for number in range(len(chunks))]
            for path, rows in zip(paths, chunks, strict=True):
                counts = self._hashed([texts[row] for row in rows])
                document_counts += np.bincount(counts.indices, minlength=self._width)
                sparse.save_npz(path, counts, compressed=False)
            self._idf = np.where(document_counts, 1 + np.log((1 + len(texts)) / (1 + document_counts)), 0).astype(
                np.float32
            )
            for _ in range(self.epochs):
                for path, rows in zip(paths, chunks, strict=True):
                    yield rows, self._weighted(sparse.load_npz(path))

    def _hashed(self, texts: Texts) -> Any:
        hasher = FeatureHasher(self._width, input_type="pair", alternate_sign=False, dtype=np.float32)
        return hasher.transform(self._features(words_of(text)) for text in texts)

    def _features(self, words: list[str]) -> Iterator[tuple[str, float]]:
        for weight, features in ((1.0, words), (0.5, map(" ".join, pairwise(words)))):
            for place, feature in enumerate(features, 1):
                yield feature, weight * place**-0.5 if self.position else weight

    def _weighted(self, counts: Any) -> Any:
        counts.data *= self._idf[counts.indices]
        return normalize(counts)

    def _best(self, texts: Texts) -> Array:
        vectors, (fine, *coarse) = self._weighted(self._hashed(texts)), self.models_
        scores = fine.decision_function(vectors)
        scores = np.column_stack([-scores, scores]) if scores.ndim == 1 else scores
        if coarse and self.groups is not None:
            scores[self.groups[fine.classes_] != coarse[0].predict(vectors)[:, None]] = -np.inf
        labels: Array = fine.classes_[scores.argmax(axis=1)]
        return labels


def sgd(task: Task, group_first: bool = False, catalogue: bool = False, **setting: Any) -> Predictor:
    groups = task.tree.ancestors_at(task.level - 1) if group_first else None
    return trained(Sgd(**setting, groups=groups, threads=task.threads, seed=task.seed), task, catalogue)
