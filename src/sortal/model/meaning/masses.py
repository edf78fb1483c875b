"""Candidates as probabilities of classes, and back. Callers pass a few hundred rows at a time."""

from typing import NamedTuple

import numpy as np

from sortal.core import Array
from sortal.core.ragged import starts_of
from sortal.scorers import Candidates, Limits
from sortal.scorers.dense import Classes

_LEAST_SPARE = 1e-3


class Verdict(NamedTuple):
    """What the words alone say of each row."""

    sureness: Array  # The probability of the likeliest class, or of lying outside the tree.
    outside: Array  # The probability that the text has no place in the tree, as a service has none in a tariff.


def owners(starts: Array) -> Array:
    """The row of each item in a list of lists."""
    return np.repeat(np.arange(len(starts) - 1), np.diff(starts))


def verdict(found: Candidates, classes: Classes, branches: int) -> Verdict:
    """`branches` is the number of nodes that the scorer chooses among; those that it leaves unlisted score zero."""
    count, rows, places = len(found.signals), owners(found.starts), classes.of[found.nodes]
    pairs, pair_of = np.unique(rows * (len(classes) + 1) + places + 1, return_inverse=True)
    masses, pair_rows = np.bincount(pair_of, found.probabilities), pairs // (len(classes) + 1)
    best, best_class = np.zeros(count), np.zeros(count)
    np.maximum.at(best, pair_rows, masses)
    np.maximum.at(best_class, pair_rows, masses * (pairs % (len(classes) + 1) > 0))
    unlisted = branches * best * np.exp(-np.expm1(found.signals[:, 0].astype(np.float64)))
    rest = (1 - np.bincount(rows, found.probabilities, count) - unlisted).clip(min=0)
    outside = np.where(np.diff(found.starts) > 0, rest, found.signals[:, 1].clip(0, 1))
    return Verdict(np.maximum(best_class, outside), outside)


def taken(found: Candidates, rows: Array) -> Candidates:
    """Some rows' candidates."""
    lengths = found.starts[rows + 1] - found.starts[rows]
    starts = starts_of(lengths)
    items = np.repeat(found.starts[rows] - starts[:-1], lengths) + np.arange(starts[-1])
    lists = found.nodes[items], found.leaves[items], found.probabilities[items]
    return Candidates(starts, *lists, found.signals[rows], found.wanted)


def class_masses(found: Candidates, classes: Classes, outside: Array) -> Array:
    """Rows by classes, none of them zero. A node above the classes shares its probability among those under it."""
    rows, places = owners(found.starts), classes.of[found.nodes]
    inside, steps = places >= 0, np.zeros((len(outside), len(classes) + 1))
    first, end = classes.under(found.nodes[~inside])
    shares = found.probabilities[~inside] / (end - first)
    np.add.at(steps, (rows[~inside], first), shares)
    np.add.at(steps, (rows[~inside], end), -shares)
    masses = steps.cumsum(axis=1)[:, :-1]
    np.add.at(masses, (rows[inside], places[inside]), found.probabilities[inside])
    spare = (1 - outside - masses.sum(axis=1)).clip(min=_LEAST_SPARE)
    return masses + (spare / len(classes))[:, None]  # type: ignore[no-any-return]


def allowed_classes(limits: Limits, rows: Array, classes: Classes) -> Array:
    """Rows by classes: whether the class lies in one of the row's subtrees, if it has any."""
    allowed = np.ones((len(rows), len(classes)), bool)
    for place in np.flatnonzero(np.diff(limits.starts)[rows]):
        allowed[place] = False
        subtrees = limits.nodes[limits.starts[rows[place]] : limits.starts[rows[place] + 1]]
        for first, end in zip(*classes.under(subtrees), strict=True):
            allowed[place, first:end] = True
    return allowed


def reweighted(found: Candidates, classes: Classes, masses: Array, most: int) -> tuple[Array, ...]:
    """Rows, nodes, leaves and probabilities for each row's `most` likeliest classes.

    Within a class, the words' candidates keep their proportions. A class that had none stands for itself.
    """
    best = np.argsort(-masses, axis=1, kind="stable")[:, :most]
    listed = np.zeros(masses.shape, bool)
    np.put_along_axis(listed, best, np.take_along_axis(masses, best, 1) > 0, 1)
    rows, places = owners(found.starts), classes.of[found.nodes]
    kept = (places >= 0) & listed[rows, places] & (found.probabilities > 0)
    cells, before = (rows[kept], places[kept]), np.zeros(masses.shape)
    np.add.at(before, cells, found.probabilities[kept])
    new_rows, new_places = np.nonzero(listed & (before == 0))
    nodes, leaves = classes.nodes[new_places], np.flatnonzero(classes.tree.is_leaf)
    return (
        np.append(rows[kept], new_rows),
        np.append(found.nodes[kept], nodes),
        np.append(found.leaves[kept], leaves[leaves.searchsorted(nodes)]),
        np.append(found.probabilities[kept] * masses[cells] / before[cells], masses[new_rows, new_places]),
    )


def spliced(found: Candidates, changed: Array, parts: list[tuple[Array, ...]]) -> Candidates:
    """The candidates, with those of the changed rows replaced by lists such as `reweighted` gives."""
    rows = owners(found.starts)
    kept = ~np.isin(rows, changed)
    old = (column[kept] for column in (rows, found.nodes, found.leaves, found.probabilities))
    rows, nodes, leaves, probabilities = map(np.concatenate, zip(old, *parts, strict=True))
    order = np.argsort(rows, kind="stable")
    return found._replace(
        starts=starts_of(np.bincount(rows, minlength=len(found.signals))),
        nodes=nodes[order].astype(np.int32),
        leaves=leaves[order].astype(np.int32),
        probabilities=probabilities[order].astype(np.float32),
    )
