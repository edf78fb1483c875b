"""Tables in which each row spells out a whole path, with a column or a code and name pair for each level."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache

from sortal.errors import InputError
from sortal.taxonomy.rows import Rows, Where
from sortal.taxonomy.tree import MAX_DEPTH
from sortal.taxonomy.wording import plain

Step = tuple[str, str]  # A level's code and name; either may be empty.


@dataclass(eq=False)
class _Node:
    own_code: str
    name: str
    parent: "_Node | None"
    row: int
    code: str = ""
    children: dict[Step, "_Node"] = field(default_factory=dict)


def from_paths(paths: Iterable[Sequence[Step]], where: Where) -> tuple[Rows, list[int]]:
    """The nodes on all the paths, and for each path the place among them of its last node, or -1."""
    top: dict[Step, _Node] = {}
    places: dict[_Node, int] = {}
    key_of = cache(plain)
    last = []
    for row, path in enumerate(paths):
        if len(path) > MAX_DEPTH:
            raise InputError(f"{where(row)}: this path is {len(path):,} levels deep, and the limit is {MAX_DEPTH}.")
        node = None
        for code, name in path:
            if (code or name) and not (node and (code, name) == (node.own_code, node.name)):
                siblings = node.children if node else top
                node = siblings.setdefault((code, "" if code else key_of(name)), _Node(code, name, node, row))
                node.name = node.name or name
                places.setdefault(node, len(places))
        last.append(places[node] if node else -1)
    nodes = list(places)
    _give_codes(nodes)
    parents = [node.parent.code if node.parent else "" for node in nodes]
    rows = Rows.of([n.code for n in nodes], parents, [n.name for n in nodes], where=lambda n: where(nodes[n].row))
    return rows, last


def filled_down(paths: Iterable[Sequence[Step]]) -> Iterator[Sequence[Step]]:
    """Paths whose empty first levels are those of the row above, as under merged or indented cells."""
    above: Sequence[Step] = ()
    for path in paths:
        start = next((level for level, step in enumerate(path) if any(step)), None)
        if start is not None:
            above = path = [*above[:start], *path[start:]] if above else path
        yield path


def _give_codes(nodes: list[_Node]) -> None:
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


def _names_down_to(node: _Node) -> list[str]:
    return [*(_names_down_to(node.parent) if node.parent else []), node.name or node.own_code]
