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
from sortal.taxonomy.scheme import Scheme
from sortal.taxonomy.spellings import Spellings
from sortal.taxonomy.tree import Nodes, Tree

# How probable one reading of a number must be before it is taken.
_SETTLED = 0.99
# A column holds few kinds of code: each further kind makes a reading this much less likely.
_PER_KIND = 0.1
# The chance of one particular mistyped number, and the share of a column that may be mistyped.
_STRAY, _MOST_STRAYS = 1e-8, 0.01
_EXAMPLES = 5


class Resolver:
    """Turns labels into nodes, or -1, in the way that suits one column's distinct labels."""

    def __init__(self, spellings: Spellings, scheme: Scheme, column: pa.Array) -> None:
        self._spellings = spellings
        self._scheme = scheme
        self._column: list[str] = codes_of(column).unique().drop_null().to_pylist()
        self._settled: dict[str, int] = {}

    def __call__(self, labels: pa.Array) -> Nodes:
        encoded = codes_of(labels).dictionary_encode()
        nodes = np.array([*map(self._node, encoded.dictionary.to_pylist()), -1], dtype=np.int32)
        found: Nodes = nodes[encoded.indices.fill_null(-1).to_numpy()]
        return found

    def _node(self, label: str) -> int:
        if label not in self._settled:
            self._settled[label] = self._settle(label)
        return self._settled[label]

    def _settle(self, label: str) -> int:
        spellings = self._spellings
        exact = spellings.exact.get(label)
        if exact is not None and not (label.isdecimal() and self._lost_zeros):
            return exact
        nodes = spellings.candidates(label) if exact is None or self._scheme.is_tariff else [exact]
        if spellings.is_number(label) and not self._scheme.is_tariff:
            rivals = self._rivals(label)
            if self._scheme.is_catalogue and exact is None:
                return self._likeliest(rivals)
            if len(rivals) > 1 and (self._lost_zeros or len(nodes) > 1) and (node := self._likeliest(rivals)) >= 0:
                return node
        return nodes[0] if len(nodes) == 1 else -1

    @cached_property
    def _lost_zeros(self) -> bool:
        """Whether the column shows that it lost its leading zeros, so that even an exact code may mean another."""
        spellings = self._spellings
        numbers = (label for label in self._column if label not in spellings.exact and spellings.is_number(label))
        return not self._keeps_zeros and any(
            spellings.with_zeros(label) and _whole(label) not in spellings.exact for label in numbers
        )

    @cached_property
    def _keeps_zeros(self) -> bool:
        return any(len(label) > 1 and label.startswith("0") and label.isdecimal() for label in self._column)

    def _rivals(self, label: str) -> list[int]:
        nodes = self._spellings.with_zeros(label)
        if self._keeps_zeros:
            as_written = [node for node in nodes if not self._spellings.codes[node].endswith("0" + _whole(label))]
            nodes = as_written or nodes
        return nodes or self._spellings.candidates(label)

    def _likeliest(self, nodes: list[int]) -> int:
        """The one node that the column makes nearly certain, or -1."""
        kinds, readings, chances = self._readings
        own = [kinds.get(self._spellings.kind(node)) for node in nodes]
        if not nodes or None in own:
            return nodes[0] if len(nodes) == 1 else -1
        fits = readings[:, np.array(own)]
        shares = chances @ (fits / (fits.sum(axis=1, keepdims=True) + _STRAY))
        return nodes[int(shares.argmax())] if shares.max() >= _SETTLED else -1

    @cached_property
    def _readings(self) -> tuple[dict[str, int], NDArray[np.float64], NDArray[np.float64]]:
        """The sets of kinds that the column might hold, and the probability of each set.

        A set's row gives, for each kind, the chance of drawing one particular node of it. Twenty numbers that are
        all among 710 classes are classes, although 20,000 densely numbered leaves would fit them too.
        """
        spellings = self._spellings
        numbers = filter(spellings.is_number, self._column)
        patterns = Counter(frozenset(map(spellings.kind, self._rivals(label))) for label in numbers)
        patterns.pop(frozenset(), None)
        kinds = sorted(frozenset().union(*patterns))
        if not kinds:
            return {}, np.empty((0, 0)), np.empty(0)
        sets = sorted({*(some for size in (1, 2, 3) for some in combinations(kinds, size)), tuple(kinds)})
        readings = np.array([[(k in some) / len(some) / spellings.kind_sizes[k] for k in kinds] for some in sets])
        fits = readings @ np.array([[kind in pattern for pattern in patterns] for kind in kinds])
        counts = np.array(list(patterns.values()))
        scores = np.log(fits + _STRAY) @ counts + np.log(_PER_KIND) * np.array([len(some) for some in sets])
        scores[(fits == 0) @ counts > max(1, _MOST_STRAYS * counts.sum())] = -np.inf
        chances = np.exp(scores - scores.max())
        return {kind: column for column, kind in enumerate(kinds)}, readings, chances / chances.sum()


def _whole(number: str) -> str:
    return number.replace(",", ".").partition(".")[0]


def unmatched_error(tree: Tree, spellings: Spellings, counts: Mapping[str, int], where: str) -> InputError:
    """The error for labels that match no node, given the number of rows that has each."""
    labels = sorted(counts, key=lambda label: (-counts[label], label))
    rows = sum(counts.values())
    shown = ", ".join(f"{label[:60]!r} ({_counted(counts[label], 'row')})" for label in labels[:_EXAMPLES])
    return InputError(
        f"{where}: {_counted(len(labels), 'label')} in {_counted(rows, 'row')} "
        f"{'matches' if len(labels) == 1 else 'match'} no node of the taxonomy: "
        f"{shown}{', ...' if len(labels) > _EXAMPLES else '.'} {_cause(tree, spellings, labels[:200])}"
    )


def _cause(tree: Tree, spellings: Spellings, labels: list[str]) -> str:
    if unsettled := next((label for label in labels if spellings.candidates(label)), None):
        codes = " or ".join(spellings.codes[node] for node in spellings.candidates(unsettled)[:_EXAMPLES])
        return (
            f"{unsettled[:60]!r} could mean {codes}, and the rest of the column does not settle it. "
            "Write the full code in those rows."
        )
    if any(label.replace(",", ".").upper().partition("E+")[2].isdecimal() for label in labels):
        return "A spreadsheet has rounded long codes to numbers. Export them again with the column formatted as text."
    has_digits = any(character.isdecimal() for character in spellings.codes[-1])
    if has_digits and not any(character.isdecimal() for label in labels for character in label):
        cause = "They look like names, and no node has them. Check that --label names the column of codes"
    else:
        cause = "They may be mistyped, or belong to another taxonomy or edition. Check --taxonomy and --label"
    return f"{cause}, correct or empty those cells, or add the nodes. The codes look like {tree.sample_codes()}."


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
