"""The weight table of a finished model: for each token, a short row of cells."""

from typing import Any, NamedTuple

import numpy as np

from sortal.core.compiled import Array, f32, kernel, u64
from sortal.core.intrinsics import LANES
from sortal.core.key_table import frozen
from sortal.core.ragged import starts_of

# A cell is 32 bits: a signed weight in steps of WEIGHT_STEP, above a column.
COLUMN_BITS = 20
COLUMN_MASK = (1 << COLUMN_BITS) - 1
WEIGHT_STEP = 1 / 8
MOST_CELLS = 2048  # In one row.
_MOST_STEPS = 2047
_SQUARES_SCALE = 16


class Weights(NamedTuple):
    starts: Array
    cells: Array  # Followed by LANES spare ones, since rows are read in whole runs.
    squares: Array  # Adagrad's sum for each token, on a log scale, from which learning can go on.

    @classmethod
    def of(cls, lengths: Array, parts: list[Array], squares: Array) -> "Weights":
        cells = np.concatenate([*parts, np.zeros(LANES, np.int32)])
        return cls(frozen(starts_of(lengths).astype(np.uint32)), frozen(cells), frozen(squares))

    def matrix(self, columns: int) -> Any:
        """The table as a sparse matrix."""
        from scipy.sparse import csr_array

        cells = self.cells[:-LANES]
        values = (cells >> COLUMN_BITS).astype(np.float32) * f32(WEIGHT_STEP)
        parts = values, cells & COLUMN_MASK, self.starts.astype(np.int32)
        return csr_array(parts, shape=(len(self.starts) - 1, columns))


def packed(matrix: Any) -> Array:
    """A sparse matrix's entries as cells."""
    steps = np.rint(matrix.data * f32(1 / WEIGHT_STEP)).clip(-_MOST_STEPS, _MOST_STEPS).astype(np.int32)
    cells: Array = steps << COLUMN_BITS | matrix.indices.astype(np.int32, copy=False)
    return cells


def packed_squares(squares: Array) -> Array:
    levels: Array = np.rint(np.log1p(squares) * _SQUARES_SCALE).clip(max=255).astype(np.uint8)
    return levels


def unpacked_squares(squares: Array) -> Array:
    return np.expm1(squares.astype(np.float32) / _SQUARES_SCALE)


def strongest(matrix: Any, faint: float, most: int) -> Any:
    """Drop, in place, the entries below `faint`, and the faintest of any row that has more than `most`."""
    matrix.data = matrix.data.astype(np.float32, copy=False)
    _zero_faint(matrix.indptr.astype(np.int64), matrix.data, f32(max(faint, 1e-6)), most)
    matrix.eliminate_zeros()
    return matrix


@kernel
def _zero_faint(starts: Array, values: Array, faint: Any, most: int) -> None:
    for row in range(len(starts) - 1):
        floor, kept = faint, most + 1
        while kept > most:
            kept = 0
            for i in range(u64(starts[row]), u64(starts[row + 1])):
                values[i] = values[i] if abs(values[i]) >= floor else 0
                kept += values[i] != 0
            floor *= f32(1.15)
