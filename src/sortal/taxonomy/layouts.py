"""The layouts in which taxonomies are kept as tables, and how each is told from the others."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace

import pyarrow as pa
import pyarrow.compute as pc

from sortal.errors import InputError
from sortal.tables import Source
from sortal.taxonomy import catalogues, hs
from sortal.taxonomy.columns import Columns, Level
from sortal.taxonomy.levels import Step, filled_down, from_paths
from sortal.taxonomy.prefixes import nest
from sortal.taxonomy.roles import ancestor_levels, own_level, path_levels
from sortal.taxonomy.rows import Rows
from sortal.taxonomy.tree import strings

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
    own = own_level(columns)
    if own and columns.parent:
        return _with_parents(columns, own)
    if rows := _catalogue(columns):
        return rows
    return _without_parents(columns, own)


def _without_parents(columns: Columns, own: Level | None) -> Rows:
    if own and own.code:
        rows = nest(_listed(columns, own))
        if not ancestor_levels(columns, own) or pc.not_equal(rows.parents, "").true_count:
            return rows
    return _from_levels(columns, path_levels(columns, own))


def _listed(columns: Columns, own: Level) -> Rows:
    """A node for each row that is not blank."""
    codes = _without_decimals(columns.cells(own.column))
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
        found = (next((one for one in columns.levels if re.fullmatch(s, one.subject)), None) for s in subjects)
        levels = [level if level.code else Level(level.subject, code=level.name) for level in found if level]
        group = rf"^([1-9]\d{{{1 if catalogue == 'catmat' else 2}}}(\.0)?|-\d|)$"
        if len(levels) < len(subjects) or pc.match_substring_regex(columns.cells(levels[0].code), group).false_count:
            continue
        return _annotated(columns, (catalogue_path(catalogue, path) for path in _paths(columns, levels)))
    return None


def catalogue_path(catalogue: catalogues.Catalogue, path: Sequence[Step]) -> list[Step]:
    """A group, class and leaf under their prefixed codes, less those that the catalogue marks as absent."""
    steps = ((catalogues.code_for(catalogue, level, code), name) for level, (code, name) in enumerate(path, 1))
    return [(code, name) for code, name in steps if code]


def _from_levels(columns: Columns, levels: list[Level]) -> Rows:
    if len(levels) > 1:
        return _annotated(columns, filled_down(_paths(columns, levels)))
    texts = columns.cells(levels[0].column).to_pylist()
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
