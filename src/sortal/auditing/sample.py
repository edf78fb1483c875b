"""A bounded sample of a table's distinct rows. It depends on neither their order nor their batches."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sortal.core import Array, duplicate_keys, exact_keys, folding_table, held_keys, split_words, uniform

_LONGEST_TEXT = 400  # Characters: about the words that the learner reads.
_MOST_PER_CLASS = 3_000
_MOST_WEIGHT = 4.0  # What any number of copies of a text count for together.
FOLD_SLOTS = 120  # A row's fold is its slot modulo the number of folds.


def slots_of(near_keys: Array, groups: Array | None, seed: int) -> Array:
    """Rows of one group share a slot, and so do near duplicates that have no group."""
    keys = held_keys(near_keys, groups)
    return (uniform(keys, seed) * FOLD_SLOTS).astype(np.int32)


@dataclass(frozen=True)
class Sample:
    """Distinct (text, node, slot) with their copies: those whose draw is below `share`, and more of small classes."""

    table: pa.Table
    share: float = 1.0

    @classmethod
    def of(cls, texts: pa.Array, nodes: Array, groups: Array | None, seed: int) -> "Sample":
        """Every row of a batch that has words and a node."""
        words = split_words(texts, folding_table())
        keys, near = exact_keys(words), duplicate_keys(words)
        columns = {
            "text": pc.utf8_slice_codeunits(texts, 0, _LONGEST_TEXT),
            "node": nodes,
            "key": keys,
            "near": near,
            "slot": slots_of(near, groups, seed),
            "draw": uniform(keys, seed + 1),
            "copies": np.ones(len(nodes), np.int64),
        }
        return cls(pa.table(columns).filter(pa.array((nodes >= 0) & (np.diff(words.row_starts) > 0))))

    @classmethod
    def merged(cls, samples: Iterable["Sample"], room: int, classes: int) -> "Sample":
        """One sample of at most `room` entries. Merged samples can be merged again, with the same result."""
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
        """Near duplicates share a small weight by their copies, so that a thousand of them outvote nobody."""
        kin = np.unique(self["near"], return_inverse=True)[1]
        copies = np.bincount(kin, self["copies"])[kin]
        weights: Array = self["copies"] / copies * np.minimum(np.sqrt(copies), _MOST_WEIGHT)
        return weights

    @property
    def evenly_drawn(self) -> int:
        """How many entries, at the start, were drawn with no regard to their class."""
        return int(np.searchsorted(self["draw"], self.share, "right"))

    def _thinned(self, most: int, per_class: int) -> tuple["Sample", Array]:
        """The entries to keep, and the highest draw that each node can still keep."""
        draws, nodes = self["draw"], self["node"]
        share = min(self.share, float(draws[most - 1])) if len(self) >= most else self.share
        order = np.argsort(nodes, kind="stable")
        last = order[np.arange(len(order)) - np.searchsorted(nodes[order], nodes[order]) == per_class - 1]
        limits = np.ones(nodes.max(initial=0) + 2)
        limits[nodes[last]] = np.maximum(draws[last], share)
        return Sample(self.table.filter(pa.array(draws <= limits[nodes])), share), limits


def _distinct(tables: list[pa.Table]) -> pa.Table:
    """One entry for equal ones, in the order of their draws."""
    table = pa.concat_tables(tables).combine_chunks()
    order = pc.sort_indices(table, [(name, "ascending") for name in ("draw", "node", "slot", "text")]).to_numpy()
    is_first = np.arange(len(order)) == 0
    for name in ("key", "node", "slot"):
        values = table[name].to_numpy()[order]
        is_first[1:] |= values[1:] != values[:-1]
    copies = np.bincount(np.cumsum(is_first) - 1, table["copies"].to_numpy()[order]).astype(np.int64)
    return table.take(order[is_first]).drop_columns("copies").append_column("copies", pa.array(copies))
