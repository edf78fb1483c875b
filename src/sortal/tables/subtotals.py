"""Finds all the rows of a table that are not items, and checks the sheet's own totals against the items.

`totals.py` recognises a total by its words. The amounts show three more kinds:
- a row that equals the sum of the items above it, and mentions a total ("Total Saúde") or lacks words or a quantity;
- a section of a budget ("1 MASONRY"), which equals the sum of the items below it;
- a note with no amount, such as "Source: ..." or the name under a signature line, and an average under a total.
"""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from sortal.tables.cells import TEXT, filled, strings_of, texts_of
from sortal.tables.money import aligned
from sortal.tables.source import Source
from sortal.tables.totals import (
    SIGNATURE,
    Mask,
    has_words,
    matching,
    string_columns,
    total_rows,
    undescribed_rows,
    words_of,
)

Floats = NDArray[np.float64]
Rows = NDArray[np.intp]

# What a row's cells show, as bits.
_LABELLED, _TAX, _SIGNATURE, _NOTE, _MENTIONS_TOTAL, _WORDLESS, _STANDS_OUT, _PARENT, _NO_QUANTITY, _STATISTIC = (
    1 << bit for bit in range(10)
)
_STARTS_WITH_TOTAL = r"(?i)^[^a-z]*((sub.?)?tota(l|is|ls)\b|soma\b|transporte[^a-z]*$)"
_ENDS_WITH_TOTAL = r"(?i)\b(sub.?)?total[^a-z]*$"
_MAY_NAME_A_SUM = r"(?i)\b(resultado|result|soma|sum|[0-9]+ (registros|itens|linhas|records|items|rows))[^a-z]*$"
_STATISTIC_WORDS = (
    r"(?i)^\s*(valor )?(m..?di[ao]|m..?ximo|m..?nimo|contagem|saldo|average|max(imum)?|min(imum)?|count|balance)"
    r"( geral| mensal)?[^a-z]*$"
)
_TAX_WORDS = r"(?i)\b(bdi|icms|ipi|iss|impostos?|descontos?|frete|tax|taxes|vat|discount|net|l..?quido)\b"
_NOTE_WORDS = (
    r"(?i)^\s*(_{5}|(fonte|source|obs|observa\S+|notas?|notes?|respons\S+|assinatura|data|date|prepared by|approved by|"
    r"elaborado por|aprovado por)\.?:|assinatura\s*$|[^,]{3,40}, \d\d? de \S+ de \d{4}\.?\s*$)"
)
_LINES_UNDER_A_SIGNATURE = 2  # A name and a post.
_LEAST_AGREEING = {_PARENT: 0.5, _NO_QUANTITY: 0.8}  # The share of would-be sections that must add up.
_BEYOND_CHANCE = 3  # A row that mentions a total and equals the sum of this many items is a total.
_WINDOW_ROWS = 250_000
_TOLERANCE = 0.0151  # A sheet's total may be a cent off, by rounding.


class Mismatch(NamedTuple):
    """A total of the sheet's own, in a row counted from zero, that differs from the sum of its items."""

    row: int
    stated: float
    items: float


class Totals(NamedTuple):
    """The rows that are totals, subtotals or footers, in order, and those of them that do not add up."""

    rows: Rows
    mismatches: list[Mismatch]


def find_totals(source: Source, text: Sequence[str], amounts: Floats | None) -> Totals:
    """Read a table once for its totals. `text` names the description's columns, and `amounts` has NaN for none."""
    return totals_among(source, text, aligned(source.batches(), None if amounts is None else iter([amounts])))


def totals_among(source: Source, text: Sequence[str], pieces: Iterable[tuple[pa.RecordBatch, Floats]]) -> Totals:
    """The same for some batches from the top of a table, each with its amounts."""
    finder = TotalFinder(source, text)
    for batch, amounts in pieces:
        finder.add(batch, amounts)
    return finder.finish()


