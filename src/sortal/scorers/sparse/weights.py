"""The weight matrix of a trained model, tokens by columns: a CSR matrix with weights quantised to 12 bits."""

from typing import Any, NamedTuple

import numpy as np

from sortal.core.compiled import Array, f32, kernel, step, u64
from sortal.core.key_table import frozen
from sortal.core.ragged import Four, four_from, starts_of

# An entry is 32 bits: a signed weight in units of WEIGHT_STEP in the upper 12, and its column in the lower 20.
COLUMN_BITS = 20
COLUMN_MASK = (1 << COLUMN_BITS) - 1
WEIGHT_STEP = 1 / 8
MAX_ROW_ENTRIES = 2048
PADDING = 16  # Format 1 stores this many zeros after the entries.
_MAX_STEPS = 2047
_LOG_SCALE = 16


class Weights(NamedTuple):
    """Token i has `entries[starts[i]:starts[i + 1]]`."""

    starts: Array
    entries: Array
    log_adagrad_sums: Array  # One byte for each token, kept so that training can continue.

    @classmethod
    def of(cls, lengths: Array, entries: list[Array], adagrad_sums: Array) -> "Weights":
        """From each row's number of entries, and the results of `packed` for consecutive blocks of rows."""
        padded = np.concatenate([*entries, np.zeros(PADDING, np.int32)])
        logs = np.rint(np.log1p(adagrad_sums) * _LOG_SCALE).clip(max=255).astype(np.uint8)
        return cls(frozen(starts_of(lengths).astype(np.uint32)), frozen(padded), frozen(logs))

    def adagrad_sums(self) -> Array:
        return np.expm1(self.log_adagrad_sums.astype(np.float32) / _LOG_SCALE)

    def matrix(self, columns: int) -> Any:
        """The weights as SciPy's CSR matrix."""
        from scipy.sparse import csr_array

        entries = self.entries[:-PADDING]
        values = (entries >> COLUMN_BITS).astype(np.float32) * f32(WEIGHT_STEP)
        parts = values, entries & COLUMN_MASK, self.starts.astype(np.int32)
        return csr_array(parts, shape=(len(self.starts) - 1, columns))


@step
def four_entries(weights: Weights, at: Any, end: Any) -> Four:
    """Four entries of a row that ends at `end`. Past that, its last entry is repeated."""
    a, b, c, d = four_from(at, end)
    return weights.entries[a], weights.entries[b], weights.entries[c], weights.entries[d]


@step
def columns_of(entries: Four) -> Four:
    a, b, c, d = entries
    return u64(a & COLUMN_MASK), u64(b & COLUMN_MASK), u64(c & COLUMN_MASK), u64(d & COLUMN_MASK)


@step
def steps_of(entries: Four) -> Four:
    """The entries' weights, in units of WEIGHT_STEP."""
    a, b, c, d = entries
    return f32(a >> COLUMN_BITS), f32(b >> COLUMN_BITS), f32(c >> COLUMN_BITS), f32(d >> COLUMN_BITS)


def packed(matrix: Any) -> Array:
    """A CSR matrix's values and columns as 32-bit entries."""
    steps = np.rint(matrix.data * f32(1 / WEIGHT_STEP)).clip(-_MAX_STEPS, _MAX_STEPS).astype(np.int32)
    entries: Array = steps << COLUMN_BITS | matrix.indices.astype(np.int32, copy=False)
    return entries


def pruned(matrix: Any, threshold: float, max_row_entries: int) -> Any:
    """Magnitude pruning of a CSR matrix, in place. A row's threshold is raised until it has few enough entries."""
    matrix.data = matrix.data.astype(np.float32, copy=False)
    _zero_small(matrix.indptr.astype(np.int64), matrix.data, f32(max(threshold, 1e-6)), max_row_entries)
    matrix.eliminate_zeros()
    return matrix


@kernel
def _zero_small(starts: Array, values: Array, threshold: Any, max_row_entries: int) -> None:
    for row in range(len(starts) - 1):
        floor, kept = threshold, max_row_entries + 1
        while kept > max_row_entries:
            kept = 0
            for i in range(u64(starts[row]), u64(starts[row + 1])):
                values[i] = values[i] if abs(values[i]) >= floor else 0
                kept += values[i] != 0
            floor *= f32(1.15)
