"""The nodes that a language model may choose from, for each text."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from sortal.consulting.protocol import Json
from sortal.core import Array
from sortal.model import Classifier

_CANDIDATES, _FLAT_CANDIDATES = 4, 6  # For each wording of an item.
_FAINT = 0.15  # A candidate is left out if its confidence is under this share of the best one's.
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
    wordings = [pa.array(some, pa.large_string()) for some in (names, categories, texts)]
    if level == 1:  # Classes without paths take few tokens, so more are listed.
        ranked = [_likeliest(model, wordings, 1, _FLAT_CANDIDATES, 0)]
    else:
        ranked = [_likeliest(model, wordings, depth, _CANDIDATES, _FAINT) for depth in (level, level - 1)]
    at_level, lists = np.append(tree.ancestors_at(level), -1), []
    codes = pa.array([found.get("codes", []) for found in descriptions], pa.list_(pa.string()))
    suggestions = np.split(tree.resolve(codes.flatten()), codes.offsets.to_numpy()[1:-1])
    for suggested, likeliest, own in zip(suggestions, np.hstack(ranked), in_file, strict=True):
        nodes = at_level[np.concatenate([suggested, likeliest, own])]
        nodes = nodes[nodes >= 0]
        near = _around(model, int(nodes[0]), level) if len(nodes) else np.flatnonzero(tree.levels == 1)[:_WHOLE_TREE]
        lists.append(sorted({step for node in (*nodes, *near) for step in tree.path(node)}))
    return lists


def _likeliest(model: Classifier, wordings: list[pa.Array], level: int, most: int, faint: float) -> Array:
    """A row of nodes for each item, with -1 in place of the faint ones."""
    rankings = [model.ranked(texts, level, most) for texts in wordings]
    nodes, confidences = (np.hstack(parts) for parts in zip(*rankings, strict=True))
    return np.where(confidences >= faint * confidences.max(axis=1, keepdims=True), nodes, -1)


def _around(model: Classifier, node: int, level: int) -> Array:
    """A node's first children or, at the deepest level, its nearest siblings."""
    tree = model.taxonomy
    parent = node if tree.levels[node] < level and not tree.is_leaf[node] else tree.parents[node]
    family = np.flatnonzero(tree.parents == parent) if parent >= 0 else np.array([node])
    return family[np.argsort(np.abs(family - node), kind="stable")[:_SIBLINGS]]
