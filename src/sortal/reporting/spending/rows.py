"""Gives each row of a table its line: a node of the tree, "not coded", or a reason for setting it aside."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa

from sortal.core import Array
from sortal.reporting.codes import CODERS, GIVEN
from sortal.reporting.spending.cells import Columns, add_up, cells_of_rows, selected
from sortal.reporting.spending.outline import Places, tree_for
from sortal.reporting.spending.scan import Scan
from sortal.reporting.spending.set_aside import REPEATED, TOTAL, UNCODED
from sortal.reporting.spending.splits import Groups, UnreadableDates, groups_of
from sortal.taxonomy import Taxonomy

# What else may be true of a counted row, and is pointed out on the page.
MARKS = ("ceilings", "kept", "shared", "negative", "relabelled", "unmatched", "not_in_tree", "undated")
_REVIEWED = [CODERS.index(coder) for coder in ("bulk", "person")]


class Spending:
    """A scanned table with its tree. `more_codes`, such as a sample's true codes, get a line in the outline too."""

    def __init__(self, scan: Scan, taxonomy: Taxonomy | None, more_codes: pa.Array | None = None) -> None:
        self.scan, self.request, self.source, self.money = scan, scan.request, scan.request.source, scan.request.money
        self.tree = tree_for(scan.codes.names, taxonomy, self.source.name)
        places = self._places = Places(self.tree, scan.codes.names, scan.codes.coarse)
        self._place_of_code = places.of(scan.codes.values)
        self._place_of_label = places.of(scan.labels.values, keep_missing=self.tree is None)
        self._refuse_foreign_labels()
        more = np.empty(0, np.int32) if more_codes is None else places.of(more_codes, keep_missing=self.tree is None)
        used = [np.unique(self._placed(*chunk)[0]) for chunk in scan.records()]
        self.outline, self._line_of_place = places.outline(np.concatenate([more, *used]), self.request.language)
        self.more_lines = self._line_of_place[more]

        self.groups: dict[int, Groups] = {}  # By the position of their split in the scan.
        self.unreadable_dates: list[UnreadableDates] = []
        for at, (split, cells) in enumerate(zip(scan.splits, scan.split_cells, strict=True)):
            try:
                self.groups[at] = groups_of(self.source, split, cells.values)
            except UnreadableDates as error:
                if self.request.by:
                    raise
                self.unreadable_dates.append(error)
        self.cells = add_up(self.rows(), ["line", "coder", "marks"])

    def rows(self) -> Iterator[Columns]:
        """Every row as a cell, in chunks, with its `number`, `line`, `coder`, `marks` and `group_N` for each split."""
        for numbers, records in self.scan.records():
            places, relabelled = self._placed(numbers, records)
            missing = np.isnan(records["amount"])
            units = np.rint(np.where(missing, 0, records["amount"]) * self.scan.scale).astype(np.int64)
            undated = [groups.unreadable[records["cells"][:, at]] for at, groups in self.groups.items()]
            marks = {
                "ceilings": records["ceiling"] & bool(self.money),
                "kept": records["cancelled"],
                "shared": _is_in(numbers, self.scan.sharing_an_id),
                "negative": units < 0,
                "relabelled": relabelled & bool(self.scan.code_columns),
                "unmatched": (records["label"] > 0) & (self._place_of_label[records["label"]] < 0),
                "not_in_tree": (places >= self._places.size) & bool(self.tree),
                "undated": np.any([np.zeros_like(missing), *undated], axis=0),
            }
            yield cells_of_rows(numbers, units, missing & bool(self.money)) | {
                "number": numbers,
                "line": np.where(places >= 0, self._line_of_place[places.clip(min=-1)], places),
                "coder": np.where(relabelled, np.int8(GIVEN), records["coder"]),
                "marks": sum(marks[name].astype(np.int16) << bit for bit, name in enumerate(MARKS))
                * (places >= UNCODED),
                **{f"group_{at}": groups.of_cell[records["cells"][:, at]] for at, groups in self.groups.items()},
            }

    def counted_rows(self) -> Iterator[Columns]:
        """The same without the rows that are set aside."""
        return (selected(rows, rows["line"] >= UNCODED) for rows in self.rows())

    def _placed(self, numbers: Array, records: Array) -> tuple[Array, Array]:
        """Each row's place in the tree or its negative line, and whether it has that place from the label column."""
        labels = self._place_of_label[records["label"]]
        relabelled = (labels >= 0) & ~np.isin(records["coder"], _REVIEWED)
        places = np.where(relabelled, labels, self._place_of_code[records["code"]])
        places = np.where(records["reason"] < 0, records["reason"], places)
        places[_is_in(numbers, self.scan.repeated)] = REPEATED
        places[_is_in(numbers, self.scan.totals.rows)] = TOTAL
        return places, relabelled

    def _refuse_foreign_labels(self) -> None:
        """A label that the tree lacks is passed over, unless all are such."""
        labels = self.scan.labels.values.to_pylist()
        if self.tree and len(labels) > 1 and (self._place_of_label < 0).all():
            counts = np.sum([np.bincount(some["label"], minlength=len(labels)) for _, some in self.scan.records()], 0)
            where = f"{self.source.name}, column {self.request.label!r}"
            raise self.tree.unmatched_error(dict(zip(labels[1:], counts[1:].tolist(), strict=True)), where)


def _is_in(numbers: Array, rows: Array) -> Array:
    """Which of some consecutive row numbers are among the sorted `rows`."""
    found = np.zeros(len(numbers), np.bool_)
    if len(numbers):
        first, last = np.searchsorted(rows, [numbers[0], numbers[-1] + 1])
        found[rows[first:last] - numbers[0]] = True
    return found
