"""A hash table that numbers 64-bit keys in the order in which they come."""

from typing import Any

import numpy as np

from sortal.core.compiled import Array, i64, kernel, step, u64
from sortal.core.intrinsics import LANES, lowest_bit, prefetch, stopping

# A slot is empty (0), or holds 38 bits of the mixed key above 26 bits of id + 1.
_ID_BITS = u64(26)
_ID_MASK = u64((1 << 26) - 1)
_MIXER = u64(0x9E3779B97F4A7C15)
_AHEAD = 24
_WINDOW = LANES // 2  # Slots compared at once.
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
        """The keys' ids, and the places in `keys` of those that are new. The table grows to `limit` keys at most."""
        limit = min(limit, MOST_KEYS)
        self.reserve(min(self.size + len(keys), max(limit, self.size)))
        ids, fresh = _add(self._slots, keys, self.size, limit)
        self.size += len(fresh)
        return ids, fresh

    def reserve(self, keys: int) -> None:
        """Make room for this many keys in all."""
        if keys * 3 > len(self.slots) * 2 or not self._slots.flags.writeable:
            self._slots = _rebuilt(self.slots, np.empty(0, np.int32), np.zeros(keys * 5 // 2 + 64, np.uint64))
            self.slots = frozen(self._slots)

    def renumbered(self, new_ids: Array, size: int) -> "KeyTable":
        """A compact copy in which id `i` is `new_ids[i]`, or is left out where that is -1."""
        slots = np.zeros(2 * int(np.count_nonzero(new_ids >= 0)) + 8, np.uint64)
        return KeyTable(_rebuilt(self.slots, new_ids.astype(np.int32, copy=False), slots), size)

    def is_sound(self) -> bool:
        """Whether a search ends, and finds only ids below `size`."""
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
def _probe(slots: Array, place: np.uint64, tag: np.uint64) -> Any:
    while slots[place] & ~_ID_MASK != tag and slots[place]:
        place += u64(1)
        if place == u64(len(slots)):
            place = u64(0)
    return place


@step
def _place(slots: Array, tag: np.uint64) -> Any:
    """The slot that holds this tag, or the empty one where it belongs."""
    home = _home(slots, tag)
    stops = stopping(slots, i64(home), tag, ~_ID_MASK) if i64(home) + _WINDOW <= len(slots) else 0
    return home + u64(lowest_bit(stops)) if stops else _probe(slots, home, tag)


@step
def _fetch(slots: Array, key: np.uint64) -> None:
    home = i64(_home(slots, _tag(key)))
    prefetch(slots, home)
    prefetch(slots, home + _WINDOW - 1)


@kernel
def _find(slots: Array, keys: Array) -> Array:
    ids = np.empty(len(keys), np.int32)
    for i in range(len(keys)):
        _fetch(slots, keys[min(i + _AHEAD, len(keys) - 1)])
        ids[i] = np.int32(slots[_place(slots, _tag(keys[i]))] & _ID_MASK) - 1
    return ids


@kernel
def _add(slots: Array, keys: Array, size: int, limit: int) -> tuple[Array, Array]:
    ids, fresh, count = np.empty(len(keys), np.int32), np.empty(len(keys), np.int64), 0
    for i in range(len(keys)):
        _fetch(slots, keys[min(i + _AHEAD, len(keys) - 1)])
        tag = _tag(keys[i])
        place = _place(slots, tag)
        is_new = (slots[place] == 0) & (size + count < limit)
        fresh[u64(count)], count = i, count + is_new
        slots[place] |= (tag | u64(size + count)) * u64(is_new)
        ids[i] = np.int32(slots[place] & _ID_MASK) - 1
    return ids, fresh[:count]


@kernel
def _rebuilt(slots: Array, new_ids: Array, rebuilt: Array) -> Array:
    kept, count = np.empty(1024, np.uint64), 0
    for i in range(len(slots)):
        if len(new_ids) and i + 2 * _AHEAD < len(slots):
            prefetch(new_ids, i64(slots[i + 2 * _AHEAD] & _ID_MASK) - 1)
        number, tag = i64(slots[i] & _ID_MASK), slots[i] & ~_ID_MASK
        if len(new_ids):
            number = (new_ids[max(number - 1, 0)] + 1) * (number > 0)
        kept[u64(count)], count = tag | u64(number), count + (number > 0)
        if count == len(kept) or i == len(slots) - 1:
            for k in range(count):
                rebuilt[_probe(rebuilt, _home(rebuilt, kept[k]), kept[k] & ~_ID_MASK)] = kept[k]
            count = 0
    return rebuilt


@kernel
def _is_sound(slots: Array, size: int) -> bool:
    highest, empty = u64(0), 0
    for i in range(len(slots)):
        highest = max(highest, slots[i] & _ID_MASK)
        empty += slots[i] == 0
    return bool(empty > 0 and highest <= size)
