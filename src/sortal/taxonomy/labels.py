"""A column of labels as node numbers. Where a number fits several nodes, the whole column decides."""

from collections import Counter
from collections.abc import Mapping
from functools import cached_property
from itertools import combinations

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from sortal.errors import InputError
from sortal.tables import codes_of
from sortal.taxonomy.lookup import LabelLookup
from sortal.taxonomy.schemes import Scheme
from sortal.taxonomy.tree import Nodes, Tree

# How probable one reading of a number must be before it is taken.
_LEAST_PROBABILITY = 0.99
# A column holds few kinds of code: each further kind makes a reading this much less likely.
_PER_KIND = 0.1
# The chance of one particular mistyped number, and the share of a column that may be mistyped.
_TYPO, _MOST_TYPOS = 1e-8, 0.01
_EXAMPLES = 5


class LabelResolver:
    """Turns labels into nodes, or -1, in the way that suits one column's distinct labels."""

    def __init__(self, lookup: LabelLookup, scheme: Scheme, column: pa.Array) -> None:
        self._lookup = lookup
        self._scheme = scheme
        self._column: list[str] = codes_of(column).unique().drop_null().to_pylist()
        self._cache: dict[str, int] = {}

    def __call__(self, labels: pa.Array) -> Nodes:
        encoded = codes_of(labels).dictionary_encode()
        nodes = np.array([*map(self._node, encoded.dictionary.to_pylist()), -1], dtype=np.int32)
        found: Nodes = nodes[encoded.indices.fill_null(-1).to_numpy()]
        return found

    def _node(self, label: str) -> int:
        if label not in self._cache:
            self._cache[label] = self._resolve(label)
        return self._cache[label]

    def _resolve(self, label: str) -> int:
        lookup = self._lookup
        exact = lookup.exact.get(label)
        if exact is not None and not (label.isdecimal() and self._lost_zeros):
            return exact
        if exact is None and self._uses_short_forms and len(nodes := lookup.by_short_form(label)) == 1:
            return nodes[0]
        nodes = lookup.candidates(label) if exact is None or self._scheme.numbers_are_unique else [exact]
        if lookup.is_number(label) and not self._scheme.numbers_are_unique:
            rivals = self._rivals(label)
            if self._scheme.numbers_overlap and exact is None:
                return self._likeliest(rivals)
            if len(rivals) > 1 and (self._lost_zeros or len(nodes) > 1) and (node := self._likeliest(rivals)) >= 0:
                return node
        return nodes[0] if len(nodes) == 1 else -1

    @cached_property
    def _uses_short_forms(self) -> bool:
        """Whether more labels fit only as short forms than only as full codes.

        In CNAE, 1113 is class 11.13-5 without its check digit, or class 01.11-3 without its first zero.
        """
        lookup = self._lookup
        return sum(bool(lookup.by_short_form(one)) - bool(lookup.by_full_code(one)) for one in self._column) > 0

    @cached_property
    def _lost_zeros(self) -> bool:
        """Whether the column shows that it lost its leading zeros, so that even an exact code may mean another."""
        lookup = self._lookup
        numbers = (label for label in self._column if label not in lookup.exact and lookup.is_number(label))
        return not self._keeps_zeros and any(
            lookup.with_zeros(label) and _whole(label) not in lookup.exact for label in numbers
        )

    @cached_property
    def _keeps_zeros(self) -> bool:
        return any(len(label) > 1 and label.startswith("0") and label.isdecimal() for label in self._column)

    def _rivals(self, label: str) -> list[int]:
        """The nodes that a number may mean, given whether the column keeps leading zeros."""
        nodes = self._lookup.with_zeros(label)
        if self._keeps_zeros:
            as_written = [node for node in nodes if not self._lookup.codes[node].endswith("0" + _whole(label))]
            nodes = as_written or nodes
        return nodes or self._lookup.candidates(label)

    def _likeliest(self, nodes: list[int]) -> int:
        """The one node that the column makes nearly certain, or -1."""
        kinds, readings, chances = self._readings
        own = [kinds.get(self._lookup.kind(node)) for node in nodes]
        if not nodes or None in own:
            return nodes[0] if len(nodes) == 1 else -1
        fits = readings[:, np.array(own)]
        shares = chances @ (fits / (fits.sum(axis=1, keepdims=True) + _TYPO))
        return nodes[int(shares.argmax())] if shares.max() >= _LEAST_PROBABILITY else -1

    @cached_property
    def _readings(self) -> tuple[dict[str, int], NDArray[np.float64], NDArray[np.float64]]:
        """The sets of kinds that the column might hold, and the probability of each set.

        A set's row gives, for each kind, the chance of drawing one particular node of it. Twenty numbers that are
        all among 710 classes are classes, although 20,000 densely numbered leaves would fit them too.
        """
        lookup = self._lookup
        numbers = filter(lookup.is_number, self._column)
        patterns = Counter(frozenset(map(lookup.kind, self._rivals(label))) for label in numbers)
        patterns.pop(frozenset(), None)
        kinds = sorted(frozenset().union(*patterns))
        if not kinds:
            return {}, np.empty((0, 0)), np.empty(0)
        sets = sorted({*(some for size in (1, 2, 3) for some in combinations(kinds, size)), tuple(kinds)})
        readings = np.array([[(k in some) / len(some) / lookup.kind_sizes[k] for k in kinds] for some in sets])
        fits = readings @ np.array([[kind in pattern for pattern in patterns] for kind in kinds])
        counts = np.array(list(patterns.values()))
        scores = np.log(fits + _TYPO) @ counts + np.log(_PER_KIND) * np.array([len(some) for some in sets])
        scores[(fits == 0) @ counts > max(1, _MOST_TYPOS * counts.sum())] = -np.inf
        chances = np.exp(scores - scores.max())
        return {kind: column for column, kind in enumerate(kinds)}, readings, chances / chances.sum()


