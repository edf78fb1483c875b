"""A table under review, boiled down to its wordings.

A wording is the rows whose texts differ only in case, accents and punctuation and, in an audit, have one label.
A group is the near-equal wordings to which the file gives one answer: they share a card.
"""

import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sortal.core import Array, duplicate_keys, exact_keys, folding_table, split_words, uniform
from sortal.core.tokeniser import BASE
from sortal.errors import InputError
from sortal.model.classifier import slices
from sortal.model.labelled import group_keys
from sortal.model.rules import ALL_WORDS
from sortal.tables import ReadOptions, Source, codes_of, fold, numbers_of, open_table, texts_of
from sortal.tables.cells import strings_of, whole
from sortal.tables.names import key, listed

MOST_ROWS = 5_000_000
_MARKS = {"sample": "sortal_checked", "audit": "sortal_verdict", "classify": "sortal_status"}
_UNUSED = re.compile(r"sortal_(level|row|weight|reviewer|time)")
_SHUFFLE = 7_919  # The seed of a sample's order.


@dataclass(frozen=True)
class Reading:
    """How to read the table. The store remembers it for later runs and for exports."""

    text: list[str] | None = None
    label: str | None = None
    sheet: str | None = None
    encoding: str | None = None


class Items:
    """Arrays have an entry for each wording, unless their names speak of rows."""

    def __init__(self, path: Path, reading: Reading) -> None:
        options = ReadOptions(reading.sheet, reading.encoding)
        self.source = source = open_table(path, [*(reading.text or ["text"]), *_MARKS.values()], options)
        self.kind, self.text = _kind_of(source), source.text_columns(reading.text)
        self.answered_by = _latest(source, "classify", "audit")
        self.label = _label_column(source, self.kind, reading.label)
        # A column that is merely called "code" may hold ids, unless the user or an audit took it for labels.
        self.has_labels = bool(reading.label) or self.answered_by == "audit" or fold(self.label or "") == "label"
        self.headings = _result_headings(source)
        results = {name: heading for name, heading in self.headings.items() if not _UNUSED.fullmatch(name)}
        table = _read(source, [*self.text, *filter(None, [self.label]), *results.values()])
        self.row_labels = codes_of(table[self.label]) if self.label else pa.nulls(len(table), pa.string())
        texts = texts_of(table, self.text)
        exact, near = _text_keys(texts)
        if not exact.any():
            raise InputError(f"{source.name} has no words in {listed(self.text)}. Name the right column with --text.")
        self._keys, self.first_rows, self.of_row = np.unique(
            self._keyed(exact, self.row_labels), return_index=True, return_inverse=True
        )
        self.texts, self.labels = texts.take(self.first_rows), self.row_labels.take(self.first_rows)
        self.rows = np.bincount(self.of_row, minlength=len(self._keys))
        self._results = table.select(list(results.values())).rename_columns(list(results)).take(self.first_rows)
        if self.answered_by == "audit":
            self.proposed, self.coded = self.column("sortal_suggestion"), pa.nulls(len(self), pa.string())
        else:
            self.coded = self.column("sortal_code")
            self.proposed = pc.coalesce(self.column("sortal_guess"), self.coded)
        near = self._keyed(near[self.first_rows], self.labels) * BASE + group_keys(self.proposed)
        self.groups = np.arange(len(self)) if self.kind == "sample" else np.unique(near, return_inverse=True)[1]
        self.row_checked = np.zeros(len(table), bool)
        if self.kind == "sample":
            self.row_checked = _true(codes_of(table[results["sortal_checked"]]).is_valid())

    def __len__(self) -> int:
        return len(self._keys)

    def find(self, texts: pa.Array, labels: pa.Array) -> Array:
        """The wording of each text, or -1."""
        keys = self._keyed(_text_keys(texts)[0], labels)
        places = self._keys.searchsorted(keys).clip(max=len(self) - 1)
        return np.where(self._keys[places] == keys, places, -1)

    def column(self, name: str) -> pa.Array:
        """A result column as trimmed strings: null where it is empty or absent."""
        present = name in self._results.schema.names
        return codes_of(self._results[name]) if present else pa.nulls(len(self), pa.string())

    def results(self, wording: int) -> dict[str, str]:
        """The filled result cells of one wording."""
        row = self._results.slice(wording, 1)
        cells = ((name, strings_of(row[name])[0].as_py()) for name in row.schema.names)
        return {name: cell for name, cell in cells if cell}

    def is_in(self, name: str, *values: str) -> Array:
        return _true(pc.is_in(self.column(name), pa.array(values)))

    def probabilities(self, name: str) -> Array:
        """A result column as floats: NaN where it is empty or absent."""
        if name not in self._results.schema.names:
            return np.full(len(self), np.nan)
        try:
            cells = pc.replace_substring(self.column(name), ",", ".")
            values: Array = cells.cast(pa.float64()).to_numpy(zero_copy_only=False)
        except pa.ArrowInvalid:
            values = numbers_of(self.source, self.headings[name])[self.first_rows]
        if (wrong := (values < 0) | (values > 1)).any():
            raise InputError(
                f"{self.source.where(self.first_rows[wrong].min())}: {name} should run from 0 to 1. Remove the row "
                "if it is a total. If a spreadsheet lost the decimal marks, review the file as Sortal wrote it."
            )
        return values

    @cached_property
    def confidences(self) -> Array:
        return self.probabilities("sortal_confidence")

    @cached_property
    def doubts(self) -> Array:
        """The chance that the file's answer is wrong, or is not deep enough."""
        if self.kind == "audit":
            return np.nan_to_num(self.probabilities("sortal_wrong"))
        doubts = 1 - np.nan_to_num(self.confidences)
        # A backed-off row carries its ancestor's confidence. Its own guess missed the threshold.
        doubts = np.where(self.is_in("sortal_status", "coarse"), doubts.clip(0.5), doubts)
        # In a finished table, a person's answer stands unless `classify` has since written over it.
        return np.where(self.is_in("sortal_decided", "person") & ~(self.confidences < 1), 0, doubts)

    @cached_property
    def row_turns(self) -> Array:
        """A sample's rows in random order. Any first part of it is itself a random sample."""
        return uniform(np.arange(len(self.of_row)), _SHUFFLE).argsort()

    def _keyed(self, keys: Array, labels: pa.Array) -> Array:
        return keys * BASE + group_keys(labels) if self.kind == "audit" else keys


