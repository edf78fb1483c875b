"""The layouts in which taxonomies are kept as tables, and how each is told from the others."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace

import pyarrow as pa
import pyarrow.compute as pc

from sortal.errors import InputError
from sortal.tables import Source
from sortal.tables.names import listed
from sortal.taxonomy import catalogues, hs
from sortal.taxonomy.columns import Columns, Level
from sortal.taxonomy.levels import Step, filled_down, from_paths
from sortal.taxonomy.prefixes import nest
from sortal.taxonomy.rows import Rows
from sortal.taxonomy.tree import strings

_LEVEL_SUBJECT = re.compile(
    r"(level|lvl|l|nivel|n|tier|cat|category|categoria) \d+|(sub ?)*(section|secao|division|divisao|group|grupo|class|"
    r"classe|category|categoria|segment|segmento|family|familia|department|departamento|chapter|capitulo|heading|"
    r"posicao|commodity|brick|item|product|produto|type|tipo|leaf|servico|elemento)"
)
_CATALOGUE_SUBJECTS: dict[catalogues.Catalogue, tuple[str, str, str]] = {
    "catmat": ("grupo|grupo material", "classe|classe material", "pdm|padrao desc material"),
    "catser": ("grupo|grupo servico", "classe|classe (material|servico)", "servico|material servico"),
}
_NO_PARENT = ["0", "-1", "-", "NULL", "null", "None", "NA", "N/A", "nan", "root", "ROOT", hs.TOTAL]


def rows_of(source: Source) -> Rows:
    """The nodes in a table of any layout."""
    columns = Columns(source)
    if not len(columns):
        raise InputError(f"{source.name} has no codes. A taxonomy needs at least one row below the header.")
    own = _own_level(columns)
    if own and columns.parent:
        return _with_parents(columns, own)
    if rows := _catalogue(columns):
        return rows
    return _without_parents(columns, own)


def _without_parents(columns: Columns, own: Level | None) -> Rows:
    levels = [level for level in columns.levels if _LEVEL_SUBJECT.fullmatch(level.subject)]
    if own and own.code:
        levels = [level for level in levels if own.code not in (level.code, level.name)]
        rows = nest(_listed(columns, own))
        if not levels or pc.any(pc.not_equal(rows.parents, "")).as_py():
            return rows
    if own and (own.code or len(levels) < 2):
        levels = [*levels, own]
    elif len(levels) < 2:
        levels = _levels_by_shape(columns)
    return _from_levels(columns, _from_the_top(columns, levels))


def _own_level(columns: Columns) -> Level | None:
    """The code and name columns of the node that a row is about, as opposed to those of its ancestors."""
    plain = next((level for level in columns.levels if not level.subject), Level(""))
    others = [level for level in columns.levels if level.subject]
    if columns.parent is None:
        others = [level for level in others if not _LEVEL_SUBJECT.fullmatch(level.subject)]
        if len(columns.levels) == 1:
            others = [level for level in columns.levels if level.code]
        if not plain.code and sum(bool(level.code and level.name) for level in others) > 1:
            return None
    coded = plain if plain.code else next((level for level in others if level.code), None)
    if coded:
        spare = (level.name for level in others if level.name and len(columns.levels) == 2)
        return Level("", coded.code, coded.name or plain.name or next(spare, None))
    first = columns.levels[0] if columns.levels else plain
    if first.subject and (columns.parent or (plain.name and _are_codes(columns, first))):
        return Level("", first.name, plain.name)  # A code column under a name of its own, such as `NCM`.
    return plain if plain.name else None


def _are_codes(columns: Columns, level: Level) -> bool:
    cells = columns.cells(level.name)
    code_like = pc.match_substring_regex(cells, r"^(\S*\d\S*|[A-Z]{1,5})$")
    return min(len(cells.unique()), code_like.true_count) > 0.9 * len(cells)


def _listed(columns: Columns, own: Level) -> Rows:
    """A node for each row that is not blank."""
    codes = _without_decimals(columns.cells(own.code or own.name))
    parents = _parent_codes(columns, codes)
    names, synonyms = columns.naming(columns.cells(own.name))
    rows = Rows(codes, parents, names, synonyms, columns.source.where)
    rows = rows.without(pc.equal(pc.binary_join_element_wise(codes, parents, names, ""), ""))
    if pc.any(pc.starts_with(rows.codes, "0")).as_py() or not hs.is_tariff(rows.codes):
        return rows
    codes, parents = (strings(hs.with_lost_zeros(column.to_pylist())) for column in (rows.codes, rows.parents))
    return replace(rows, codes=codes, parents=parents)


def _parent_codes(columns: Columns, codes: pa.Array) -> pa.Array:
    """Each row's parent as a code, although the column may give it by a database id or by name."""
    written = columns.cells(columns.parent)
    parents = pc.if_else(pc.is_in(written, codes), written, _without_decimals(written))
    parents = pc.if_else(pc.and_not(pc.is_in(parents, strings(_NO_PARENT)), pc.is_in(parents, codes)), "", parents)
    named = parents.filter(pc.not_equal(parents, "")).unique()
    if pc.is_in(named, codes).false_count:
        for keys in (_without_decimals(columns.cells(one)) for one in columns.plain() if one != columns.parent):
            if not pc.is_in(named, keys).false_count and len(keys.unique()) == len(keys):
                return codes.take(pc.index_in(parents, value_set=keys)).fill_null("")
    return parents