def _whole(number: str) -> str:
    return number.replace(",", ".").partition(".")[0]


def unmatched_error(tree: Tree, lookup: LabelLookup, counts: Mapping[str, int], where: str) -> InputError:
    """The error for labels that match no node, given the number of rows that has each."""
    labels = sorted(counts, key=lambda label: (-counts[label], label))
    rows = sum(counts.values())
    shown = ", ".join(f"{label[:60]!r} ({_counted(counts[label], 'row')})" for label in labels[:_EXAMPLES])
    return InputError(
        f"{where}: {_counted(len(labels), 'label')} in {_counted(rows, 'row')} "
        f"{'matches' if len(labels) == 1 else 'match'} no node of the taxonomy: "
        f"{shown}{', ...' if len(labels) > _EXAMPLES else '.'} {_cause(tree, lookup, labels[:200])}"
    )


def _cause(tree: Tree, lookup: LabelLookup, labels: list[str]) -> str:
    if unsettled := next((label for label in labels if lookup.candidates(label)), None):
        codes = " or ".join(lookup.codes[node] for node in lookup.candidates(unsettled)[:_EXAMPLES])
        return (
            f"{unsettled[:60]!r} could mean {codes}, and the rest of the column does not settle it. "
            "Write the full code in those rows."
        )
    if any(label.replace(",", ".").upper().partition("E+")[2].isdecimal() for label in labels):
        return "A spreadsheet has rounded long codes to numbers. Export them again with the column formatted as text."
    has_digits = any(character.isdecimal() for character in lookup.codes[-1])
    if has_digits and not any(character.isdecimal() for label in labels for character in label):
        cause = "They look like names, and no node has them. Check that `label=` names the column of codes"
    else:
        cause = "They may be mistyped, or belong to another taxonomy or edition. Check `taxonomy=` and `label=`"
    return f"{cause}, correct or empty those cells, or add the nodes. The codes look like {tree.sample_codes()}."


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
