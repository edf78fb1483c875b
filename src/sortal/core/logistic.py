"""Logistic regression with a prior and lower bounds, for the small models that calibrate probabilities."""

import numpy as np

from sortal.core.compiled import Array


def fit_logistic(
    inputs: Array,
    targets: Array,
    prior: Array,
    penalty: float,
    lowest: Array | None = None,
    weights: Array | float = 1.0,
) -> Array:
    """The coefficients that minimise the rows' weighted log loss plus `penalty / 2 * |coefficients - prior|²`.

    `inputs` is rows by coefficients, with a column of ones if an intercept is wanted. Targets are from 0 to 1.
    """
    from scipy.optimize import Bounds, minimize
    from scipy.special import expit

    def loss_and_gradient(coefficients: Array) -> tuple[float, Array]:
        logits, offsets = inputs @ coefficients, coefficients - prior
        loss = (weights * (np.logaddexp(0, logits) - targets * logits)).sum() + penalty / 2 * offsets @ offsets
        return loss, inputs.T @ (weights * (expit(logits) - targets)) + penalty * offsets

    bounds = None if lowest is None else Bounds(lowest)
    return np.asarray(minimize(loss_and_gradient, prior, jac=True, method="L-BFGS-B", bounds=bounds, tol=1e-8).x)
