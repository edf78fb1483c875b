"""Compares each row's price per base unit with what others paid for the same product."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from sortal.core import Array
from sortal.pricing.packs import Packs
from sortal.pricing.products import Products
from sortal.pricing.quartiles import Quartiles, medians_by_group, quartiles_of_others

MIN_COMPARABLES = 4
NO_MONTH = -1
_LEAST_RATIO = 2.5  # A price within this factor of the usual one is usual, however close the others lie together.
_FENCE = 1.5  # Tukey's: interquartile ranges beyond a quartile.
_WIDEST_SPREAD = 2.0  # The upper quartile over the lower. Beyond it there is no usual price.
_WIDEST_UNSPECIFIC_SPREAD = 1.25  # Where only agreement on the price suggests that the rows are for one product.
_ROUND_PACKS = (10, 12, 20, 24, 25, 28, 30, 40, 48, 50, 60, 100, 120, 144, 200, 250, 500, 1000)
_SLACK = 1.05
_UNSTATED_PACKS = 15, 1500  # Where a row does not say what it buys, any multiple in this range may be a pack.


@dataclass(frozen=True)
class Purchases:
    """The rows to compare. Those that are `references` are only compared with."""

    products: Products
    packs: Packs
    prices: Array  # Of one pack, or NaN.
    buyers: Array  # A number for each buyer.
    months: Array  # Counted from the year 0, or `NO_MONTH`.
    references: Array


class PriceComparison:
    """Each row's usual price and status. `reasons` says why a row is unjudged, and is otherwise empty."""

    def __init__(self, rows: Purchases, window: int | None = None, min_comparables: int = MIN_COMPARABLES) -> None:
        self.rows, self._window = rows, window
        self.base_prices = rows.prices / rows.packs.sizes
        self._usable = (self.base_prices > 0) & (rows.products.ids >= 0)
        self._logs = np.log(np.where(self._usable, self.base_prices, 1))
        units = rows.packs.base_units.fill_null("").dictionary_encode().indices.to_numpy()
        self._any_pack = _numbered(rows.products.ids, units)
        self._same_pack = _numbered(self._any_pack, np.nan_to_num(rows.packs.sizes))

        # The best comparables are reference prices, then rows with the same pack, then rows with any pack.
        self.others = self._quartiles(self._same_pack, self._logs)
        self._mixed = self.others.counts < min_comparables
        self.others.put(self._mixed, self._quartiles(self._any_pack, self._logs), self._mixed)
        listed = self._usable & rows.references
        references = medians_by_group(self._any_pack[listed], self._logs[listed], self._any_pack)
        self.referenced = self._usable & (references.counts > 0)
        self.others.put(self.referenced, references, self.referenced)

        enough = self.referenced | (self.others.counts >= min_comparables)
        self.usual_prices = np.where(enough, np.exp(self.others.median), np.nan)
        self.statuses, self.reasons = self._judged(enough)

    def comparables(self, row: int) -> Array:
        """The rows with which one row was compared."""
        rows, groups = self.rows, self._any_pack if self._mixed[row] or self.referenced[row] else self._same_pack
        alike = np.flatnonzero(groups == groups[row])
        alike = alike[self._usable[alike] & (rows.references[alike] == self.referenced[row])]
        if self.referenced[row]:
            return np.asarray(alike)
        return np.asarray(alike[(rows.buyers[alike] != rows.buyers[row]) & self._near(alike, rows.months[row])])

    def columns(self, rows: slice) -> dict[str, pa.Array]:
        return self.rows.products.matches.take(rows).columns() | {
            "sortal_base_unit": self.rows.packs.base_units[rows],
            "sortal_base_price": _rounded(self.base_prices[rows]),
            "sortal_usual_price": _rounded(self.usual_prices[rows]),
            "sortal_comparables": pa.array(self.others.counts[rows]),
            "sortal_price_status": pa.array(self.statuses[rows], pa.string()),
            "sortal_price_note": pa.array(self.reasons[rows], pa.string(), mask=self.reasons[rows] == ""),
        }

    def _near(self, rows: Array, month: int) -> Array:
        if self._window is None:
            return np.ones(len(rows), bool)
        return np.asarray((np.abs(self.rows.months[rows] - month) <= self._window) & (month != NO_MONTH))

    def _quartiles(self, groups: Array, values: Array) -> Quartiles:
        found, usable = Quartiles.empty(len(groups)), np.flatnonzero(self._usable & ~self.rows.references)
        months = self.rows.months if self._window is not None else np.zeros(len(groups), np.int8)
        for month in np.unique(months[usable]):
            near = usable[self._near(usable, month)]
            own = months[near] == month
            if own.any():
                found.put(near[own], quartiles_of_others(groups[near], self.rows.buyers[near], values[near]), own)
        return found

    def _judged(self, enough: Array) -> tuple[Array, Array]:
        rows, others, logs = self.rows, self.others, self._logs
        spread = others.upper - others.lower
        high = (logs > others.upper + _FENCE * spread) & (logs >= others.median + np.log(_LEAST_RATIO))
        low = (logs < others.lower - _FENCE * spread) & (logs <= others.median - np.log(_LEAST_RATIO))
        vague = rows.products.vague | (rows.products.unspecific & (spread > np.log(_WIDEST_UNSPECIFIC_SPREAD)))
        doubts = {
            "no price": ~(rows.prices > 0),
            "no product": rows.products.ids < 0,
            "unclear pack": ~self._usable,
            "no date": (rows.months == NO_MONTH) & (self._window is not None) & ~self.referenced,
            "too few comparables": ~enough,
            "vague text": vague & rows.packs.assumed & ~self.referenced,
            "prices vary too much": spread > np.log(_WIDEST_SPREAD),
            "likely a pack": (high | low) & self._explained_by_pack(high),
        }
        reasons = np.array(["", *doubts], object)[np.select(list(doubts.values()), range(1, len(doubts) + 1))]
        statuses = np.array(["usual", "unjudged", "high", "low"], object)
        return statuses[np.select([reasons != "", high, low], [1, 2, 3])], reasons

    def _explained_by_pack(self, high: Array) -> Array:
        """Whether a price would be typical if it were for a round number of units, or if the packs were the same."""
        others, sizes = self.others, np.log(self.rows.packs.sizes)
        least, most = np.log(_UNSTATED_PACKS)
        distances = np.abs(self._logs - others.median)
        explained = self.rows.packs.assumed & (least <= distances) & (distances <= most)
        for pack in np.log(_ROUND_PACKS):
            undone = self._logs - np.where(high, pack, -pack)
            explained |= (others.lower - np.log(_SLACK) <= undone) & (undone <= others.upper + np.log(_SLACK))
        # A small pack costs more by the litre, and some rows give the price of one piece beside the size of the box.
        pack_ratios = self._logs + sizes - self._quartiles(self._any_pack, self._logs + sizes).median
        same_price = np.where(high, pack_ratios, -pack_ratios) < np.log(_LEAST_RATIO) / 2
        return np.asarray(explained | (self._mixed & ~self.referenced & same_price))


def _numbered(first: Array, second: Array) -> Array:
    """A number for each distinct pair."""
    values, ids = np.unique(second, return_inverse=True)
    return np.unique(first.astype(np.int64) * len(values) + ids, return_inverse=True)[1]


def _rounded(prices: Array) -> pa.Array:
    return pa.array(np.round(prices, 8), mask=~np.isfinite(prices))
