"""Making confidence a probability: a temperature for the scores, then a logistic curve fitted on held-out rows.

The curve rises with a node's raw probability and never with its depth, so a parent is always as sure as its child.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from sortal.core import Array
from sortal.model.picking import EDGE, SLOPES
from sortal.scorers.sparse import SparseScorer
from sortal.scorers.sparse.lexicon import Tokens

FEWEST_HELD = 100  # With fewer distinct held-out texts, the usual curve is the better guess.
# Slopes for log p, -log(1 - p) and the scorer's signals; the offset at level 1; and its fall at each deeper level.
# The usual values suit models of the benchmark sets that saw names, a catalogue or a few rows, on their training rows.
_USUAL = np.array([0.58, 0.32, 0.2, 0.4, -0.1, 0.0])
_USUAL_FALL = 0.15
_TRUST = 3.0  # How many rows' worth of evidence holds each term to its usual value.


def usual_curve(depth: int) -> Array:
    """The curve for a model with nothing to calibrate on."""
    return _curve(_usual_terms(depth))


def fitted_inverse_temperature(scorer: SparseScorer, tokens: Tokens, nodes: Array) -> float:
    """The multiplier of the scores under which held-out rows' branches are likeliest."""

    def loss(inverse_temperature: float) -> float:
        logs = replace(scorer, inverse_temperature=inverse_temperature).candidates(tokens, wanted=nodes).wanted[:, 0]
        return -float(np.log(np.exp(logs.clip(max=0)) + 1e-4).mean())

    inverse_temperature = 1.5
    for spread in (1.6, 1.2):
        tried = inverse_temperature * np.array([1 / spread, 1, spread])
        low, middle, high = (loss(float(value)) for value in tried)
        inverse_temperature *= spread ** float(
            np.clip((low - high) / max(2 * (low + high - 2 * middle), 1e-9), -1.5, 1.5)
        )
    return inverse_temperature


def fitted_curve(outcomes: Sequence[tuple[Array, Array, Array, Array]], depth: int) -> Array:
    """The curve that best fits held-out answers, each batch given as (raw probability, signals, level, right)."""
    probabilities, signals, levels, right = (np.concatenate(part) for part in zip(*outcomes, _anchors(), strict=True))
    p = probabilities.astype(np.float64).clip(EDGE, 1 - EDGE)
    deeper = levels[:, None] > np.arange(1, depth)
    inputs = np.column_stack([np.log(p), -np.log1p(-p), signals, np.ones(len(p)), -1.0 * deeper])
    usual = _usual_terms(depth)
    lowest = np.concatenate([[0.2, 0.05, 0, 0, -np.inf, -np.inf], np.zeros(depth - 1)])
    terms = usual.copy()
    for _ in range(25):  # Newton's method.
        chance = 1 / (1 + np.exp(-(inputs @ terms).clip(-30, 30)))
        slope = inputs.T @ (chance - right) + _TRUST * (terms - usual)
        bend = inputs.T @ (inputs * (chance * (1 - chance))[:, None]) + _TRUST * np.eye(len(terms))
        move = _bounded_step(slope, bend, lowest - terms)
        terms += move / max(1.0, np.abs(inputs @ move).max() / 3)
        if np.abs(move).max() < 1e-3:
            break
    return _curve(terms)


def _anchors() -> tuple[Array, Array, Array, Array]:
    """Made-up answers on little evidence, as often right as their raw probability says.

    Held-out rows that are all easy say nothing of such texts, and the curve would be as sure of them as of the rest.
    """
    grid = np.meshgrid([1e-4, 1e-3, 0.01, 0.05, 0.1, 0.2, 0.3, 0.45], [0.2, 0.6, 1.0], [0.1, 0.4, 0.9], [0.1, 0.5])
    probabilities, *signals = (values.ravel() for values in grid)
    return (
        probabilities,
        np.column_stack(signals),
        np.ones(len(probabilities), np.int32),
        probabilities * signals[1] ** 0.5,
    )


def _bounded_step(slope: Array, bend: Array, least: Array) -> Array:
    """The step to the bottom of a quadratic bowl, no part of which is below `least`."""
    held = np.zeros(len(slope), bool)
    for _ in range(2 * len(slope)):
        move = np.where(held, least, 0)
        move[~held] = np.linalg.solve(bend[~held][:, ~held], -(slope + bend @ move)[~held])
        pressing = np.where(held, slope + bend @ move > 0, move < least)
        if (pressing == held).all():
            break
        held = pressing
    step: Array = np.maximum(move, least)
    return step


def _usual_terms(depth: int) -> Array:
    return np.concatenate([_USUAL, np.full(depth - 1, _USUAL_FALL)])


def _curve(terms: Array) -> Array:
    offsets = terms[SLOPES] - np.cumsum(np.append(0, terms[SLOPES + 1 :]))
    return np.concatenate([terms[:SLOPES], offsets]).astype(np.float32)


def curve_for_depth(curve: Array, depth: int) -> Array:
    """A curve for a tree that has become deeper or shallower."""
    return curve.take(np.arange(SLOPES + depth), mode="clip")
