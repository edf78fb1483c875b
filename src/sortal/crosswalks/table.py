"""`crosswalk`: from two taxonomies or models to a table of matches."""

import os
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sortal.core import Array, Progress, Settings
from sortal.crosswalks.shares import Shares, best_of, node_shares, text_shares
from sortal.errors import InputError
from sortal.model import Choices, Classifier, Labelled, open_model
from sortal.model.archive import MAGIC
from sortal.model.background import catalogue_sample
from sortal.model.training import Material, train_model
from sortal.tables import ReadOptions
from sortal.taxonomy import Taxonomy

LEAST_SHARE = 0.01


def crosswalk(
    source: Any,
    target: Any,
    *,
    catalogue: Any = None,
    level: int | None = None,
    top: int = 3,
    text: Any = None,
    label: str | None = None,
    language: str | None = None,
    threads: int | None = None,
    seed: int = 0,
    sheet: str | None = None,
    encoding: str | None = None,
    progress: Progress | None = None,
) -> pa.Table:
    """Each node of `source` with its `top` likeliest nodes at a `level` of `target`, and their shares.

    Either is a taxonomy, a model, the file of one, or "hs". `catalogue` holds examples of the source's nodes.
    """
    Choices(top=top)  # Checks it.
    settings, options = Settings(seed, threads=threads, progress=progress or Progress()), ReadOptions(sheet, encoding)
    tree = open_model(source).taxonomy if _is_model(source) else Taxonomy.read(source, options)
    entries = None if catalogue is None else Labelled.catalogue(catalogue, text, label, options)
    texts, nodes, is_name = _descriptions(tree, entries, seed)
    if _is_model(target) or (isinstance(target, str) and target == "hs"):
        classifier = open_model(target)
    else:
        classifier = train_model(Material(taxonomy=Taxonomy.read(target, options)), settings)
    shares = node_shares(tree, text_shares(classifier, texts, level, top, settings), nodes, is_name)
    return _table(tree, classifier.taxonomy, best_of(shares, top), language)


def _is_model(given: Any) -> bool:
    if not isinstance(given, str | os.PathLike):
        return isinstance(given, Classifier)
    path = os.path.expanduser(given)  # noqa: PTH111 - unlike Path's, it never raises
    if given == "hs" or not (os.path.isfile(path) and os.access(path, os.R_OK)):  # noqa: PTH113
        return path.endswith(".sortal")
    with open(path, "rb") as file:  # noqa: PTH123
        return path.endswith(".sortal") or file.read(len(MAGIC)) == MAGIC


def _descriptions(tree: Taxonomy, catalogue: Labelled | None, seed: int) -> tuple[pa.Array, Array, Array]:
    """The texts that describe the tree's nodes, their nodes, and which of them are names."""
    own = tree.examples()
    texts, nodes = own["text"].combine_chunks().cast(pa.large_string()), own["node"].to_numpy()
    is_name = pc.equal(own["kind"], "name").to_numpy()
    if catalogue and catalogue.rows:
        entries = catalogue_sample(*catalogue.read(tree), 0, seed)
        texts, nodes = pa.concat_arrays([texts, entries.texts.cast(pa.large_string())]), np.append(nodes, entries.nodes)
    if not len(texts):
        raise InputError(
            "The nodes to map have codes but no names, so there is nothing to classify. "
            "Give a taxonomy that names them, or examples with --catalogue."
        )
    return texts, nodes, np.pad(is_name, (0, len(nodes) - len(is_name)))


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
            "share": column(np.floor(shares.data * 10_000 + 1e-6) / 10_000),
        }
    )
