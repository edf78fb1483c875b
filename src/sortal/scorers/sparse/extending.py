"""Fine-tuning: a trained scorer learns new rows, and a revised tree, without the rows that it was trained on.

IDFs stay as they were. Each token's row of weights is trained as one feature, from its stored Adagrad sum, so that
well-known words hardly move and new ones move freely.
"""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from sortal.core.cleaning import cleaned
from sortal.core.compiled import Array
from sortal.core.key_table import KeyTable, frozen
from sortal.core.ragged import take_lists
from sortal.core.settings import Settings
from sortal.core.tokeniser import split_words
from sortal.scorers.sparse.features import BIGRAM, CONTEXT_WEIGHTS, REAL_ROWS, context, stem_keys, subwords
from sortal.scorers.sparse.layout import Layout, SoftmaxHead
from sortal.scorers.sparse.lexicon import IDF_STEP, Lexicon
from sortal.scorers.sparse.scorer import SparseScorer
from sortal.scorers.sparse.sgd import SoftmaxSGD, SparseRows
from sortal.scorers.sparse.spelling import rejoin
from sortal.scorers.sparse.weights import MAX_ROW_ENTRIES, Weights, packed, pruned
from sortal.taxonomy import Taxonomy

_EPOCHS, _LEARNING_RATE, _MARGIN, _MAX_CLASSES, _PRUNE_BELOW = 4, 5.0, 8.0, 256, 0.1
_NEW_CLASS_WEIGHT = 1.5  # The sample weight of a row whose class starts with no weights.


class NodeMapping(NamedTuple):
    """For each node of the old tree, its number in the new one, or -1."""

    same: Array  # The node itself.
    successors: Array  # The node itself, or else the one that takes over its texts.


class _NewRows(NamedTuple):
    texts: pa.Array
    nodes: Array
    weights: Array


def extended(
    scorer: SparseScorer, tree: Taxonomy, mapping: NodeMapping, texts: pa.Array, nodes: Array, settings: Settings
) -> SparseScorer:
    """The scorer after learning these rows."""
    scorer.lexicon.check_intact()
    old, layout = scorer.lexicon, Layout(tree, scorer.lexicon.parameters.large_corpus)
    lexicon, row_map = _grown(old, texts)
    matrix = row_map @ (scorer.weights.matrix(scorer.layout.columns) @ _column_map(scorer.layout, layout, mapping))
    old_tokens = np.append(np.arange(old.words.size), lexicon.words.size + np.arange(old.derived.size))
    adagrad_sums = np.zeros(len(lexicon), np.float32)
    adagrad_sums[old_tokens] = scorer.weights.adagrad_sums()
    if len(nodes):
        row_weights = np.where(np.isin(nodes, mapping.successors), 1.0, _NEW_CLASS_WEIGHT).astype(np.float32)
        matrix = matrix + _changes(lexicon, layout, matrix, adagrad_sums, _NewRows(texts, nodes, row_weights), settings)
    matrix = pruned(matrix.tocsr(), _PRUNE_BELOW, MAX_ROW_ENTRIES)
    weights = Weights.of(np.diff(matrix.indptr), [packed(matrix)], adagrad_sums)
    return SparseScorer(lexicon, weights, layout, scorer.inverse_temperature)


def _column_map(old: Layout, new: Layout, mapping: NodeMapping) -> Any:
    """A matrix of old columns by new. A new class gets the mean of the classes in which its nodes used to be."""
    from scipy.sparse import csr_array

    before, gone = np.append(np.flatnonzero(mapping.same >= 0), -1), np.flatnonzero(mapping.same < 0)
    after = np.append(mapping.same[before[:-1]], -1)
    earlier = {head.name: head for head in old.heads}
    matrix = csr_array((old.columns, new.columns), dtype=np.float32)
    for head in new.heads:
        source = earlier.get(head.name, old.heads[-1])
        classes = head.classes[after]
        # A class that is a kept node follows that node alone; a new parent follows the nodes moved under it.
        is_class = np.append(np.diff(head.classes, prepend=-1)[after[:-1]] > 0, True)
        used = is_class | ~np.isin(classes, classes[is_class])
        origins, targets = source.columns[source.classes[before[used]]], head.columns[classes[used]]
        shares = (head.weight / source.weight / np.bincount(targets)[targets]).astype(np.float32)
        matrix = matrix + csr_array((shares, (origins, targets)), shape=matrix.shape)
        # A class that is gone adds its weights to its successor's, or to those of the texts that get no code.
        ended = gone[np.diff(source.classes, prepend=-1)[gone] > 0]
        indices = source.columns[source.classes[ended]], head.columns[head.classes[mapping.successors[ended]]]
        shares = np.full(len(ended), head.weight / source.weight, np.float32)
        matrix = matrix + csr_array((shares, indices), shape=matrix.shape)
    return matrix


