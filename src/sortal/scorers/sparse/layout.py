"""How a taxonomy's nodes map onto the columns of the weight matrix.

Up to three softmax heads are trained separately on the same features, and their scores are added:

- The branch head. *Branches* are all nodes down to the deepest level that keeps their number within 2,000.
- The top head, over level 1, if the branches go deeper than that.
- The fine head, over every node, if the tree goes deeper than the branches.

Each head has a last class for texts that belong nowhere in the tree. The heads' columns stand side by side in that
order. Model files do not store the layout, so a change to it needs a new format.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from sortal.core.compiled import Array
from sortal.core.intrinsics import LANES
from sortal.errors import InputError
from sortal.scorers.protocol import NO_NODES
from sortal.scorers.sparse.hyperparameters import Hyperparameters
from sortal.taxonomy import Taxonomy

_MOST_NODES = 500_000
_MOST_BRANCHES = 2_000
_BRANCH_PADDING = 64  # The branches' columns are padded to a multiple of this.
_SIZE_PENALTY = 0.03  # Times the log of a branch's number of nodes, since the best of many scores is high by chance.


class SoftmaxHead(NamedTuple):
    """One softmax over some of the tree's nodes."""

    name: str
    classes: Array  # The class that each node is trained as. The last entry is for node -1.
    columns: Array  # Each class's column in the weight matrix.
    weight: float  # Its share in the sum of the heads' scores.
    centroid_weight: float = 0.0  # The share of a nearest-centroid classifier that is added to it.

    def limited(self, parameters: Hyperparameters) -> Hyperparameters:
        """The hyperparameters for this head."""
        return replace(parameters, max_classes=parameters.max_top_classes) if self.name == "top" else parameters


class TreeArrays(NamedTuple):
    """What the scoring kernel knows of the tree. Branch i has column i, and nodes are numbered in pre-order."""

    branch_nodes: Array  # By branch: its node.
    # Runs of up to LANES branches with one class in the top head: the first of each, and that class's column. Both
    # end with an entry for node -1, and are empty without that head.
    run_starts: Array
    run_columns: Array
    fine_ends: Array  # By branch: the end of the range of nodes, from its own on, that count as this branch.
    size_penalties: Array  # By branch.
    branch_of: Array  # By node: itself or its nearest ancestor that is a branch.
    subtree_ends: Array  # By node.
    default_leaves: Array  # By node: the leaf to guess if no node under it scores. See `Taxonomy.default_leaves`.
    no_code_column: int  # Of the branch head.
    first_fine_column: int  # 0 without a fine head.
    columns: int


class Layout:
    """The heads of a tree. A large corpus gets no top head and no centroids, which saves time."""

    def __init__(self, tree: Taxonomy, large_corpus: bool) -> None:
        if len(tree) > _MOST_NODES:
            raise InputError(f"The taxonomy has {len(tree):,} nodes, and a model holds {_MOST_NODES:,}. Split it up.")
        self.tree = tree
        depth = max(1, int(np.count_nonzero(np.cumsum(np.bincount(tree.levels)[1:]) <= _MOST_BRANCHES)))
        self.branches = np.flatnonzero(tree.levels <= depth).astype(np.int32)
        has_fine, has_top = depth < tree.depth, depth > 1 and not large_corpus
        no_code_column = -(-len(self.branches) // _BRANCH_PADDING) * _BRANCH_PADDING
        branch_of, columns = _classes(tree.levels <= depth), np.append(np.arange(len(self.branches)), no_code_column)
        self.heads = [SoftmaxHead("branch", branch_of, columns, 0.16 if has_fine else 0.3)]
        top = self._add("top", tree.levels == 1, 0.14 if has_fine else 0.1) if has_top else None
        fine = self._add("fine", tree.levels > 0, 0.19, 0.0 if large_corpus else 0.8) if has_fine else None
        top_columns = top.columns[top.classes[np.append(self.branches, -1)]] if top else NO_NODES
        run_starts = np.flatnonzero(np.diff(top_columns, prepend=-1) | (np.arange(len(top_columns)) % LANES == 0))
        fine_ends = np.where(tree.levels[self.branches] == depth, tree.ends[self.branches], self.branches + 1)
        self.arrays = TreeArrays(
            branch_nodes=self.branches,
            run_starts=run_starts.astype(np.int32),
            run_columns=top_columns[run_starts].astype(np.uint32),
            fine_ends=fine_ends.astype(np.int32),
            size_penalties=(-_SIZE_PENALTY * np.log(fine_ends - self.branches)).astype(np.float32),
            branch_of=branch_of,
            subtree_ends=tree.ends.copy(),
            default_leaves=tree.default_leaves,
            no_code_column=no_code_column,
            first_fine_column=int(fine.columns[0]) if fine else 0,
            columns=self.columns,
        )

    @property
    def columns(self) -> int:
        return int(self.heads[-1].columns[-1]) + 1

    def _add(self, name: str, is_class: Array, weight: float, centroid_weight: float = 0.0) -> SoftmaxHead:
        classes = _classes(is_class)
        columns = self.columns + np.arange(classes[-1] + 1)
        self.heads.append(SoftmaxHead(name, classes, columns, weight, centroid_weight))
        return self.heads[-1]


def _classes(is_class: Array) -> Array:
    """Number some nodes in order, then node -1. Any other node takes the number of its nearest numbered ancestor."""
    classes: Array = (np.cumsum(np.append(is_class, True)) - 1).astype(np.int32)
    return classes
