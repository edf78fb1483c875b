"""What a model learns from besides labelled rows: a catalogue, and the texts that a taxonomy brings."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from sortal.core import Array, exact_keys, folding_table, split_words, uniform
from sortal.scorers.sparse import Examples
from sortal.taxonomy import Taxonomy

_FEWEST_PER_NODE = 5
_MOST_ENTRIES, _MOST_BESIDE_ROWS = 100_000, 60_000
_MANY_ROWS = 5_000
_OUTSIDE_WEIGHT = 0.7
_TAXONOMY, _CATALOGUE = 1, 2


def background(
    taxonomy: Taxonomy, catalogue: tuple[pa.Array, Array] | None, rows: int, seed: int = 0
) -> list[Examples]:
    """What to train on beside so many labelled rows: names, everyday words, texts with no code, and a catalogue."""
    outside = pa.array(taxonomy.outside(), pa.large_string())
    batches = [
        examples_in(taxonomy.examples())._replace(source=_TAXONOMY),
        Examples(outside, np.full(len(outside), -1, np.int32), _OUTSIDE_WEIGHT, source=-1),
    ]
    return batches + ([catalogue_sample(*catalogue, rows, seed)] if catalogue else [])


def catalogue_in(batches: Sequence[Examples]) -> Examples:
    """The catalogue's entries in a `background`. There may be none."""
    nothing = Examples(pa.array([], pa.large_string()), np.empty(0, np.int32))
    return next((batch for batch in batches if batch.source == _CATALOGUE), nothing)


def examples_in(table: pa.Table, held_share: float = 0.0) -> Examples:
    texts = table["text"].combine_chunks().cast(pa.large_string())
    return Examples(texts, table["node"].to_numpy().astype(np.int32), 1.0, held_share)


def catalogue_sample(texts: pa.Array, nodes: Array, rows: int, seed: int) -> Examples:
    """The same few entries for every node, whatever their order. They count for less as labelled rows grow many."""
    room = _MOST_ENTRIES if rows < _MANY_ROWS else _MOST_BESIDE_ROWS
    order = np.lexsort((uniform(exact_keys(split_words(texts, folding_table())), seed), nodes))
    ranks = np.arange(len(order)) - np.searchsorted(nodes[order], nodes[order])
    per_node = max(_FEWEST_PER_NODE, int(np.searchsorted(np.cumsum(np.bincount(ranks)), room, "right")))
    chosen = order[ranks < per_node]
    return Examples(texts.take(chosen), nodes[chosen], 0.2 + 0.8 / (1 + rows / _MANY_ROWS), source=_CATALOGUE)
