"""Tables that are laid out as an outline: a row belongs to the nearest row above it that is less deep.

The depth is a number in a column, as in the US tariff; the dashes before a name, as in the EU's tariff; or the
column in which the row's code stands, as in CNAE.
"""

import logging
import re
from dataclasses import replace
from itertools import compress

import pyarrow as pa
import pyarrow.compute as pc

from sortal.errors import InputError
from sortal.tables import fold
from sortal.taxonomy.names import without_markup
from sortal.taxonomy.readers.columns import CODE_LIKE, NAME_WORDS, LevelColumns, TaxonomyColumns
from sortal.taxonomy.readers.paths import Step
from sortal.taxonomy.readers.prefixes import nest
from sortal.taxonomy.readers.roles import ancestor_levels
from sortal.taxonomy.rows import NodeRows, Where
from sortal.taxonomy.tree import MAX_DEPTH, positions, strings

_CODE = re.compile(CODE_LIKE)


def from_depths(rows: NodeRows, cells: pa.Array | None) -> NodeRows:
    """Parents for a list of codes: by their prefixes if they nest, and else by `cells`, the depth of each row.

    A row with no code is a caption, such as "Of paper:". It is no node, and its words go before the names below it.
    """
    depths = _dash_counts(rows) if cells is None else _numbers(cells, rows.where)
    if len(set(depths)) < 2:
        return nest(rows)
    outline = _outline(rows, depths)
    nested = nest(replace(outline, parents=pa.repeat("", len(outline.codes))), strict=False)
    if _fits_depths(nested, list(compress(depths, rows.codes.to_pylist()))):
        return nested
    if depths == sorted(depths) and depths[0] == depths[1]:
        raise InputError(
            f"{rows.where(0)}: the rows are sorted by level and the codes do not nest, so nothing says which row "
            "belongs to which. Put each row below its parent, or add a column `parent`."
        )
    return replace(outline, codes=nested.codes)


def _fits_depths(nested: NodeRows, depths: list[int]) -> bool:
    """Whether the parents that prefixes give agree with the depths. Published depths have a few slips."""
    parents, top = positions(nested.parents, nested.codes), min(depths, default=0)
    fits = [
        depths[parent] < depth if parent >= 0 else depth == top for parent, depth in zip(parents, depths, strict=True)
    ]
    return sum(fits) >= 0.9 * len(fits)


def _outline(rows: NodeRows, depths: list[int]) -> NodeRows:
    codes, names = rows.codes.to_pylist(), without_markup(rows.names).to_pylist()
    parents: list[str] = []
    above: list[int] = []
    for row, depth in enumerate(depths):
        while above and depths[above[-1]] >= depth:
            above.pop()
        parent = codes[above[-1]] if above else ""
        if above and not parent:
            parent, names[row] = parents[above[-1]], f"{names[above[-1]]}: {names[row]}"
        parents.append(parent)
        above.append(row)
        if len(above) > MAX_DEPTH:
            raise InputError(f"{rows.where(row)}: this row is deeper than the limit of {MAX_DEPTH} levels.")
    return replace(rows, parents=strings(parents), names=strings(names)).without(pc.equal(rows.codes, ""))


def _numbers(cells: pa.Array, where: Where) -> list[int]:
    if pc.not_equal(cells, "").true_count == 0:
        return []
    if (row := pc.index(pc.match_substring_regex(cells, r"^\d\d?(\.0)?$"), False).as_py()) >= 0:
        raise InputError(f"{where(row)}: the indent or level {cells[row].as_py()!r} is no whole number. Correct it.")
    return [int(float(cell)) for cell in cells.to_pylist()]


def _dash_counts(rows: NodeRows) -> list[int]:
    """The dashes before each name. They matter only if there are captions, which the codes cannot place."""
    if pc.index(rows.codes, "").as_py() < 0:
        return []
    return [len("".join(name[: len(name) - len(name.lstrip("-–— \xa0"))].split())) for name in rows.names.to_pylist()]


def staircase_paths(columns: TaxonomyColumns, own: LevelColumns | None) -> list[list[Step]] | None:
    """Each row's path, if each level has a column of codes and one column names every row's last code.

    Levels that a row leaves empty are empty steps, and so is the whole of a title, a note or a repeated heading.
    """
    levels = ancestor_levels(columns, own)
    if len(levels) < 2 or (own and own.code) or any(level.code and level.name for level in levels[:-1]):
        return None
    # In CNAE, the heading of the names stands a row above the others.
    unheaded = (one for one in columns.plain() if not columns.source.headings[one] and not columns.holds_codes(one))
    name = own.name if own else levels[-1].name if levels[-1].code else next(unheaded, None)
    if not columns.cells(levels[0].column)[0].as_py() and columns.cells(levels[-1].column)[0].as_py():
        levels = levels[::-1]  # The first row is at the top of the tree, so the columns run from leaf to root.
    grid = list(zip(*(columns.cells(level.column).to_pylist() for level in levels), strict=True))
    ends = [_last_code(cells) for cells in grid]
    has_numbers = any(re.search(r"\d", cells[end]) for cells, end in zip(grid, ends, strict=True) if end >= 0)
    if not name or not has_numbers or len(set(ends) - {-1}) < 2 or 2 * ends.count(-1) > len(ends):
        return None
    names = columns.cells(name).to_pylist()
    others = [row for row, end in enumerate(ends) if end < 0]
    for row in others:
        if _is_name(names[row]):
            raise InputError(
                f"{columns.source.where(row)}: {names[row][:60]!r} has no code like those of the other rows. "
                "Give it one in its level's column, or remove the row."
            )
    say_passed_over(others, columns.source.where)
    return [
        [(cell if end >= 0 else "", text if level == end else "") for level, cell in enumerate(cells)]
        for cells, end, text in zip(grid, ends, names, strict=True)
    ]


def _last_code(cells: tuple[str, ...]) -> int:
    """The last level that a row fills, or -1 unless all its cells are codes."""
    filled = [level for level, cell in enumerate(cells) if cell]
    return filled[-1] if filled and all(_CODE.fullmatch(cells[level]) for level in filled) else -1


def _is_name(text: str) -> bool:
    """Whether a cell of the name column holds a name, and not the heading again or a page's "(continued)"."""
    return bool(text) and not text.startswith("(") and fold(text) not in NAME_WORDS


def say_passed_over(rows: list[int], where: Where) -> None:
    """Tell the user of the rows that were taken for titles or notes."""
    if rows:
        logging.getLogger("sortal").info(
            "Passed over titles and notes in the taxonomy: %d, the first at %s.", len(rows), where(rows[0])
        )
