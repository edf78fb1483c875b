"""A table under review, reduced to one entry for each distinct text.

Rows make one entry if their texts differ only in case, accents and punctuation and, in an audit, they have the same
label. Entries make one group if their texts differ only in word order and in words with digits, and the file gives
them the same answer. A group is shown as one card.
"""

import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sortal.core import Array, duplicate_keys, folding_table, split_words, uniform
from sortal.core.tokeniser import BASE
from sortal.errors import InputError
from sortal.model.classifier import slices
from sortal.model.decisions import NO_LABEL, text_keys
from sortal.model.labelled import group_keys
from sortal.model.rules import ALL_WORDS
from sortal.reviewing import reasons
from sortal.tables import ReadOptions, Source, codes_of, fold, numbers_of, open_table, texts_of
from sortal.tables.cells import strings_of, whole
from sortal.tables.databases import Query
from sortal.tables.names import key, listed
from sortal.tables.totals import total_rows

MOST_ROWS = 5_000_000
SIGNATURE = ("sortal_decided", "sortal_reviewer", "sortal_time")  # The columns that `export` adds.
# The column by which each command's output is recognised.
_MARKS = {"sample": "sortal_checked", "audit": "sortal_verdict", "classify": "sortal_status"}
# For each of these columns of an audit, its name in files that release 0.1 wrote.
_OLDER_AUDIT = {"sortal_suggestion_name": "sortal_name", "sortal_suggestion_confidence": "sortal_confidence"}
_UNUSED = re.compile(r"sortal_(row|weight)")
_TOTAL_KEY = 1  # Stands for the text of a sheet's totals and footers, which get no card and no code.
_SHUFFLE = 7_919  # The seed of a sample's order.


@dataclass(frozen=True)
class TableOptions:
    """How to read the table. The store remembers this for later runs and for exports."""

    text: list[str] | None = None
    label: str | None = None
    sheet: str | None = None
    encoding: str | None = None


