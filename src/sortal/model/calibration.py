"""Making confidence a probability: temperature scaling of the scores, then beta calibration (Kull et al. 2017).

The calibration curve is a logistic regression of "the answer is right". Its inputs are log p and -log(1 - p) of the
node's raw probability p, the scorer's three signals, and the node's level. As an array, it is those five slopes and
then an intercept for each level. It rises with p and never with depth, so a parent is always as sure as its child.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from sortal.core import Array
from sortal.core.logistic import fit_logistic
from sortal.model.picking import EDGE, SLOPES
from sortal.scorers.sparse import SparseScorer


class _Term(NamedTuple):
    prior: float  # The coefficient when there is nothing to fit it on, and towards which the L2 penalty pulls.
    lowest: float


# The priors suit models that have seen only names, a catalogue or a few rows.
_LOG_P, _LOG_NOT_P = _Term(0.58, 0.2), _Term(0.32, 0.05)
_BEST_SCORE, _KNOWN_SHARE, _INVERSE_LENGTH = _Term(0.2, 0), _Term(0.4, 0), _Term(-0.1, -np.inf)
_INTERCEPT, _DROP_PER_LEVEL = _Term(0.0, -np.inf), _Term(0.15, 0)
_L2_PENALTY = 3.0
_NAMES_ONLY_SLOPE, _NAMES_ONLY_INTERCEPT = 0.9, -0.1

# For a tariff with no labelled rows: the slopes, and the intercepts for chapters, headings and subheadings. They are
# fitted on real texts from four public sources, by `python -m benchmarks.unlabelled`, which prints them.
_TARIFF_CURVE = (0.2, 0.21, 1.35, 0.0, 0.0, -3.03, -3.37, -3.37)

# For many labelled rows that are too doubtful to calibrate on. At the default temperature a third of such a model's
# answers reach the highest confidence, and a promise cannot tell them apart. So its scores are softened, and the curve
# is raised to keep the mean confidence. Both were chosen on the tuning halves of the references in `benchmarks/data`.
DOUBTFUL_INVERSE_TEMPERATURE, _DOUBTFUL_RISE = 1.0, 1.2


class Outcomes(NamedTuple):
    """Held-out answers: the raw probability, signals and level of each, and whether it was right."""

    probabilities: Array
    signals: Array
    levels: Array
    right: Array


def default_curve(depth: int) -> Array:
    """The curve of a model that has nothing to calibrate on."""
    return _curve(np.array([term.prior for term in _terms(depth)]))


def doubtful_curve(depth: int) -> Array:
    """The curve that goes with `DOUBTFUL_INVERSE_TEMPERATURE`."""
    curve = default_curve(depth)
    curve[SLOPES:] += _DOUBTFUL_RISE
    return curve


def tariff_curve(digits: Sequence[int]) -> Array:
    """The curve of a tariff that has nothing to calibrate on, given the length of its codes at each level."""
    chapter, heading, subheading = _TARIFF_CURVE[SLOPES:]
    deepest = subheading - 2 * _DROP_PER_LEVEL.prior  # National codes were not measured.
    intercepts = np.interp(np.maximum.accumulate(digits), [2, 4, 6, 8], [chapter, heading, subheading, deepest])
    return np.array([*_TARIFF_CURVE[:SLOPES], *intercepts], np.float32)


def names_only_curve(depth: int) -> Array:
    """The default curve for an encoder that reads names. It ignores the signals, since unknown words do it no harm."""
    return np.array([_NAMES_ONLY_SLOPE] * 2 + [0] * (SLOPES - 2) + [_NAMES_ONLY_INTERCEPT] * depth, np.float32)


def curve_for_depth(curve: Array, depth: int) -> Array:
    """A curve for a tree that has become deeper or shallower."""
    return curve.take(np.arange(SLOPES + depth), mode="clip")


def fit_inverse_temperature(scorer: SparseScorer, texts: pa.Array, nodes: Array) -> float:
    """The multiplier of the scores that minimises the log loss of held-out rows."""
    from scipy.optimize import minimize_scalar

    tokens = scorer.lexicon.tokens(texts)

    def loss(log_multiplier: float) -> float:
        scaled = replace(scorer, inverse_temperature=float(np.exp(log_multiplier)))
        logs = scaled.candidates(tokens, wanted=nodes).wanted[:, 0]
        return -float(np.log(np.exp(logs.clip(max=0)) + EDGE).mean())

    return float(np.exp(minimize_scalar(loss, bounds=np.log([0.55, 4]), options={"xatol": 0.05}).x))


def fit_curve(outcomes: Sequence[Outcomes], depth: int) -> Array:
    """The curve that best fits held-out answers."""
    rows = Outcomes(*map(np.concatenate, zip(*outcomes, _pseudo_outcomes(), strict=True)))
    p = rows.probabilities.astype(np.float64).clip(EDGE, 1 - EDGE)
    deeper = rows.levels[:, None] > np.arange(1, depth)
    inputs = np.column_stack([np.log(p), -np.log1p(-p), rows.signals, np.ones(len(p)), -1.0 * deeper])
    prior, lowest = np.array(_terms(depth)).T
    return _curve(fit_logistic(inputs, rows.right, prior, _L2_PENALTY, lowest))


def _terms(depth: int) -> list[_Term]:
    signals = [_BEST_SCORE, _KNOWN_SHARE, _INVERSE_LENGTH]
    return [_LOG_P, _LOG_NOT_P, *signals, _INTERCEPT, *[_DROP_PER_LEVEL] * (depth - 1)]


def _curve(coefficients: Array) -> Array:
    intercepts = coefficients[SLOPES] - np.cumsum(np.append(0, coefficients[SLOPES + 1 :]))
    return np.concatenate([coefficients[:SLOPES], intercepts]).astype(np.float32)


def _pseudo_outcomes() -> Outcomes:
    """A prior, as made-up answers on little evidence that are right at most as often as their raw probability says.

    If every held-out row is easy, the curve would otherwise be as sure of an unfamiliar text as of those rows.
    """
    grid = np.meshgrid([1e-4, 1e-3, 0.01, 0.05, 0.1, 0.2, 0.3, 0.45], [0.2, 0.6, 1.0], [0.1, 0.4, 0.9], [0.1, 0.5])
    probabilities, best_scores, known_shares, inverse_lengths = (values.ravel() for values in grid)
    signals = np.column_stack([best_scores, known_shares, inverse_lengths])
    return Outcomes(probabilities, signals, np.ones(len(signals), np.int32), probabilities * known_shares**0.5)
