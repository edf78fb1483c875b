"""The verdicts, and the grounds for them. The sentence for each ground is in `messages/reasons.toml`."""

from enum import IntEnum, auto
from typing import NamedTuple

import numpy as np

from sortal.core import Array
from sortal.messages import Messages

VERDICTS = ("ok", "suspect", "replace", "unjudged")
OK, SUSPECT, REPLACE, UNJUDGED = range(4)


class Ground(IntEnum):
    """Why a row gets its verdict. The hundreds are the verdict."""

    FITS = 100 * OK
    COARSE = auto()
    PLAUSIBLE = auto()
    CONFIRMED = auto()
    LLM_CONFIRMED = auto()
    BY_RULE = auto()

    LIKELIER = 100 * SUSPECT
    MISFIT = auto()
    BATCH = auto()
    OUTLIER = auto()
    BARRED = auto()
    NO_CODE = auto()
    LLM_NO_CODE = auto()

    ELSEWHERE = 100 * REPLACE
    LEAK = auto()
    CATALOGUE = auto()
    DECIDED = auto()
    LLM_DECIDED = auto()
    FORCED = auto()
    LIMITED = auto()

    NO_LABEL = 100 * UNJUDGED
    NO_NODE = auto()
    NO_TEXT = auto()
    UNKNOWN = auto()
    RARE = auto()


class Verdicts(NamedTuple):
    """The outcome for each row of a batch."""

    grounds: Array
    wrong: Array  # The probability that the label is wrong.
    proven: Array  # What the row adds to the lower bound on the number of errors.
    suggestions: Array  # A node, or -1.
    confidences: Array  # The probability that the suggestion is right.

    @property
    def verdicts(self) -> Array:
        return self.grounds // 100

    @property
    def is_flagged(self) -> Array:
        return (self.verdicts == SUSPECT) | (self.verdicts == REPLACE)  # type: ignore[no-any-return]

    def set(self, rows: Array, ground: Ground, **values: Array | float) -> None:
        """Give the rows of a mask this ground, and these values of other fields."""
        self.grounds[rows] = ground
        for name, value in values.items():
            np.copyto(getattr(self, name), value, "unsafe", rows)


def sentences(language: str | None) -> list[str | None]:
    """The sentence for each ground, at the position of its number."""
    say = Messages("reasons", language)
    by_number = {ground.value: say(f"reason_{ground.name.lower()}") for ground in Ground}
    return [by_number.get(number) for number in range(max(Ground) + 1)]
