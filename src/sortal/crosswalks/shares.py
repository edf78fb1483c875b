"""For each node of one tree, the shares of its texts that a model of another tree gives to each of its nodes."""

from typing import TypeAlias

import numpy as np
import pyarrow as pa
from scipy import sparse

from sortal.core import Array, Settings, in_order
from sortal.model import Classifier
from sortal.model.classifier import slices
from sortal.taxonomy import Taxonomy

Shares: TypeAlias = (
    sparse.csr_array
)  # Each row adds up to at most one; the rest is doubt, or has no place in the target.
_ANSWERS = 5  # Counted for each text, at least.
_CONTEXT = 20  # The matches of a parent that its leaves hear of.
_INHERITED = 0.35  # The part of a leaf's shares that always follows its parent.
_SURPRISE = 0.02  # A match gains where the parent gives it more than this.


def text_shares(target: Classifier, texts: pa.Array, level: int | None, top: int, settings: Settings) -> Shares:
    """Texts by target nodes: the confidence of each text's likeliest few."""
    parts = []
    settings.progress.begin("Classifying", len(texts))
    rankings = in_order(lambda some: target.ranked(some, level, max(top, _ANSWERS)), slices(texts), settings.threads)
    for nodes, confidences in rankings:
        cells = np.nonzero(nodes >= 0)
        parts.append(Shares((confidences[cells], (cells[0], nodes[cells])), (len(nodes), len(target.taxonomy))))
        settings.progress.advance(len(nodes))
    return sparse.vstack(parts, "csr", np.float64)


def node_shares(tree: Taxonomy, shares: Shares, nodes: Array, is_name: Array) -> Shares:
    """Source nodes by target nodes, from the shares of texts that describe `nodes`.

    A node's name counts as much as all its examples. A leaf is read in the light of its parent, and an inner node is
    the mean of its own texts and its leaves.
    """
    kinds = 2 * nodes.astype(np.int64) + is_name
    own = _means(nodes, np.arange(len(nodes)), 1 / np.bincount(kinds)[kinds], (len(tree), len(nodes))) @ shares
    described = np.bincount(nodes, minlength=len(tree)) > 0
    upward = _upward(tree, described)
    has_parent = np.flatnonzero(tree.is_leaf & (tree.parents >= 0))
    parents = _means(has_parent, tree.parents[has_parent], np.ones(len(has_parent)), (len(tree), len(tree)))
    return upward @ _in_context(own, parents @ best_of(upward @ own, _CONTEXT))


def best_of(shares: Shares, most: int) -> Shares:
    """Only the `most` largest of each row, which are stored largest first."""
    rows = np.repeat(np.arange(shares.shape[0]), np.diff(shares.indptr))
    order = np.lexsort((shares.indices, -shares.data.round(9), rows))
    kept = order[np.arange(len(order)) - shares.indptr[rows] < most]
    starts = np.append(0, np.minimum(np.diff(shares.indptr), most).cumsum())
    return Shares((shares.data[kept], shares.indices[kept], starts), shares.shape)


def _in_context(own: Shares, context: Shares) -> Shares:
    """The doubt that a node's own texts leave goes where its parent goes, and answers that suit the parent gain."""
    own = own * np.where(np.diff(context.indptr), 1 - _INHERITED, 1)[:, None]
    filled = (own + context * (1 - own.sum(axis=1)).clip(min=0)[:, None]).tocsr()
    favoured = context.copy()
    favoured.data = np.sqrt(1 + favoured.data / _SURPRISE) - 1
    pulled = filled + filled * favoured
    return (pulled * (filled.sum(axis=1) / pulled.sum(axis=1).clip(min=1e-12))[:, None]).tocsr()


def _upward(tree: Taxonomy, described: Array) -> Shares:
    """Nodes by nodes: weights that give half to an inner node's own texts, and half to the leaves under it."""
    below: Array = np.flatnonzero(tree.is_leaf)
    above = below
    pairs = [(np.flatnonzero(described & ~tree.is_leaf),) * 2]
    while len(below):
        pairs.append((above, below))
        climbing = (tree.parents[above] >= 0) & described[below]
        above, below = tree.parents[above[climbing]], below[climbing]
    rows, columns = map(np.concatenate, zip(*pairs, strict=True))
    kinds = 2 * rows.astype(np.int64) + (rows == columns)
    return _means(rows, columns, 1 / np.bincount(kinds)[kinds], (len(tree), len(tree)))


def _means(rows: Array, columns: Array, weights: Array, shape: tuple[int, int]) -> Shares:
    """A matrix of weights that add up to one in each row that has any."""
    return Shares((weights / np.bincount(rows, weights)[rows], (rows, columns)), shape)
