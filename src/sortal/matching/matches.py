"""The result of matching, and its columns."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa

from sortal.core import Array
from sortal.matching.scoring import SURE


class Matches(NamedTuple):
    """For each text, its likeliest item or -1, and the probability that it is right. Items have codes and texts."""

    guesses: Array
    confidences: Array
    codes: pa.Array
    texts: pa.Array

    def take(self, rows: Array | slice) -> "Matches":
        return self._replace(guesses=self.guesses[rows], confidences=self.confidences[rows])

    def items(self, min_confidence: float = SURE) -> Array:
        """The guesses that are sure, and -1 for the rest. One that contradicts its text has no confidence at all."""
        return np.where((self.confidences >= min_confidence) & (self.confidences > 0), self.guesses, -1)

    def columns(self, min_confidence: float = SURE) -> dict[str, pa.Array]:
        items, guesses = (pa.array(found, mask=found < 0) for found in (self.items(min_confidence), self.guesses))
        return {
            "sortal_item": self.codes.take(items).cast(pa.string()),
            "sortal_item_guess": self.codes.take(guesses).cast(pa.string()),
            "sortal_item_text": self.texts.take(guesses).cast(pa.string()),
            "sortal_item_confidence": pa.array(self.confidences, pa.float64()),
        }


def rounded_down(confidences: Array) -> Array:
    """To four places, so that no row seems to reach a threshold that it missed."""
    return np.floor(confidences.astype(np.float64) * 10_000 + 1e-6) / 10_000
