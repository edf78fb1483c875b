"""The hyperparameters for each size of corpus. A small one gains from rich features; a large one needs speed."""

import math
from dataclasses import dataclass, replace
from functools import cached_property


@dataclass(frozen=True)
class Hyperparameters:
    """Which features a model has, and how it is trained. The defaults are for a large corpus."""

    prefix_lengths: tuple[int, ...] = (4, 6)
    char_ngrams: bool = False  # Of three and four letters.
    singulars: bool = False  # A word and its plural share a feature.
    skipgram_window: int = 0  # Words up to this far apart form a pair. 0 also drops the last-word and source features.
    skipgram_words: int = 0  # Skip-grams are taken from this many words at the start of a text.
    min_idf_to_join: int = 255  # A word this rare may be half of a split word. 255 means unknown words only.
    min_count_to_suggest: int = 8  # A misspelt word is corrected only to words seen this often.
    position_decay: bool = False  # Later words count for less, and a repeated word counts again.
    later_clause_weight: float = 1.0  # In classifying, what words after the main clause count for. See clauses.py.
    epochs: int = 3
    runs: int = 1  # Trainings in different orders, whose weights are averaged.
    learning_rate: float = 4.5
    margin: float = 7.0
    learnt_lead: float = 5.5  # Later epochs skip a row whose class has led by this much beyond the margin.
    max_classes: int = 16  # The most classes for which one feature keeps a weight.
    max_top_classes: int = 24  # The same in the top head, which has few classes.
    negative_threshold: float = 0.3  # A wrong class with a higher probability gets new, negative weights.
    prune_below: float = 2.0  # Smaller weights are left out of the model.
    narrow_beam: bool = False  # Fewer candidates are listed for each text. See scorer.py.
    # The model that is calibrated goes on to become the final one, and the layout has no top head and no centroids.
    large_corpus: bool = True

    @cached_property
    def prefix_mask(self) -> int:
        """`prefix_lengths` as a bit mask."""
        return sum(1 << length for length in self.prefix_lengths)


LARGE = Hyperparameters()
QUICK = Hyperparameters(
    skipgram_window=4,
    skipgram_words=10,
    min_idf_to_join=0,
    min_count_to_suggest=2,
    learning_rate=2.3,
    margin=10.0,
    max_classes=64,
    negative_threshold=0.1,
    prune_below=1.0,
    narrow_beam=True,
    large_corpus=False,
)
MEDIUM = replace(QUICK, singulars=True, epochs=4, learning_rate=2.5, margin=13.0)
NAMES = replace(QUICK, singulars=True, prefix_lengths=(3, 4, 5, 6), min_count_to_suggest=1, epochs=4, learning_rate=5.0)
SMALL = replace(
    NAMES,
    char_ngrams=True,
    skipgram_window=10,
    skipgram_words=32,
    epochs=5,
    runs=3,
    learning_rate=3.5,
    learnt_lead=math.inf,
    max_top_classes=64,
    negative_threshold=0.03,
    prune_below=0.5,
    narrow_beam=False,
)


def for_corpus(words: int, real_share: float, quick: bool = False) -> Hyperparameters:
    """The hyperparameters for a corpus of this many words, of whose examples a share are real rows."""
    if words > (1_000_000 if quick else 8_000_000):
        return LARGE
    if real_share < 0.1:  # Labelled rows show what their later clauses are worth. Names cannot.
        return replace(NAMES if quick or words > 100_000 else SMALL, later_clause_weight=0.45)
    if quick:
        return QUICK
    return MEDIUM if words > 200_000 else SMALL
