"""The counts of an audit. They are whole numbers, so those of batches add up to the same in any order."""

from dataclasses import dataclass

import numpy as np

from sortal.auditing.pairs import Pairs
from sortal.auditing.verdicts import REPLACE, SUSPECT, UNJUDGED, VERDICTS, Verdicts
from sortal.core import Array

_UNIT = 1_000_000


@dataclass(frozen=True)
class Tally:
    verdicts: Array  # Given nodes, and last node -1, by verdicts.
    sums: Array  # For each node, in millionths, over judged rows: P(wrong), and its proven part.
    moves: Pairs  # The flagged rows, by suggested node and given node.

    @classmethod
    def of(cls, given: Array, found: Verdicts, nodes: int) -> "Tally":
        places, kinds = given % (nodes + 1), len(VERDICTS)
        verdicts = np.bincount(places * kinds + found.verdicts, minlength=(nodes + 1) * kinds).reshape(-1, kinds)
        judged = found.verdicts != UNJUDGED
        sums = [np.bincount(places, np.rint(p * _UNIT) * judged, nodes + 1) for p in (found.wrong, found.proven)]
        moved = np.isin(found.verdicts, (SUSPECT, REPLACE)) & (found.suggestions >= 0) & (given >= 0)
        moves = Pairs.summed(found.suggestions[moved], given[moved], np.ones(moved.sum()))
        return cls(verdicts, np.array(sums, np.int64), moves)

    def __add__(self, other: "Tally") -> "Tally":
        return Tally(self.verdicts + other.verdicts, self.sums + other.sums, self.moves + other.moves)

    @property
    def rows(self) -> Array:
        return self.verdicts.sum(1)  # type: ignore[no-any-return]

    @property
    def judged(self) -> Array:
        return self.rows - self.verdicts[:, UNJUDGED]

    @property
    def error_rates(self) -> Array:
        """For each node, the mean probability that a judged row is wrong."""
        return self.sums[0] / _UNIT / np.maximum(self.judged, 1)  # type: ignore[no-any-return]

    @property
    def lower_bound(self) -> float:
        """The share of judged rows that proven errors make up."""
        return float(self.sums[1].sum() / _UNIT / max(self.judged.sum(), 1))
