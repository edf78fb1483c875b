"""The page of what was bought. Its script adds up and draws the cells that are sent to it from here."""

import json
from importlib.resources import files
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow.compute as pc

from sortal.reporting.page import number, percent, render
from sortal.reporting.spending import Spending
from sortal.reporting.spending_columns import Array, Column, rows_at
from sortal.reporting.spending_groups import Grouping
from sortal.reporting.spending_status import SET_ASIDE, UNCODED
from sortal.reporting.spending_totals import Cells, cells_of
from sortal.tables import fold, texts_of

# These bound the page's size. Smaller groups are merged into one; the table of totals has them all.
MOST_GROUPS, MOST_CELLS, MOST_TEXTS = 60, 100_000, 3000
_TEXT_LENGTH, _LARGEST_ROWS = 140, 10
# A row dominates the total if it is this share of it, and this many times the mean row.
_DOMINANT_SHARE, _DOMINANT_TIMES = 0.1, 3


class Sum(NamedTuple):
    """Some rows, their amount, and their share of the counted total: of its money, or without money of its rows."""

    rows: int
    amount: float
    share: float | None


class Summary:
    """The figures and cautions of a report, in a language."""

    def __init__(self, spending: Spending, language: str) -> None:
        self._spending, self._measure, lines = spending, spending.measure, spending.lines
        self._language, self.words = language, _words(language)
        self.rows = np.flatnonzero(lines >= UNCODED)
        self._total = int(self._measure.units[self.rows].sum()) if self._measure.columns else len(self.rows)
        self.input, self.counted = self._sum(np.ones(len(lines), np.bool_)), self._sum(lines >= UNCODED)
        self.coded, self.uncoded = self._sum(lines >= 0), self._sum(lines == UNCODED)
        self.aside = {name: self._sum(lines == reason) for reason, name in SET_ASIDE.items()}
        self.missing = int(self._measure.missing[self.rows].sum())
        sizes = np.abs(self._measure.units[self.rows])
        self.largest = self.rows[np.argsort(-sizes, kind="stable")[: min(_LARGEST_ROWS, np.count_nonzero(sizes))]]

    def money(self, amount: float) -> str:
        return number(amount, 2, self._language)

    def cautions(self) -> list[str]:
        """What a reader must know before quoting the total, gravest first."""
        spending, measure = self._spending, self._measure
        sums = {"dominant": self._sum(self._dominant())} | {name: self._sum(m) for name, m in spending.marks.items()}
        sums["negative"] = self._sum((measure.units < 0) & (spending.lines >= UNCODED))
        found = [self.words["unit_prices"].format(column=measure.name)] if measure.is_unit_price else []
        for name in ("dominant", "ceilings", "kept", "shared", "negative", "given", "unmatched", "strays"):
            if name in sums and sums[name].rows and (measure.columns or name != "ceilings"):
                found.append(self._sentence(name, sums[name]))
        return found if spending.has_tree else [*found, self.words["flat"]]

    def _sentence(self, name: str, part: Sum) -> str:
        language = self._language
        rows = self.words["one_row" if part.rows == 1 else "many_rows"].format(rows=number(part.rows, 0, language))
        figures = [rows, *([self.money(part.amount)] if self._measure.columns else [])]
        figures += [] if part.share is None else [percent(part.share, 1, language)]
        return self.words[name].format(
            figures="; ".join(figures),
            rest=self.money(self.counted.amount - part.amount),
            label=self._spending.asked.label,
            id=self._spending.standing.loose_id,
        )

    def _dominant(self) -> Array:
        sizes = np.abs(self._measure.units) * (self._spending.lines >= UNCODED)
        priced = int(np.count_nonzero(sizes))
        least = max(_DOMINANT_SHARE, min(_DOMINANT_TIMES / max(priced, 1), 0.75)) * sizes.sum()
        found: Array = (sizes >= least) & (priced > 1)
        return found

    def _sum(self, chosen: Array) -> Sum:
        rows, units = int(chosen.sum()), int(self._measure.units[chosen].sum())
        part = units if self._measure.columns else rows
        return Sum(rows, units / self._measure.scale, part / self._total if self._total > 0 else None)


