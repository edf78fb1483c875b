"""Random samples for a person to check: plain, by value, or by an audit's verdict."""

from collections.abc import Callable
from numbers import Integral
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sortal.core import Array
from sortal.errors import InputError
from sortal.evaluation.checked import CHECKED, ROW, VERDICT, WEIGHT, positive_numbers
from sortal.tables import Columns, Source, codes_of, with_columns
from sortal.tables.cells import decoded
from sortal.tables.money import Money
from sortal.tables.subtotals import find_totals

_VERDICT_SHARES = {"ok": 0.4, "suspect": 0.25, "replace": 0.25, "unjudged": 0.1}
_EVEN_SHARE = 0.1  # Of a sample by value, the part spread evenly, so that cheap rows count too and no weight is huge.
_CHUNK = 1 << 20


class DrawnSample(NamedTuple):
    """The rows drawn, in random order, so that any first part of them is a sample too."""

    table: pa.Table
    population: int
    method: str


class _Draw(NamedTuple):
    rows: Array
    weights: Array
    method: str


def draw_sample(
    source: Source, size: int, money: Money | None = None, seed: int = 0, text: Columns = None
) -> DrawnSample:
    """`size` rows, each with its number, the number of rows that it stands for, and an empty cell for the true code.

    Totals and footers are never drawn.
    """
    if not isinstance(size, Integral) or size < 1:
        raise InputError(f"`n=` is the number of rows to draw, at least 1, not {size!r}.")
    amounts = money.read() if money else None
    random, totals = np.random.default_rng(seed), _totals(source, text, amounts)
    population = source.rows - len(totals)
    if money and amounts is not None:
        draw = _by_value(sizes_of(money, np.delete(amounts, totals)), size, random)
    elif verdict := source.find(VERDICT):
        draw = _by_verdict(np.delete(_verdicts(source, verdict), totals), size, random)
    else:
        rows = random.choice(population, min(size, population), replace=False)
        draw = _Draw(rows, np.full(len(rows), population / max(len(rows), 1)), "each as likely as any other")
    if not len(draw.rows):
        raise InputError(f"{source.name} has no rows to draw from.")
    order = np.argsort(draw.rows)
    rows = draw.rows[order]
    rows += np.searchsorted(totals - np.arange(len(totals)), rows, "right")  # Count the totals above each row too.
    table = _with_sample_columns(_rows_at(source, rows), rows, draw.weights[order], source)
    return DrawnSample(table.take(random.permutation(len(table))), population, draw.method)


def _totals(source: Source, text: Columns, amounts: Array | None) -> Array:
    """The numbers of the rows that are totals or footers. A table with no column of descriptions has none."""
    if not (text or source.find("text")):
        return np.empty(0, np.int64)
    return find_totals(source, source.text_columns(text), amounts).rows


def sizes_of(money: Money, amounts: Array) -> Array:
    """How much each row weighs by its money. A refund counts by its size, and an empty cell as nothing."""
    sizes = np.nan_to_num(np.abs(amounts), copy=False)
    if len(sizes) and not sizes.any():
        raise InputError(f"{money.name!r} in {money.source.name} holds no amounts. Name other columns for the money.")
    return sizes


def _by_value(sizes: Array, size: int, random: np.random.Generator) -> _Draw:
    """Rosén's Pareto sampling: exactly `size` rows, with inclusion probabilities that grow with value, up to 1."""
    if size >= len(sizes):
        return _Draw(np.arange(len(sizes)), np.ones(len(sizes)), "all that there are")
    money = sizes.sum()
    even = money * _EVEN_SHARE / (1 - _EVEN_SHARE) / len(sizes)
    largest = np.sort(sizes[_smallest_keys(sizes, size, np.negative)])[::-1] + even
    # If the k largest rows are certain, the others share the remaining places at rates[k] for each unit of value.
    rates = (size - np.arange(size)) / (money + even * len(sizes) - (np.cumsum(largest) - largest))
    rate = rates[min(int((largest * rates >= 1).sum()), size - 1)]

    def keys_of(some: Array) -> Array:
        chances, uniforms = np.minimum(rate * (some + even), 1), random.random(len(some))
        keys: Array = uniforms * (1 - chances) / ((1 - uniforms) * chances)
        return keys

    rows = _smallest_keys(sizes, size, keys_of)
    weights = np.maximum(1 / (rate * (sizes[rows] + even)), 1)
    certain = rows[weights == 1]
    method = f"the {len(certain):,} largest, which hold {sizes[certain].sum() / money:.0%} of the money, and the rest "
    return _Draw(rows, weights, method * bool(len(certain)) + "by value")


