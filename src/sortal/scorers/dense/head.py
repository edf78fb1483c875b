"""The classification head: multinomial logistic regression on sentence embeddings."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from sortal.core import Array
from sortal.scorers.dense.encoder import Vectors
from sortal.scorers.dense.prototypes import Prototypes

L2_PENALTY = 0.05  # As scikit-learn's C=20. Unit vectors need large weights.
_ITERATIONS = 60
_WEIGHT_STEP = 1 / 64


@dataclass(frozen=True, eq=False)
class Head:
    """A row of weights for each class, and no intercept. A class that had no example has a row of zeros."""

    weights: Vectors

    @staticmethod
    def fit(examples: Prototypes) -> "Head":
        """Minimise the examples' log loss plus the L2 penalty, by L-BFGS."""
        from scipy.optimize import minimize
        from scipy.special import log_softmax

        vectors, rows = examples.vectors, np.arange(len(examples.classes))
        present, targets = np.unique(examples.classes, return_inverse=True)

        def loss_and_gradient(flat: Array) -> tuple[float, Array]:
            logs = log_softmax(vectors @ flat.reshape(len(present), -1).astype(np.float32).T, axis=1)
            errors = np.exp(logs)
            errors[rows, targets] -= 1
            loss = L2_PENALTY / 2 * flat @ flat - logs[rows, targets].sum(dtype=np.float64)
            return loss, (errors.T @ vectors).ravel() + L2_PENALTY * flat

        weights = np.zeros((examples.count, vectors.shape[1]), np.float32)
        if len(present) > 1:
            start = np.zeros(len(present) * vectors.shape[1])
            fitted = minimize(loss_and_gradient, start, jac=True, method="L-BFGS-B", options={"maxiter": _ITERATIONS})
            weights[present] = fitted.x.reshape(len(present), -1)
        return Head.rounded(weights)

    @staticmethod
    def rounded(weights: Vectors) -> "Head":
        """Weights on a coarse grid make each logit exact, and so the same whichever rows are scored with it."""
        return Head((np.rint(weights / _WEIGHT_STEP) * _WEIGHT_STEP).astype(np.float32))

    @cached_property
    def present(self) -> Array:
        """Whether each class has weights."""
        return np.asarray(self.weights.any(axis=1))

    def logits(self, vectors: Vectors) -> Vectors:
        """Rows by classes."""
        return vectors @ self.weights.T