def spending_page(spending: Spending) -> str:
    """The whole page."""
    summary = Summary(spending, spending.language)
    measure, outline, words = spending.measure, spending.outline, summary.words
    whole = cells_of(measure, spending.lines, np.zeros(len(spending.lines), np.int8), summary.rows)
    room = MOST_CELLS // max(len(spending.groups), 1)
    splits = [_split(spending, summary, grouping, column, room) for grouping, column in spending.groups.items()]
    described = _described(spending, [whole, *(cells for _, cells in splits)], summary.largest)
    data = {
        "words": words,
        "money": bool(measure.columns),
        "scale": measure.scale,
        "nodes": {
            "codes": outline.codes,
            "names": outline.names,
            "parents": outline.parents.tolist(),
            "inner": outline.inner.astype(int).tolist(),
        },
        "cells": _listed(spending, whole),
        "splits": [about | {"cells": _listed(spending, cells)} for about, cells in splits],
        "texts": described,
    }
    largest = [
        {
            "row": row + 1,
            "text": described.get(row, ""),
            "node": (outline.codes[line], outline.names[line]) if line >= 0 else None,
            "amount": measure.units[row] / measure.scale,
        }
        for row, line in zip(summary.largest.tolist(), spending.lines[summary.largest], strict=True)
    ]
    return render(
        "spending.html",
        words["title"],
        spending.language,
        "spending.css",
        "spending.js",
        words=words,
        summary=summary,
        measure=measure,
        files=[Path(path).name for path in spending.source.paths],
        model=spending.model and Path(spending.model).name,
        standing=spending.standing,
        largest=largest,
        data=json.dumps(data, ensure_ascii=False, separators=(",", ":")).replace("<", "\\u003c"),
    )


def _split(
    spending: Spending, summary: Summary, grouping: Grouping, column: Column, room: int
) -> tuple[dict[str, Any], Cells]:
    """The largest groups that fit in `room` cells, and one more for the rest."""
    measure, values = spending.measure, column.of_row[summary.rows]
    counts = np.bincount(values, minlength=len(column.values))
    sizes = np.bincount(values, np.abs(measure.units[summary.rows]), len(column.values))
    ranked = np.lexsort((-counts, -sizes))[: np.count_nonzero(counts)]
    pairs = np.unique(values.astype(np.int64) << 32 | (spending.lines[summary.rows] - UNCODED))
    needed = np.cumsum(np.bincount(pairs >> 32, minlength=len(counts))[ranked])
    kept = ranked[: np.clip(np.searchsorted(needed, room, "right"), 1, MOST_GROUPS)]
    if grouping.period:
        kept = kept[pc.sort_indices(column.values.take(kept)).to_numpy()]
    numbers = np.full(len(counts), len(kept), np.int32)
    numbers[kept] = np.arange(len(kept))
    labels = _labels(spending, summary.words, grouping, column, kept)
    if merged := len(ranked) - len(kept):
        labels.append(summary.words["others"].format(count=number(merged, 0, spending.language)))
    name = summary.words.get(f"by_{fold(grouping.name)}", grouping.name)
    about = {"name": name, "labels": labels, "ordered": bool(grouping.period), "merged": bool(merged)}
    return about, cells_of(measure, spending.lines, numbers[column.of_row], summary.rows)


def _labels(spending: Spending, words: dict[str, str], grouping: Grouping, column: Column, kept: Array) -> list[str]:
    """The values as people read them: a buyer by its name, and a sphere by its word."""
    values = [value or "" for value in column.values.take(kept).to_pylist()]
    role = fold(grouping.name)
    labels = [words.get(f"{role}={value.lower()}", value[:_TEXT_LENGTH]) or words["empty"] for value in values]
    naming = list(filter(None, map(spending.source.find, ("buyer_name", "buyer_unit"))))
    if role != "buyer" or not naming:
        return labels
    rows = column.first_rows()[kept].tolist()
    names = _texts(spending, np.array(rows, np.int64), naming)
    return [f"{names[row]} ({v})" if names[row] and v else x for row, v, x in zip(rows, values, labels, strict=True)]


def _described(spending: Spending, cells: list[Cells], largest: Array) -> dict[int, str]:
    """The texts of the largest rows, which are those that can dominate a total."""
    source, units = spending.source, spending.measure.units
    if not len(largest) or not (spending.asked.text or source.find("text")):
        return {}
    rows = np.unique(np.concatenate([largest, *(some.largest for some in cells)]))
    rows = rows[np.argsort(-np.abs(units[rows]), kind="stable")[:MOST_TEXTS]]
    return _texts(spending, rows, source.text_columns(spending.asked.text))


def _texts(spending: Spending, rows: Array, columns: list[str]) -> dict[int, str]:
    rows = np.sort(rows)
    texts = (" ".join(text.split()) for text in texts_of(rows_at(spending.source, rows, columns), columns).to_pylist())
    cut = (text if len(text) <= _TEXT_LENGTH else text[:_TEXT_LENGTH] + "…" for text in texts)
    return dict(zip(rows.tolist(), cut, strict=True))


def _listed(spending: Spending, cells: Cells) -> dict[str, list[int]]:
    return {name: values.tolist() for name, values in cells._asdict().items()} | {
        "tops": spending.measure.units[cells.largest].tolist()
    }


def _words(language: str) -> dict[str, str]:
    pairs = json.loads(files("sortal.reporting").joinpath("templates", "spending.json").read_text(encoding="utf-8"))
    return {name: pair[language == "pt"] for name, pair in pairs.items()}
