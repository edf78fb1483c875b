"""From `Candidates`, which list a few nodes for each row, to a matrix of rows by `Classes`, and back."""

import numpy as np

from sortal.core import Array
from sortal.core.ragged import starts_of
from sortal.scorers.dense.classes import Classes
from sortal.scorers.protocol import Candidates, Limits

_LEAST_SMOOTHING = 1e-3
_LISTED = 16


def rows_of(starts: Array) -> Array:
    """The row of each item in a list of lists."""
    return np.repeat(np.arange(len(starts) - 1), np.diff(starts))


def class_probabilities(found: Candidates, classes: Classes, outside: Array) -> Array:
    """Rows by classes. `outside` is each row's probability of having no class.

    A candidate above the classes shares its probability equally among those under it. What the candidates leave over is
    spread over all classes, so none has zero.
    """
    rows, places = rows_of(found.starts), classes.of[found.nodes]
    inside, steps = places >= 0, np.zeros((len(outside), len(classes) + 1))
    first, end = classes.under(found.nodes[~inside])
    shares = found.probabilities[~inside] / (end - first)
    np.add.at(steps, (rows[~inside], first), shares)
    np.add.at(steps, (rows[~inside], end), -shares)
    matrix = steps.cumsum(axis=1)[:, :-1]
    np.add.at(matrix, (rows[inside], places[inside]), found.probabilities[inside])
    left_over = (1 - outside - matrix.sum(axis=1)).clip(min=_LEAST_SMOOTHING)
    return np.asarray(matrix + (left_over / len(classes))[:, None])


def allowed_classes(limits: Limits | None, rows: Array, classes: Classes) -> Array:
    """For some rows, by classes: whether the class lies in one of the row's subtrees, or the row is free."""
    allowed = np.ones((len(rows), len(classes)), bool)
    if limits is None or not len(limits.starts):
        return allowed
    for place in np.flatnonzero(np.diff(limits.starts)[rows]):
        allowed[place] = False
        subtrees = limits.nodes[limits.starts[rows[place]] : limits.starts[rows[place] + 1]]
        for first, end in zip(*classes.under(subtrees), strict=True):
            allowed[place, first:end] = True
    return allowed


def rescored(found: Candidates, classes: Classes, probabilities: Array, width: int, wanted: Array) -> Candidates:
    """The candidates of each row's likeliest classes, given new `probabilities` of rows by classes.

    Earlier candidates within a class keep their proportions. A class that had none is its own candidate.
    """
    best = np.argsort(-probabilities, axis=1, kind="stable")[:, : max(_LISTED, 2 * width)]
    listed = np.zeros(probabilities.shape, bool)
    np.put_along_axis(listed, best, np.take_along_axis(probabilities, best, 1) > 0, 1)
    rows, places = rows_of(found.starts), classes.of[found.nodes]
    kept = (places >= 0) & listed[rows, places] & (found.probabilities > 0)
    cells, before = (rows[kept], places[kept]), np.zeros(probabilities.shape)
    np.add.at(before, cells, found.probabilities[kept])
    new_rows, new_places = np.nonzero(listed & (before == 0))
    nodes, leaves = classes.nodes[new_places], np.flatnonzero(classes.tree.is_leaf)
    return _in_row_order(
        found._replace(wanted=_wanted_logs(found.wanted, classes, probabilities, wanted)),
        np.append(rows[kept], new_rows),
        np.append(found.nodes[kept], nodes),
        np.append(found.leaves[kept], leaves[leaves.searchsorted(nodes)]),
        np.append(
            found.probabilities[kept] * probabilities[cells] / before[cells], probabilities[new_rows, new_places]
        ),
    )


def take_rows(found: Candidates, rows: Array) -> Candidates:
    """Some rows' candidates."""
    lengths = found.starts[rows + 1] - found.starts[rows]
    starts = starts_of(lengths)
    items = np.repeat(found.starts[rows] - starts[:-1], lengths) + np.arange(starts[-1])
    lists = found.nodes[items], found.leaves[items], found.probabilities[items]
    return Candidates(starts, *lists, found.signals[rows], found.wanted[rows] if len(found.wanted) else found.wanted)


def replace_rows(found: Candidates, changes: list[tuple[Array, Candidates]]) -> Candidates:
    """The candidates, with those of some rows replaced. Each change is row numbers and their new candidates."""
    owners, wanted = rows_of(found.starts), found.wanted.copy()
    kept = ~np.isin(owners, np.concatenate([rows for rows, _ in changes]))
    parts = [(owners[kept], found.nodes[kept], found.leaves[kept], found.probabilities[kept])]
    for rows, new in changes:
        parts.append((rows[rows_of(new.starts)], new.nodes, new.leaves, new.probabilities))
        if len(wanted):
            wanted[rows] = new.wanted
    return _in_row_order(found._replace(wanted=wanted), *map(np.concatenate, zip(*parts, strict=True)))


def _wanted_logs(logs: Array, classes: Classes, probabilities: Array, wanted: Array) -> Array:
    """`Candidates.wanted`, with the new probability of the classes at or under each wanted node."""
    logs = logs.copy()
    for row in np.flatnonzero(wanted >= 0):
        first, end = classes.under(classes.tree.ancestors_at(classes.level)[wanted[row]])
        logs[row, 0] = np.log(probabilities[row, first:end].sum() + 1e-30)
    return logs


def _in_row_order(like: Candidates, rows: Array, nodes: Array, leaves: Array, probabilities: Array) -> Candidates:
    order = np.argsort(rows, kind="stable")
    return like._replace(
        starts=starts_of(np.bincount(rows, minlength=len(like.signals))),
        nodes=nodes[order].astype(np.int32),
        leaves=leaves[order].astype(np.int32),
        probabilities=probabilities[order].astype(np.float32),
    )
