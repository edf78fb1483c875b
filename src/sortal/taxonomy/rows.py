"""A taxonomy as its file lists it, and the checks that turn those rows into a tree."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sortal.errors import InputError
from sortal.taxonomy.tree import MAX_DEPTH, Nodes, Tree, levels_of, positions, preorder, strings

Where = Callable[[int], str]


@dataclass(frozen=True)
class NodeRows:
    """Columns of strings without nulls. An empty parent is the top; `where` names a row in a message."""

    codes: pa.Array
    parents: pa.Array
    names: pa.Array
    synonyms: pa.Array
    where: Where

    @classmethod
    def of(
        cls,
        codes: Any,
        parents: Any = None,
        names: Any = None,
        synonyms: Any = None,
        where: Where = lambda row: f"row {row + 1}",
    ) -> "NodeRows":
        """Rows from lists or arrays. A column that is left out is empty."""
        codes = strings(codes).fill_null("")
        blank = pa.repeat("", len(codes))
        others = [blank if column is None else strings(column).fill_null("") for column in (parents, names, synonyms)]
        if any(len(column) != len(codes) for column in others):
            raise InputError("A taxonomy needs as many parents and names as codes.")
        return cls(codes, others[0], others[1], others[2], where)

    @classmethod
    def of_tree(cls, tree: Tree) -> "NodeRows":
        """The rows that would give this tree again."""
        return cls.of(tree.codes, tree.parent_codes(), tree.names, tree.synonyms)

    def take(self, rows: Nodes) -> "NodeRows":
        """Some of the rows, which keep their places in messages."""
        codes, parents, names, synonyms = (column.take(rows) for column in self._columns())
        return NodeRows(codes, parents, names, synonyms, lambda row: self.where(int(rows[row])))

    def without(self, unwanted: pa.Array) -> "NodeRows":
        """The rows for which a mask is false."""
        return self.take(pc.indices_nonzero(pc.invert(unwanted)).to_numpy())

    def _columns(self) -> tuple[pa.Array, ...]:
        return self.codes, self.parents, self.names, self.synonyms


def concatenate(parts: Sequence[NodeRows]) -> NodeRows:
    """The rows of several parts, one after another."""
    starts = np.cumsum([0] + [len(part.codes) for part in parts])

    def where(row: int) -> str:
        part = int(np.searchsorted(starts, row, side="right")) - 1
        return parts[part].where(row - int(starts[part]))

    codes, parents, names, synonyms = map(pa.concat_arrays, zip(*(part._columns() for part in parts), strict=True))
    return NodeRows(codes, parents, names, synonyms, where)


def merge(parts: Sequence[NodeRows]) -> NodeRows:
    """Several files as one. A code that an earlier file has may come again only to fill in or repeat its row."""
    merged = parts[0]
    for part in parts[1:]:
        earlier = positions(part.codes, merged.codes)
        twins = pa.array(earlier, mask=earlier < 0)
        agree = pc.and_(_fits(part.parents, merged.parents.take(twins)), _fits(part.names, merged.names.take(twins)))
        repeats = part.without(pc.invert(agree.fill_null(False)))
        merged = concatenate([_filled(merged, repeats), part.without(agree.fill_null(False))])
    return merged


def _fits(new: pa.Array, old: pa.Array) -> pa.Array:
    return pc.or_(pc.equal(new, old), pc.or_(pc.equal(new, ""), pc.equal(old, "")))


def _filled(rows: NodeRows, repeats: NodeRows) -> NodeRows:
    twins = pc.index_in(rows.codes, value_set=repeats.codes)
    parents, names, synonyms = (column.take(twins).fill_null("") for column in repeats._columns()[1:])
    return replace(
        rows,
        parents=_or_else(rows.parents, parents),
        names=_or_else(rows.names, names),
        synonyms=pc.utf8_trim(pc.binary_join_element_wise(rows.synonyms, synonyms, "\n"), "\n"),
    )


def _or_else(values: pa.Array, fallback: pa.Array) -> pa.Array:
    return pc.if_else(pc.equal(values, ""), fallback, values)


def arrange(rows: NodeRows) -> tuple[pa.Array, pa.Array, Nodes, pa.Array]:
    """Check the rows and put them in the tree's order: codes, names, parents and synonyms."""
    _check_codes(rows)
    _check_parents(rows)
    rows = rows.take(pc.sort_indices(rows.codes).to_numpy())
    parents = positions(rows.parents, rows.codes)
    levels = levels_of(parents)
    if levels.max() > MAX_DEPTH:
        raise _too_deep(rows, parents, int(levels.argmax()))
    places = preorder(parents, levels)
    order = np.argsort(places).astype(np.int32)
    rows = rows.take(order)
    return rows.codes, _or_else(rows.names, rows.codes), np.append(places, np.int32(-1))[parents[order]], rows.synonyms


def _check_codes(rows: NodeRows) -> None:
    if not len(rows.codes):
        raise InputError("The taxonomy has no codes. It needs at least one row below the header.")
    if (row := pc.index(rows.codes, "").as_py()) >= 0:
        raise InputError(f"{rows.where(row)}: the code is empty. Give this node a code, or remove the row.")
    first = positions(rows.codes, rows.codes)
    if len(repeats := np.flatnonzero(first != np.arange(len(first)))):
        row = int(repeats[0])
        raise InputError(
            f"{rows.where(row)}: the code {rows.codes[row].as_py()!r} is repeated from {rows.where(int(first[row]))}"
            f"{_more(len(repeats))}. Each node needs a code of its own."
        )


def _check_parents(rows: NodeRows) -> None:
    named = pc.not_equal(rows.parents, "").to_numpy(zero_copy_only=False)
    if len(orphans := np.flatnonzero(named & (positions(rows.parents, rows.codes) < 0))):
        row = int(orphans[0])
        raise InputError(
            f"{rows.where(row)}: the parent {rows.parents[row].as_py()!r} of {rows.codes[row].as_py()!r} is missing "
            f"from the codes{_more(len(orphans))}. Add a row for it, or leave the parent empty for a top-level node."
        )


def _too_deep(rows: NodeRows, parents: Nodes, node: int) -> InputError:
    """Tell a cycle from a tree that is merely too deep."""
    climbed: dict[int, int] = {}
    above = node
    while above >= 0 and above not in climbed:
        climbed[above] = len(climbed)
        above = int(parents[above])
    if above < 0:
        return InputError(
            f"{rows.where(node)}: the code {rows.codes[node].as_py()!r} is {len(climbed):,} levels deep, and the limit "
            f"is {MAX_DEPTH}. Check that the parent column holds each node's parent."
        )
    cycle = rows.codes.take([*list(climbed)[climbed[above] :][:8], above]).to_pylist()
    return InputError(
        f"{rows.where(above)}: the code {cycle[0]!r} is its own ancestor, in the cycle {' -> '.join(cycle)}. "
        "Correct one of these parents; a top-level node has an empty parent."
    )


def _more(count: int) -> str:
    return f" (and {count - 1:,} more like it)" if count > 1 else ""
