"""Remembers the results of the texts that a run has met, so that a repeated text is scored once."""

from collections.abc import Callable
from threading import Lock

import numpy as np
import pyarrow as pa

from sortal.core import Array
from sortal.core.hashing import byte_keys

Results = tuple[Array, ...]  # Arrays with a row for each text.
_FEWEST_TEXTS = 4096  # In a smaller batch, repeats cost less than looking for them.
_MOST_BYTES = 32 << 20
_SLOT_BITS, _OBJECT_BYTES = 21, 150


class Memo:
    """Wraps a function whose result for a text depends on that text alone. Threads may share it.

    It keeps the latest results in a ring of bounded size. A text is known by a 63-bit hash of its bytes.
    """

    def __init__(self, work: Callable[[pa.Array], Results]) -> None:
        self._work, self._lock = work, Lock()
        self._places = np.zeros(1 << _SLOT_BITS, np.int32)  # By a key's slot: where in the ring it was last put.
        self._ring: list[Array] = []  # The keys, and then their results.
        self._end = 0

    def __call__(self, texts: pa.Array) -> Results:
        if len(texts) < _FEWEST_TEXTS:
            return self._work(texts)
        keys = byte_keys(texts)
        known, remembered = self._recall(keys)
        unknown = np.flatnonzero(~known)
        distinct, copies = _distinct(keys[unknown])
        results = self._work(texts if len(distinct) == len(texts) else texts.take(unknown[distinct]))
        self._remember(keys[unknown[distinct]], results)
        if len(distinct) == len(texts):
            return results
        order = np.empty(len(keys), np.int64)
        order[unknown], order[known] = copies, len(distinct) + np.arange(len(keys) - len(unknown))
        pairs = zip(results, remembered or [result[:0] for result in results], strict=True)
        return tuple(np.concatenate(pair)[order] for pair in pairs)

    def _recall(self, keys: Array) -> tuple[Array, list[Array]]:
        """Whether each key is remembered, and the results of those that are."""
        with self._lock:
            if not self._ring:
                return np.zeros(len(keys), bool), []
            places = self._places[_slots(keys, _SLOT_BITS)]
            known = self._ring[0][places] == keys
            return known, [column[places[known]] for column in self._ring[1:]]

    def _remember(self, keys: Array, results: Results) -> None:
        columns = keys, *results
        with self._lock:
            if not self._ring:
                width = sum(_OBJECT_BYTES if column.dtype.hasobject else column[:1].nbytes for column in columns)
                size = max(_MOST_BYTES // width, len(keys))
                self._ring = [np.zeros((size, *column.shape[1:]), column.dtype) for column in columns]
            count = min(len(keys), len(self._ring[0]))
            start = self._end if self._end + count <= len(self._ring[0]) else 0
            self._end = start + count
            self._places[_slots(keys[:count], _SLOT_BITS)] = np.arange(start, self._end)
            for kept, column in zip(self._ring, columns, strict=True):
                kept[start : self._end] = column[:count]


def _slots(keys: Array, bits: int) -> Array:
    return (keys >> np.uint64(64 - bits)).view(np.int64)


def _distinct(keys: Array) -> tuple[Array, Array]:
    """Like `np.unique`'s index and inverse, without sorting. Where two keys share a slot, a repeat may be missed."""
    bits, rows = len(keys).bit_length() + 3, np.arange(len(keys), dtype=np.int32)
    slots, holders = _slots(keys, bits), np.empty(1 << bits, np.int32)
    holders[slots] = rows
    twins = np.where(keys[holders[slots]] == keys, holders[slots], rows)
    return np.flatnonzero(twins == rows), (np.cumsum(twins == rows) - 1)[twins]
