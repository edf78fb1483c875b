"""A crosswalk's input, the texts that describe each node, and its output, a table of matches."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sortal.core import Array, Settings
from sortal.crosswalks.shares import NodeTexts, Shares, node_shares, text_shares, top_k
from sortal.errors import InputError
from sortal.model import Classifier, Labelled
from sortal.model.background import catalogue_sample
from sortal.model.statuses import rounded_confidence
from sortal.taxonomy import Taxonomy

LEAST_SHARE = 0.01


def node_texts(tree: Taxonomy, catalogue: Labelled | None, seed: int) -> NodeTexts:
    """The tree's own names and examples, and a sample of the catalogue's entries."""
    own = tree.examples()
    texts, nodes = own["text"].combine_chunks().cast(pa.large_string()), own["node"].to_numpy()
    is_name = pc.equal(own["kind"], "name").to_numpy()
    if catalogue and catalogue.rows:
        entries = catalogue_sample(*catalogue.read(tree), seed)
        texts, nodes = pa.concat_arrays([texts, entries.texts.cast(pa.large_string())]), np.append(nodes, entries.nodes)
    if not len(texts):
        raise InputError(
            "The nodes to map have codes but no names, so there is nothing to classify. "
            "Give a taxonomy that names them, or examples with `catalogue=`."
        )
    return NodeTexts(texts, nodes, np.pad(is_name, (0, len(nodes) - len(is_name))))


def match_nodes(
    source: Taxonomy,
    texts: NodeTexts,
    target: Classifier,
    level: int | None,
    top: int,
    language: str | None,
    settings: Settings,
) -> pa.Table:
    """Each node of `source` with its `top` likeliest nodes at a level of the target's taxonomy."""
    shares = node_shares(source, text_shares(target, texts.texts, level, top, settings), texts)
    return _table(source, target.taxonomy, top_k(shares, top), language)


def _table(source: Taxonomy, target: Taxonomy, shares: Shares, language: str | None) -> pa.Table:
    """A row for each match, the likeliest first, and a row with no target for a node that has no match."""
    rows, kept = np.repeat(np.arange(len(source)), np.diff(shares.indptr)), shares.data >= LEAST_SHARE
    unmatched = np.setdiff1d(np.arange(len(source)), rows[kept])
    order = np.argsort(np.append(rows[kept], unmatched), kind="stable")
    nodes, empty = np.append(rows[kept], unmatched)[order], order >= kept.sum()

    def column(values: Array) -> pa.Array:
        return pa.array(np.pad(values[kept], (0, len(unmatched)))[order], mask=empty)

    matches = column(shares.indices)
    return pa.table(
        {
            "from_code": source.codes.take(nodes),
            "from_name": source.names_in(language).take(nodes),
            "from_level": source.levels[nodes],
            "rank": column(np.arange(len(rows)) - shares.indptr[rows] + 1),
            "to_code": target.codes.take(matches),
            "to_name": target.names_in(language).take(matches),
            "share": column(rounded_confidence(shares.data)),
        }
    )