def _smallest_keys(values: Array, size: int, keys_of: Callable[[Array], Array]) -> Array:
    """The rows with the smallest keys, found a chunk at a time."""
    rows, keys = np.empty(0, np.int64), np.empty(0)
    for start in range(0, len(values), _CHUNK):
        some = values[start : start + _CHUNK]
        rows, keys = np.append(rows, start + np.arange(len(some))), np.append(keys, keys_of(some))
        kept = np.argpartition(keys, min(size, len(keys)) - 1)[:size]
        rows, keys = rows[kept], keys[kept]
    return rows


def _verdicts(source: Source, column: str) -> Array:
    """Each row's place in `_VERDICT_SHARES`. Any other verdict goes with the last."""
    names = pa.array(list(_VERDICT_SHARES))
    found = (pc.index_in(codes_of(batch.column(0)), value_set=names) for batch in source.batches([column]))
    return np.concatenate([places.fill_null(len(names) - 1).to_numpy().astype(np.int8) for places in found])


def _by_verdict(verdicts: Array, size: int, random: np.random.Generator) -> _Draw:
    """Stratified sampling. If a verdict has too few rows for its quota, the other verdicts make up the rest."""
    counts = np.array([np.count_nonzero(verdicts == place) for place in range(len(_VERDICT_SHARES))])
    if size < np.count_nonzero(counts):
        raise InputError(f"A sample of an audit needs a row of each verdict: give `n={len(counts)}` or more.")
    shares, sizes = np.array(list(_VERDICT_SHARES.values())), np.minimum(counts, 1)
    while (room := min(size, counts.sum()) - sizes.sum()) > 0:
        open_shares = shares * (sizes < counts)
        more = (room * open_shares / open_shares.sum()).astype(int)
        more[open_shares.argmax()] += not more.any()
        sizes = np.minimum(sizes + more, counts)
    rows = [random.choice(np.flatnonzero(verdicts == place), some, replace=False) for place, some in enumerate(sizes)]
    drawn = ", ".join(f"{some:,} {name}" for name, some in zip(_VERDICT_SHARES, sizes, strict=True) if some)
    return _Draw(np.concatenate(rows), np.repeat(counts / np.maximum(sizes, 1), sizes), f"by verdict ({drawn})")


def _rows_at(source: Source, rows: Array) -> pa.Table:
    """The rows with these ascending numbers, in one pass."""
    taken, start = [], 0
    for batch in source.batches():
        first, end = np.searchsorted(rows, [start, start + len(batch)])
        if end > first:
            some = batch.take(rows[first:end] - start)
            taken.append(pa.Table.from_arrays(list(map(decoded, some.columns)), some.schema.names))
        start += len(batch)
    return pa.concat_tables(taken)


def _with_sample_columns(table: pa.Table, rows: Array, weights: Array, source: Source) -> pa.Table:
    """Add the three columns. In a sample of a sample, rows keep their numbers and the two weights multiply."""
    earlier = {
        name: positive_numbers(table[name], source, name) for name in (ROW, WEIGHT) if name in table.column_names
    }
    columns = {
        ROW: pa.array(earlier.get(ROW, rows + 1).astype(np.int64)),
        WEIGHT: pa.array(weights * earlier.get(WEIGHT, 1.0)),
        CHECKED: pa.nulls(len(table), pa.string()),
    }
    return with_columns(table, columns)
