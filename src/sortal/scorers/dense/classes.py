"""The nodes that the dense scorer tells apart, and a class-balanced sample of texts."""

import zlib
from functools import cached_property

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from sortal.errors import InputError
from sortal.taxonomy import Taxonomy

Nodes = NDArray[np.int32]
MOST_CLASSES = 5_000


class Classes:
    """A tree cut at the deepest level that leaves at most `MOST_CLASSES` nodes, with any labelled nodes above it."""

    def __init__(self, tree: Taxonomy, labelled: Nodes | None = None) -> None:
        cuts = [(tree.levels == level) | (tree.is_leaf & (tree.levels < level)) for level in range(1, tree.depth + 1)]
        self.level = sum(int(cut.sum()) <= MOST_CLASSES for cut in cuts)
        if not self.level:
            raise InputError(
                f"An encoder tells up to {MOST_CLASSES:,} classes apart, and the top level has {cuts[0].sum():,}. "
                "Group them in a taxonomy, or leave out `encoder=`."
            )
        chosen = cuts[self.level - 1]
        if labelled is not None:
            chosen[labelled[tree.levels[labelled] < self.level]] = True
        self.tree, self.nodes = tree, np.flatnonzero(chosen).astype(np.int32)

    def __len__(self) -> int:
        return len(self.nodes)

    @cached_property
    def of(self) -> Nodes:
        """Each node's place among the classes, or -1 for a node above them."""
        places = np.full(len(self.tree), -1, np.int32)
        places[self.nodes] = np.arange(len(self))
        return places[self.tree.ancestors_at(self.level)]

    def under(self, nodes: Nodes) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
        """The range of classes in each node's subtree."""
        return self.nodes.searchsorted(nodes), self.nodes.searchsorted(self.tree.ends[nodes])


def balanced_sample(texts: pa.Array, classes: Nodes, most: int) -> NDArray[np.intp]:
    """Rows of up to `most` distinct texts, equally many for each class where it has them. Their order plays no part."""
    keys = np.array([zlib.crc32(text) for text in texts.cast(pa.large_binary()).to_pylist()], np.int64)
    pairs, rows = np.unique(classes.astype(np.int64) << 32 | keys, return_index=True)
    pairs, rows = pairs[pairs >= 0], rows[pairs >= 0]
    ranks = np.arange(len(rows)) - np.searchsorted(pairs >> 32, pairs >> 32)
    return rows[np.sort(np.lexsort((keys[rows], ranks))[:most])]
