"""The nodes that one label could mean, when it is not exactly a code."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from functools import cached_property

import pyarrow as pa

from sortal.tables import fold
from sortal.taxonomy import catalogues, hs
from sortal.taxonomy.scheme import Scheme
from sortal.taxonomy.tree import Tree
from sortal.taxonomy.wording import plain

_SEPARATORS = re.compile(r"[-./ ]")
_WHOLE_NUMBER = re.compile(r"^(\d+)[.,]0+$")
_CODE_AND_NAME = re.compile(r"(\S+?)(?:\s*[-–:]\s+|\s+|-(?=\D))(.+)")


class Spellings:
    """Looks labels up in a tree. Each table is built when a label first needs it."""

    def __init__(self, tree: Tree, scheme: Scheme, titles: Callable[[], pa.Array]) -> None:
        self._tree = tree
        self._scheme = scheme
        self._titles = titles
        self._seen: dict[str, list[int]] = {}

    @cached_property
    def codes(self) -> list[str]:
        """Each node's code."""
        return list(self._tree.codes.to_pylist())

    @cached_property
    def exact(self) -> dict[str, int]:
        """The nodes by their codes."""
        return {code: node for node, code in enumerate(self.codes)}

    @cached_property
    def kind_sizes(self) -> Counter[str]:
        """How many nodes there are of each kind."""
        return Counter(map(self.kind, range(len(self._tree))))

    def kind(self, node: int) -> str:
        """What the codes in one column tend to share: a catalogue's prefix, or else a width."""
        code = self.codes[node]
        return catalogues.split(code)[0] if self._scheme.is_catalogue else str(len(code))

    def candidates(self, label: str) -> list[int]:
        """Every node that the label could mean."""
        if label not in self._seen:
            self._seen[label] = self._by_code(label) or self._by_name(label) or self._by_code_and_name(label)
        return self._seen[label]

    def is_number(self, label: str) -> bool:
        """Whether the label is a plain number, which a spreadsheet may have robbed of its leading zeros."""
        return _WHOLE_NUMBER.sub(r"\1", label).isdecimal()

    def with_zeros(self, label: str) -> list[int]:
        """The nodes whose number is the label's, with as many leading zeros or more."""
        number = _WHOLE_NUMBER.sub(r"\1", label)
        nodes = self._numbers.get(fold(number).lstrip("0"), [])
        return [node for node in nodes if len(self._bare[node]) >= len(number)]

    def _by_code(self, label: str) -> list[int]:
        if self._scheme.is_tariff:
            return self._in_tariff(label) or self._folded_codes.get(fold(label), [])
        if nodes := self._folded_codes.get(fold(label)):
            return nodes
        number = _WHOLE_NUMBER.sub(r"\1", label)
        if number in self.exact:
            return [self.exact[number]]
        if not _SEPARATORS.search(number):
            return self.with_zeros(number) or self._numbers.get(fold(number).lstrip("0"), [])
        if self._grouped_codes:  # Where 1.11 and 11.1 may both be codes, the groups must agree.
            return self._grouped_codes.get(_groups(label), [])
        return self.with_zeros(_SEPARATORS.sub("", label)) if label[0].isalnum() else []

    def _in_tariff(self, label: str) -> list[int]:
        nodes, spellings = self._scheme.nodes, hs.spellings(label)
        for digits in spellings:
            if (node := hs.same_node(digits, nodes)) >= 0:
                return [node]
        # A longer national code means the leaf that it divides, if this tariff stops there.
        above = (nodes.get(digits[:width], -1) for digits in spellings for width in range(len(digits) - 1, 1, -1))
        return [node for node in above if node >= 0 and self._tree.is_leaf[node]][:1]

    def _by_name(self, label: str) -> list[int]:
        nodes = self._names.get(plain(label), [])
        if not nodes and ">" in label:
            *above, last = map(plain, label.split(">"))
            nodes = [node for node in self._names.get(last, []) if self._is_under(node, above)]
        # A name that a node shares only with its own descendants means that node.
        return nodes[:1] if nodes and nodes[-1] < self._tree.ends[nodes[0]] else nodes

    def _is_under(self, node: int, names: list[str]) -> bool:
        path = self._tree.path(node)
        return all(not set(path).isdisjoint(self._names.get(name, [])) for name in names)

    def _by_code_and_name(self, label: str) -> list[int]:
        parts = _CODE_AND_NAME.fullmatch(label)
        named = self._names.get(plain(parts[2]), []) if parts else []
        return [node for node in self._by_code(parts[1]) if node in named] if parts and named else []

    @cached_property
    def _bare(self) -> list[str]:
        if self._scheme.is_catalogue:
            return [catalogues.split(code)[1] for code in self.codes]
        return [_SEPARATORS.sub("", code) for code in self.codes]

    @cached_property
    def _numbers(self) -> dict[str, list[int]]:
        return _nodes_by((fold(code).lstrip("0"), node) for node, code in enumerate(self._bare))

    @cached_property
    def _folded_codes(self) -> dict[str, list[int]]:
        return _nodes_by((fold(code), node) for node, code in enumerate(self.codes))

    @cached_property
    def _grouped_codes(self) -> dict[str, list[int]]:
        return _nodes_by((_groups(code), node) for node, code in enumerate(self.codes) if _SEPARATORS.search(code))

    @cached_property
    def _names(self) -> dict[str, list[int]]:
        columns = (column.to_pylist() for column in (self._tree.names, self._tree.synonyms, self._titles()))
        return _nodes_by(
            (key, node)
            for node, (name, synonyms, title) in enumerate(zip(*columns, strict=True))
            for key in {plain(text) for text in (name, *synonyms.split("\n"), title) if text} - {""}
        )


def _groups(code: str) -> str:
    return ".".join(group.lstrip("0") for group in _SEPARATORS.split(fold(code)))


def _nodes_by(pairs: Iterable[tuple[str, int]]) -> dict[str, list[int]]:
    nodes = defaultdict(list)
    for key, node in pairs:
        nodes[key].append(node)
    return dict(nodes)
