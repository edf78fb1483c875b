"""The shape of a taxonomy: nodes numbered in depth-first order, so that a subtree is a range."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import ArrayLike, NDArray

from sortal.errors import InputError
from sortal.tables.cells import literal

MAX_DEPTH = 32

Nodes = NDArray[np.int32]


class Tree:
    """Nodes in pre-order with siblings sorted by code: the subtree of `n` is the range `[n, ends[n])`."""

    def __init__(self, codes: pa.Array, names: pa.Array, parents: Nodes, synonyms: pa.Array) -> None:
        self.codes = codes
        self.names = names
        self.synonyms = synonyms  # One string per node, with a line for each synonym.
        self.parents = _frozen(parents)
        self.levels = _frozen(levels_of(parents))
        self.ends = _frozen(np.arange(len(parents)) + _sizes(parents, self.levels))
        self.depth = int(self.levels.max(initial=0))

    def __len__(self) -> int:
        return len(self.parents)

    def __repr__(self) -> str:
        return f"<{type(self).__name__} of {len(self):,} nodes, {self.depth} deep>"

    @cached_property
    def is_leaf(self) -> NDArray[np.bool_]:
        """Whether each node has no children."""
        leaves: NDArray[np.bool_] = self.ends == np.arange(1, len(self) + 1)
        leaves.flags.writeable = False
        return leaves

    def ancestors_at(self, level: int) -> Nodes:
        """Each node's ancestor at a level, where 1 is the top. A shallower node stands for itself."""
        if level < 1:
            raise InputError(f"There is no level {level}: the top of the tree is level 1.")
        nodes = np.arange(len(self), dtype=np.int32)
        return np.maximum.accumulate(np.where(self.levels <= level, nodes, np.int32(0)))

    def path(self, node: int) -> list[int]:
        """The nodes from the top of the tree down to this one."""
        path = []
        while node >= 0:
            path.append(int(node))
            node = self.parents[node]
        return path[::-1]

    def contains(self, ancestors: ArrayLike, nodes: ArrayLike) -> NDArray[np.bool_]:
        """Whether each node is its counterpart in `ancestors` or lies under it. False where either is -1."""
        above, below = np.asarray(ancestors, dtype=np.int64), np.asarray(nodes, dtype=np.int64)
        inside: NDArray[np.bool_] = (above >= 0) & (above <= below) & (below < self.ends[above])
        return inside

    def node(self, code: str) -> int:
        """The number of the node that has exactly this code."""
        node = int(pc.index(self.codes, literal(code).cast(pa.string())).as_py())
        if node < 0:
            raise InputError(f"The taxonomy has no code {code!r}. Its codes look like {self.sample_codes()}.")
        return node

    def parent_codes(self) -> pa.Array:
        """The code of each node's parent, null at the top."""
        return self.codes.take(pa.array(self.parents, mask=self.parents < 0))

    def sample_codes(self) -> str:
        """A few codes to quote in a message."""
        nodes = self.path(int(self.levels.argmax())) if self.depth > 1 else range(min(len(self), 3))
        return ", ".join(repr(self.codes[node].as_py()) for node in nodes[:4])


def positions(values: pa.Array, among: pa.Array) -> Nodes:
    """Where each value first stands in another array, or -1."""
    found: Nodes = pc.index_in(values, value_set=among).fill_null(-1).to_numpy()
    return found


def strings(values: object) -> pa.Array:
    """A list or an Arrow array as one array of strings."""
    if isinstance(values, pa.ChunkedArray):
        values = values.combine_chunks()
    array = values if isinstance(values, pa.Array) else pa.array(values, from_pandas=True)
    return array.cast(pa.string())


def levels_of(parents: Nodes) -> Nodes:
    """Each node's level. Nodes past the depth limit, and those in or under a cycle, get `MAX_DEPTH + 1`."""
    levels = np.ones(len(parents), dtype=np.int32)
    climbing, above = np.arange(len(parents)), parents
    for _ in range(MAX_DEPTH):
        below_top = above >= 0
        climbing, above = climbing[below_top], parents[above[below_top]]
        levels[climbing] += 1
    return levels


def preorder(parents: Nodes, levels: Nodes) -> Nodes:
    """Each node's place in a depth-first walk that keeps siblings in their present order."""
    sizes = _sizes(parents, levels)
    places = np.full(len(parents) + 1, -1, dtype=np.int32)  # The spare last place is that of parent -1.
    for nodes in _by_level(levels):
        nodes = nodes[np.argsort(parents[nodes], kind="stable")]
        before = np.cumsum(sizes[nodes]) - sizes[nodes]
        eldest = np.diff(parents[nodes], prepend=-2) != 0
        places[nodes] = places[parents[nodes]] + 1 + before - np.maximum.accumulate(np.where(eldest, before, 0))
    return places[:-1]


def _sizes(parents: Nodes, levels: Nodes) -> NDArray[np.int64]:
    sizes = np.ones(len(parents), dtype=np.int64)
    for nodes in list(_by_level(levels))[:0:-1]:
        np.add.at(sizes, parents[nodes], sizes[nodes])
    return sizes


def _by_level(levels: Nodes) -> Iterator[NDArray[np.intp]]:
    return (np.flatnonzero(levels == level) for level in range(1, levels.max(initial=0) + 1))


def _frozen(values: ArrayLike) -> Nodes:
    view = np.asarray(values, dtype=np.int32).view()
    view.flags.writeable = False
    return view
