"""Learning on: a trained scorer takes in new rows, and a revised tree, without the rows that it was trained on.

Rarities stay as they were. A token's row is trained as one feature, from its stored Adagrad sum, so that well-known
words hardly move and new ones move freely.
"""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from sortal.core.compiled import Array
from sortal.core.key_table import KeyTable, frozen
from sortal.core.ragged import take_lists
from sortal.core.settings import Settings
from sortal.core.tokeniser import split_words
from sortal.scorers.sparse.descent import Descent
from sortal.scorers.sparse.features import LINK_WEIGHTS, PAIR, REAL_ROWS, link_keys, piece_keys, stem_keys
from sortal.scorers.sparse.layout import Layer, Layout
from sortal.scorers.sparse.lexicon import RARITY_STEP, Lexicon
from sortal.scorers.sparse.scorer import SparseScorer
from sortal.scorers.sparse.spelling import rejoin
from sortal.scorers.sparse.weights import MOST_CELLS, Weights, packed, packed_squares, strongest, unpacked_squares
from sortal.taxonomy import Taxonomy

_EPOCHS, _RATE, _MARGIN, _CELLS = 4, 5.0, 8.0, 256
_RATE_FOR_NEW_CLASS = 1.5  # Times the usual: it starts from nothing.


class Heritage(NamedTuple):
    """For each node of the old tree, numbers in the new one, or -1."""

    same: Array  # The node itself.
    heirs: Array  # The node itself, or else the one that takes over its texts.


def extended(
    scorer: SparseScorer, tree: Taxonomy, heritage: Heritage, texts: pa.Array, nodes: Array, settings: Settings
) -> SparseScorer:
    """The scorer after learning these rows."""
    layout = Layout(tree, scorer.lexicon.recipe.lean)
    matrix = scorer.weights.matrix(scorer.layout.columns) @ _column_map(scorer.layout, layout, heritage)
    lexicon, rows = _grown(scorer.lexicon, texts)
    is_old = np.zeros(len(lexicon), bool)
    is_old[: scorer.lexicon.words.size] = is_old[
        lexicon.words.size : lexicon.words.size + scorer.lexicon.others.size
    ] = True
    squares = np.zeros(len(lexicon), np.float32)
    squares[is_old] = unpacked_squares(scorer.weights.squares)
    matrix = rows @ matrix
    if len(nodes):
        weights = np.where(np.isin(nodes, heritage.heirs), 1.0, _RATE_FOR_NEW_CLASS).astype(np.float32)
        matrix = matrix + _changes(lexicon, layout, matrix, squares, (texts, nodes, weights), settings)
    matrix = strongest(matrix.tocsr(), 0.1, MOST_CELLS)
    return SparseScorer(
        lexicon,
        Weights.of(np.diff(matrix.indptr), [packed(matrix)], packed_squares(squares)),
        layout,
        scorer.inverse_temperature,
    )


def _column_map(old: Layout, new: Layout, heritage: Heritage) -> Any:
    """Old columns by new. In each layer, a new class takes the mean of the classes in which its nodes used to be."""
    from scipy.sparse import csr_array

    before, gone = np.append(np.flatnonzero(heritage.same >= 0), -1), np.flatnonzero(heritage.same < 0)
    after = np.append(heritage.same[before[:-1]], -1)
    earlier, mapping = (
        {layer.name: layer for layer in old.layers},
        csr_array((old.columns, new.columns), dtype=np.float32),
    )
    for layer in new.layers:
        source = earlier.get(layer.name, old.layers[-1])
        classes = layer.classes[after]
        # A class that is a kept node follows that node alone; a new parent follows the nodes moved under it.
        is_head = np.append(np.diff(layer.classes, prepend=-1)[after[:-1]] > 0, True)
        used = is_head | ~np.isin(classes, classes[is_head])
        origins, targets = source.columns[source.classes[before[used]]], layer.columns[classes[used]]
        shares = (layer.weight / source.weight / np.bincount(targets)[targets]).astype(np.float32)
        mapping = mapping + csr_array((shares, (origins, targets)), shape=mapping.shape)
        # A class that is gone adds its weights to its heir's, or to those of the texts that get no code.
        ended = gone[np.diff(source.classes, prepend=-1)[gone] > 0]
        places = source.columns[source.classes[ended]], layer.columns[layer.classes[heritage.heirs[ended]]]
        shares = np.full(len(ended), layer.weight / source.weight, np.float32)
        mapping = mapping + csr_array((shares, places), shape=mapping.shape)
    return mapping


