"""A batch of the user's table as texts, labels and nodes."""

from dataclasses import dataclass
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from sortal.core import Array
from sortal.model import Labelled, LabelMap
from sortal.model.labelled import group_keys
from sortal.tables import codes_of, texts_of
from sortal.tables.totals import total_cells
from sortal.taxonomy import Taxonomy


class Rows(NamedTuple):
    texts: pa.Array  # Empty for a sheet's totals and footers, which are no items.
    labels: pa.Array  # After any map; null where empty.
    nodes: Array  # -1 for a label that is empty or matches no node.
    groups: Array | None  # A hash of each row's group, or 0 for none.


@dataclass(frozen=True)
class RowReader:
    """The columns to read, and the node of each of the table's distinct labels."""

    text: list[str]
    label: str
    group: str | None
    label_map: LabelMap | None
    labels: pa.Array
    nodes: pa.Array

    @classmethod
    def of(cls, table: Labelled, tree: Taxonomy, label_map: LabelMap | None) -> "RowReader":
        labels = pa.array(sorted(table.labels), pa.string())
        return cls(table.text, table.label, table.group, label_map, labels, pa.array(tree.resolve(labels)))

    @property
    def columns(self) -> list[str]:
        return [*self.text, self.label, *filter(None, [self.group])]

    def __call__(self, batch: pa.RecordBatch) -> Rows:
        labels = codes_of(batch.column(self.label))
        labels = self.label_map(labels) if self.label_map else labels
        groups = group_keys(batch.column(self.group)) if self.group else None
        texts = texts_of(batch, self.text)
        if (is_total := total_cells(texts)).any():
            texts = pc.if_else(is_total, pa.scalar("", texts.type), texts)
        return Rows(texts, labels, self.nodes_of(labels), groups)

    def nodes_of(self, labels: pa.Array) -> Array:
        nodes: Array = self.nodes.take(pc.index_in(labels, value_set=self.labels)).fill_null(-1).to_numpy()
        return nodes
