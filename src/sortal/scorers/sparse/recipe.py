"""How much work a corpus gets: small ones gain from rich features, large ones need only a few."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from sortal.core.compiled import Array

# A token's place is the position of its word, plus a flag for a repeated word or for a link between words.
REPEAT, LINK = 64, 128


@dataclass(frozen=True)
class Recipe:
    """The features of a model and the settings that train it."""

    prefixes: tuple[int, ...] = (4, 6)
    grams: bool = False  # Runs of three and four letters from anywhere in a word.
    singulars: bool = False  # A word and its plural share a feature.
    window: int = 0  # Words this near each other are linked, in either order...
    near_words: int = 0  # ...among this many at the start of a text.
    join_rarity: int = 255  # A word this rare, or unknown, may be half of a broken word.
    spelling_count: int = 8  # Unknown words are read as words seen at least this often.
    head_first: bool = False  # Early words count for more, and so do repeated ones.
    epochs: int = 4
    runs: int = 1  # Trainings in different orders, averaged.
    rate: float = 3.0
    noisy_rate: float = (
        0.0  # If set, the rate for data on which a trial is often wrong: a high one would fit its noise.
    )
    margin: float = 7.0
    cells: int = 16  # The most classes for which one feature keeps a weight.
    rival: float = 0.3  # A wrong class this likely gets a negative weight.
    faint: float = 0.5  # Weights below this are left out of the model.
    lean: bool = True  # One pass over the data serves calibration and the model; learnt rows are passed over.

    @cached_property
    def place_weights(self) -> Array:
        """What a token counts for in each place."""
        places = np.arange(256)
        if self.head_first:
            return ((1.0 + places % REPEAT) ** -0.3).astype(np.float32)
        return np.where(places & REPEAT, 0, 1).astype(np.float32)

    @cached_property
    def prefix_mask(self) -> int:
        return sum(1 << length for length in self.prefixes)


LARGE = Recipe(rate=3.6, faint=2.0)
QUICK = Recipe(
    window=4,
    near_words=10,
    join_rarity=0,
    spelling_count=2,
    epochs=3,
    rate=2.3,
    margin=10.0,
    cells=64,
    rival=0.1,
    lean=False,
)
MEDIUM = replace(QUICK, singulars=True, epochs=4, rate=3.3, noisy_rate=1.8, margin=13.0)
CLEAN = replace(QUICK, singulars=True, prefixes=(3, 4, 5, 6), spelling_count=1, epochs=5, rate=5.0)
SMALL = replace(CLEAN, grams=True, window=10, near_words=32, rate=3.5, rival=0.03)


def recipe_for(words: int, real_share: float, quick: bool = False) -> Recipe:
    """The recipe for a corpus of this many words, of whose examples a share are real rows.

    Names and catalogues hold no wrong labels to overfit, and few examples of each class, so they are fitted harder.
    """
    if words > (1_000_000 if quick else 8_000_000):
        return LARGE
    if real_share < 0.1:
        return CLEAN if quick or words > 100_000 else replace(SMALL, runs=3, rate=CLEAN.rate)
    if quick or words > 600_000:
        return QUICK if quick else MEDIUM
    return replace(SMALL, runs=3) if words < 200_000 else SMALL
