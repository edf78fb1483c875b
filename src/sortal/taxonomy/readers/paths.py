"""Tables in which each row spells out a whole path, with a column or a code and name pair for each level."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache

from sortal.errors import InputError
from sortal.taxonomy.names import name_key
from sortal.taxonomy.rows import NodeRows, Where
from sortal.taxonomy.tree import MAX_DEPTH

Step = tuple[str, str]  # A level's code and name; either may be empty.


@dataclass(eq=False)
class _PathNode:
    own_code: str
    name: str
    parent: "_PathNode | None"
    row: int
    code: str = ""
    children: dict[Step, "_PathNode"] = field(default_factory=dict)


def from_paths(paths: Iterable[Sequence[Step]], where: Where) -> tuple[NodeRows, list[int]]:
    """The nodes on all the paths, and for each path the place among them of its last node, or -1."""
    top: dict[Step, _PathNode] = {}
    places: dict[_PathNode, int] = {}
    key_of = cache(name_key)
    last = []
    for row, path in enumerate(paths):
        if len(path) > MAX_DEPTH:
            raise InputError(f"{where(row)}: this path is {len(path):,} levels deep, and the limit is {MAX_DEPTH}.")
        node = None
        for code, name in path:
            if (code or name) and not (node and (code, name) == (node.own_code, node.name)):
                siblings = node.children if node else top
                node = siblings.setdefault((code, "" if code else key_of(name)), _PathNode(code, name, node, row))
                node.name = node.name or name
                places.setdefault(node, len(places))
        last.append(places[node] if node else -1)
    nodes = list(places)
    _give_codes(nodes)
    parents = [node.parent.code if node.parent else "" for node in nodes]
    rows = NodeRows.of([n.code for n in nodes], parents, [n.name for n in nodes], where=lambda n: where(nodes[n].row))
    return rows, last


def from_coded_paths(codes: Sequence[str], paths: Sequence[Sequence[str]], where: Where) -> NodeRows:
    """A node for each row, which has a code and a path of names. Its parent is the row with the path less one name."""
    keys = [tuple(map(name_key, path)) for path in paths]
    code_of = dict(zip(keys, codes, strict=True))
    for row, key in enumerate(keys):
        if len(key) > 1 and key[:-1] not in code_of:
            raise InputError(
                f"{where(row)}: the parent {' > '.join(paths[row][:-1])!r} has no row, and so no code. "
                "Add its row, or give the whole published file."
            )
    return NodeRows.of(codes, [code_of.get(key[:-1]) for key in keys], [path[-1] for path in paths], where=where)


def split_path(text: str) -> list[str]:
    """The names in `Food > Fruit`."""
    return [name.strip() for name in re.split(r"\s>\s", text)]


def filled_down(paths: Iterable[Sequence[Step]]) -> Iterator[Sequence[Step]]:
    """Paths whose empty first levels are those of the row above, as under merged or indented cells."""
    above: Sequence[Step] = ()
    for path in paths:
        start = next((level for level, step in enumerate(path) if any(step)), None)
        if start is not None:
            above = path = [*above[:start], *path[start:]] if above else path
        yield path


def _give_codes(nodes: list[_PathNode]) -> None:
    """A node keeps its own code or name where that is unique, and is otherwise known by its path."""
    uses = Counter(node.own_code or node.name for node in nodes)
    meanings = Counter(code for code, _ in {(node.own_code, node.name) for node in nodes if node.own_code})
    # One code that comes twice is a mistake to report; several show that each parent numbers its children afresh.
    local = sum(count > 1 for count in meanings.values()) > 1
    for node in nodes:
        if node.own_code:
            node.code = f"{node.parent.code}.{node.own_code}" if local and node.parent else node.own_code
        else:
            node.code = " > ".join(_names_down_to(node)) if uses[node.name] > 1 else node.name


def _names_down_to(node: _PathNode) -> list[str]:
    return [*(_names_down_to(node.parent) if node.parent else []), node.name or node.own_code]