def _true(mask: pa.Array) -> Array:
    flags: Array = whole(mask).fill_null(False).to_numpy(zero_copy_only=False)
    return flags


def _text_keys(texts: pa.Array) -> tuple[Array, Array]:
    words = (split_words(some, folding_table(), ALL_WORDS) for some in slices(texts))
    exact, near = zip(*((exact_keys(some), duplicate_keys(some)) for some in words), strict=True)
    return np.concatenate(exact), np.concatenate(near)


def _result_headings(source: Source) -> dict[str, str]:
    """Sortal's own columns, each with its heading in the file, which may have been retyped: `Sortal Code`."""
    plain = {key(heading).replace(" ", "_"): heading for heading in source.schema.names}
    return {name: heading for name, heading in plain.items() if name.startswith("sortal_")}


def _latest(source: Source, *kinds: str) -> str | None:
    """Which of these commands wrote to the file last: each puts its columns at the end."""
    marks = {_MARKS[kind]: kind for kind in kinds}
    return next((marks[name] for name in reversed(_result_headings(source)) if name in marks), None)


def _kind_of(source: Source) -> str:
    kind = _latest(source, *_MARKS)
    if kind is None:
        raise InputError(
            f"{source.name} is not an output of classify, audit or sample: it has none of the columns "
            f"{', '.join(_MARKS.values())}. Run one of those commands on it first."
        )
    return kind


def _label_column(source: Source, kind: str, given: str | None) -> str | None:
    """An audit shows which column it judged: the one that `sortal_label` repeats where it replaces nothing."""
    own = _result_headings(source)
    if not given and {"sortal_label", "sortal_verdict"} <= own.keys():
        batch = next(source.batches())
        batch = batch.filter(pc.not_equal(codes_of(batch.column(own["sortal_verdict"])), "replace")).slice(0, 500)
        judged = codes_of(batch.column(own["sortal_label"]))
        others = [name for name in source.schema.names if name not in own.values() or name == own.get("sortal_code")]
        others.sort(key=lambda name: name != source.find("label"))
        repeats = {name: _true(pc.equal(codes_of(batch.column(name)), judged)).sum() for name in others}
        if 2 * max(repeats.values()) > len(batch):
            return str(max(others, key=repeats.__getitem__))
    return source.column("label", given) if kind == "audit" else source.find("label", given)


def _read(source: Source, columns: list[str]) -> pa.Table:
    batches, rows = [], 0
    for batch in source.batches(columns):
        batches.append(batch)
        if (rows := rows + len(batch)) > MOST_ROWS:
            raise InputError(
                f"{source.name} has more than {MOST_ROWS:,} rows. Review a part: the output of "
                "audit --only-flagged, whose decisions audit --decisions applies to the whole, or a sample."
            )
    if not rows:
        raise InputError(f"{source.name} has no rows, so there is nothing to review.")
    return pa.Table.from_batches(batches)