def _grown(old: Lexicon, texts: pa.Array) -> tuple[Lexicon, Any]:
    """The lexicon with the texts' words and links, and new tokens by old. A new word starts as its pieces' sum."""
    from scipy.sparse import csr_array, eye_array, vstack

    recipe, split = old.recipe, split_words(texts, old.folding)
    words, others = (KeyTable(frozen(table.slots), table.size) for table in (old.words, old.others))
    ids, fresh = words.add(split.hashes)
    rarities = frozen(np.append(old.rarities, np.full(len(fresh), old.rarities.max(), np.uint8)))
    stems = frozen(np.append(old.stems, stem_keys(*split.take(fresh)[3:]))) if recipe.window else old.stems
    starts, ids, _ = rejoin(split.row_starts, ids, split.hashes, split.shapes, words, rarities, recipe.join_rarity)
    others.add(link_keys(starts, REAL_ROWS, ids, stems, recipe.window, recipe.near_words)[1])
    piece_starts, keys, shares = piece_keys(split, fresh, recipe)
    pieces = old.others.find(keys)
    inherited = csr_array(
        (shares * (pieces >= 0), old.words.size + pieces.clip(0), piece_starts), shape=(len(fresh), len(old) + 1)
    )
    same = eye_array(len(old), dtype=np.float32, format="csr")
    blank = csr_array((others.size - old.others.size, len(old)), dtype=np.float32)
    rows = vstack([same[: old.words.size], inherited[:, :-1], same[old.words.size :], blank], format="csr")
    words, others = (table.renumbered(np.arange(table.size), table.size) for table in (words, others))
    masses = frozen(np.append(old.masses, np.full(len(fresh), old.masses[-1])))
    return replace(old, words=words, others=others, rarities=rarities, masses=masses, stems=stems), rows


def _changes(
    lexicon: Lexicon,
    layout: Layout,
    matrix: Any,
    squares: Array,
    rows: tuple[pa.Array, Array, Array],
    settings: Settings,
) -> Any:
    """What the rows add to the weights. `squares` is brought up to date."""
    from scipy.sparse import csr_array, diags_array, eye_array

    (texts, nodes, row_weights), tokens = rows, lexicon.tokens(rows[0])
    used, features = np.unique(tokens.ids, return_inverse=True)
    link_value = float(lexicon.rarities.max()) * RARITY_STEP * LINK_WEIGHTS[PAIR]
    sizes = np.where(used < lexicon.words.size, np.sqrt(lexicon.masses.take(used, mode="clip")), link_value).astype(
        np.float32
    )
    vectors = tokens.starts, features.astype(np.int32), tokens.values * sizes[features]
    change, known = csr_array((len(used), layout.columns), dtype=np.float32), squares[used]
    settings.progress.begin("Training", len(texts) * len(layout.layers))
    for layer in reversed(layout.layers):
        columns = eye_array(layout.columns, dtype=np.float32, format="csr")[layer.columns]
        start = strongest((diags_array(1 / (sizes * layer.weight)) @ matrix[used] @ columns.T).tocsr(), 0, _CELLS)
        descent = Descent(
            len(used), len(layer.columns), replace(lexicon.recipe, rate=_RATE, margin=_MARGIN, cells=_CELLS), 1 << 30
        )
        descent.load(start, known)
        _descend(descent, layer, vectors, nodes, row_weights, settings)
        change = change + diags_array(sizes * layer.weight) @ (descent.matrix(np.arange(len(used))) - start) @ columns
        squares[used] = descent.squares
    return eye_array(len(lexicon), dtype=np.float32, format="csr")[used].T @ change


def _descend(
    descent: Descent,
    layer: Layer,
    vectors: tuple[Array, Array, Array],
    nodes: Array,
    weights: Array,
    settings: Settings,
) -> None:
    random = np.random.default_rng(settings.seed)
    for _ in range(settings.epochs or _EPOCHS):
        order = random.permutation(len(nodes))
        (starts, features), (_, values) = (take_lists(vectors[0], part, order) for part in vectors[1:])
        descent.learn(starts, features, values, layer.classes[nodes[order]], weights[order])
    settings.progress.advance(len(nodes))