class TotalFinder:
    """Takes all the batches of a table in order. It holds a window of rows at a time, so its memory is bounded."""

    def __init__(self, source: Source, text: Sequence[str]) -> None:
        self._text = list(text) or list(string_columns(source.schema.empty_table()))[:1]
        self._quantity, self._price = source.find("quantity"), source.find("unit_price")
        others = (self._quantity, self._price, source.find("amount"), *text)
        # The columns that may hold outline numbers, each with its last cell so far.
        self._numbering = {name: pa.nulls(1, TEXT) for name in source.schema.names[:2] if name not in others}
        self._file_starts = np.array([span.start for span in source.spans()] if len(source.paths) > 1 else [0])
        self._window: list[_Piece] = []
        self._start = 0  # The number of the window's first row.
        self._rows: list[Rows] = []
        self._mismatches: list[Mismatch] = []

    def add(self, batch: pa.RecordBatch, amounts: Floats, cancelled: Mask | None = None) -> None:
        """Take the next batch. A sheet's total may include its `cancelled` rows or leave them out."""
        signs = _signs_in_words(batch, self._text)
        for name, last in self._numbering.items():
            cells = pa.concat_arrays([last, strings_of(batch[name])])
            parents, self._numbering[name] = _parents(cells) - 1, cells[-1:]
            signs[parents[parents >= 0]] |= _PARENT
            if -1 in parents:
                self._window[-1].signs[-1] |= _PARENT
        if self._quantity:
            signs[_blank(batch[self._quantity])] |= _NO_QUANTITY
        if self._price:  # A sum has no unit price.
            signs[~_blank(batch[self._price])] &= _LABELLED | _TAX | _SIGNATURE
        if sum(len(piece.signs) for piece in self._window) >= _WINDOW_ROWS:
            self._search_window()
        self._window.append(_Piece(signs, amounts, np.zeros(len(batch), np.bool_) if cancelled is None else cancelled))

    def finish(self) -> Totals:
        self._search_window()
        return Totals(np.concatenate(self._rows), self._mismatches)

    def _search_window(self) -> None:
        signs, amounts, cancelled = map(np.concatenate, zip(*self._window, strict=True))
        starts = self._file_starts - self._start
        ends = np.union1d(starts[(starts > 0) & (starts < len(signs))], [0, len(signs)])
        found = (signs & _LABELLED > 0) | _notes(signs, np.isnan(amounts))
        for counted in (amounts, np.where(cancelled, np.nan, amounts))[: 1 + cancelled.any()]:
            found[_sums_of_rows_above(signs, counted, found, ends)] = True
        for row in np.flatnonzero(signs[1:] & _STATISTIC) + 1:
            found[row] |= found[row - 1]
        for sign in _LEAST_AGREEING:
            found[_sections(signs, sign, amounts, found, ends)] = True
        self._rows.append(np.flatnonzero(found) + self._start)
        for mismatch in _mismatches(signs, amounts, found, ends, cancelled):
            self._mismatches.append(mismatch._replace(row=mismatch.row + self._start))
        file = slice(ends[:-1].max(initial=0), None)
        self._window = [_brought_forward(amounts[file], found[file], cancelled[file])]
        self._start += len(signs) - len(self._window[0].signs)


class _Piece(NamedTuple):
    signs: NDArray[np.uint16]
    amounts: Floats
    cancelled: Mask


def _brought_forward(amounts: Floats, found: Mask, cancelled: Mask) -> _Piece:
    """Five rows that stand for a file's items so far: their sums before its last total, a break, and those since."""
    items = np.where(found, 0, np.nan_to_num(amounts))
    breaks = np.flatnonzero(found) if found.any() else np.flatnonzero(np.isnan(amounts))[:1]  # Or the last window's.
    recent = np.arange(len(found)) > breaks.max(initial=-1)
    sums = np.insert(np.bincount(2 * recent + cancelled, items, 4).astype(np.float64), 2, np.nan)
    return _Piece(np.zeros(5, np.uint16), sums, np.array([False, True, False, False, True]))


