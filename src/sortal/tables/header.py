"""Finding the header under title rows."""

from collections import Counter
from collections.abc import Sequence
from itertools import takewhile
from operator import itemgetter
from typing import NamedTuple

from sortal.tables.names import key
from sortal.tables.roles import LAST_RESORTS, USUAL_NAMES

HEADER_LINES = 50
_LONGEST_NAME = 200

Grid = Sequence[Sequence[str]]


class Header(NamedTuple):
    """Which of several readings of a file holds the header, and in which row."""

    grid: int
    row: int


def find_header(grids: Sequence[Grid], wanted: Sequence[str]) -> Header | None:
    """The header among readings of the first rows, such as one for each delimiter. None if all are empty."""
    return named_header(grids, wanted) or named_header(grids, list(USUAL_NAMES)) or _header_by_shape(grids)


def named_header(grids: Sequence[Grid], wanted: Sequence[str]) -> Header | None:
    """The row that names the most wanted columns. Among equals, the one most like a header, then the first."""
    keys, known = keys_for(wanted), keys_for(USUAL_NAMES)
    exact = {key(name) for name in wanted if name}
    ranked = []
    for index, grid in enumerate(grids):
        for row, cells in enumerate(grid[:HEADER_LINES]):
            found = {key(cell) for cell in cells if len(cell) <= _LONGEST_NAME}
            names = keys & found
            if len(names) > 1 or (names and not _is_data(grid, row, bool(names & exact))):
                merit = (len(names), _heads_table(grid, row), len(known & found), -row, _filled(cells), len(cells))
                ranked.append((merit, Header(index, row)))
    return max(ranked, key=itemgetter(0))[1] if ranked else None


def _is_data(grid: Grid, row: int, exact: bool) -> bool:
    """A cell that happens to read `produto` makes no header of a row that continues a table."""
    above = takewhile(_filled, reversed(grid[:row]))
    return sum(_filled(cells) >= _filled(grid[row]) and not _is_caption(cells) for cells in above) > exact


def _heads_table(grid: Grid, row: int) -> bool:
    """Whether this is a row of several names over rows that are as wide, and so no mere title."""
    cells = grid[row]
    below = [other for other in grid[row + 1 : row + 6] if _filled(other)]
    return _filled(cells) > 1 and not _is_caption(cells) and all(len(other) == len(cells) for other in below)


def _is_caption(cells: Sequence[str]) -> bool:
    """A title row such as `Objeto:;Material de limpeza`."""
    return _filled(cells) > 0 and next(cell for cell in cells if cell.strip()).rstrip().endswith(":")


def _header_by_shape(grids: Sequence[Grid]) -> Header | None:
    """With no known name to go by: the first well-filled row as wide as most, in the most regular reading."""
    ranked = []
    for index, grid in enumerate(grids):
        rows = [row for row, cells in enumerate(grid) if _filled(cells)]
        if not rows:
            continue
        width, count = Counter(len(grid[row]) for row in reversed(rows)).most_common(1)[0]
        fullest = max(_filled(grid[row]) for row in rows if len(grid[row]) == width)
        first = next(row for row in rows if len(grid[row]) >= width and 2 * _filled(grid[row]) > fullest)
        below = sum(row >= first for row in rows)
        is_table = width > 1 and (first == rows[0] or count >= max(2, 0.9 * below))
        ranked.append((not is_table, -count if is_table else 0, first if is_table else rows[0], index))
    if not ranked:
        return None
    *_, row, index = min(ranked)
    return Header(index, row)


def _filled(cells: Sequence[str]) -> int:
    return sum(bool(cell.strip()) for cell in cells)


def keys_for(wanted: Sequence[str] | dict[str, tuple[str, ...]]) -> set[str]:
    return {key(name) for one in wanted if one for name in USUAL_NAMES.get(one, (one,)) + LAST_RESORTS.get(one, ())}
