"""The texts that a person has labelled for `train(base=)`. A model gives each one that label, whatever it scores."""

from typing import NamedTuple

import numpy as np

from sortal.core import Array


class Corrections(NamedTuple):
    """The texts' hashes, from `decisions.text_keys` and sorted, and the node of each."""

    keys: Array = np.empty(0, np.uint64)
    nodes: Array = np.empty(0, np.int32)

    def find(self, keys: Array) -> Array:
        """The node of each key, or -1. There must be at least one correction."""
        places = self.keys.searchsorted(keys).clip(max=len(self.keys) - 1)
        return np.where(self.keys[places] == keys, self.nodes[places], np.int32(-1))

    def updated(self, keys: Array, nodes: Array) -> "Corrections":
        """With these added. The last node given to a text stands, and a negative one withdraws its correction."""
        keys, nodes = np.append(self.keys, keys)[::-1], np.append(self.nodes, nodes)[::-1]
        keys, last = np.unique(keys, return_index=True)
        kept = (keys != 0) & (nodes[last] >= 0)
        return Corrections(keys[kept], nodes[last][kept].astype(np.int32))

    def renumbered(self, new_nodes: Array) -> "Corrections":
        """For a revised tree, given the node that takes over from each old one, or -1."""
        nodes = new_nodes[self.nodes]
        return Corrections(self.keys[nodes >= 0], nodes[nodes >= 0])
