"""The nodes that a language model may choose from, for each text."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from sortal.consulting.protocol import Json
from sortal.core import Array
from sortal.model import Classifier

_SUGGESTED_CODES = 3
_SIBLINGS = 12
_WHOLE_TREE = 25  # A taxonomy with no more nodes than this is offered whole.


def shortlists(
    model: Classifier, level: int, texts: Sequence[str], descriptions: Sequence[Json], in_file: Array
) -> list[list[int]]:
    """For each text, some nodes down to `level` with all their ancestors, in the tree's order.

    They are the classifier's likeliest for the text and for the language model's description of it, any real codes
    that the description suggests, the siblings of the best of those, and the text's row of nodes `in_file`.
    """
    tree = model.taxonomy
    if len(offered := np.flatnonzero(tree.levels <= level)) <= _WHOLE_TREE:
        return [offered.tolist() for _ in texts]
    names, categories = ([found.get(field, "") for found in descriptions] for field in ("name", "category"))
    ranked = [
        model.ranked(pa.array(some, pa.large_string()), depth, most).nodes
        for some, most in ((names, 4), (categories, 3), (texts, 3))
        for depth in (level, max(level - 1, 1))
    ]
    if level == 1:  # With no parents to stop at, the list is longer.
        ranked += [model.ranked(pa.array(some, pa.large_string()), 1, 6).nodes for some in (names, categories, texts)]
    at_level, lists = np.append(tree.ancestors_at(level), -1), []
    for found, likeliest, own in zip(descriptions, np.hstack(ranked), in_file, strict=True):
        suggested = tree.resolve(pa.array(found.get("codes", [])[:_SUGGESTED_CODES], pa.string()))
        nodes = at_level[np.concatenate([suggested, likeliest, own])]
        nodes = nodes[nodes >= 0]
        near = _around(model, int(nodes[0]), level) if len(nodes) else np.flatnonzero(tree.levels == 1)[:_WHOLE_TREE]
        lists.append(sorted({step for node in (*nodes, *near) for step in tree.path(node)}))
    return lists


def _around(model: Classifier, node: int, level: int) -> Array:
    """A node's first children or, at the deepest level, its nearest siblings."""
    tree = model.taxonomy
    parent = node if tree.levels[node] < level and not tree.is_leaf[node] else tree.parents[node]
    family = np.flatnonzero(tree.parents == parent) if parent >= 0 else np.array([node])
    return family[np.argsort(np.abs(family - node), kind="stable")[:_SIBLINGS]]
