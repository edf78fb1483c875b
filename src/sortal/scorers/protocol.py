"""The `Scorer` protocol, and what every scorer takes and returns."""

from typing import NamedTuple, Protocol, TypeAlias

import numpy as np
import pyarrow as pa

from sortal.core import Array

Texts: TypeAlias = pa.Array | str  # A string array with no nulls, or one text.
NO_NODES = np.empty(0, np.int32)
WORD_POSITIONS = 64  # The width of `Scorer.word_weights`.
RIVALS_WIDTH = 3
BEST_SCORE, KNOWN_SHARE, INVERSE_LENGTH = range(3)  # The columns of `Candidates.signals`.


class Candidates(NamedTuple):
    """For each text, a few nodes with their raw probabilities, which add up to at most one.

    Row i's candidates are at `starts[i]:starts[i + 1]`. A candidate's probability is of that node itself, not of
    anything under it that is also listed. A text of which nothing is known has no candidates.
    """

    starts: Array
    nodes: Array
    leaves: Array  # The node itself, or else the likeliest leaf under it.
    probabilities: Array
    signals: Array  # For calibration, by row: log(1 + the best score), the share of words known, and 1 / words.
    wanted: Array  # If asked for, by row: the log probability of the wanted node's branch, and of the node within it.


class Limits(NamedTuple):
    """For each row, the subtrees to choose within, as `nodes[starts[i]:starts[i + 1]]`. A row with none is free."""

    starts: Array
    nodes: Array


class Scorer(Protocol):
    """Turns a few thousand texts at a time into uncalibrated probabilities. No row's result depends on another row."""

    @property
    def folding(self) -> Array:
        """The tokeniser's table by which this scorer splits a text into words."""

    def candidates(
        self, texts: Texts, width: int = 0, wanted: Array = NO_NODES, limits: Limits | None = None
    ) -> Candidates:
        """The likely nodes of each text, and at least `width` of them however unlikely.

        `wanted` gives a node for each text, such as its label, whose probability is returned even if it is unlikely.
        """

    def usual_and_wider(self, texts: Texts, width: int, limits: Limits | None = None) -> list[Candidates]:
        """`candidates` without a width and with one, in less time than two calls take."""

    def word_weights(self, texts: pa.Array, nodes: Array, rivals: Candidates | None = None) -> Array:
        """Rows by word positions: what each word adds to the log odds of the row's node against its nearest rival.

        A caller that has the texts' candidates of width `RIVALS_WIDTH`, without limits, may pass them as `rivals`.
        """
