"""What people have settled before any model is asked: their earlier decisions, and their rules."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sortal.auditing.noise import related
from sortal.core import Array, folding_table
from sortal.core.ragged import starts_of, take_lists
from sortal.model import Labelled, LabelMap, Rules
from sortal.model.corrections import Corrections
from sortal.scorers import Limits
from sortal.tables import codes_of, texts_of
from sortal.tables.cells import TEXT, literal
from sortal.taxonomy import Taxonomy


class Settled(NamedTuple):
    decided: Array  # The node that a person chose for each row, or -1.
    forced: Array  # The node that a rule forces on it, or -1.
    barred: Array  # Whether a rule allows only nodes other than the given one.
    limits: Limits | None


@dataclass(frozen=True)
class Decisions:
    """A decision holds for every row with its text. Where several do, the one made on the same given label wins."""

    by_text: Corrections
    by_label: Corrections

    @classmethod
    def read(cls, table: Labelled, tree: Taxonomy, label_map: LabelMap | None) -> "Decisions":
        nodes_of, column = table.resolver(tree), table.source.find("given")
        by_text = by_label = Corrections()
        for batch in table.source.batches([*table.text, table.label, *filter(None, [column])]):
            batch = batch.filter(pa.array(nodes_of(batch) >= 0))
            texts, nodes = texts_of(batch, table.text), nodes_of(batch)
            by_text = by_text.updated(texts, nodes, folding_table())
            if column:
                given = codes_of(batch.column(column))
                given = tree.resolve(label_map(given) if label_map else given)
                by_label = by_label.updated(_with_nodes(texts, given), nodes, folding_table())
        return cls(by_text, by_label)

    def match(self, texts: pa.Array, given: Array) -> Array:
        if not len(self.by_text.keys):
            return np.full(len(given), -1, np.int32)
        nodes = self.by_text.match(texts, folding_table())
        if len(self.by_label.keys) and len(rows := np.flatnonzero(nodes >= 0)):
            closer = self.by_label.match(_with_nodes(texts.take(rows), given[rows]), folding_table())
            nodes[rows] = np.where(closer >= 0, closer, nodes[rows])
        return nodes


@dataclass(frozen=True)
class Overrides:
    """A decision comes before a rule."""

    tree: Taxonomy
    decisions: Decisions | None = None
    rules: Rules | None = None

    def __call__(self, texts: pa.Array, given: Array) -> Settled:
        nothing = np.full(len(given), -1, np.int32)
        decided = self.decisions.match(texts, given) if self.decisions else nothing
        if not self.rules:
            return Settled(decided, nothing, nothing >= 0, None)
        fired = np.where(decided < 0, self.rules.match(texts), -1)
        starts, allowed = take_lists(self.rules.node_starts, self.rules.nodes, fired[fired >= 0])
        lengths = np.zeros(len(given), np.int64)
        lengths[fired >= 0] = np.diff(starts)
        owners = np.repeat(np.arange(len(given)), lengths)
        fits = np.bincount(owners, related(self.tree, allowed, given[owners]), len(given)) > 0
        return Settled(decided, self.rules.forced[fired], (fired >= 0) & ~fits, Limits(starts_of(lengths), allowed))

    def nodes_to_learn(self, texts: pa.Array, given: Array) -> tuple[Array, Array]:
        """The nodes as far as people have put them right, with -1 for those just barred; and which are settled."""
        decided, forced, barred, _ = self(texts, given)
        return np.where(decided >= 0, decided, np.where(barred, forced, given)), (decided >= 0) | (forced >= 0) | barred


def _with_nodes(texts: pa.Array, nodes: Array) -> pa.Array:
    return pc.binary_join_element_wise(texts.cast(TEXT), pa.array(nodes + 1).cast(TEXT), literal(" "))