class ReviewTable:
    """Arrays have a value for each entry, except those named `row_...`, which have one for each row."""

    def __init__(self, path: Path | Query, options: TableOptions) -> None:
        wanted = [*(options.text or ["text"]), *_MARKS.values()]
        self.source = source = open_table(path, wanted, ReadOptions(options.sheet, options.encoding))
        self.headings = _result_headings(source)
        self.kind = _kind_of(source)  # The command whose result is reviewed: the one that wrote last.
        self.answered_by = _latest(source, "classify", "audit")  # For a sample, the command that it was drawn from.
        self.label_column = _label_column(source, self.kind, options.label)
        self.text_columns = source.text_columns(options.text, self.label_column if self.kind == "audit" else None)
        # A column that is merely called "code" may hold ids, unless the user or an audit took it for labels.
        self.has_labels = bool(options.label) or self.answered_by == "audit" or fold(self.label_column or "") == "label"

        results = {name: heading for name, heading in self.headings.items() if not _UNUSED.fullmatch(name)}
        rows, totals = _read(source, self.text_columns, [*filter(None, [self.label_column]), *results.values()])
        self.row_labels = codes_of(rows[self.label_column]) if self.label_column else _nulls(len(rows))
        self._find_entries(texts_of(rows, self.text_columns), totals)
        row_results = pa.table({name: rows[heading] for name, heading in results.items()})
        self._results = row_results.take(self.first_rows)
        self.row_decided = self._still_decided(row_results)  # Whether `sortal_decided` describes the row's result.
        self.decided_results = row_results.filter(pa.array(self.row_decided))
        checked = codes_of(row_results["sortal_checked"]) if self.kind == "sample" else _nulls(len(rows))
        self.row_checked = as_mask(checked.is_valid())

        # `proposed` is the file's best answer at full depth, and `coded` the code that `classify` gave, if it gave one.
        if self.answered_by == "audit":
            self.proposed, self.coded = self.column("sortal_suggestion"), _nulls(len(self))
        else:
            self.coded = self.column("sortal_code")
            self.proposed = pc.coalesce(self.column("sortal_guess"), self.coded)
        self.groups = np.arange(len(self)) if self.kind == "sample" else self._near_duplicates()

    def __len__(self) -> int:
        return len(self.first_rows)

    def find(self, texts: pa.Array, labels: pa.Array) -> Array:
        """The entry of each text and label, or -1."""
        keys = self._with_labels(text_keys(texts), labels)
        places = self._entry_keys.searchsorted(keys).clip(max=len(self) - 1)
        return np.where(self._entry_keys[places] == keys, places, -1)

    def given(self, entry: int) -> str | None:
        """What a decision on this entry records as its given label."""
        return (self.labels[entry].as_py() or NO_LABEL) if self.kind == "audit" else None

    def column(self, name: str) -> pa.Array:
        """A result column as trimmed strings: null where it is empty or absent."""
        return codes_of(self._results[name]) if name in self._results.schema.names else _nulls(len(self))

    def results(self, entry: int) -> dict[str, str]:
        """The filled result cells of one entry."""
        row = self._results.slice(entry, 1)
        cells = ((name, strings_of(row[name])[0].as_py()) for name in row.schema.names)
        return {name: cell for name, cell in cells if cell}

    def is_in(self, name: str, *values: str) -> Array:
        return as_mask(pc.is_in(self.column(name), pa.array(values)))

    def was_decided(self, *how: str) -> Array:
        """The entries that a finished table shows as decided in one of these ways, such as "rule"."""
        decided: Array = self.row_decided[self.first_rows] & self.is_in("sortal_decided", *how)
        return decided

    def older_signature(self) -> dict[str, str | None]:
        """New headings for `SIGNATURE` columns that describe another command's result, or None if that is gone."""
        names = list(self.headings)
        if self.row_decided.any() or "sortal_decided" not in names[: names.index(_MARKS[self.kind])]:
            return {}
        before = names[: names.index("sortal_decided")]
        kind = next((kind for name in reversed(before) for kind, mark in _MARKS.items() if name == mark), None)
        return {self.headings[name]: kind and name.replace("_", f"_{kind}_") for name in SIGNATURE if name in names}

    def probabilities(self, name: str) -> Array:
        """A result column as floats: NaN where it is empty or absent."""
        if name not in self._results.schema.names:
            return np.full(len(self), np.nan)
        try:
            cells = pc.replace_substring(self.column(name), ",", ".")
            values: Array = cells.cast(pa.float64()).to_numpy(zero_copy_only=False)
        except pa.ArrowInvalid:
            values = numbers_of(self.source, self.headings[name])[self.first_rows]
        values = np.where(self.is_item, values, np.nan)
        if (wrong := (values < 0) | (values > 1)).any():
            raise InputError(
                f"{self.source.where(self.first_rows[wrong].min())}: {name} should run from 0 to 1. "
                "If a spreadsheet lost the decimal marks, review the file as Sortal wrote it."
            )
        return values

    @cached_property
    def confidences(self) -> Array:
        """The confidence of the file's answer for each entry."""
        is_audit = self.answered_by == "audit"
        return self.probabilities("sortal_suggestion_confidence" if is_audit else "sortal_confidence")

    @cached_property
    def doubts(self) -> Array:
        """The probability that the file's answer is wrong or too shallow; in an audit, that the label is wrong."""
        if self.kind == "audit":
            return np.nan_to_num(self.probabilities("sortal_wrong"))
        return doubts_of(self.confidences, self.is_in("sortal_status", "coarse"))

    @cached_property
    def shuffled_rows(self) -> Array:
        """A sample's rows in random order. Any first part of it is itself a random sample."""
        return uniform(np.arange(len(self.row_entries)), _SHUFFLE).argsort()

    def _find_entries(self, row_texts: pa.Array, totals: Array) -> None:
        keys = text_keys(row_texts)
        if not keys.any():
            columns = listed(self.text_columns)
            raise InputError(f"{self.source.name} has no words in {columns}. Name the right column with `text=`.")
        keys[totals] = _TOTAL_KEY
        self._entry_keys, self.first_rows, self.row_entries = np.unique(
            self._with_labels(keys, self.row_labels), return_index=True, return_inverse=True
        )
        self.texts, self.labels = row_texts.take(self.first_rows), self.row_labels.take(self.first_rows)
        self.text_keys, self.rows = keys[self.first_rows], np.bincount(self.row_entries)
        self.is_item: Array = self.text_keys != _TOTAL_KEY  # False for a sheet's totals and footers.

    def _near_duplicates(self) -> Array:
        keys = [duplicate_keys(split_words(some, folding_table(), ALL_WORDS)) for some in slices(self.texts)]
        with_answers = self._with_labels(np.concatenate(keys), self.labels) * BASE + group_keys(self.proposed)
        return np.unique(with_answers, return_inverse=True)[1]

    def _with_labels(self, keys: Array, labels: pa.Array) -> Array:
        return keys * BASE + group_keys(labels.fill_null(NO_LABEL)) if self.kind == "audit" else keys

    def _still_decided(self, row_results: pa.Table) -> Array:
        """The rows that have a `sortal_decided`, unless that column is left over from an older result.

        Each command puts its columns last, so it is current if it follows them. Since a user may move columns, it is
        also current if the results agree with it.
        """
        names = row_results.schema.names
        if "sortal_decided" not in names:
            return np.zeros(len(row_results), bool)
        decided = as_mask(codes_of(row_results["sortal_decided"]).is_valid())
        is_last = names.index("sortal_decided") > names.index(_MARKS[self.kind])
        return decided if is_last or _agrees(row_results.filter(decided), self.kind) else np.zeros_like(decided)


