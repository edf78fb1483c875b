"""How a tree's nodes map onto the columns of the weight table.

Up to three layers are trained apart and scored together. The *branch* layer tells apart the nodes down to the deepest
level that has about 2,000 of them. The *top* layer does the same for level 1, and the *fine* layer for every node of
a larger tree. Each has a last class for texts that belong nowhere in the tree.
"""

from typing import NamedTuple

import numpy as np

from sortal.core.compiled import Array
from sortal.core.intrinsics import BLOCK
from sortal.errors import InputError
from sortal.taxonomy import Taxonomy

MOST_NODES = 500_000
_MOST_BRANCHES = 2_000
_SIZE_PENALTY = 0.03  # The best of many leaves scores high by chance.


class Layer(NamedTuple):
    """One softmax. `classes` has an entry for each node, and a last one for node -1."""

    name: str
    classes: Array
    columns: Array
    weight: float
    centroid_weight: float


class Layout:
    """The layers of a tree, and the arrays by which their scores are put together."""

    def __init__(self, tree: Taxonomy, lean: bool) -> None:
        if len(tree) > MOST_NODES:
            raise InputError(f"The taxonomy has {len(tree):,} nodes, and a model holds {MOST_NODES:,}. Split it up.")
        cut = max(1, int(np.count_nonzero(np.cumsum(np.bincount(tree.levels)[1:]) <= _MOST_BRANCHES)))
        self.tree = tree
        self.branches = np.flatnonzero(tree.levels <= cut).astype(np.int32)
        self.layers: list[Layer] = []
        self.columns = -(-len(self.branches) // BLOCK) * BLOCK + 1
        has_fine, has_top = cut < tree.depth, cut > 1 and not lean
        branch_of = _classes(tree.levels <= cut)
        own = np.append(np.arange(len(self.branches)), self.columns - 1)
        self.layers.append(Layer("branch", branch_of, own, 0.16 if has_fine else 0.3, 0.0))
        top = self._add("top", _classes(tree.levels == 1), 0.14 if has_fine else 0.1, 0.0) if has_top else None
        fine = (
            self._add("fine", np.arange(len(tree) + 1, dtype=np.int32), 0.19, 0.0 if lean else 0.8)
            if has_fine
            else None
        )
        tops = top.columns[top.classes[np.append(self.branches, -1)]] if top else np.empty(0)
        fine_ends = np.where(tree.levels[self.branches] == cut, tree.ends[self.branches], self.branches + 1)
        leaves = np.flatnonzero(tree.is_leaf)
        # By branch, its node; by node, its branch; by branch, its top-level column and the end of its fine nodes;
        # by node, the end of its subtree and its first leaf; by branch, what its size costs it.
        self.arrays = (
            self.branches,
            branch_of,
            tops.astype(np.int32),
            fine_ends.astype(np.int32),
            tree.ends.copy(),
            leaves[np.searchsorted(leaves, np.arange(len(tree)))].astype(np.int32),
            (-_SIZE_PENALTY * np.log(fine_ends - self.branches)).astype(np.float32),
        )
        self.first_fine = int(fine.columns[0]) if fine else 0

    def _add(self, name: str, classes: Array, weight: float, centroid_weight: float) -> Layer:
        columns = self.columns + np.arange(classes[-1] + 1)
        self.layers.append(Layer(name, classes, columns, weight, centroid_weight))
        self.columns += len(columns)
        return self.layers[-1]


def _classes(is_class: Array) -> Array:
    """Number some nodes in order. Any other node takes the number of its nearest numbered ancestor."""
    classes: Array = (np.cumsum(np.append(is_class, True)) - 1).astype(np.int32)
    return classes
