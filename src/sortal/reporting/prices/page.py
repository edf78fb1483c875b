"""The page of `prices`: the rows with most money above the usual price, each with its comparables."""

from collections import Counter
from typing import Any

import numpy as np
import pyarrow as pa

from sortal.core import Array
from sortal.pricing import PriceComparison
from sortal.reporting.page import render_page

_MOST_HIGH, _MOST_PACKS = 200, 30
_MOST_LISTED, _MOST_PLOTTED = 30, 150  # Comparables of one row.


class PriceFindings:
    """A comparison, with the rows that it was made from: `table`, whose last rows may be reference prices."""

    def __init__(self, table: pa.Table, comparison: PriceComparison) -> None:
        self._table, self._comparison = table, comparison
        self._own = own = ~comparison.rows.references
        prices, quantities = comparison.rows.prices, table["quantity"].to_numpy()
        self._has_quantities = bool((quantities > 0).any())
        self._money = np.nan_to_num(np.maximum(prices * (quantities if self._has_quantities else 1), 0))
        self._ratios = comparison.base_prices / comparison.usual_prices
        self._excess = self._money * (1 - 1 / np.where(self._ratios > 1, self._ratios, 1))
        self._high = own & (comparison.statuses == "high")
        self._packs = own & (comparison.reasons == "likely a pack") & (self._ratios > 1)

    def summary(self) -> dict[str, Any]:
        """The headline figures, as JSON values."""
        statuses, reasons = self._comparison.statuses[self._own], self._comparison.reasons[self._own]
        money = self._money[self._own]
        return {
            "rows": len(statuses),
            "statuses": dict(Counter(statuses).most_common()),
            "unjudged": dict(Counter(reasons[reasons != ""]).most_common()),
            "judged_rows": float(np.mean(reasons == "")) if len(reasons) else 0.0,
            "judged_money": float(money[reasons == ""].sum() / money.sum()) if money.any() else None,
            "above_usual": float(self._excess[self._high].sum()),
        }

    def page(self, language: str, has_buyers: bool, record: dict[str, Any]) -> str:
        return render_page(
            "prices",
            language,
            summary=self.summary(),
            high=self._largest(self._high, _MOST_HIGH),
            packs=self._largest(self._packs, _MOST_PACKS),
            has_buyers=has_buyers,
            has_quantities=self._has_quantities,
            record=record,
        )

    def _largest(self, chosen: Array, most: int) -> list[dict[str, Any]]:
        rows = np.flatnonzero(chosen)
        return [self._lead(row) for row in rows[np.lexsort((-self._ratios[rows], -self._excess[rows]))[:most]]]

    def _lead(self, row: int) -> dict[str, Any]:
        comparison = self._comparison
        others = comparison.comparables(row)
        others = others[np.argsort(comparison.base_prices[others], kind="stable")]
        logs = np.log(comparison.base_prices[[*_spaced(others, _MOST_PLOTTED), row]])
        low, high = logs.min(), logs.max()
        *dots, own, usual = (4 + 92 * (np.append(logs, comparison.others.median[row]) - low) / (high - low)).round(1)
        return self._row(row) | {
            "usual": comparison.usual_prices[row],
            "ratio": self._ratios[row],
            "excess": self._excess[row],
            "count": int(comparison.others.counts[row]),
            "referenced": bool(comparison.referenced[row]),
            "comparables": [self._row(other) for other in _spaced(others, _MOST_LISTED)],
            "unlisted": max(len(others) - _MOST_LISTED, 0),
            "plot": {"dots": dots, "own": own, "usual": usual, "low": np.exp(low), "high": np.exp(high)},
        }

    def _row(self, row: int) -> dict[str, Any]:
        cells: dict[str, Any] = self._table.slice(row, 1).to_pylist()[0]
        return cells | {
            "row": int(row) + 1 if self._own[row] else None,
            "base_price": self._comparison.base_prices[row],
            "base_unit": self._comparison.rows.packs.base_units[row].as_py(),
        }


def _spaced(rows: Array, most: int) -> Array:
    """At most so many of some rows, evenly spaced, with the first and the last."""
    return rows if len(rows) <= most else rows[np.linspace(0, len(rows) - 1, most).round().astype(int)]
