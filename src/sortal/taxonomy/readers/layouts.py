"""The layouts in which taxonomies are kept as tables, and how each is told from the others."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace

import pyarrow as pa
import pyarrow.compute as pc

from sortal.errors import InputError
from sortal.taxonomy.names import without_footnote_marks
from sortal.taxonomy.readers.columns import LevelColumns, TaxonomyColumns
from sortal.taxonomy.readers.outlines import from_depths, say_passed_over, staircase_paths
from sortal.taxonomy.readers.paths import Step, filled_down, from_coded_paths, from_paths, split_path
from sortal.taxonomy.readers.prefixes import nest
from sortal.taxonomy.readers.roles import ancestor_levels, own_level, path_levels, refuse_two_editions
from sortal.taxonomy.rows import NodeRows
from sortal.taxonomy.schemes import catmat, hs
from sortal.taxonomy.tree import Nodes, strings

_PATH = r".*\pZ>\pZ.*"
_NO_PARENT = ["0", "-1", "-", "NULL", "null", "None", "NA", "N/A", "nan", "root", "ROOT", hs.TOTAL]


def rows_of(columns: TaxonomyColumns) -> NodeRows:
    """The nodes in a table of any layout."""
    if not len(columns):
        raise InputError(f"{columns.source.name} has no codes. A taxonomy needs at least one row below the header.")
    refuse_two_editions(columns)
    own = own_level(columns)
    if own and columns.parent:
        return hs.without_total(_listed(columns, own)[0])
    if rows := _catalogue(columns):
        return rows
    if paths := staircase_paths(columns, own):
        return _annotated(columns, filled_down(paths))
    if own and own.code and (rows := _coded_paths(columns, own) or _coded_list(columns, own)):
        return rows
    return _from_levels(columns, path_levels(columns, own))


def _coded_list(columns: TaxonomyColumns, own: LevelColumns) -> NodeRows | None:
    """A row for each node, placed by its code or its depth. None if other columns name its ancestors instead."""
    rows, kept = _listed(columns, own)
    if not ancestor_levels(columns, own):
        return from_depths(rows, columns.cells(columns.depth).take(kept) if columns.depth else None)
    rows = nest(rows, strict=False)
    return rows if pc.not_equal(rows.parents, "").true_count else None


def _coded_paths(columns: TaxonomyColumns, own: LevelColumns) -> NodeRows | None:
    """A code beside a path of names, which is in one column or in a column for each level."""
    wordy = [level.name for level in columns.levels if level.name and level.name != own.code]
    levels = [] if own.name else ancestor_levels(columns, own)
    if column := next((one for one in wordy if columns.share(one, _PATH) >= 0.25), None):
        paths = list(map(split_path, columns.cells(column).to_pylist()))
    elif len(levels) > 1 and not any(level.code for level in levels):
        paths = [[name for _, name in path if name] or [""] for path in filled_down(_paths(columns, levels))]
    else:
        return None
    # If most ancestors have no row of their own, only the leaves have codes.
    listed = set(map(tuple, paths))
    if 2 * sum(tuple(path[:-1]) in listed for path in paths) <= sum(len(path) > 1 for path in paths):
        return None if levels or columns.share(column, _PATH) < 0.9 else _coded_leaves(columns, own, paths)
    rows = from_coded_paths(_without_decimals(columns.cells(own.code)).to_pylist(), paths, columns.source.where)
    names, synonyms = columns.naming(rows.names)
    return replace(rows, names=names, synonyms=synonyms)


def _coded_leaves(columns: TaxonomyColumns, own: LevelColumns, paths: list[list[str]]) -> NodeRows:
    """Only the last name on each path has a code. Its ancestors are known by their names."""
    pairs = zip(_without_decimals(columns.cells(own.code)).to_pylist(), paths, strict=True)
    return _annotated(columns, ([*(("", name) for name in path[:-1]), (code, path[-1])] for code, path in pairs))


def _listed(columns: TaxonomyColumns, own: LevelColumns) -> tuple[NodeRows, Nodes]:
    """A node for each row that is neither blank nor a note, and the numbers of those rows."""
    codes = _without_decimals(columns.cells(own.column))
    names, synonyms = columns.naming(without_footnote_marks(columns.cells(own.name)))
    rows = NodeRows(codes, _parent_codes(columns, codes), names, synonyms, columns.source.where)
    kept = pc.indices_nonzero(_is_node(own, rows)).to_numpy()
    return hs.with_lost_zeros(rows.take(kept)), kept


def _is_node(own: LevelColumns, rows: NodeRows) -> pa.Array:
    """False for a blank row, and for a note: a sentence, a rule or "Total", alone in a column of proper codes."""
    alone = pc.equal(pc.binary_join_element_wise(rows.parents, rows.names, rows.synonyms, ""), "")
    is_text = pc.match_substring_regex(rows.codes, r"\pL\S*\s|^[^\pL\pN]+$|^Total$")
    is_note = pc.and_(alone, is_text)
    if not (own.code and own.name) or is_note.true_count < is_text.true_count or 2 * is_note.true_count > len(alone):
        is_note = pa.repeat(False, len(alone))
    say_passed_over(pc.indices_nonzero(is_note).to_pylist(), rows.where)
    return pc.invert(pc.or_(is_note, pc.and_(alone, pc.equal(rows.codes, ""))))


def _parent_codes(columns: TaxonomyColumns, codes: pa.Array) -> pa.Array:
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


def _catalogue(columns: TaxonomyColumns) -> NodeRows | None:
    """CATMAT or CATSER as the government publishes them, with a pair of columns for each level."""
    for catalogue, subjects in catmat.HEADINGS.items():
        found = (next((one for one in columns.levels if re.fullmatch(s, one.subject)), None) for s in subjects)
        levels = [level if level.code else LevelColumns(level.subject, code=level.name) for level in found if level]
        if len(levels) < len(subjects) or columns.share(levels[0].code, catmat.GROUP_CELLS[catalogue]) < 1:
            continue
        return _annotated(columns, (catmat.prefixed_path(catalogue, path) for path in _paths(columns, levels)))
    return None


def _from_levels(columns: TaxonomyColumns, levels: list[LevelColumns]) -> NodeRows:
    if len(levels) > 1:
        return _annotated(columns, filled_down(_paths(columns, levels)))
    texts = columns.cells(levels[0].column).to_pylist()
    return _annotated(columns, ([("", name) for name in split_path(text)] for text in texts))


def _paths(columns: TaxonomyColumns, levels: list[LevelColumns]) -> Iterable[Sequence[Step]]:
    steps = (
        zip(
            _without_decimals(columns.cells(level.code)).to_pylist(), columns.cells(level.name).to_pylist(), strict=True
        )
        for level in levels
    )
    return zip(*steps, strict=True)


def _annotated(columns: TaxonomyColumns, paths: Iterable[Sequence[Step]]) -> NodeRows:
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
