"""Finding a table's header under its titles, and recognising it where it is repeated further down.

The rule: of the first 50 rows, the header is the one that has the most column names that Sortal knows. Among equals
it is the first that is shaped like a header, or else the first of all.
"""

import re
from collections.abc import Callable, Sequence
from itertools import pairwise, zip_longest

from sortal.errors import InputError
from sortal.tables.names import fold, is_number, key
from sortal.tables.roles import LAST_RESORTS, NUMBER_ROLES, USUAL_NAMES, has_role
from sortal.tables.totals import is_total

HEADER_LINES = 50
_LONGEST_NAME = 200
_ITEM_ROLES = ("text", "label", *NUMBER_ROLES)
_ITEM_NAMES = {name for role in _ITEM_ROLES for name in USUAL_NAMES[role]}
# These also occur as titles and as cells, so each counts as half a name. A row with only one of them scores 0.
_COMMON_WORDS = {*LAST_RESORTS["text"], "total", "item"}
_FREQUENT_HEADINGS = ["Descrição", "Description", "Quantidade", "Qtd", "Quantity", "Valor", "Valor total", "Amount"]
# What a title says about the whole table, in a cell before its value: `Exercício;2025`.
_CAPTIONS = re.compile(
    "exercicio|ano|mes|periodo|competencia|data|data base|emissao|entidade|orgao|municipio|cnpj|processo|pregao|edital|"
    "licitacao|contrato|obra|bdi|pagina|year|(?:fiscal|financial) year|month|period|date|page|report|organi[sz]ation"
)

Row = Sequence[str]
Grid = Sequence[Row]


def header_row(grid: Grid, wanted: Sequence[str]) -> tuple[tuple[float, bool, int], int] | None:
    """The header's score and its row, or None if all rows are empty. The CSV reader picks a delimiter by the score.

    `wanted` holds the roles, such as "text", and the column names that the caller looks for.
    """
    names = _ITEM_NAMES | {key(name) for one in wanted if one for name in USUAL_NAMES.get(one, (one,))}
    common = _COMMON_WORDS - {key(one) for one in wanted if one}
    rows = [row for row, cells in enumerate(grid[:HEADER_LINES]) if _filled(cells)]
    counts = {row: _count_names(grid[row], names, common) for row in rows}
    most = max(counts.values(), default=0)
    tied = [row for row in rows if counts[row] == most]
    if not tied:
        return None
    row = next((row for row in tied if most >= 2 or _has_header_shape(grid, row)), tied[0])
    return (most, _has_header_shape(grid, row), -row), row


