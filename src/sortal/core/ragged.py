"""Lists of lists, held as one flat array and the offsets at which each list starts, as in a CSR matrix."""

import numpy as np

from sortal.core.compiled import Array, kernel, u64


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


@kernel
def _copy_lists(origins: Array, source: Array, starts: Array, target: Array) -> None:
    for i in range(len(origins)):
        origin, start = u64(origins[i]), u64(starts[i])
        for j in range(u64(starts[i + 1] - starts[i])):
            target[start + j] = source[origin + j]
