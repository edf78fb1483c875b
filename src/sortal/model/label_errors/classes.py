"""The level of a taxonomy at which labels are judged."""

from dataclasses import dataclass

import numpy as np

from sortal.core import Array
from sortal.taxonomy import Taxonomy

FEWEST_TEXTS = 10  # A class with fewer distinct texts is rare.
_MANY_CLASSES = 2_000
_MOST_IN_RARE_CLASSES = 0.05  # A share of the texts.


@dataclass(frozen=True)
class JudgedClasses:
    """A taxonomy cut off at one level. Its nodes are called classes here, and are numbered anew.

    Like every array over nodes or classes in this package, the two here have a last entry for -1.
    """

    tree: Taxonomy
    of_node: Array  # For each node of the whole taxonomy, its class.
    nodes: Array  # For each class, its node in the whole taxonomy.

    @classmethod
    def for_labels(cls, taxonomy: Taxonomy, labels: Array) -> "JudgedClasses":
        """Cut as deep as the labels go, but above any level that has thousands of nodes and too few texts for them."""
        level = int(taxonomy.levels[labels].max(initial=1))
        while level > 1 and np.count_nonzero(taxonomy.levels <= level) > _MANY_CLASSES:
            classes = taxonomy.ancestors_at(level)[labels]
            if np.mean(np.bincount(classes)[classes] < FEWEST_TEXTS) <= _MOST_IN_RARE_CLASSES:
                break
            level -= 1
        is_kept = taxonomy.levels <= level
        kept = np.flatnonzero(is_kept)
        columns = (column.take(kept) for column in (taxonomy.codes, taxonomy.parent_codes(), taxonomy.names))
        tree = taxonomy if is_kept.all() else Taxonomy.from_rows(*columns)
        of_node = np.cumsum(is_kept) - 1  # Nodes are in pre-order, so the last kept one is the ancestor.
        return cls(tree, np.append(of_node, -1).astype(np.int32), np.append(kept, -1).astype(np.int32))


def related(tree: Taxonomy, first: Array, second: Array) -> Array:
    """Whether one node is the other or lies under it. A coarse label is not a wrong one."""
    if tree.depth == 1:
        return (first == second) & (first >= 0)  # type: ignore[no-any-return]
    return tree.contains(first, second) | tree.contains(second, first)
