"""Sums of rows and money, and the table of totals."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sortal.reporting.spending import Spending
from sortal.reporting.spending_columns import Array, combined
from sortal.reporting.spending_measure import Measure
from sortal.reporting.spending_status import SET_ASIDE, UNCODED


class Cells(NamedTuple):
    """Rows that share a line and a group, in order of group and then of line. `largest` is one of those rows."""

    groups: Array
    lines: Array
    rows: Array
    units: Array
    missing: Array
    largest: Array


def cells_of(measure: Measure, lines: Array, groups: Array, rows: Array) -> Cells:
    """Add up the given rows."""
    rows = rows[np.lexsort((-np.abs(measure.units[rows]), lines[rows], groups[rows]))]
    changes = (np.diff(lines[rows]) != 0) | (np.diff(groups[rows]) != 0)
    starts = np.flatnonzero(np.append(True, changes)[: len(rows)])
    units, missing = (np.add.reduceat(part[rows], starts, dtype=np.int64) for part in (measure.units, measure.missing))
    firsts = rows[starts]
    return Cells(groups[firsts], lines[firsts], np.diff(starts, append=len(rows)), units, missing, firsts)


def totals_table(spending: Spending) -> pa.Table:
    """A line for each node and each reason, in each group asked for. `rows` and `amount` sum to the input's."""
    outline, measure, count = spending.outline, spending.measure, len(spending.lines)
    by = spending.groups if spending.asked.by else {}
    ranks = [pc.rank(column.values, tiebreaker="first").to_numpy()[column.of_row] for column in by.values()]
    groups = combined(ranks) if ranks else np.zeros(count, np.int64)
    members, lines, own, within = _rolled_up(spending, cells_of(measure, spending.lines, groups, np.arange(count)))
    nodes = pa.array(lines, mask=lines < 0)
    codes, parents = pa.array(outline.codes, pa.string()), pa.array(outline.parents, mask=outline.parents < 0)
    kinds = ["uncoded", *(SET_ASIDE[UNCODED - 1 - at] for at in range(len(SET_ASIDE))), "leaf", "not_coded_deeper"]
    inner = np.append(outline.inner, False)[lines.clip(min=-1)]
    columns = {
        "line": pa.array(kinds).take(np.where(lines < 0, UNCODED - lines, len(SET_ASIDE) + 1 + inner)),
        "code": codes.take(nodes),
        "parent": codes.take(parents).take(nodes),
        "level": pa.array(outline.levels).take(nodes),
        "name": pa.array(outline.names, pa.string()).take(nodes),
    }
    for prefix, (rows, units, missing) in (("", own), ("subtree_", within)):
        columns[f"{prefix}rows"] = pa.array(rows)
        if measure.columns:
            columns[f"{prefix}amount"] = pa.array(units / measure.scale)
            columns[f"{prefix}missing_amounts"] = pa.array(missing)
    if measure.columns:
        columns["measure"] = pa.repeat(measure.name, len(lines))
    leading: dict[str, pa.Array] = {}
    for grouping, column in by.items():
        name = grouping.name
        while name in columns or name in leading:
            name = f"by_{name}"
        leading[name] = column.values.take(column.of_row[members])
    return pa.table(leading | columns)


def _rolled_up(spending: Spending, cells: Cells) -> tuple[Array, Array, Array, Array]:
    """With a cell for every ancestor too: a row of each one's group, its line, its own sums and its subtree's."""
    parents = np.append(spending.outline.parents, -1)
    origins, lines = [np.arange(len(cells.lines))], [cells.lines]
    while (climbing := (above := parents[lines[-1].clip(min=-1)]) >= 0).any():
        origins.append(origins[-1][climbing])
        lines.append(above[climbing])
    origin, line = np.concatenate(origins), np.concatenate(lines)
    places = combined([cells.groups[origin], np.where(line < 0, len(parents) - line, line)])
    firsts = np.unique(places, return_index=True)[1]
    sums = np.stack([cells.rows, cells.units, cells.missing], axis=1)
    own, within = np.zeros((2, len(firsts), 3), np.int64)
    own[places[: len(sums)]] = sums
    np.add.at(within, places, sums[origin])
    return cells.largest[origin[firsts]], line[firsts], own.T, within.T