def _agrees(decided: pa.Table, kind: str) -> bool:
    """Whether some rows have the results that `export` writes for their `sortal_decided`."""
    names = decided.schema.names
    if kind == "audit" and "sortal_reason" in names:
        return set(codes_of(decided["sortal_reason"]).unique().to_pylist()) <= reasons.of_decided_rows()
    if kind == "classify" and "sortal_confidence" in names and _MARKS["audit"] not in names:
        certain = decided.filter(pc.is_in(codes_of(decided["sortal_decided"]), pa.array(["person", "bulk", "rule"])))
        below_one = pc.match_substring_regex(codes_of(certain["sortal_confidence"]), "^0")
        return not as_mask(below_one).any()
    return kind == "sample" and codes_of(decided["sortal_checked"]).null_count == 0


def doubts_of(confidences: Array, is_coarse: Array) -> Array:
    """1 - confidence, but at least 0.5 for a `coarse` answer, whose confidence is that of an ancestor of its guess."""
    doubts: Array = np.maximum(1 - np.nan_to_num(confidences), 0.5 * is_coarse)
    return doubts


def as_mask(flags: pa.Array) -> Array:
    """Arrow's booleans as NumPy's, with False for null."""
    mask: Array = whole(flags).fill_null(False).to_numpy(zero_copy_only=False)
    return mask


def _nulls(length: int) -> pa.Array:
    return pa.nulls(length, pa.string())


def _result_headings(source: Source) -> dict[str, str]:
    """Sortal's own columns, each with its heading in the file, which may have been retyped: `Sortal Code`."""
    plain = {key(heading).replace(" ", "_"): heading for heading in source.schema.names}
    own = {name: heading for name, heading in plain.items() if name.startswith("sortal_")}
    marks = [name for name in own if name in (_MARKS["audit"], _MARKS["classify"])]
    if marks[-1:] == [_MARKS["audit"]]:
        own |= {name: own[older] for name, older in _OLDER_AUDIT.items() if name not in own and older in own}
    return own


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
        repeats = {name: as_mask(pc.equal(codes_of(batch.column(name)), judged)).sum() for name in others}
        if 2 * max(repeats.values()) > len(batch):
            return str(max(others, key=repeats.__getitem__))
    return source.column("label", given) if kind == "audit" else source.find("label", given)


def _read(source: Source, text: list[str], others: list[str]) -> tuple[pa.Table, Array]:
    """Some columns of all the rows, and whether each row is a total."""
    batches, totals, rows = [], [], 0
    for batch in source.batches():
        batches.append(batch.select(list(dict.fromkeys([*text, *others]))))
        totals.append(total_rows(batch, text))
        if (rows := rows + len(batch)) > MOST_ROWS:
            raise InputError(
                f"{source.name} has more than {MOST_ROWS:,} rows. Review a part: a sample, or the output of audit "
                "with `only_flagged=True`, whose corrections audit applies to the whole with `decisions=`."
            )
    if not rows:
        raise InputError(f"{source.name} has no rows, so there is nothing to review.")
    return pa.Table.from_batches(batches), np.concatenate(totals)
