"""For each node of one tree, the shares of its texts that a model of another tree gives to each of its nodes."""

from typing import NamedTuple, TypeAlias

import numpy as np
import pyarrow as pa
from scipy import sparse

from sortal.core import Array, Settings, in_order
from sortal.model import Classifier
from sortal.model.classifier import slices
from sortal.taxonomy import Taxonomy

# Rows by target nodes. A row adds up to at most one: the rest is uncertainty, or has no place in the target.
Shares: TypeAlias = sparse.csr_array

_MIN_ANSWERS = 5  # The fewest candidate nodes that are counted for each text.
_PARENT_MATCHES = 20  # How many of a parent's best matches influence its leaves.
_PARENT_WEIGHT = 0.35  # The least part of a leaf's shares that is copied from its parent.
_BOOST_SCALE = 0.02  # A leaf's match is multiplied by sqrt(1 + the parent's share of it / this), then renormalised.


class NodeTexts(NamedTuple):
    """Texts that describe a tree's nodes: for each, its node, and whether it is the node's name or an example."""

    texts: pa.Array
    nodes: Array
    is_name: Array


def text_shares(target: Classifier, texts: pa.Array, level: int | None, top: int, settings: Settings) -> Shares:
    """Texts by target nodes: the confidence of each text's likeliest few."""
    parts = []
    settings.progress.begin("Classifying", len(texts))
    rankings = in_order(
        lambda some: target.ranked(some, level, max(top, _MIN_ANSWERS)), slices(texts), settings.threads
    )
    for nodes, confidences in rankings:
        cells = np.nonzero(nodes >= 0)
        parts.append(Shares((confidences[cells], (cells[0], nodes[cells])), (len(nodes), len(target.taxonomy))))
        settings.progress.advance(len(nodes))
    return sparse.vstack(parts, "csr", np.float64)


def node_shares(tree: Taxonomy, shares: Shares, texts: NodeTexts) -> Shares:
    """Source nodes by target nodes, from the `text_shares` of the texts that describe the source's nodes.

    A node's name counts as much as all its examples. A leaf's shares are smoothed towards its parent's, and an
    inner node's are the mean of its own texts and its leaves.
    """
    nodes = texts.nodes
    strata = 2 * nodes.astype(np.int64) + texts.is_name
    own = (
        _row_normalised(nodes, np.arange(len(nodes)), 1 / np.bincount(strata)[strata], (len(tree), len(nodes))) @ shares
    )
    described = np.bincount(nodes, minlength=len(tree)) > 0
    subtree_weights = _subtree_weights(tree, described)
    has_parent = np.flatnonzero(tree.is_leaf & (tree.parents >= 0))
    parents = _row_normalised(has_parent, tree.parents[has_parent], np.ones(len(has_parent)), (len(tree), len(tree)))
    return subtree_weights @ _smoothed_by_parent(own, parents @ top_k(subtree_weights @ own, _PARENT_MATCHES))


def top_k(shares: Shares, most: int) -> Shares:
    """Only the `most` largest of each row, which are stored largest first."""
    rows = np.repeat(np.arange(shares.shape[0]), np.diff(shares.indptr))
    order = np.lexsort((shares.indices, -shares.data.round(9), rows))
    kept = order[np.arange(len(order)) - shares.indptr[rows] < most]
    starts = np.append(0, np.minimum(np.diff(shares.indptr), most).cumsum())
    return Shares((shares.data[kept], shares.indices[kept], starts), shares.shape)


def _smoothed_by_parent(own: Shares, parent: Shares) -> Shares:
    """Give the share that a node's own texts leave unassigned to its parent's matches, then boost those matches."""
    own = own * np.where(np.diff(parent.indptr), 1 - _PARENT_WEIGHT, 1)[:, None]
    filled = (own + parent * (1 - own.sum(axis=1)).clip(min=0)[:, None]).tocsr()
    boost = parent.copy()
    boost.data = np.sqrt(1 + boost.data / _BOOST_SCALE) - 1
    boosted = filled + filled * boost
    return (boosted * (filled.sum(axis=1) / boosted.sum(axis=1).clip(min=1e-12))[:, None]).tocsr()


def _subtree_weights(tree: Taxonomy, described: Array) -> Shares:
    """Nodes by nodes: weights that give half to an inner node's own texts, and half to the leaves under it."""
    below: Array = np.flatnonzero(tree.is_leaf)
    above = below
    pairs = [(np.flatnonzero(described & ~tree.is_leaf),) * 2]
    while len(below):
        pairs.append((above, below))
        climbing = (tree.parents[above] >= 0) & described[below]
        above, below = tree.parents[above[climbing]], below[climbing]
    rows, columns = map(np.concatenate, zip(*pairs, strict=True))
    strata = 2 * rows.astype(np.int64) + (rows == columns)
    return _row_normalised(rows, columns, 1 / np.bincount(strata)[strata], (len(tree), len(tree)))


def _row_normalised(rows: Array, columns: Array, weights: Array, shape: tuple[int, int]) -> Shares:
    """A matrix of weights that add up to one in each row that has any."""
    return Shares((weights / np.bincount(rows, weights)[rows], (rows, columns)), shape)
