"""Texts whose code a person has settled, kept as hashes."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa

from sortal.core import Array, exact_keys, split_words
from sortal.core.tokeniser import with_signs
from sortal.model.rules import ALL_WORDS


class Corrections(NamedTuple):
    """Sorted keys of texts, and the node of each. Case, accents and most punctuation do not count."""

    keys: Array = np.empty(0, np.uint64)
    nodes: Array = np.empty(0, np.int32)

    def match(self, texts: pa.Array | str, folding: Array) -> Array:
        """Each text's settled node, or -1."""
        keys = _keys(texts, folding)
        places = self.keys.searchsorted(keys).clip(max=len(self.keys) - 1)
        return np.where(self.keys[places] == keys, self.nodes[places], np.int32(-1))

    def updated(self, texts: pa.Array, nodes: Array, folding: Array) -> "Corrections":
        """With these added. The last word on a text stands."""
        keys, nodes = np.append(self.keys, _keys(texts, folding))[::-1], np.append(self.nodes, nodes)[::-1]
        keys, last = np.unique(keys, return_index=True)
        return Corrections(keys[keys != 0], nodes[last][keys != 0].astype(np.int32))

    def renumbered(self, new_nodes: Array) -> "Corrections":
        """For a revised tree, given the node that takes over from each old one, or -1."""
        nodes = new_nodes[self.nodes]
        return Corrections(self.keys[nodes >= 0], nodes[nodes >= 0])


def _keys(texts: pa.Array | str, folding: Array) -> Array:
    return exact_keys(split_words(texts, with_signs(folding, "/+#%"), ALL_WORDS))
