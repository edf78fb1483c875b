"""The counts of an audit. They are whole numbers, so those of batches add up to the same in any order."""

from collections import Counter
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from sortal.auditing.verdicts import REPLACE, UNJUDGED, VERDICTS, Verdicts
from sortal.core import Array
from sortal.model.label_errors import PairTable

_MILLION = 1_000_000


@dataclass(frozen=True)
class AuditCounts:
    """Arrays are by given node, with a last entry for rows that have none."""

    verdicts: Array  # Nodes by verdicts.
    wrong: Array  # Over judged rows, the sum of the probabilities of a wrong label, in millionths.
    proven: Array  # The same for the part of them that counts towards the lower bound.
    moves: PairTable  # The flagged rows, by suggested node and given node.
    # By a bad batch's number and group: its `rows`, those `flagged`, those to `replace`, and the flagged rows' `cents`.
    batches: Counter[tuple[int, str, str]]

    @classmethod
    def of(
        cls, given: Array, found: Verdicts, nodes: int, batches: Array, groups: pa.Array | None, amounts: Array | None
    ) -> "AuditCounts":
        """Count some rows. `batches` has the number of each row's bad batch, or -1, and `groups` its group's name."""
        places, kinds, judged = given % (nodes + 1), len(VERDICTS), found.verdicts != UNJUDGED
        verdicts = np.bincount(places * kinds + found.verdicts, minlength=(nodes + 1) * kinds).reshape(-1, kinds)
        wrong, proven = (
            np.bincount(places, np.rint(values * _MILLION) * judged, nodes + 1).astype(np.int64)
            for values in (found.wrong, found.proven)
        )
        moved = found.is_flagged & (found.suggestions >= 0) & (given >= 0)
        moves = PairTable.summed(found.suggestions[moved], given[moved], np.ones(moved.sum()))
        return cls(verdicts, wrong, proven, moves, _batch_counts(found, batches, groups, amounts))

    def __add__(self, other: "AuditCounts") -> "AuditCounts":
        batches = self.batches.copy()
        batches.update(other.batches)  # Unlike +, this keeps the negative sums that refunds can make.
        sums = self.verdicts + other.verdicts, self.wrong + other.wrong, self.proven + other.proven
        return AuditCounts(*sums, self.moves + other.moves, batches)

    @property
    def rows(self) -> Array:
        return self.verdicts.sum(axis=1)  # type: ignore[no-any-return]

    @property
    def judged(self) -> Array:
        return self.rows - self.verdicts[:, UNJUDGED]

    @property
    def expected_errors(self) -> Array:
        return self.wrong / _MILLION

    @property
    def lower_bound(self) -> float:
        """The share of the judged rows that are proven to be wrong. Any one proof may be the models' mistake."""
        return float(max(self.proven.sum() / _MILLION - 1, 0) / max(self.judged.sum(), 1))


def _batch_counts(
    found: Verdicts, batches: Array, groups: pa.Array | None, amounts: Array | None
) -> Counter[tuple[int, str, str]]:
    counts, rows = Counter[tuple[int, str, str]](), np.flatnonzero(batches >= 0)
    if groups is None:
        return counts
    numbers, first, members = np.unique(batches[rows], return_index=True, return_inverse=True)
    names = groups.take(rows[first]).to_pylist()
    measures = {"rows": np.ones(len(batches)), "flagged": found.is_flagged, "replace": found.verdicts == REPLACE}
    if amounts is not None:
        measures["cents"] = np.rint(np.nan_to_num(amounts * 100, posinf=0, neginf=0)) * found.is_flagged
    for measure, values in measures.items():
        for number, name, total in zip(numbers.tolist(), names, np.bincount(members, values[rows]), strict=True):
            counts[number, name, measure] = int(total)
    return counts
