"""The quartiles of what other buyers paid, for every row at once."""

from typing import NamedTuple

import numpy as np

from sortal.core import Array


class Quartiles(NamedTuple):
    """For each row: how many prices it was compared with, and their quartiles, or NaN if there are none."""

    counts: Array
    lower: Array
    median: Array
    upper: Array

    @classmethod
    def empty(cls, rows: int) -> "Quartiles":
        return cls(np.zeros(rows, np.int64), *np.full((3, rows), np.nan))

    def put(self, rows: Array, others: "Quartiles", chosen: Array) -> None:
        """Replace some rows by the chosen ones of `others`."""
        for own, other in zip(self, others, strict=True):
            own[rows] = other[chosen]


def quartiles_of_others(groups: Array, buyers: Array, values: Array) -> Quartiles:
    """Within a group each buyer counts once, by the median of its values; and a row's own buyer is left out."""
    order = np.lexsort((values, buyers, groups))
    is_first = _changes(groups[order]) | _changes(buyers[order])
    starts = np.flatnonzero(is_first)
    medians = _quantile(values[order], starts, np.diff(starts, append=len(order)), 0.5)

    ranked = np.lexsort((medians, groups[order[starts]]))
    group_starts = np.flatnonzero(_changes(groups[order[starts]]))
    sizes = np.diff(group_starts, append=len(ranked))
    firsts, counts, places = np.repeat(group_starts, sizes), np.repeat(sizes - 1, sizes), np.arange(len(ranked))
    found = [_quantile(medians[ranked], firsts, counts, share, places) for share in (0.25, 0.5, 0.75)]
    of_row = np.argsort(ranked)[np.cumsum(is_first) - 1][np.argsort(order)]
    return Quartiles(counts[of_row], *(quantiles[of_row] for quantiles in found))


def medians_by_group(groups: Array, values: Array, wanted: Array) -> Quartiles:
    """For each wanted group, its number of values, and their median in place of all three quartiles."""
    order = np.lexsort((values, groups))
    starts, ends = (np.searchsorted(groups[order], wanted, side) for side in ("left", "right"))
    median = _quantile(np.append(values[order], np.nan), starts, ends - starts, 0.5)
    return Quartiles(ends - starts, median, median, median)


def _changes(keys: Array) -> Array:
    return np.asarray(np.diff(keys, prepend=keys[:1] - 1) != 0)


def _quantile(ordered: Array, starts: Array, counts: Array, share: float, skipped: Array | None = None) -> Array:
    """A quantile of each run of `counts` sorted values, not counting the one at `skipped`."""
    position = share * np.maximum(counts - 1, 0)
    places = starts + np.array([np.floor(position), np.ceil(position)], np.int64)
    below, above = ordered.take(places if skipped is None else places + (places >= skipped), mode="clip")
    return np.where(counts > 0, below + (above - below) * (position % 1), np.nan)
