"""The page of what was bought. It holds cells, which its script adds up for the node and the groups in view."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from sortal.core import Array
from sortal.messages import Messages
from sortal.reporting.columns import TEXT_LENGTH, short_texts
from sortal.reporting.page import render_page
from sortal.reporting.spending.cells import SUMS, Columns, add_up, largest_rows, selected
from sortal.reporting.spending.estimates import Estimates
from sortal.reporting.spending.outline import Outline
from sortal.reporting.spending.rows import Spending
from sortal.reporting.spending.set_aside import UNCODED
from sortal.reporting.spending.splits import Groups
from sortal.reporting.spending.summary import Summary
from sortal.tables import fold

# These bound the page's size. Smaller groups are merged into one; the table of totals has them all.
MOST_GROUPS, MOST_PERIODS, MOST_CELLS, MOST_TEXTS = 60, 1200, 50_000, 3000


class Cube(NamedTuple):
    """Cells for each combination of a line and the groups of some splits, with the tree cut at `depth`."""

    keys: list[str]
    depth: int
    cells: Columns


class ShownSplit(NamedTuple):
    """A split on the page. `numbers` gives each of its groups' position there; the merged ones come last."""

    about: dict[str, Any]
    numbers: Array
    cube: Cube


def spending_page(
    spending: Spending, summary: Summary, estimates: Estimates | None, stage: str | None, record: dict[str, Any]
) -> str:
    """The whole page. `stage` says whether amounts are awarded, paid or estimated, and `record` how it was made."""
    say, outline, scale = Messages("spending", spending.request.language), spending.outline, spending.scan.scale
    counted = selected(spending.cells, spending.cells["line"] >= UNCODED)
    whole = Cube([], int(outline.levels.max(initial=0)), add_up([counted], ["line"]))
    shown = {
        f"group_{at}": _shown_split(spending, say, f"group_{at}", groups) for at, groups in spending.groups.items()
    }
    shown = {key: split for key, split in shown.items() if spending.request.by or len(split.about["values"]) > 1}
    cubes = [whole, *(split.cube for split in shown.values()), *_joint_cube(spending, shown)]
    texts = _texts_of_largest_rows(spending, cubes, summary.largest["number"])
    data = {
        "phrases": say.phrases,
        "amount": say(stage or "amount") if spending.money else None,
        "scale": scale,
        "nodes": {name: np.asarray(values, object).tolist() for name, values in outline._asdict().items()},
        "splits": [split.about for split in shown.values()],
        "cubes": [_listed(cube, list(shown)) for cube in cubes],
        "estimates": estimates and {name: _with_nulls(values) for name, values in estimates.bounds.items()},
        "texts": texts,
    }
    largest = [
        {
            "row": row + 1,
            "text": texts.get(row, ""),
            "node": (outline.codes[line], outline.names[line]) if line >= 0 else None,
            "amount": units / scale,
            "share": summary.share_of(units),
        }
        for row, line, units in zip(
            *(summary.largest[name].tolist() for name in ("number", "line", "units")), strict=True
        )
    ]
    return render_page(
        "spending",
        say.language,
        summary=summary,
        cautions=list(summary.cautions(say)),
        money=spending.money,
        stage=stage or "amount",
        scan=spending.scan,
        estimates=estimates,
        depth=whole.depth,
        largest=largest,
        record=record,
        data=data,
    )


