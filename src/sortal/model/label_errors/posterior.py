"""The probability of each true class, given a row's text and its label.

By Bayes' rule, P(true class | text, label) is proportional to P(true class | text) × P(label | true class). The second
factor is the noise model. The first is a softmax over the out-of-fold scores, with four coefficients. They are fitted
so that the product explains the given labels best, which is known as forward loss correction.

Each row has a column for its label, one for each rival, and a last one for all other classes together.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from sortal.core import Array
from sortal.model.label_errors.noise import NoiseModel
from sortal.model.label_errors.scores import Scores

_PRIOR = np.array([3.0, 5.0, -0.5, 0.0])  # For the features of `Posterior.columns`, where rows are too few to fit them.
_L2_PENALTY = 6.0  # The features are much alike, and labels alone barely tell a flat softmax from label noise.
_MOST_ROWS = 20_000  # To fit on.
_LEAST_RIGHT = 0.3  # The probability of a right label, whatever the noise model's estimates add up to.


class ClassColumns(NamedTuple):
    """Rows by columns."""

    features: Array  # With a first axis for the four features.
    log_counts: Array  # The log of the number of classes that the column stands for: 0, 1 or all others.
    label_likelihoods: Array  # P(the row's label | the column's class is the true one).

    def text_probabilities(self, coefficients: Array) -> Array:
        # Summed one feature at a time, since a matrix product's last digit can depend on the other rows.
        logits = self.log_counts + sum(c * feature for c, feature in zip(coefficients, self.features, strict=True))
        exponentials = np.exp(logits - logits.max(axis=1, keepdims=True))
        return exponentials / exponentials.sum(axis=1, keepdims=True)  # type: ignore[no-any-return]

    def posteriors(self, coefficients: Array) -> Array:
        joint = self.text_probabilities(coefficients) * self.label_likelihoods
        return joint / joint.sum(axis=1, keepdims=True)  # type: ignore[no-any-return]


@dataclass(frozen=True)
class Posterior:
    noise: NoiseModel
    log_sizes: Array  # For each class, the log of its training examples, less the mean of that over the rows.
    right_rates: Array  # For each true class, the probability of its own label.
    mean_inflows: Array  # For each label, its probability for a row of another class, averaged over the classes.
    coefficients: Array

    @classmethod
    def fit(cls, scores: Scores, weights: Array, noise: NoiseModel, training_sizes: Array) -> "Posterior":
        """Fit on labelled rows in random order. `training_sizes` is the weight of each class's training examples."""
        log_sizes = np.log1p(training_sizes) - np.average(np.log1p(training_sizes), weights=noise.sizes)
        pairs = noise.to_similar + noise.leaks
        inflows = noise.scattered_inflows() + np.bincount(
            pairs.second, pairs.values * noise.sizes[pairs.first], len(log_sizes)
        )
        known = noise, log_sizes, (1 - noise.error_rates()).clip(_LEAST_RIGHT), inflows / noise.sizes.sum()
        # A label that is not among the best classes must score as the others do, or the fit could favour it for being
        # the label. Its own score is used afterwards, to rank the rows.
        some = scores.take(slice(_MOST_ROWS))
        own = np.where(some.label_scores >= some.rival_scores[:, -1], some.label_scores, _unlisted_scores(some))
        columns = cls(*known, _PRIOR).columns(some._replace(label_scores=own))
        return cls(*known, fit_coefficients(columns, weights[:_MOST_ROWS]))

    def __call__(self, scores: Scores) -> Array:
        """Rows by columns: the probability that the label, each rival, or some other class is the true one."""
        return self.columns(scores).posteriors(self.coefficients)

    def columns(self, scores: Scores) -> ClassColumns:
        labels, rivals, is_used = scores.labels, scores.rivals, self.noise.sizes > 0
        score = np.column_stack([scores.label_scores, scores.rival_scores, _unlisted_scores(scores)])
        typical_size = np.full(len(labels), self.log_sizes[is_used].mean())
        features = [
            score / 4,
            np.log1p(score.clip(0)),  # A little support says more than a little more support.
            np.column_stack([self.log_sizes[labels], self.log_sizes[rivals], typical_size]) / 2,
            score * scores.best_scores[:, None] / 40,  # Scores may count for more where one class stands out.
        ]
        others = (is_used.sum() - 1 - (rivals >= 0).sum(axis=1)).clip(0)
        counts = np.column_stack([np.ones(len(labels)), rivals >= 0, others])
        mistakes = np.column_stack([self.noise(rivals, labels[:, None]), self.mean_inflows[labels]])
        likelihoods = np.column_stack([self.right_rates[labels], mistakes + 1e-9])
        return ClassColumns(np.array(features), np.log(counts + 1e-30), likelihoods)


def _unlisted_scores(scores: Scores) -> Array:
    """A typical score for the classes that are not listed, which lie between 0 and the last that is."""
    return np.minimum(scores.rival_scores[:, -1], scores.rival_scores[:, -1] / 4)


def fit_coefficients(columns: ClassColumns, weights: Array) -> Array:
    """The coefficients under which the given labels are likeliest, with an L2 penalty for leaving the prior."""
    from scipy.optimize import minimize

    def loss_and_gradient(coefficients: Array) -> tuple[float, Array]:
        before, offsets = columns.text_probabilities(coefficients), coefficients - _PRIOR
        joint = before * columns.label_likelihoods
        likelihoods = joint.sum(axis=1)
        loss = -(weights * np.log(likelihoods)).sum() + _L2_PENALTY / 2 * offsets @ offsets
        residuals = (before - joint / likelihoods[:, None]) * weights[:, None]
        return loss, np.einsum("fij,ij", columns.features, residuals) + _L2_PENALTY * offsets

    return np.asarray(minimize(loss_and_gradient, _PRIOR, jac=True, method="L-BFGS-B", tol=1e-7).x)
