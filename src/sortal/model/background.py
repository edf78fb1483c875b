"""What a model learns from besides labelled rows: a catalogue, and the texts that a taxonomy brings."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sortal.core import Array, uniform
from sortal.core.hashing import byte_keys
from sortal.scorers.sparse import Examples
from sortal.taxonomy import Taxonomy

_FEWEST_PER_NODE = 5
_MOST_ENTRIES = 100_000
_LONGEST_ENTRY = 100  # Characters. An entry names its product first, and the attributes that follow add little.
_MANY_ROWS = 5_000
_OUTSIDE_WEIGHT = 0.7
_REAL_ROWS, _TAXONOMY, _CATALOGUE = 0, 1, 2  # Values of `Examples.source`.


def background(
    taxonomy: Taxonomy, catalogue: tuple[pa.Array, Array] | None, rows: int, seed: int = 0
) -> list[Examples]:
    """What to train on beside so many labelled rows: names, everyday words, texts with no code, and a catalogue."""
    outside = pa.array(taxonomy.outside(), pa.large_string())
    batches = [
        examples_in(taxonomy.examples())._replace(source=_TAXONOMY),
        Examples(outside, np.full(len(outside), -1, np.int32), _OUTSIDE_WEIGHT, source=-1),
    ]
    if catalogue is None:
        return batches
    batches.append(catalogue_sample(*catalogue, seed))
    if rows < _MANY_ROWS:
        return batches
    # Many rows would get an intercept of their own, which counts against every class that they happen to lack.
    return [batch._replace(source=min(batch.source, _REAL_ROWS)) for batch in batches]


def catalogue_in(batches: Sequence[Examples]) -> Examples:
    """The catalogue's entries in a `background`. There may be none."""
    nothing = Examples(pa.array([], pa.large_string()), np.empty(0, np.int32))
    return next((batch for batch in batches if batch.source == _CATALOGUE), nothing)


def examples_in(table: pa.Table, held_share: float = 0.0) -> Examples:
    texts = table["text"].combine_chunks().cast(pa.large_string())
    return Examples(texts, table["node"].to_numpy().astype(np.int32), 1.0, held_share)


def catalogue_sample(texts: pa.Array, nodes: Array, seed: int) -> Examples:
    """The same few entries for every node, whatever their order."""
    order = np.lexsort((uniform(byte_keys(texts), seed), nodes))
    ranks = np.arange(len(order)) - np.searchsorted(nodes[order], nodes[order])
    per_node = max(_FEWEST_PER_NODE, int(np.searchsorted(np.cumsum(np.bincount(ranks)), _MOST_ENTRIES, "right")))
    chosen = order[ranks < per_node]
    return Examples(pc.utf8_slice_codeunits(texts.take(chosen), 0, _LONGEST_ENTRY), nodes[chosen], source=_CATALOGUE)
