"""A hash table with linear probing that numbers 64-bit keys in the order in which they are added."""

from typing import Any

import numpy as np

from sortal.core.compiled import Array, i64, kernel, step, u64
from sortal.core.intrinsics import prefetch

# A slot is 0 if empty. Otherwise its upper 38 bits are a hash of the key, the tag, and its lower 26 bits are id + 1.
# Keys with the same tag count as the same key. Model files store the slots as they are.
_ID_MASK = u64((1 << 26) - 1)
_MIXER = u64(0x9E3779B97F4A7C15)
_PREFETCH_DISTANCE = 24
MOST_KEYS = (1 << 26) - 2


class KeyTable:
    """Keys to ids from 0 up. Unknown keys, and those that found no room, are -1."""

    def __init__(self, slots: Array | None = None, size: int = 0) -> None:
        self._slots = np.zeros(64, np.uint64) if slots is None else slots
        self.slots = frozen(self._slots)
        self.size = size

    def find(self, keys: Array) -> Array:
        return _find(self.slots, keys)

    def add(self, keys: Array, limit: int = MOST_KEYS) -> tuple[Array, Array]:
        """The keys' ids, and the indices in `keys` of those that are new. The table grows to `limit` keys at most."""
        limit = min(limit, MOST_KEYS)
        self.reserve(min(self.size + len(keys), max(limit, self.size)))
        ids, fresh = _add(self._slots, keys, self.size, limit)
        self.size += len(fresh)
        return ids, fresh

    def reserve(self, keys: int) -> None:
        """Make room for this many keys in all."""
        if keys * 3 > len(self.slots) * 2 or not self._slots.flags.writeable:
            same_ids = np.arange(self.size, dtype=np.int32)
            self._slots = _rehashed(self.slots, same_ids, np.zeros(keys * 5 // 2 + 64, np.uint64))
            self.slots = frozen(self._slots)

    def renumbered(self, new_ids: Array, size: int) -> "KeyTable":
        """A compact copy in which id `i` is `new_ids[i]`, or is left out where that is -1."""
        slots = np.zeros(2 * int(np.count_nonzero(new_ids >= 0)) + 8, np.uint64)
        return KeyTable(_rehashed(self.slots, new_ids.astype(np.int32, copy=False), slots), size)

    def is_sound(self) -> bool:
        """Whether loaded slots are safe to search: one is empty, so that probing ends, and ids are below `size`."""
        return 0 < len(self.slots) < 1 << 31 and _is_sound(self.slots, self.size)


def frozen(array: Array) -> Array:
    """A read-only view. Kernels then compile once for arrays in memory and arrays mapped from a file."""
    view = array.view()
    view.flags.writeable = False
    return view


@step
def _tag(key: np.uint64) -> Any:
    return (key ^ (key >> u64(31))) * _MIXER & ~_ID_MASK


@step
def _home(slots: Array, tag: np.uint64) -> Any:
    return (tag >> u64(32)) * u64(len(slots)) >> u64(32)


@step
def _probe(slots: Array, tag: np.uint64) -> Any:
    """The index of the slot that holds this tag, or of the empty one where it belongs."""
    at = _home(slots, tag)
    while slots[at] & ~_ID_MASK != tag and slots[at]:
        at += u64(1)
        if at == u64(len(slots)):
            at = u64(0)
    return at


@step
def _prefetch_ahead(slots: Array, keys: Array, i: int) -> None:
    home = i64(_home(slots, _tag(keys[min(i + _PREFETCH_DISTANCE, len(keys) - 1)])))
    prefetch(slots, home)
    prefetch(slots, home + 7)  # Probing often runs into the next cache line.


@kernel
def _find(slots: Array, keys: Array) -> Array:
    ids = np.empty(len(keys), np.int32)
    for i in range(len(keys)):
        _prefetch_ahead(slots, keys, i)
        ids[i] = np.int32(slots[_probe(slots, _tag(keys[i]))] & _ID_MASK) - 1
    return ids


@kernel
def _add(slots: Array, keys: Array, size: int, limit: int) -> tuple[Array, Array]:
    ids, fresh, count = np.empty(len(keys), np.int32), np.empty(len(keys), np.int64), 0
    for i in range(len(keys)):
        _prefetch_ahead(slots, keys, i)
        tag = _tag(keys[i])
        at = _probe(slots, tag)
        if slots[at] == 0 and size + count < limit:
            fresh[count], count = i, count + 1
            slots[at] = tag | u64(size + count)
        ids[i] = np.int32(slots[at] & _ID_MASK) - 1
    return ids, fresh[:count]


@kernel
def _rehashed(slots: Array, new_ids: Array, new_slots: Array) -> Array:
    for slot in slots:
        if slot and new_ids[i64(slot & _ID_MASK) - 1] >= 0:
            tag = slot & ~_ID_MASK
            new_slots[_probe(new_slots, tag)] = tag | u64(new_ids[i64(slot & _ID_MASK) - 1] + 1)
    return new_slots


@kernel
def _is_sound(slots: Array, size: int) -> bool:
    highest, empty = u64(0), 0
    for i in range(len(slots)):
        highest = max(highest, slots[i] & _ID_MASK)
        empty += slots[i] == 0
        if slots[i] and not slots[i] & _ID_MASK:
            return False
    return bool(empty > 0 and highest <= size)