def _signs_in_words(batch: pa.RecordBatch, text: list[str]) -> NDArray[np.uint16]:
    signs = np.zeros(len(batch), np.uint16)
    if not text or not len(batch):
        return signs
    texts, columns = texts_of(batch, text), list(string_columns(batch).values())
    signs[total_rows(batch, text)] |= _LABELLED
    signs[matching(texts, f"{_ENDS_WITH_TOTAL}|{_MAY_NAME_A_SUM}")] |= _MENTIONS_TOTAL
    for cells in columns:
        signs[matching(cells, _STARTS_WITH_TOTAL)] |= _MENTIONS_TOTAL
    if batch.schema.names[0] not in text:  # Before the description is where a sheet puts its labels.
        signs[matching(batch.column(0), _STARTS_WITH_TOTAL)] |= _STANDS_OUT
    undescribed = undescribed_rows(texts)
    rows = np.union1d(np.flatnonzero((signs > 0) | matching(texts, f"{_NOTE_WORDS}|{_STATISTIC_WORDS}")), undescribed)
    if not len(rows) or not columns:
        return signs

    def in_any(pattern: str) -> Mask:
        return np.asarray(np.any([matching(cells.take(rows), pattern) for cells in columns], axis=0))

    worded = np.sum([has_words(cells.take(rows)) for cells in columns], axis=0)
    blank, blank_above = (_blank_cells(batch.take(some)) for some in (rows, np.abs(rows - 1).clip(max=len(batch) - 1)))
    mentions = np.isin(rows, undescribed) & (in_any(_STARTS_WITH_TOTAL) | in_any(_ENDS_WITH_TOTAL))
    signs[rows[mentions | (np.isin(rows, undescribed) & in_any(_MAY_NAME_A_SUM))]] |= _MENTIONS_TOTAL
    signs[rows[mentions & (worded == 1)]] |= _LABELLED  # "Saúde Total", with no description and no other word.
    signs[rows[worded == 0]] |= _WORDLESS
    signs[rows[blank > blank_above]] |= _STANDS_OUT
    signs[rows[in_any(_TAX_WORDS)]] |= _TAX
    signs[rows[in_any(_STATISTIC_WORDS) & (worded == 1)]] |= _STATISTIC
    signs[rows[in_any(_NOTE_WORDS) & (blank > 0) & (worded <= 2)]] |= _NOTE
    signs[rows[in_any(r"(?i)_{5}|^\s*assinatura\W*$")]] |= _SIGNATURE
    for row in np.flatnonzero(signs & _LABELLED):
        if any(SIGNATURE.fullmatch(words_of(cells[row].as_py() or "")) for cells in columns):
            signs[row] |= _SIGNATURE
    return signs


def _blank(cells: pa.Array) -> Mask:
    if pa.types.is_integer(cells.type) or pa.types.is_floating(cells.type):
        return np.array(cells.is_null(nan_is_null=True), np.bool_)
    return ~matching(cells, r"[^\s-]")


def _blank_cells(batch: pa.RecordBatch) -> Rows:
    own = [name for name in batch.schema.names if not name.startswith("sortal_")]
    return np.asarray(np.sum([_blank(batch[name]) for name in own], axis=0))


def _parents(numbers: pa.Array) -> Rows:
    """The rows whose outline number the next row extends, as 2.1 extends 2 or 2.0."""
    rows = np.flatnonzero(matching(numbers[1:], r"^\s*\d{1,3}([.,]\d{1,3})+\.?\s*$"))
    own, following = (
        pc.replace_substring_regex(pc.replace_substring(filled(numbers.take(some)), ",", "."), r"\s|(\.0+)*\.?$", "")
        for some in (rows, rows + 1)
    )
    extends = pc.and_(pc.equal(pc.replace_substring_regex(following, r"\.\d+$", ""), own), pc.not_equal(own, following))
    return rows[np.array(extends, np.bool_)]


def _notes(signs: NDArray[np.uint16], unpriced: Mask) -> Mask:
    """Notes, and the lines under a signature. Neither has an amount."""
    found: Mask = (signs & _NOTE > 0) & unpriced
    rows = np.flatnonzero((signs & _SIGNATURE > 0) & (found | (signs & _LABELLED > 0)))
    for _ in range(0 if unpriced.all() else _LINES_UNDER_A_SIGNATURE):
        rows = rows[rows + 1 < len(signs)] + 1
        rows = rows[unpriced[rows]]
        found[rows] = True
    return found


def _running(amounts: Floats, left_out: Mask) -> tuple[Floats, Rows]:
    """For each row and the end, the sum and the number of the amounts before it."""
    counted = ~(left_out | np.isnan(amounts))
    return np.append(0, np.cumsum(np.where(counted, amounts, 0))), np.append(0, np.cumsum(counted))


