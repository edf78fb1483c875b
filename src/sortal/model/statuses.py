"""A row's status, and the rounding of its confidence, for every interface."""

from typing import Any

import numpy as np

from sortal.core import Array

STATUSES = ("coded", "coarse", "unsure", "unknown", "rule")
CODED, COARSE, UNSURE, UNKNOWN, RULE = range(5)
LEAST_NAMED = 0.1  # A guess with less confidence than this is shown without its name, which would only mislead.


def statuses_of(codes: Array, guesses: Array, is_deep_enough: Array, by_rule: Array | None = None) -> Array:
    """Each row's status, from its code and guess (or -1), and whether the code is a leaf or at the level asked for."""
    statuses = np.where(codes >= 0, np.where(is_deep_enough, CODED, COARSE), np.where(guesses >= 0, UNSURE, UNKNOWN))
    return (statuses if by_rule is None else np.where(by_rule, RULE, statuses)).astype(np.int32)


def rounded_confidence(confidence: Any) -> Any:
    """A number or an array, rounded down to four decimals, so that no row seems to reach a threshold that it missed."""
    return np.floor(np.multiply(confidence, 10_000, dtype=np.float64)) / 10_000
