"""The one reader of checked files: texts with their true labels, and the weights that `sample` gave them."""

import hashlib
from collections import Counter
from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sortal.core import Array
from sortal.errors import InputError
from sortal.model import Labelled, LabelMap
from sortal.tables import Columns, ReadOptions, Source, codes_of, column_names, open_table, texts_of
from sortal.tables.cells import floats_of, literal, strings_of
from sortal.taxonomy import Taxonomy

CHECKED, WEIGHT, ROW, VERDICT = "sortal_checked", "sortal_weight", "sortal_row", "sortal_verdict"


class Checked(NamedTuple):
    """The rows of a checked file that have a true label."""

    name: str
    column: str  # Where the true labels came from.
    texts: pa.Array
    labels: pa.Array
    weights: Array  # The rows of the source that each stands for; all 1 if the file has no `sortal_weight`.
    rows: Array | None  # Each one's place in the source, counted from 0, if the file has `sortal_row`.
    given: pa.Array | None  # The label that each carried before it was checked, if the file has both.
    unfilled: int  # Rows left out because nobody has checked them.
    paths: Sequence[Path] = ()

    @property
    def is_weighted(self) -> bool:
        """Whether some rows were likelier to be drawn than others."""
        return not np.allclose(self.weights, self.weights[0], rtol=1e-4)

    def nodes(self, taxonomy: Taxonomy) -> Array:
        """The true nodes, with -1 for a label that the taxonomy lacks."""
        nodes = taxonomy.resolve(self.labels)
        refuse_foreign(Counter(self.labels.filter(pa.array(nodes < 0)).to_pylist()), len(nodes), taxonomy, self.name)
        return nodes


class CheckedTable(Labelled):
    """A table whose label is the truth: `sortal_checked` where that is filled in, or else its label column.

    A row left empty in `sortal_checked` is unchecked, and is left out. If the whole column is empty, the table is
    refused, unless `labels_will_do` allows the label column in its place. A sample of an audit is refused even then,
    since its labels are what is in question.
    """

    def __init__(
        self,
        data: Any,
        text: Columns = None,
        label: str | None = None,
        options: ReadOptions = ReadOptions(),  # noqa: B008
        label_map: LabelMap | None = None,
        labels_will_do: bool = False,
    ) -> None:
        texts = column_names(text)
        source = open_table(data, [*(texts or ["text"]), label or "label", CHECKED], options)
        self.weight, self.given = source.find(WEIGHT), None
        if checked := source.find(CHECKED):
            own = source.find(label or "label") if label != checked else None
            super().__init__(source, texts, checked, label_map=label_map)
            if self.rows or not (labels_will_do and own) or source.find(VERDICT):
                self.given = own
                self._check_filled_in()
                return
            del self.counts
        super().__init__(source, texts, label, label_map=label_map)
        if not self.rows:
            empty = checked or self.label
            raise InputError(f"{source.name} has no true labels: its column {empty!r} is empty. Fill it in.")

    def codes_in(self, table: pa.Table, column: str) -> pa.Array:
        """A column of labels, tidied and mapped."""
        return self._codes(table[column])

    def weights_of(self, batch: pa.RecordBatch | pa.Table) -> Array:
        """The weight of each row of a batch of checked rows, scaled up to make up for the unchecked ones."""
        if not self.weight:
            return np.ones(len(batch))
        weights = positive_numbers(batch.column(self.weight), self.source, self.weight)
        return weights * (self._drawn / self.rows)

    @cached_property
    def _drawn(self) -> int:
        """How many rows were drawn, checked or not. A note or a total that someone added is not counted."""
        if not self.counts[None]:
            return self.rows
        weights = np.concatenate([_numbers(batch.column(0)) for batch in self.source.batches([str(self.weight)])])
        weights = weights[weights > 0]
        ends_in_total = len(weights) > max(self.rows, 2) and np.isclose(weights[-1], weights[:-1].sum(), 1e-3)
        return len(weights) - int(ends_in_total)

    def _check_filled_in(self) -> None:
        """Refuse a file in which nothing is checked, or in which only the wrong labels seem to be."""
        advice = "Type the true code of every row that you check, also where the old label is right."
        if not self.rows:
            raise InputError(f"{self.source.name} has not been checked: its column {CHECKED} is empty. {advice}")
        if not self.given or not self.counts[None]:
            return
        confirmed = passed_over = False
        for batch in self.source.batches([self.label, self.given]):
            truths, given = codes_of(batch.column(self.label)), codes_of(batch.column(self.given))
            confirmed |= bool(pc.any(pc.equal(*(pc.utf8_ltrim(codes, "0") for codes in (truths, given)))).as_py())
            passed_over |= given.filter(truths.is_null()).null_count < truths.null_count
        if passed_over and not confirmed:
            raise InputError(
                f"In {self.source.name}, {CHECKED} holds only corrections, so an empty cell may mean either right or "
                f"unchecked. {advice} Delete the {self.counts[None]:,} other rows if you did not check them."
            )