def _grown(old: Lexicon, texts: pa.Array) -> tuple[Lexicon, Any]:
    """The lexicon with the texts' words and context features, and a matrix that maps old tokens' rows to the new.

    A new word starts as the sum of its known subwords, and a new context feature at zero.
    """
    from scipy.sparse import csr_array, eye_array, vstack

    parameters, split = old.parameters, split_words(cleaned(texts), old.folding)
    words, derived = (KeyTable(frozen(table.slots), table.size) for table in (old.words, old.derived))
    ids, fresh = words.add(split.hashes)
    idf, new, stems = frozen(np.append(old.idf, np.full(len(fresh), old.idf.max()))), split.take(fresh), old.stems
    if parameters.skipgram_window:
        stems = frozen(np.append(stems, stem_keys(new.letter_starts, new.letters)))
    starts, ids, _ = rejoin(split.row_starts, ids, split.hashes, split.shapes, words, idf, parameters.min_idf_to_join)
    derived.add(context(starts, ids, REAL_ROWS, stems, parameters).keys)
    parts = subwords(split, fresh, parameters)
    known = old.derived.find(parts.keys)
    inherited = csr_array(
        (parts.weights * (known >= 0), old.words.size + known.clip(0), parts.starts), shape=(len(fresh), len(old) + 1)
    )
    same = eye_array(len(old), dtype=np.float32, format="csr")
    blank = csr_array((derived.size - old.derived.size, len(old)), dtype=np.float32)
    row_map = vstack([same[: old.words.size], inherited[:, :-1], same[old.words.size :], blank], format="csr")
    words, derived = (table.renumbered(np.arange(table.size), table.size) for table in (words, derived))
    squared_norms = frozen(np.append(old.squared_norms, np.full(len(fresh), old.squared_norms[-1])))
    return replace(old, words=words, derived=derived, idf=idf, squared_norms=squared_norms, stems=stems), row_map


def _changes(
    lexicon: Lexicon, layout: Layout, matrix: Any, adagrad_sums: Array, rows: _NewRows, settings: Settings
) -> Any:
    """What the rows add to the weights. `adagrad_sums` is updated in place."""
    from scipy.sparse import csr_array, diags_array, eye_array

    tokens = lexicon.tokens(rows.texts)
    used, features = np.unique(tokens.ids, return_inverse=True)
    # Stored weights have the TF-IDF values and the head's weight multiplied in. Training needs them divided out.
    word_norms = np.sqrt(lexicon.squared_norms.take(used, mode="clip"))
    rare_bigram = float(lexicon.idf.max()) * IDF_STEP * CONTEXT_WEIGHTS[BIGRAM]
    norms = np.where(used < lexicon.words.size, word_norms, rare_bigram).astype(np.float32)
    vectors = SparseRows(tokens.starts, features.astype(np.int32), tokens.values * norms[features])
    parameters = replace(lexicon.parameters, learning_rate=_LEARNING_RATE, margin=_MARGIN, max_classes=_MAX_CLASSES)
    change, sums_before = csr_array((len(used), layout.columns), dtype=np.float32), adagrad_sums[used]
    settings.progress.begin("Training", len(rows.nodes) * len(layout.heads))
    for head in reversed(layout.heads):  # The branch head comes last, since its Adagrad sums are the ones kept.
        columns = eye_array(layout.columns, dtype=np.float32, format="csr")[head.columns]
        start = pruned((diags_array(1 / (norms * head.weight)) @ matrix[used] @ columns.T).tocsr(), 0, _MAX_CLASSES)
        model = SoftmaxSGD(len(used), len(head.columns), parameters, 1 << 30)
        model.warm_start(start, sums_before)
        _train(model, head, vectors, rows, settings)
        change = change + diags_array(norms * head.weight) @ (model.weights(np.arange(len(used))) - start) @ columns
        adagrad_sums[used] = model.adagrad_sums
    return eye_array(len(lexicon), dtype=np.float32, format="csr")[used].T @ change


def _train(model: SoftmaxSGD, head: SoftmaxHead, vectors: SparseRows, rows: _NewRows, settings: Settings) -> None:
    random = np.random.default_rng(settings.seed)
    for _ in range(settings.epochs or _EPOCHS):
        order = random.permutation(len(rows.nodes))
        starts, features = take_lists(vectors.starts, vectors.features, order)
        _, values = take_lists(vectors.starts, vectors.values, order)
        model.partial_fit(SparseRows(starts, features, values), head.classes[rows.nodes[order]], rows.weights[order])
    settings.progress.advance(len(rows.nodes))
