"""The training texts that a taxonomy supplies by itself."""

from collections.abc import Iterable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import ArrayLike

from sortal.taxonomy.names import is_fragment, is_residual, training_texts
from sortal.taxonomy.schemes import Scheme
from sortal.taxonomy.tree import Tree, strings

# Enough of an ancestor's name to say what it is about, with room left for the node's own words.
_CONTEXT_WORDS = 12


def examples(tree: Tree, scheme: Scheme) -> pa.Table:
    """Columns `text`, `node` and `kind`: each node's name, the user's synonyms and the everyday index."""
    kinds = {"name": _names(tree, scheme), "synonym": synonyms(tree), "index": indexed(scheme)}
    return pa.concat_tables(
        table.append_column("kind", pa.repeat(kind, len(table))) for kind, table in kinds.items()
    ).combine_chunks()


def synonyms(tree: Tree) -> pa.Table:
    """The user's synonyms, a row for each."""
    lists = pc.split_pattern(tree.synonyms, "\n")
    return _table(training_texts(pc.list_flatten(lists)), pc.list_parent_indices(lists).to_numpy())


def indexed(scheme: Scheme) -> pa.Table:
    """The shipped index's titles and everyday names, a row for each."""
    titles = ((entry.title, node) for node, entry in scheme.entries)
    names = ((text, scheme.narrowest(text, node)) for node, entry in scheme.entries for text in entry.texts)
    return _pairs([*titles, *names])


def descriptions(scheme: Scheme) -> pa.Table:
    """The scheme's realistic labelled texts, a row for each."""
    return _pairs(scheme.descriptions())


def _names(tree: Tree, scheme: Scheme) -> pa.Table:
    """Each name as a text that stands alone: "Outros" and "De algodão" borrow from their ancestors."""
    own = training_texts(tree.names)
    residual = is_residual(own).to_numpy(zero_copy_only=False)
    dependent = residual | is_fragment(own).to_numpy(zero_copy_only=False)
    dependent |= scheme.incomplete_names(own)
    texts = own.to_pylist()
    contexts: dict[int, str] = {}
    for node in np.flatnonzero(dependent & (tree.parents >= 0)).tolist():  # In pre-order: parents come first.
        parent = int(tree.parents[node])
        context = contexts.get(parent) or _opening(texts[parent], _CONTEXT_WORDS)
        contexts[node] = context if residual[node] else f"{context} {_opening(texts[node], _CONTEXT_WORDS // 2)}"
        texts[node] = texts[parent] if residual[node] else f"{context} {texts[node]}"
    named = _table(strings(texts), np.arange(len(tree)))
    # A node with no words left keeps its name as it stands, unless that is only its code.
    rest = np.setdiff1d(np.arange(len(tree)), named["node"].to_numpy()).astype(np.int32)
    unchanged = pa.table({"text": tree.names.take(rest), "node": rest})
    return pa.concat_tables([named, unchanged.filter(pc.not_equal(unchanged["text"], tree.codes.take(rest)))])


def _opening(text: str, words: int) -> str:
    return " ".join(text.partition(";")[0].split()[:words])


def _pairs(pairs: Iterable[tuple[str, int]]) -> pa.Table:
    distinct = list(dict.fromkeys(pairs))
    return _table(strings([text for text, _ in distinct]), [node for _, node in distinct])


def _table(texts: pa.Array, nodes: ArrayLike) -> pa.Table:
    """Texts and their nodes, less the texts that have no letter."""
    table = pa.table({"text": texts, "node": np.asarray(nodes, dtype=np.int32)})
    return table.filter(pc.match_substring_regex(texts, r"\pL"))