def _shown_split(spending: Spending, say: Messages, key: str, groups: Groups) -> ShownSplit:
    """All periods in order, or else the largest groups that fit on the page, and one more for the rest."""
    cells = add_up(spending.counted_rows(), [key, "line"])
    sums, count = add_up([cells], [key]), len(groups.values)
    ranked = np.lexsort((-sums["rows"], -sums["gross"]))
    if groups.is_time:
        kept = np.sort(ranked[:MOST_PERIODS])
    else:
        cells_needed = np.cumsum(np.bincount(cells[key], minlength=count)[sums[key][ranked]])
        kept = ranked[: np.clip(np.searchsorted(cells_needed, MOST_CELLS // 2, "right"), 1, MOST_GROUPS)]
    numbers = np.full(count, len(kept), np.int32)
    numbers[sums[key][kept]] = np.arange(len(kept))
    values = [groups.values[group] or "" for group in sums[key][kept]]
    labels = _labels(spending, say, groups, values, largest_rows(selected(sums, kept))[0])
    if merged := len(ranked) - len(kept):
        values, labels = [*values, "…"], [*labels, say("others", n=merged)]
    title = f"by_{fold(groups.split.name)}"
    about = {
        "key": f"{groups.split.column}:{groups.split.period}" if groups.split.period else groups.split.column,
        "name": say(title) if title in say else groups.split.name,
        "values": values,
        "labels": labels,
        "ordered": groups.is_time,
        "merged": bool(merged),
    }
    return ShownSplit(about, numbers, _cube(spending.outline, [cells | {key: numbers[cells[key]]}], [key]))


def _labels(spending: Spending, say: Messages, groups: Groups, values: list[str], rows: Array) -> list[str]:
    """The values as people read them: a buyer by its name, which each of `rows` has, and a sphere by its word."""
    role = fold(groups.split.name)
    naming = list(filter(None, map(spending.source.find, ("buyer_name", "buyer_unit")))) if role == "buyer" else []
    names, labels = short_texts(spending.source, rows, naming), []
    for value, row in zip(values, rows.tolist(), strict=True):
        if not value:
            labels.append(say("no_date" if groups.split.period else "empty"))
        elif (word := f"{role}_is_{value.lower()}") in say:
            labels.append(say(word))
        else:
            labels.append(f"{names[row]} ({value[:TEXT_LENGTH]})" if names.get(row) else value[:TEXT_LENGTH])
    return labels


def _joint_cube(spending: Spending, shown: dict[str, ShownSplit]) -> list[Cube]:
    """The cells of all splits at once, so that one buyer can be split by month. None if there are too many."""
    if len(shown) < 2:
        return []
    pieces = (
        rows | {key: split.numbers[rows[key]] for key, split in shown.items()} for rows in spending.counted_rows()
    )
    cube = _cube(spending.outline, pieces, list(shown))
    return [cube] if len(cube.cells["line"]) <= MOST_CELLS else []


def _cube(outline: Outline, pieces: Iterable[Columns], keys: list[str]) -> Cube:
    """Add up the pieces at the deepest level of the tree whose cells fit on the page."""
    depth = int(outline.levels.max(initial=0))
    cells: Columns = {}
    for piece in pieces:
        piece = piece | {"line": outline.ancestors_at(piece["line"], depth)}
        cells = add_up(filter(None, [cells, piece]), [*keys, "line"])
        while len(cells["line"]) > MOST_CELLS and depth > 0:
            depth -= 1
            cells = add_up([cells | {"line": outline.ancestors_at(cells["line"], depth)}], [*keys, "line"])
    return Cube(keys, depth, cells)


def _texts_of_largest_rows(spending: Spending, cubes: list[Cube], largest: Array) -> dict[int, str]:
    """Only a large row can dominate a node's total, so only such a row needs its text on the page."""
    packed = np.unique(np.concatenate([cube.cells["largest"] for cube in cubes]))[-MOST_TEXTS:]
    rows, sizes = largest_rows({"largest": packed})
    return short_texts(spending.source, np.append(rows[sizes > 0], largest), spending.request.text)


def _listed(cube: Cube, keys: list[str]) -> dict[str, Any]:
    cells, (rows, sizes) = cube.cells, largest_rows(cube.cells)
    groups = {keys.index(key): cells[key].tolist() for key in cube.keys}
    sums = {name: cells[name].tolist() for name in ("line", *SUMS)}
    if sums["gross"] == sums["units"]:
        del sums["gross"]
    return {"depth": cube.depth, "groups": groups, **sums, "row": rows.tolist(), "top": sizes.tolist()}


def _with_nulls(values: Array) -> list[float | None]:
    return [None if np.isnan(value) else round(value, 2) for value in values.tolist()]
