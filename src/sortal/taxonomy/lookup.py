"""The nodes that one label could mean, when it is not exactly a code."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from functools import cached_property

import pyarrow as pa

from sortal.tables import fold
from sortal.taxonomy.codes import SEPARATORS, ranges_among, short_forms, without_check_digit, without_separators
from sortal.taxonomy.names import name_key
from sortal.taxonomy.schemes import Scheme
from sortal.taxonomy.tree import Tree

_LONG_CODE = 7  # From this many digits on, people group a code in several ways: 0101.21.00.10, 0101.21.0010.
_WHOLE_NUMBER = re.compile(r"^(\d+)[.,]0+$")
_SECTION_AND_CODE = re.compile(r"([A-Z])[-. ]?(\d.*)")
_CODE_AND_NAME = re.compile(r"(\S+?)(?:\s*[-–:]\s+|\s+|-(?=\D))(.+)")


class LabelLookup:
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
        """What the codes in one column tend to share, such as a length or a prefix."""
        return self._scheme.kind(self.codes[node])

    def candidates(self, label: str) -> list[int]:
        """Every node that the label could mean."""
        if label not in self._seen:
            self._seen[label] = self._by_code(label) or self._by_name(label) or self._by_code_and_name(label)
        return self._seen[label]

    def is_number(self, label: str) -> bool:
        """Whether the label is a plain number, which a spreadsheet may have stripped of its leading zeros."""
        return _WHOLE_NUMBER.sub(r"\1", label).isdecimal()

    def with_zeros(self, label: str) -> list[int]:
        """The nodes whose number is the label's, with as many leading zeros or more."""
        number = _WHOLE_NUMBER.sub(r"\1", label)
        nodes = self._numbers.get(fold(number).lstrip("0"), [])
        return [node for node in nodes if len(self._bare[node]) >= len(number)]

    def by_full_code(self, label: str) -> list[int]:
        """The nodes whose whole code is the label, apart from case, separators and lost zeros."""
        folded = self._folded_codes.get(fold(label), [])
        if (nodes := self._scheme.find_code(label)) is not None or folded:
            return nodes or folded
        number = _WHOLE_NUMBER.sub(r"\1", label)
        if number in self.exact:
            return [self.exact[number]]
        if not SEPARATORS.search(number):
            return self.with_zeros(number)
        digits = without_separators(label)
        if self._grouped_codes:  # Where 1.11 and 11.1 may both be codes, the groups must agree.
            nodes = self._grouped_codes.get(_groups(label), [])
            return nodes or (self.with_zeros(digits) if len(digits) >= _LONG_CODE and digits.isdecimal() else [])
        return self.with_zeros(digits) if label[0].isalnum() else []

    def by_short_form(self, label: str) -> list[int]:
        """The nodes that the label means without a check digit or padding, or as one number of a range."""
        forms, number = self._short_forms, _WHOLE_NUMBER.sub(r"\1", label)
        return forms.get(number) or (forms.get(without_separators(number), []) if label[0].isdecimal() else [])

    def _by_code(self, label: str) -> list[int]:
        if (nodes := self.by_full_code(label)) or self._scheme.numbers_are_unique:
            return nodes
        return self.by_short_form(label) or self._by_longer_form(label)

    def _by_longer_form(self, label: str) -> list[int]:
        """The label has more than the code: leading zeros, a check digit, or its section's letter as in `C10.1`."""
        if (bare := without_check_digit(label)) != label:
            return [node for node in self._by_code(bare) if "-" not in self.codes[node]]
        if (parts := _SECTION_AND_CODE.fullmatch(label)) and parts[1] in self.exact:
            return [node for node in self._by_code(parts[2]) if self._tree.contains(self.exact[parts[1]], node)]
        return self._numbers.get(fold(_WHOLE_NUMBER.sub(r"\1", label)).lstrip("0"), [])

    def _by_name(self, label: str) -> list[int]:
        nodes = self._names.get(name_key(label), [])
        if not nodes and ">" in label:
            *above, last = map(name_key, label.split(">"))
            nodes = [node for node in self._names.get(last, []) if self._is_under(node, above)]
            nodes = [node for node in nodes if self._tree.levels[node] == len(above) + 1] or nodes
        # A name that a node shares only with its own descendants means that node.
        return nodes[:1] if nodes and nodes[-1] < self._tree.ends[nodes[0]] else nodes

    def _is_under(self, node: int, names: list[str]) -> bool:
        path = self._tree.path(node)
        return all(not set(path).isdisjoint(self._names.get(name, [])) for name in names)

    def _by_code_and_name(self, label: str) -> list[int]:
        parts = _CODE_AND_NAME.fullmatch(label)
        named = (self._names.get(name_key(parts[2])) or self._by_name(parts[2])) if parts else []
        return [node for node in self._by_code(parts[1]) if node in named] if parts and named else []

    @cached_property
    def _bare(self) -> list[str]:
        return list(map(self._scheme.number, self.codes))

    @cached_property
    def _short_forms(self) -> dict[str, list[int]]:
        if self._scheme.numbers_are_unique:
            return {}
        ranges, in_tree = ranges_among(self.codes), (self._tree.parents >= 0) | ~self._tree.is_leaf
        return _nodes_by(
            (form, node)
            for node, code in enumerate(self.codes)
            for form in ranges.get(code) or short_forms(code, in_tree[node])
        )

    @cached_property
    def _numbers(self) -> dict[str, list[int]]:
        return _nodes_by((fold(code).lstrip("0"), node) for node, code in enumerate(self._bare))

    @cached_property
    def _folded_codes(self) -> dict[str, list[int]]:
        return _nodes_by((fold(code), node) for node, code in enumerate(self.codes))

    @cached_property
    def _grouped_codes(self) -> dict[str, list[int]]:
        return _nodes_by((_groups(code), node) for node, code in enumerate(self.codes) if SEPARATORS.search(code))

    @cached_property
    def _names(self) -> dict[str, list[int]]:
        columns = (column.to_pylist() for column in (self._tree.names, self._tree.synonyms, self._titles()))
        return _nodes_by(
            (key, node)
            for node, (name, synonyms, title) in enumerate(zip(*columns, strict=True))
            for key in {name_key(text) for text in (name, *synonyms.split("\n"), title) if text} - {""}
        )


def _groups(code: str) -> str:
    return ".".join(group.lstrip("0") for group in SEPARATORS.split(fold(code)))


def _nodes_by(pairs: Iterable[tuple[str, int]]) -> dict[str, list[int]]:
    nodes = defaultdict(list)
    for key, node in pairs:
        nodes[key].append(node)
    return dict(nodes)
