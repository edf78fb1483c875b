"""Finding the header under title rows."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from sortal.tables.names import USUAL_NAMES, key, keys_for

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
    """The first of the rows that name the most wanted columns."""
    keys = keys_for(wanted)
    exact = {key(name) for name in wanted if name}
    ranked = []
    for index, grid in enumerate(grids):
        for row, cells in enumerate(grid[:HEADER_LINES]):
            names = keys.intersection(key(cell) for cell in cells if len(cell) <= _LONGEST_NAME)
            if len(names) > 1 or (names and not _is_data(grid, row, bool(names & exact))):
                ranked.append((-len(names), row, -_filled(cells), index))
    if not ranked:
        return None
    _, row, _, index = min(ranked)
    return Header(index, row)


def _is_data(grid: Grid, row: int, exact: bool) -> bool:
    """A cell that happens to read `produto` makes no header of a row that continues a table."""
    above = grid[max(row - (2 if exact else 1), 0) : row]
    return len(above) > exact and all(_filled(cells) >= _filled(grid[row]) for cells in above)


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
