"""A random sample of a table's distinct rows that fits in memory.

A row is drawn if a hash of its text is below a limit. So the sample depends on neither the order of the rows nor how
they were batched, and samples drawn on several machines merge into the one that a single machine would draw.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sortal.core import Array, duplicate_keys, exact_keys, folding_table, split_words, uniform

BYTES_PER_ENTRY = 4_000  # What an entry takes of the memory budget, with its share of the models.
_LONGEST_TEXT = 400  # Characters: about as many words as the scorer reads.
_MOST_PER_CLASS = 3_000  # Up to this many entries of each class are kept, whatever their hash.
_MOST_WEIGHT = 4.0  # Of all the copies and near duplicates of one text together.


@dataclass(frozen=True)
class Sample:
    """One entry for each distinct text, node and group, in random order. `sample["node"]` gives a column.

    The columns are `text`; `node`; `group`, a hash, or 0 for none; `key`, a hash that ignores case and punctuation;
    `near`, one that also ignores word order and numbers; `draw`, from 0 to 1; and `copies`, the entry's rows.
    """

    table: pa.Table
    share: float = 1.0  # Every entry whose draw is up to this is kept. Small classes have further entries.

    @classmethod
    def of(cls, texts: pa.Array, nodes: Array, groups: Array | None, seed: int) -> "Sample":
        """Every row of a batch that has words and a node, not yet merged."""
        words = split_words(texts, folding_table())
        keys, has_long = exact_keys(words), (pc.binary_length(texts).to_numpy() > _LONGEST_TEXT).any()
        columns = {
            "text": pc.utf8_slice_codeunits(texts, 0, _LONGEST_TEXT) if has_long else texts,
            "node": nodes,
            "group": np.zeros(len(nodes), np.uint64) if groups is None else groups,
            "key": keys,
            "near": duplicate_keys(words),
            "draw": uniform(keys, seed + 1),
            "copies": np.ones(len(nodes), np.int64),
        }
        return cls(pa.table(columns).filter(pa.array((nodes >= 0) & (np.diff(words.row_starts) > 0))))

    @classmethod
    def merged(cls, samples: Iterable["Sample"], room: int, classes: int) -> "Sample":
        """One sample of at most `room` entries, a quarter of which is set aside for small classes."""
        per_class = max(1, min(_MOST_PER_CLASS, room // 4 // max(classes, 1)))
        tables, share, limits = list[pa.Table](), 1.0, np.ones(1)
        for sample in samples:
            wanted = sample["draw"] <= limits.take(sample["node"], mode="clip")
            tables.append(sample.table.filter(pa.array(wanted)))
            share = min(share, sample.share)
            if sum(map(len, tables)) > room * 3 // 2:
                kept, limits = cls(_distinct(tables), share)._thinned(room * 3 // 4, per_class)
                tables, share = [kept.table], kept.share
        return cls(_distinct(tables), share)._thinned(room * 3 // 4, per_class)[0]

    def __len__(self) -> int:
        return len(self.table)

    def __getitem__(self, name: str) -> Array:
        return self.table[name].to_numpy()  # type: ignore[no-any-return]

    @cached_property
    def texts(self) -> pa.Array:
        return self.table["text"].combine_chunks()

    @cached_property
    def weights(self) -> Array:
        """Each entry's weight. Near duplicates share the square root of their number, up to a limit."""
        duplicates = np.unique(self["near"], return_inverse=True)[1]
        copies = np.bincount(duplicates, self["copies"])[duplicates]
        weights: Array = self["copies"] / copies * np.minimum(np.sqrt(copies), _MOST_WEIGHT)
        return weights

    @property
    def unbiased(self) -> slice:
        """The entries, at the start, that were drawn with no regard to their class."""
        return slice(int(np.searchsorted(self["draw"], self.share, "right")))

    def _thinned(self, most: int, per_class: int) -> tuple["Sample", Array]:
        """The `most` lowest draws and the `per_class` lowest of each node; and the highest draw that each node kept."""
        draws, nodes = self["draw"], self["node"]
        share = min(self.share, float(draws[most - 1])) if len(self) >= most else self.share
        last = np.flatnonzero(ranks_within(nodes) == per_class - 1)
        limits = np.ones(nodes.max(initial=0) + 2)
        limits[nodes[last]] = np.maximum(draws[last], share)
        return Sample(self.table.filter(pa.array(draws <= limits[nodes])), share), limits


def ranks_within(groups: Array, by: Array | None = None) -> Array:
    """Each item's place among the items of its group, from 0: in their present order, or by rising `by`."""
    order = np.argsort(groups, kind="stable") if by is None else np.lexsort((by, groups))
    ranks = np.empty(len(groups), np.int64)
    ranks[order] = np.arange(len(groups)) - np.searchsorted(groups[order], groups[order])
    return ranks


def _distinct(tables: list[pa.Table]) -> pa.Table:
    """One entry for equal ones, in the order of their draws."""
    table = pa.concat_tables(tables).combine_chunks()
    order = pc.sort_indices(table, [(name, "ascending") for name in ("draw", "node", "group", "text")]).to_numpy()
    is_first = np.arange(len(order)) == 0
    for name in ("key", "node", "group"):
        values = table[name].to_numpy()[order]
        is_first[1:] |= values[1:] != values[:-1]
    copies = np.bincount(np.cumsum(is_first) - 1, table["copies"].to_numpy()[order]).astype(np.int64)
    return table.take(order[is_first]).drop_columns("copies").append_column("copies", pa.array(copies))
