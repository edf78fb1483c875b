"""The training texts that a taxonomy supplies by itself."""

from collections.abc import Iterable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import ArrayLike

from sortal.taxonomy import index, wording
from sortal.taxonomy.scheme import Scheme
from sortal.taxonomy.tree import Tree, strings

# Enough of an ancestor's name to say what it is about, with room left for the node's own words.
_CONTEXT_WORDS = 12


def examples(tree: Tree, scheme: Scheme) -> pa.Table:
    """Columns `text`, `node` and `kind`: each node's name, the user's synonyms and the everyday index."""
    kinds = {"name": _names(tree), "synonym": synonyms(tree), "index": indexed(scheme)}
    return pa.concat_tables(
        table.append_column("kind", pa.repeat(kind, len(table))) for kind, table in kinds.items()
    ).combine_chunks()


def synonyms(tree: Tree) -> pa.Table:
    """The user's synonyms, a row for each."""
    lists = pc.split_pattern(tree.synonyms, "\n")
    return _table(wording.evidence(pc.list_flatten(lists)), pc.list_parent_indices(lists).to_numpy())


def indexed(scheme: Scheme) -> pa.Table:
    """The shipped index's titles and everyday names, a row for each."""
    return _pairs((text, node) for node, entry in scheme.entries for text in (entry.title, *entry.texts))


def descriptions(scheme: Scheme) -> pa.Table:
    """Realistic labelled lines for a tariff, and no rows for any other tree."""
    lines = index.labelled_lines("hs/descriptions.tsv") if scheme.is_tariff else []
    return _pairs((text, node) for text, label in lines if (node := scheme.nearest(label)) >= 0)


def outside(scheme: Scheme) -> list[str]:
    """Texts that must get no code."""
    return index.loose_names("empty.txt") + (index.loose_names("hs/services.txt") if scheme.is_tariff else [])


def _names(tree: Tree) -> pa.Table:
    """Each name as a text that stands alone: "Outros" and "De algodão" borrow from their ancestors."""
    own = wording.evidence(tree.names)
    residual = wording.is_residual(own).to_numpy(zero_copy_only=False)
    dependent = (residual | wording.is_fragment(own).to_numpy(zero_copy_only=False)) & (tree.parents >= 0)
    texts = own.to_pylist()
    for node in np.flatnonzero(dependent).tolist():  # In pre-order, so that its parent's text is ready.
        above = texts[tree.parents[node]]
        context = " ".join(above.partition(";")[0].split()[:_CONTEXT_WORDS])
        texts[node] = above if residual[node] else f"{context} {texts[node]}"
    for node in np.flatnonzero(residual & (tree.parents < 0)).tolist():
        texts[node] = texts[node] or tree.names[node].as_py()
    return _table(strings(texts), np.arange(len(tree)))


def _pairs(pairs: Iterable[tuple[str, int]]) -> pa.Table:
    distinct = list(dict.fromkeys(pairs))
    return _table(strings([text for text, _ in distinct]), [node for _, node in distinct])


def _table(texts: pa.Array, nodes: ArrayLike) -> pa.Table:
    """Texts with no letter, such as a number that stands in for a name, teach nothing and are left out."""
    table = pa.table({"text": texts, "node": np.asarray(nodes, dtype=np.int32)})
    return table.filter(pc.match_substring_regex(texts, r"\pL"))
