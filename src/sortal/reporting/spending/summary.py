"""The headline figures of a report, and what a reader must know before quoting them."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from sortal.core import Array
from sortal.messages import Messages, number, percent
from sortal.pricing.absurd import absurd_prices
from sortal.reporting.codes import CODERS
from sortal.reporting.columns import short_texts
from sortal.reporting.spending.cells import selected
from sortal.reporting.spending.rows import MARKS, Spending
from sortal.reporting.spending.set_aside import SET_ASIDE, UNCODED
from sortal.tables.roles import has_role

_LARGEST_ROWS, _PRICES_CHECKED, _MISMATCHES_NAMED = 10, 100, 5
# A row dominates the total if it is this share of it, and this many times the mean row.
_DOMINANT_SHARE, _DOMINANT_TIMES = 0.1, 3


class Sum(NamedTuple):
    """Some rows, their amount, and their share of the counted money, or without money of the counted rows.

    Shares are of amounts without their sign, so that refunds cannot take one below 0% or above 100%.
    """

    rows: int
    amount: float
    share: float | None


class Caution(NamedTuple):
    """A key of the message catalogue, and the values for it."""

    key: str
    values: dict[str, Any]


class Summary:
    """The sums of the input, of what was counted, coded and set aside, and of what each kind of coder coded."""

    def __init__(self, spending: Spending) -> None:
        self._spending, cells = spending, spending.cells
        lines, self._size = cells["line"], "gross" if spending.money else "rows"
        self._whole = int(cells[self._size][lines >= UNCODED].sum())
        self.input, self.counted = self._sum(cells, np.ones(len(lines), np.bool_)), self._sum(cells, lines >= UNCODED)
        self.coded, self.uncoded = self._sum(cells, lines >= 0), self._sum(cells, lines == UNCODED)
        self.set_aside = {name: self._sum(cells, lines == line) for line, name in SET_ASIDE.items()}
        coders = {name: self._sum(cells, (lines >= 0) & (cells["coder"] == at)) for at, name in enumerate(CODERS)}
        self.coded_by = {name: part for name, part in coders.items() if part.rows}
        self.missing = int(cells["missing"][lines >= UNCODED].sum())
        self._checked = _largest_rows(spending)
        self.largest = {name: values[:_LARGEST_ROWS] for name, values in self._checked.items()}
        self._texts = short_texts(spending.source, self._checked["number"], spending.request.text)
        self._absurd = list(absurd_prices(spending.money, spending.request.text, self._texts)) if spending.money else []

    def share_of(self, units: int) -> float | None:
        return abs(units) / self._whole if self._whole else None

    def to_json(self) -> dict[str, Any]:
        money, source = self._spending.money, self._spending.source

        def plain(part: Sum) -> dict[str, Any]:
            return {"rows": part.rows, "amount": part.amount if money else None}

        return {
            "measure": money.name if money else None,
            **{name: plain(getattr(self, name)) for name in ("input", "counted", "coded", "uncoded")},
            "missing_amounts": self.missing,
            "set_aside": {name: plain(part) for name, part in self.set_aside.items()},
            "coded_by": {name: plain(part) for name, part in self.coded_by.items()},
            "totals_that_disagree": [
                {"where": source.where(row), "stated": stated, "items": items}
                for row, stated, items in self._spending.scan.totals.mismatches[:100]
            ],
        }

    def cautions(self, say: Messages) -> Iterator[Caution]:
        """Gravest first, with their figures written in the language of `say`."""
        spending, money, cells = self._spending, self._spending.money, self._spending.cells
        if money and len(money.columns) == 1 and has_role(money.name, "unit_price"):
            yield Caution("unit_prices", {"column": money.name})
        yield from self._mismatches(say.language)
        yield from self._absurd_prices(say.language)
        parts = {"dominant": self._sum(self.largest, self._dominant())}
        parts |= {name: self._sum(cells, cells["marks"] >> bit & 1 > 0) for bit, name in enumerate(MARKS)}
        for key, part in parts.items():
            if part.rows:
                figures = [say("n_rows", n=part.rows), *([number(part.amount, 2, say.language)] if money else [])]
                figures += [] if part.share is None else [percent(part.share, 1, say.language)]
                rest = number(self.counted.amount - part.amount, 2, say.language)
                named = {"label": spending.request.label, "id": spending.scan.repeats.loose_id}
                yield Caution(key, {"figures": "; ".join(figures), "rest": rest} | named)
        for error in {error.split.column: error for error in spending.unreadable_dates}.values():
            yield Caution(error.problem, {"column": error.split.column, "example": error.example})
        if not spending.tree:
            yield Caution("flat", {})

    def _mismatches(self, language: str) -> Iterator[Caution]:
        mismatches = self._spending.scan.totals.mismatches
        for row, stated, items in mismatches[:_MISMATCHES_NAMED]:
            amounts = {"stated": number(stated, 2, language), "items": number(items, 2, language)}
            yield Caution("total_disagrees", {"row": row + 1} | amounts)
        if len(mismatches) > _MISMATCHES_NAMED:
            yield Caution("more_disagree", {"n": len(mismatches) - _MISMATCHES_NAMED})

    def _absurd_prices(self, language: str) -> Iterator[Caution]:
        amounts = dict(zip(self._checked["number"], self._checked["units"] / self._spending.scan.scale, strict=True))
        for row, price, median in sorted(self._absurd, key=lambda found: -amounts[found.row])[:_MISMATCHES_NAMED]:
            figures = {"price": price, "median": median, "amount": amounts[row]}
            written = {name: number(value, 2, language) for name, value in figures.items()}
            yield Caution("absurd_price", {"row": row + 1, "text": self._texts[row]} | written)

    def _dominant(self) -> Array:
        """Which of the largest rows dominate the total. Among a few rows, it takes a larger share."""
        priced = self.counted.rows - self.missing
        least = max(_DOMINANT_SHARE, min(_DOMINANT_TIMES / max(priced, 1), 0.75)) * self._whole
        return (self.largest["gross"] >= least) & (priced > 1)

    def _sum(self, cells: dict[str, Array], chosen: Array) -> Sum:
        rows, units, size = (int(cells[name][chosen].sum()) for name in ("rows", "units", self._size))
        return Sum(rows, units / self._spending.scan.scale, self.share_of(size))


def _largest_rows(spending: Spending) -> dict[str, Array]:
    """The counted rows with the most money, largest first."""
    largest: dict[str, Array] = {}
    for rows in spending.counted_rows():
        rows = {name: np.concatenate([largest.get(name, values[:0]), values]) for name, values in rows.items()}
        least = np.sort(rows["gross"])[-_PRICES_CHECKED:].min(initial=np.iinfo(np.int64).max)
        rows = selected(rows, rows["gross"] >= max(least, 1))
        largest = selected(rows, np.argsort(-rows["gross"], kind="stable")[:_PRICES_CHECKED])
    return largest
