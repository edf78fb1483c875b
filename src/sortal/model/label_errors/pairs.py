"""A sparse table of numbers, indexed by pairs of nodes, with fast look-ups."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from sortal.core import Array, KeyTable


@dataclass(frozen=True)
class PairTable:
    """Pairs sorted by their first node and then their second. A pair that is not listed has the value zero."""

    keys: Array
    values: Array

    @classmethod
    def summed(cls, first: Array, second: Array, values: Array) -> "PairTable":
        """The sum of the values of each distinct pair."""
        return cls._summed(_keys(first, second), values)

    @classmethod
    def largest(cls, first: Array, second: Array, values: Array) -> "PairTable":
        """The largest value of each distinct pair."""
        order = np.argsort(-values, kind="stable")
        keys, places = np.unique(_keys(first, second)[order], return_index=True)
        return cls(keys, values[order][places])

    def __add__(self, other: "PairTable") -> "PairTable":
        return self._summed(np.append(self.keys, other.keys), np.append(self.values, other.values))

    def __call__(self, first: Array, second: Array) -> Array:
        """The values of some pairs. The two arrays are broadcast together."""
        keys = _keys(first, second)
        table, values = self._index
        return values[table.find(keys.ravel())].reshape(keys.shape)

    @property
    def first(self) -> Array:
        return (self.keys >> np.uint64(32)).astype(np.int32) - 1

    @property
    def second(self) -> Array:
        return self.keys.astype(np.uint32).astype(np.int32) - 1

    def with_values(self, values: Array) -> "PairTable":
        """The same pairs with other values, without those that are not above zero."""
        return PairTable(self.keys[values > 0], values[values > 0])

    @classmethod
    def _summed(cls, keys: Array, values: Array) -> "PairTable":
        distinct, places = np.unique(keys, return_inverse=True)
        return cls(distinct, np.bincount(places.ravel(), values.ravel(), len(distinct)).astype(np.float64))

    @cached_property
    def _index(self) -> tuple[KeyTable, Array]:
        """A hash table from key to position, and the values with a last zero for a key that is not found."""
        table = KeyTable()
        ids = table.add(self.keys)[0]
        return table, np.bincount(ids, self.values, table.size + 1).astype(np.float64)


def _keys(first: Array, second: Array) -> Array:
    return ((first.astype(np.int64) + 1) << 32 | (second.astype(np.int64) + 1)).view(np.uint64)
