"""A number for each of some pairs of nodes, with no nodes-by-nodes matrix."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from sortal.core import Array, KeyTable


@dataclass(frozen=True)
class Pairs:
    """Sorted by first node, then by second. A pair that is not listed has the value zero."""

    keys: Array
    values: Array

    @classmethod
    def summed(cls, first: Array, second: Array, values: Array) -> "Pairs":
        return cls._of(_keys(first, second), values)

    @classmethod
    def empty(cls) -> "Pairs":
        return cls(np.empty(0, np.uint64), np.empty(0))

    @classmethod
    def largest(cls, first: Array, second: Array, values: Array) -> "Pairs":
        order = np.argsort(-values, kind="stable")
        keys, places = np.unique(_keys(first, second)[order], return_index=True)
        return cls(keys, values[order][places])

    def __add__(self, other: "Pairs") -> "Pairs":
        return self._of(np.append(self.keys, other.keys), np.append(self.values, other.values))

    def __call__(self, first: Array, second: Array) -> Array:
        keys = _keys(first, second)
        table, values = self._index
        return values[table.find(keys.ravel())].reshape(keys.shape)

    @property
    def first(self) -> Array:
        return (self.keys >> np.uint64(32)).astype(np.int32) - 1

    @property
    def second(self) -> Array:
        return self.keys.astype(np.uint32).astype(np.int32) - 1

    def with_values(self, values: Array) -> "Pairs":
        """The same pairs with other values, less those that are not above zero."""
        return Pairs(self.keys[values > 0], values[values > 0])

    @classmethod
    def _of(cls, keys: Array, values: Array) -> "Pairs":
        distinct, places = np.unique(keys, return_inverse=True)
        return cls(distinct, np.bincount(places.ravel(), values.ravel(), len(distinct)).astype(np.float64))

    @cached_property
    def _index(self) -> tuple[KeyTable, Array]:
        table = KeyTable()
        ids = table.add(self.keys)[0]
        return table, np.bincount(ids, self.values, table.size + 1).astype(np.float32)


def _keys(first: Array, second: Array) -> Array:
    return ((first.astype(np.int64) + 1) << 32 | (second.astype(np.int64) + 1)).view(np.uint64)