def read_checked(
    data: Any,
    text: Columns = None,
    label: str | None = None,
    options: ReadOptions = ReadOptions(),  # noqa: B008
    label_map: LabelMap | None = None,
    labels_will_do: bool = False,
) -> Checked:
    """Read a checked sample. `text` and `label` name the source's columns; a file without them uses the usual names."""
    texts = column_names(text)
    wanted = ["text", "label", CHECKED, *texts, *filter(None, [label])]
    source = open_table(data, wanted, ReadOptions(encoding=options.encoding))
    texts = texts if all(map(source.find, texts)) or not source.find("text") else []
    label = label if label and (source.find(label) or not source.find("label")) else None
    checked, row = CheckedTable(source, texts, label, options, label_map, labels_will_do), source.find(ROW)
    table = source.read([*checked.text, checked.label, *filter(None, [checked.given, checked.weight, row])])
    table = table.filter(codes_of(table[checked.label]).is_valid())
    return Checked(
        source.name,
        checked.label,
        texts_of(table, checked.text),
        checked.codes_in(table, checked.label),
        checked.weights_of(table),
        positive_numbers(table[row], source, row).astype(np.int64) - 1 if row else None,
        checked.codes_in(table, checked.given) if checked.given else None,
        checked.counts[None],
        source.paths,
    )


def refuse_foreign(unmatched: Mapping[str, int], rows: int, taxonomy: Taxonomy, name: str) -> None:
    """Stop if over 90% of the rows have a label that the taxonomy lacks: the column or the model is the wrong one."""
    if sum(unmatched.values()) > 0.9 * rows:
        raise taxonomy.unmatched_error(unmatched, name)


def refuse_foreign_table(table: Labelled, taxonomy: Taxonomy) -> None:
    """`refuse_foreign` for the labels of a table, from their counts."""
    nodes = taxonomy.resolve(pa.array(table.labels, pa.string()))
    unmatched = {label: table.counts[label] for label, node in zip(table.labels, nodes, strict=True) if node < 0}
    refuse_foreign(unmatched, table.rows, taxonomy, table.source.name)


def was_trained_on(paths: Sequence[Path], info: Mapping[str, Any] | None) -> bool:
    """Whether a model's `info` lists the SHA-256 of one of these files among those that it was trained on."""
    if not info:
        return False
    learnt = [file for file in info.get("files", ()) if file["role"] in ("rows", "catalogue")]
    for path in filter(Path.is_file, paths):
        if digests := {file["sha256"] for file in learnt if file["bytes"] == path.stat().st_size}:
            with path.open("rb") as stream:
                if hashlib.file_digest(stream, "sha256").hexdigest() in digests:
                    return True
    return was_trained_on(paths, info.get("learnt_on_from"))


def positive_numbers(cells: Any, source: Source, column: str) -> Array:
    """A column of positive numbers that `sample` wrote."""
    numbers = _numbers(cells)
    if not (numbers > 0).all():
        cell = strings_of(cells)[int(np.argmin(numbers > 0))].as_py() or ""
        raise InputError(
            f"{source.name} has {cell[:40]!r} in its column {column}, which needs a number above 0 in every checked "
            "row. Leave that column as `sortal sample` wrote it, and add no rows."
        )
    return numbers


def _numbers(cells: Any) -> Array:
    """NaN for what is no number. Sortal's own columns have no thousands mark, so `12.345` is not in doubt."""
    written = pc.replace_substring(pc.utf8_trim_whitespace(strings_of(cells)), ",", ".")
    is_number = pc.match_substring_regex(written, r"^\d+(\.\d*)?([eE][-+]?\d{1,2})?$")
    return floats_of(pc.if_else(is_number, written, literal(None)))