class Header:
    """A header of one row, or of two where a heading spans several columns that have headings of their own."""

    def __init__(self, grid: Grid, row: int) -> None:
        pairs = [top for top in (row, row - 1) if 0 <= top < len(grid) - 1 and _is_pair(grid[top], grid[top + 1])]
        self.start = pairs[0] if pairs else row
        self.end = self.start + (2 if pairs else 1)
        self._titles, self._rows = grid[: self.start], grid[self.start : self.end]
        self.headings, self.other_names = _joined(*self._rows) if pairs else (list(grid[row]), {})
        # Only a row with two of these spellings is examined as a possible header.
        names = [cell for cells in self._rows for cell in cells] + _FREQUENT_HEADINGS
        forms = {form for cell in names for form in (cell, cell.strip(), fold(cell))}
        cases = (str, str.lower, str.upper, str.title, str.capitalize)
        self.spellings = {case(form) for form in forms if form.strip() for case in cases}

    def count_titles(self, where: Callable[[int], str]) -> int:
        """Count the filled rows above the header, or raise if one looks like an item. `where` names a row in errors."""
        width = _filled(self.headings)
        under_names = False
        for row, (above, cells) in enumerate(pairwise([[], *self._titles])):
            under_names = under_names or _count_names(above, _ITEM_NAMES, _COMMON_WORDS) >= 2
            numbers = [name for cell, name in zip_longest(cells, self.headings, fillvalue="") if is_number(cell)]
            fits_columns = 2 * _filled(cells) > width and not any(has_role(name, "text") for name in numbers)
            priced = numbers and (under_names or fits_columns)
            as_wide = _is_tabular(above) and _filled(above) == _filled(cells) == width
            if _is_tabular(cells) and (priced or as_wide) and (under_names or not self._is_title(cells)):
                raise InputError(
                    f"{where(row)} looks like an item, but stands above the column names ({where(self.start)}). "
                    "Put one row of column names above all the items, or give each table a file of its own. "
                    "If it is a title, delete it."
                )
        return sum(_filled(cells) > 0 for cells in self._titles)

    def _is_title(self, cells: Row) -> bool:
        """Whether a row is a total, a caption with its value, or a line with no description and one number at most."""
        first = next(cell for cell in cells if cell.strip())
        texts = [cell for cell, name in zip_longest(cells, self.headings, fillvalue="") if has_role(name, "text")]
        undescribed = bool(texts) and not _filled(texts) and sum(map(is_number, cells)) <= 1
        return undescribed or is_total(first) or (_filled(cells) == 2 and bool(_CAPTIONS.fullmatch(key(first))))

    def is_repeated_by(self, cells: Row, where: str) -> bool:
        """Whether a later row names the same columns again. One that names other columns stops the run."""
        filled = [cell for cell in cells if cell.strip()]
        if len(filled) < 2:
            return False
        for own in self._rows:
            if all(key(cell) == key(name) for cell, name in zip_longest(cells, own, fillvalue="") if cell.strip()):
                return True
        own_names = {key(name) for row in self._rows for name in row}
        names = {key(cell) for cell in filled if key(cell) in own_names or has_role(cell, *_ITEM_ROLES)}
        if len(names) > 1 and 2 * len(names) >= len(filled) and not any(map(is_number, filled)):
            raise InputError(
                f"{where} starts a table with other columns than the first. "
                "Give every section the same column names, or give each table a file of its own."
            )
        return False


def _count_names(cells: Row, names: set[str], common: set[str]) -> float:
    keys = {key(cell) for cell in cells if len(cell) <= _LONGEST_NAME and not cell.rstrip().endswith(":")}
    count = len(keys & names - common) + len(keys & common) / 2
    return count if count >= 1 else 0


def _has_header_shape(grid: Grid, row: int) -> bool:
    """Whether a row has several cells, none a number, and most of the next ten rows fit under it.

    A row fits if it is as long, and has fewer than twice as many filled cells.
    """
    cells = grid[row]
    if not _is_tabular(cells) or any(map(is_number, cells)):
        return False
    below = [other for other in grid[row + 1 : row + 11] if _filled(other)]
    fitting = sum(len(other) == len(cells) and _filled(other) < 2 * _filled(cells) for other in below)
    return 2 * fitting > len(below) or (row == 0 and not below)


def _is_tabular(cells: Row) -> bool:
    """Whether a row has several cells, and is no caption (`Objeto:;Limpeza`) or sentence (`Compras, 2024`)."""
    is_sentence = all(cell.startswith(" ") for cell in cells[1:] if cell)
    return _filled(cells) > 1 and not is_sentence and not any(cell.rstrip().endswith(":") for cell in cells)


def _is_pair(upper: Row, lower: Row) -> bool:
    """Whether some heading spans both rows, and another spans several columns of the lower row."""
    shape = "".join(
        "-LUB"[2 * bool(top.strip()) + bool(bottom.strip())]  # Filled in neither row, the lower, the upper or both.
        for top, bottom in zip_longest(upper, lower, fillvalue="")
    )
    return "U" in shape and "BL" in shape and all(_is_tabular(r) and not any(map(is_number, r)) for r in (upper, lower))


def _joined(upper: Row, lower: Row) -> tuple[list[str], dict[int, tuple[str, ...]]]:
    """Headings such as `Price Labour`, and the other names of each. The `Total` under `Price` is called `Price`."""
    headings, other_names, group = [], dict[int, tuple[str, ...]](), ""
    for column, (top, bottom) in enumerate(zip_longest(upper, lower, fillvalue="")):
        group = top if top.strip() or not bottom.strip() else group
        full = f"{group.strip()} {bottom.strip()}".strip()
        headings.append(group if group and key(bottom) in ("", "total") else full)
        if bottom.strip():
            other_names[column] = (full, bottom)
    return headings, other_names


def _filled(cells: Row) -> int:
    return sum(bool(cell.strip()) for cell in cells)
