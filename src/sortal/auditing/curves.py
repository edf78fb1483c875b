"""Logistic curves, fitted by Newton's method. Inputs are terms by rows, and each slope is held to a usual value."""

from collections.abc import Callable

import numpy as np

from sortal.core import Array


def weighed(slopes: Array, inputs: Array) -> Array:
    """Summed term by term, so that a row's last digit does not depend on the rows beside it."""
    total = np.zeros(inputs.shape[1])
    for slope, values in zip(slopes, inputs, strict=True):
        total += slope * values
    return total.clip(-40, 40)


def chance(log_odds: Array) -> Array:
    return 1 / (1 + np.exp(-log_odds))  # type: ignore[no-any-return]


def logit(chances: Array) -> Array:
    inside = chances.clip(1e-6, 1 - 1e-6)
    log_odds: Array = np.log(inside / (1 - inside))
    return log_odds


def logistic(inputs: Array, outcomes: Array, weights: Array, usual: Array, trust: float | Array) -> Array:
    """The slopes of a plain logistic curve. `trust` is how many rows' worth of evidence backs the usual ones."""
    return fitted(lambda slopes: (weighed(slopes, inputs), inputs), outcomes, weights, usual, trust)


def fitted(
    curve: Callable[[Array], tuple[Array, Array]], outcomes: Array, weights: Array, usual: Array, trust: float | Array
) -> Array:
    """The parameters of a curve that gives each row's log odds, and their derivatives."""
    found = usual.astype(np.float64)
    for _ in range(30):
        log_odds, inputs = curve(found)
        chances = chance(log_odds)
        slope = np.einsum("ij,j", inputs, weights * (chances - outcomes)) + trust * (found - usual)
        bend = np.einsum("ik,jk", inputs * (weights * chances * (1 - chances)), inputs) + trust * np.eye(len(usual))
        move = np.linalg.solve(bend, slope)
        found -= move / max(1.0, np.abs(move).max())
        if np.abs(move).max() < 0.01:
            break
    return found