def _sums_of_rows_above(signs: NDArray[np.uint16], amounts: Floats, found: Mask, ends: Rows) -> list[int]:
    """The doubtful rows that equal the sum of the items since an earlier total, or since the start of a file.

    One such row may be chance (10, 20, and a total station for 30). It counts only if it stands out, by having fewer
    cells than the row above or its word in the first column, or follows a total, or if the table has more of them.
    A sum of three or more items is no chance, and then it is enough that the row lacks the quantity that they have.
    """
    hinted, no_quantity = signs & (_MENTIONS_TOTAL | _WORDLESS) > 0, signs & _NO_QUANTITY > 0
    doubtful = (hinted | (no_quantity & ~np.roll(no_quantity, 1))) & ~found & (np.nan_to_num(amounts) != 0)
    if not doubtful.any():
        return []
    sums, counts = _running(amounts, found)
    starts: dict[int, int] = {}  # For each place where a sum may start: the cents before it, and the items.
    matched: list[int] = []
    removed, certain = 0.0, False
    for row in np.union1d(np.flatnonzero(doubtful | found), ends[ends < len(signs)]).tolist():
        before, items = sums[row] - removed, int(counts[row]) - len(matched)
        if found[row] or row in ends:
            starts[round(100 * before)] = items
            continue
        start = round(100 * (before - amounts[row]))
        summed = max(items - starts.get(start + cent, items) for cent in (-1, 0, 1))
        stands_out, worded = signs[row] & _STANDS_OUT, signs[row] & _MENTIONS_TOTAL
        likely = worded or (stands_out and (summed > 1 or matched)) or found[row - 1] or row - 1 in matched[-1:]
        sure = summed >= _BEYOND_CHANCE and (worded or no_quantity[row])
        if sure or (summed and hinted[row] and likely):
            matched.append(row)
            starts[round(100 * before)] = items
            removed += amounts[row]
            certain = certain or bool(sure or stands_out or found[row - 1])
    return matched if certain or len(matched) > 1 else []


def _sections(signs: NDArray[np.uint16], sign: int, amounts: Floats, found: Mask, ends: Rows) -> Rows:
    """The rows with a sign of heading a section, if enough of them equal the sum of the items below them."""
    heads = (signs & sign > 0) & ~found & ~np.isnan(amounts)
    if not heads.any():
        return np.empty(0, np.intp)
    rows, (sums, counts) = np.flatnonzero(heads), _running(amounts, found | heads)
    stops = np.union1d(np.flatnonzero(found | (signs & sign > 0)), ends)
    # A numbered section may end at any row, as 1.1 ends before the item 1.2.
    agrees = _is_among(sums[rows] + amounts[rows], sums if sign == _PARENT else sums[stops]) & (amounts[rows] != 0)
    items = counts[stops[np.searchsorted(stops, rows, "right")]] - counts[rows]
    if agrees.mean() < _LEAST_AGREEING[sign] or not (sign == _PARENT or (agrees & (items > 1)).any()):
        return rows[:0]
    # A numbered section heads its items even if its own sum is wrong, unless they have no amounts.
    has_items = ~np.isnan(amounts[np.minimum(rows + 1, len(amounts) - 1)])
    return np.compress(agrees | (has_items & (sign == _PARENT)), rows)


def _is_among(values: Floats, known: Floats) -> Mask:
    known, slack = np.sort(known), _TOLERANCE + 1e-11 * np.abs(values)
    return np.asarray(np.searchsorted(known, values + slack) > np.searchsorted(known, values - slack))


def _mismatches(signs: NDArray[np.uint16], amounts: Floats, found: Mask, ends: Rows, cancelled: Mask) -> list[Mismatch]:
    """A total adds up if it equals the items above or below it, as far as another total, a heading or a file's end."""
    rows = np.flatnonzero(found & ~np.isnan(amounts))
    if not len(rows):
        return []
    stops, agrees = np.union1d(np.flatnonzero(found | np.isnan(amounts)), ends), np.zeros(len(rows), np.bool_)
    for left_out in (found, found | cancelled):
        sums, counts = _running(amounts, left_out)
        agrees |= _is_among(sums[rows] - amounts[rows], sums[stops]) | _is_among(
            sums[rows] + amounts[rows], sums[stops]
        )
    agrees |= (signs[rows] & _PARENT > 0) & _is_among(sums[rows] + amounts[rows], sums)
    # "Total before tax" and "Average" need not be the items' sum, if a total right beside them is.
    agrees |= (signs[rows] & (_TAX | _STATISTIC) > 0) & np.isin(counts[rows], counts[rows[agrees]])
    edges, mismatches = np.union1d(rows, ends), []
    for row in rows[~agrees].tolist():
        at, file = np.searchsorted(edges, row), np.searchsorted(ends, row, "right")
        heading = stops[max(np.searchsorted(stops, row) - 1, 0)]
        above = [(heading, row), (edges[max(at - 1, 0)], row), (ends[file - 1], row)]
        below = [(row, edges[at + 1]), (row, ends[file])]
        spans = below if signs[row] & _PARENT or counts[row] == counts[ends[file - 1]] else above
        items = [float(sums[end] - sums[start]) for start, end in spans if counts[end] > counts[start]]
        nearest = items[int(np.abs(np.array(items) - amounts[row]).argmin())] if items else 0.0
        mismatches.append(Mismatch(row, float(amounts[row]), round(nearest, 6)))
    return mismatches
