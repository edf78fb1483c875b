"""Residual nodes, such as "Other" and "Outros", which hold whatever their siblings do not name."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from sortal.tables.cells import floats_of
from sortal.taxonomy.names import is_fragment, is_residual, mentions_residue
from sortal.taxonomy.tree import Nodes, Tree, strings

_PARTS = r"(?i)(?:^|[;:,] )(?:parts|partes)\b|; .*\bparts (?:thereof|of|for)\b"
_WHOLE = r"(?i)^(?:parts|other) \S|;"  # Begins as a fragment does, but says what the goods are.
_LONGEST_STEP = 50  # Characters of an ancestor's name in a path.


def default_leaves(tree: Tree) -> Nodes:
    """For each node, the leaf to guess when a text says no more: by the residual child, or else by the first.

    The residual child is the last that is named as one or that, as in a tariff, is numbered 80, 90 or 99 after its
    parent. One that holds a machine's parts does not count.
    """
    nodes = np.arange(len(tree), dtype=np.int32)
    children = np.where(tree.is_leaf, nodes, nodes + 1)
    if tree.depth > 1:
        numbered = _extends_parent(tree) & _matches(tree.codes, r"(?:9|[89]0+)$")
        residuals = nodes[
            (mentions_residue(tree.names).to_numpy(zero_copy_only=False) | numbered) & (tree.parents >= 0)
        ]
        residuals = residuals[~_matches(tree.names.take(residuals), _PARTS)]
        np.maximum.at(children, tree.parents[residuals], residuals)
    leaves: Nodes = children
    for _ in range(tree.depth - 2):
        leaves = children[leaves]
    return leaves


def with_paths(tree: Tree, names: pa.Array) -> pa.Array:
    """Names that say nothing alone, after their ancestors': "Café torrado > Outros", "Camisetas > De algodão"."""
    dependent = _flags(is_residual(names)) & _matches(names, r"\pL")
    dependent |= _flags(is_fragment(names)) & _extends_parent(tree) & ~_matches(names, _WHOLE)
    dependent &= tree.parents >= 0
    if not dependent.any():
        return names
    own, paths = names.to_pylist(), names.to_pylist()
    for node in np.flatnonzero(dependent).tolist():  # In pre-order: parents come first.
        parent = tree.parents[node]
        above = paths[parent] if dependent[parent] else _shortened(own[parent])
        paths[node] = above if own[node] == own[parent] and dependent[parent] else f"{above} > {own[node]}"
    return strings(paths)


def _shortened(name: str) -> str:
    return (
        name.rstrip(".:") if len(name) <= _LONGEST_STEP else name[:_LONGEST_STEP].rsplit(" ", 1)[0].rstrip(",;") + "…"
    )


def _extends_parent(tree: Tree) -> NDArray[np.bool_]:
    """Whether each code is a number of at least five digits that begins with the same four as its parent's."""
    heads = floats_of(pc.utf8_slice_codeunits(tree.codes, 0, 4).dictionary_encode().indices)
    same: NDArray[np.bool_] = (heads == heads[tree.parents]) & (tree.parents >= 0)
    return same & _matches(tree.codes, r"^\d{5,}$")


def _matches(texts: pa.Array, pattern: str) -> NDArray[np.bool_]:
    return _flags(pc.match_substring_regex(texts, pattern))


def _flags(booleans: pa.Array) -> NDArray[np.bool_]:
    """Arrow's `to_numpy` would import pandas, which takes longer than loading a model."""
    return floats_of(booleans) > 0
