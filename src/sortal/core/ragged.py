"""Lists of lists, held as one flat array and the offsets at which each list starts, as in a CSR matrix."""

from typing import Any

import numpy as np

from sortal.core.compiled import Array, kernel, step, u64

Four = tuple[Any, Any, Any, Any]


def starts_of(lengths: Array) -> Array:
    """The offsets of lists of these lengths, with the end of the last."""
    starts = np.zeros(len(lengths) + 1, np.int64)
    np.cumsum(lengths, out=starts[1:])
    return starts


def take_lists(starts: Array, values: Array, chosen: Array) -> tuple[Array, Array]:
    """The offsets and values of the chosen lists, in the order chosen."""
    taken_starts = starts_of(starts[chosen + 1] - starts[chosen])
    taken = np.empty(taken_starts[-1], values.dtype)
    _copy_lists(
        starts[chosen] * values.itemsize, values.view(np.uint8), taken_starts * values.itemsize, taken.view(np.uint8)
    )
    return taken_starts, taken


@step
def four_from(first: Any, end: Any) -> Four:
    """Four offsets in a list that ends at `end`. Past that, its last offset is repeated."""
    last = end - u64(1)
    return first, min(first + u64(1), last), min(first + u64(2), last), min(first + u64(3), last)


@step
def add_four(sums: Array, at: Four, factor: Any, amounts: Four) -> None:
    """`sums[at] += factor * amounts`, where a repeated place counts once.

    All four are read before any is written. One at a time, the processor makes each read wait for the write before
    it, in case both are of the same place, and that takes twice as long.
    """
    (a, b, c, d), (p, q, r, s) = at, amounts
    new = sums[a] + factor * p, sums[b] + factor * q, sums[c] + factor * r, sums[d] + factor * s
    sums[a], sums[b], sums[c], sums[d] = new


@kernel
def _copy_lists(origins: Array, source: Array, starts: Array, target: Array) -> None:
    for i in range(len(origins)):
        origin, start = u64(origins[i]), u64(starts[i])
        for j in range(u64(starts[i + 1] - starts[i])):
            target[start + j] = source[origin + j]
