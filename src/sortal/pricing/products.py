"""Which rows are for the same product, whatever their packs."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sortal.core import Array, Progress, in_order
from sortal.matching import Catalogue, Matches, group

_BATCH_ROWS = 1 << 15
_VARIANTS = 2
_MIN_CONFIDENCE = 0.8  # More than a match needs: high prices are where wrong matches gather.


class Products(NamedTuple):
    matches: Matches
    ids: Array  # Each row's product, or -1.
    unspecific: Array  # The row has no sure item, and no number in its text.
    vague: Array  # Moreover its text is only the name of a family of products.


def find_products(
    texts: pa.Array, without_packs: pa.Array, catalogue: Catalogue | None, threads: int | None, progress: Progress
) -> Products:
    """A row's product is its item in the catalogue, if that is sure. The other rows are grouped among themselves."""
    groups = group(without_packs, _MIN_CONFIDENCE, threads, progress)
    numbered = np.asarray(pc.match_substring_regex(groups.texts, r"\d"))
    unspecific, vague = (
        np.append(flags, False)[groups.guesses] for flags in (~numbered, _families(groups.texts, numbered))
    )
    if catalogue is None:
        return Products(groups, groups.guesses, unspecific, vague)
    progress.begin("Matching")
    batches = (texts.slice(at, _BATCH_ROWS) for at in range(0, len(texts) or 1, _BATCH_ROWS))
    found = list(in_order(catalogue.match, batches, threads))
    matches = found[0]._replace(
        guesses=np.concatenate([part.guesses for part in found]),
        confidences=np.concatenate([part.confidences for part in found]),
    )
    items = matches.items(_MIN_CONFIDENCE)
    ids = np.where(items >= 0, len(groups.codes) + catalogue.products[items], groups.guesses)
    return Products(matches, ids, unspecific & (items < 0), vague & (items < 0))


def _families(names: pa.Array, numbered: Array) -> Array:
    """Which names are a few words and no number, where others begin alike and do have numbers.

    `Dipirona sódica` is a family if the table also has `Dipirona 500 mg` and `Dipirona 50 mg/ml`.
    """
    words = pc.split_pattern(names, " ")
    heads = pc.list_element(words, 0).dictionary_encode().indices.to_numpy()
    variants = np.bincount(heads, numbered)[heads]
    return np.asarray(~numbered & (np.asarray(pc.list_value_length(words)) <= 4) & (variants >= _VARIANTS))
