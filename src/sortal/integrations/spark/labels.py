"""A DataFrame's labels, counted on the executors."""

from collections import Counter
from collections.abc import Sequence

from sortal.errors import InputError
from sortal.evaluation.checked import refuse_foreign_table
from sortal.integrations.spark.frame import NAME, Frame
from sortal.model import Labelled, LabelMap
from sortal.taxonomy import Taxonomy


class Counted(Labelled):
    """The columns and the label counts of a DataFrame, with none of its rows. It can be sent to an executor."""

    def __init__(
        self,
        frame: Frame,
        text: str | Sequence[str] | None,
        label: str | None,
        group: str | None = None,
        label_map: LabelMap | None = None,
    ) -> None:
        super().__init__(frame.source, text, label, group, label_map=label_map)
        self.found = frame.label_counts(self.label)
        self.counts = Counter()
        for code, rows in zip(*(c.to_pylist() for c in (self._codes(self.found[0]), self.found[1])), strict=True):
            self.counts[code] += rows
        if not self.rows:
            raise InputError(f"There are no labelled rows in {NAME}: its column {self.label!r} is empty.")

    @property
    def columns(self) -> list[str]:
        return [*self.text, self.label, *filter(None, [self.group])]

    def refuse_foreign(self, tree: Taxonomy) -> None:
        """Stop before the costly passes if nearly no label is in the taxonomy."""
        refuse_foreign_table(self, tree)
