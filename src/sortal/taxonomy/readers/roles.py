"""Which columns hold a row's own node, and which hold the levels above it."""

import re

import pyarrow.compute as pc

from sortal.errors import InputError
from sortal.tables.names import listed
from sortal.taxonomy.readers.columns import LevelColumns, TaxonomyColumns

_YEAR = re.compile(r"\b(19|20)\d\d\b")
_LEVEL_SUBJECT = re.compile(
    r"(level|lvl|l|nivel|n|tier|cat|category|categoria) \d+|(sub ?)*(section|secao|division|divisao|group|grupo|class|"
    r"classe|category|categoria|segment|segmento|family|familia|department|departamento|chapter|capitulo|heading|"
    r"posicao|commodity|brick|item|product|produto|type|tipo|leaf|servico|elemento|pdm|sector|setor|clase|producto)"
)


def own_level(columns: TaxonomyColumns) -> LevelColumns | None:
    """The code and name columns of the node that a row is about, as opposed to those of its ancestors."""
    plain = next((level for level in columns.levels if not level.subject), LevelColumns(""))
    others = [level for level in columns.levels if level.subject]
    if columns.parent is None and len(columns.levels) > 1:
        others = [level for level in others if not is_known(level)]
        if not plain.code and sum(bool(level.code and level.name) for level in others) > 1:
            return None
    coded = plain if plain.code else next((level for level in others if level.code), None)
    first = columns.levels[0] if columns.levels else plain
    if not coded and first.subject and (columns.parent or (plain.name and _is_key(columns, first))):
        coded = LevelColumns("", first.name)  # A code column under a name of its own, such as `NCM`.
    if not coded:
        return plain if plain.name else None
    wordy = (level.name for level in others if level.name != coded.code and not columns.holds_codes(level.name))
    return LevelColumns("", coded.code, coded.name or plain.name or next(wordy, None))


def refuse_two_editions(columns: TaxonomyColumns) -> None:
    """Stop at a table that maps one edition to another, with columns such as `Code 2003` and `Code 2007`."""
    coded = [level for level in columns.levels if level.code]
    dated = [level for level in coded if _YEAR.search(level.subject)]
    if len(dated) > len({_YEAR.sub("", level.subject) for level in dated}) and all(one.subject for one in coded):
        raise InputError(
            f"{columns.source.name} has the codes of several editions, in the columns "
            f"{listed([str(level.code) for level in dated])}. Which edition do you want? "
            "Give a sheet or a file that lists only that one."
        )


def ancestor_levels(columns: TaxonomyColumns, own: LevelColumns | None) -> list[LevelColumns]:
    """The levels that headings name, and any column among them that fits between its neighbours."""
    levels = [level for level in columns.levels if level.subject and not (own and level.column == own.code)]
    known = [place for place, level in enumerate(levels) if is_known(level)]
    if not known:
        return []
    found = [levels[known[0]]]
    for place in range(known[0] + 1, known[-1] + 1):
        below = levels[next(later for later in known if later >= place)]
        if place in known or columns.count(found[-1]) < columns.count(levels[place]) < columns.count(below):
            found.append(levels[place])
    return _from_the_top(columns, found)


def path_levels(columns: TaxonomyColumns, own: LevelColumns | None) -> list[LevelColumns]:
    """The levels of the path that each row spells out, from the top down."""
    levels = ancestor_levels(columns, own)
    if own is None:
        return levels if len(levels) > 1 else _levels_by_shape(columns)
    if own.code or len(levels) < 2 or columns.count(*levels) < 0.9 * len(columns):
        return [*levels, own]
    last = levels[-1]  # Each row has a path of its own, so its name describes the path's last node.
    if not last.name or (not last.code and columns.holds_codes(last.name)):
        return [*levels[:-1], LevelColumns(last.subject, last.column, own.name)]
    return levels


def is_known(level: LevelColumns) -> bool:
    """Whether a heading is a usual name for a level, such as `class` or `level 2`."""
    return bool(_LEVEL_SUBJECT.fullmatch(level.subject))


def _is_key(columns: TaxonomyColumns, level: LevelColumns) -> bool:
    return columns.holds_codes(level.name) and columns.count(level) > 0.9 * len(columns)


def _levels_by_shape(columns: TaxonomyColumns) -> list[LevelColumns]:
    """Columns with unknown headings are levels if the first has repeats and they grow more varied to the right."""
    levels = columns.levels
    counts = [columns.count(level) for level in levels]
    if len(levels) == 1 and is_known(levels[0]):
        return levels
    if len(levels) > 1 and counts == sorted(counts) and counts[0] < len(columns):
        return levels
    if known := ancestor_levels(columns, None):
        return known
    raise InputError(
        f"{columns.source.name} is not laid out as a taxonomy. Its columns are {listed(columns.source.schema.names)}. "
        "Call them code, parent and name; or code and name; or level 1, level 2 and so on."
    )


def _from_the_top(columns: TaxonomyColumns, levels: list[LevelColumns]) -> list[LevelColumns]:
    if all(re.search(r"\d$", level.subject) for level in levels):
        return sorted(levels, key=lambda level: int(level.subject.split()[-1]))
    first, last = levels[0], levels[-1]
    # The columns run from leaf to root if none has gaps and the first nearly determines the whole path.
    is_leaf_first = 1 < columns.count(last) < columns.count(first) >= 0.75 * columns.count(*levels)
    is_full = all(pc.index(columns.cells(level.column), "").as_py() < 0 for level in levels)
    return (
        levels[::-1]
        if (is_leaf_first and is_full) or first.subject.replace(" ", "") == f"sub{last.subject}"
        else levels
    )