def _without_decimals(codes: pa.Array) -> pa.Array:
    """Undo a program's writing of a whole column of numbers as `12.0`."""
    if pc.match_substring_regex(codes, r"^(\d+[.,]0)?$").false_count:
        return codes
    return pc.utf8_slice_codeunits(codes, 0, -2)


def _with_parents(columns: Columns, own: Level) -> Rows:
    rows = _listed(columns, own)
    under_total = pc.equal(rows.parents, hs.TOTAL)
    is_total = pc.and_(under_total, pc.equal(rows.codes, hs.TOTAL))
    if not is_total.true_count:
        return rows
    return replace(rows, parents=pc.if_else(under_total, "", rows.parents)).without(is_total)


def _catalogue(columns: Columns) -> Rows | None:
    """CATMAT or CATSER as the government publishes them, with a pair of columns for each level."""
    for catalogue, subjects in _CATALOGUE_SUBJECTS.items():
        found = [
            next((one for one in columns.levels if re.fullmatch(s, one.subject) and one.code), None) for s in subjects
        ]
        levels = [level for level in found if level]
        if len(levels) < len(subjects):
            continue
        width = 2 if catalogue == "catmat" else 3
        if pc.match_substring_regex(
            columns.cells(levels[0].code), rf"^([1-9]\d{{{width - 1}}}(\.0)?|-\d|)$"
        ).false_count:
            continue
        return _annotated(columns, (catalogue_path(catalogue, path) for path in _paths(columns, levels)))
    return None


def catalogue_path(catalogue: catalogues.Catalogue, path: Sequence[Step]) -> list[Step]:
    """A group, class and leaf under their prefixed codes, less those that the catalogue marks as absent."""
    steps = ((catalogues.code_for(catalogue, level, code), name) for level, (code, name) in enumerate(path, 1))
    return [(code, name) for code, name in steps if code]


def _levels_by_shape(columns: Columns) -> list[Level]:
    """Columns with unknown headings are levels if the first has repeats and they grow more varied to the right."""
    counts = [_count(columns, level) for level in columns.levels]
    if not counts or counts != sorted(counts) or (len(counts) > 1 and counts[0] == len(columns)):
        raise InputError(
            f"{columns.source.name} is not laid out as a taxonomy. "
            f"Its columns are {listed(columns.source.schema.names)}. "
            "Call them code, parent and name; or code and name; or level 1, level 2 and so on."
        )
    return columns.levels


def _from_the_top(columns: Columns, levels: list[Level]) -> list[Level]:
    if all(re.search(r"\d$", level.subject) for level in levels):
        return sorted(levels, key=lambda level: int(level.subject.split()[-1]))
    always_filled = all(pc.index(columns.cells(level.code or level.name), "").as_py() < 0 for level in levels)
    return levels[::-1] if always_filled and _count(columns, levels[0]) > 2 * _count(columns, levels[-1]) else levels


def _count(columns: Columns, level: Level) -> int:
    return len(columns.cells(level.code or level.name).unique())


def _from_levels(columns: Columns, levels: list[Level]) -> Rows:
    if len(levels) > 1:
        return _annotated(columns, filled_down(_paths(columns, levels)))
    texts = columns.cells(levels[0].code or levels[0].name).to_pylist()
    return _annotated(columns, ([("", name.strip()) for name in text.split(" > ")] for text in texts))


def _paths(columns: Columns, levels: list[Level]) -> Iterable[Sequence[Step]]:
    steps = (
        zip(
            _without_decimals(columns.cells(level.code)).to_pylist(), columns.cells(level.name).to_pylist(), strict=True
        )
        for level in levels
    )
    return zip(*steps, strict=True)


def _annotated(columns: Columns, paths: Iterable[Sequence[Step]]) -> Rows:
    """The nodes on the paths. A row's clearer name and synonyms belong to the last node on its path."""
    rows, last = from_paths(paths, columns.source.where)
    if not (columns.clearer or columns.synonyms):
        return rows
    names, synonyms = rows.names.to_pylist(), [""] * len(rows.codes)
    official = strings([names[node] if node >= 0 else "" for node in last])
    for node, name, more in zip(last, *(column.to_pylist() for column in columns.naming(official)), strict=True):
        if node >= 0 and more:
            names[node], synonyms[node] = name, f"{synonyms[node]}\n{more}".strip()
    return replace(rows, names=strings(names), synonyms=strings(synonyms))
