"""Groups texts that name the same product, where there is no catalogue.

Texts with the same words and quantities are one. Then, from the commonest down, each text joins the likeliest of the
leaders before it, or else becomes a leader. So every text is close to its own leader, and groups cannot drift.
"""

from hashlib import blake2b

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sortal.core import Array, Progress, in_order, kernel
from sortal.matching.index import Index
from sortal.matching.matches import Matches, rounded_down
from sortal.matching.scoring import CERTAIN, same_product_probability

_TEXTS_AT_ONCE = 4096
_LINKS = 8  # Kept for each text.


def group(
    texts: pa.Array, min_confidence: float, threads: int | None = None, progress: Progress | None = None
) -> Matches:
    """Each text's product, whose text is its leader's and whose code is a hash of that. Row order does not matter."""
    encoded, progress = texts.dictionary_encode(), progress or Progress()
    ids = encoded.indices.to_numpy()
    counts = np.bincount(ids, minlength=len(encoded.dictionary))
    keys = pa.table({"rarity": -counts, "length": pc.utf8_length(encoded.dictionary), "text": encoded.dictionary})
    order = pc.sort_indices(keys, [(name, "ascending") for name in keys.schema.names]).to_numpy()
    distinct = encoded.dictionary.take(order)
    index = Index(distinct, threads=threads)
    signatures = index.signatures(index.items)
    _, firsts, copies = np.unique(signatures, return_index=True, return_inverse=True)
    originals = firsts[copies]

    progress.begin("Grouping", len(distinct))
    links, probabilities = np.empty((len(distinct), _LINKS), np.int32), np.empty((len(distinct), _LINKS), np.float32)
    starts = range(0, len(distinct), _TEXTS_AT_ONCE)
    for start, found in zip(starts, in_order(lambda at: _links(index, at, originals), starts, threads), strict=True):
        links[start : start + _TEXTS_AT_ONCE], probabilities[start : start + _TEXTS_AT_ONCE] = found
        progress.advance(len(found[0]))
    leaders, confidences = _follow_leaders(
        originals, np.where(probabilities >= max(min_confidence, 1e-9), links, -1), probabilities
    )

    chosen, products = np.unique(leaders, return_inverse=True)
    names = distinct.take(chosen)
    codes = pa.array(
        [f"P{blake2b(name.encode(), digest_size=6).hexdigest()}" for name in names.to_pylist()], pa.string()
    )
    empty = signatures == 0
    matches = Matches(np.where(empty, -1, products), rounded_down(np.where(empty, 0, confidences)), codes, names)
    return matches.take(np.argsort(order)[ids])


def _links(index: Index, start: int, originals: Array) -> tuple[Array, Array]:
    """For some texts, the others that are likeliest to name the same product, and how likely each is."""
    texts = index.items.rows(start, start + _TEXTS_AT_ONCE)
    candidates = index.candidates(texts)
    own = originals[start : start + len(candidates), None]
    candidates[originals[candidates] >= own] = -1
    features = index.features(texts, candidates)
    # A text with no dose must not join one with a dose, unless a model number shows that they are one thing.
    unequal = features["item_quantity_missing"] + features["text_quantity_missing"] > 0
    barred = (candidates < 0) | (unequal & (features["same_model"] == 0))
    probabilities = np.where(barred, 0, same_product_probability(features))
    best = np.argsort(-probabilities, axis=1, kind="stable")[:, :_LINKS]
    probabilities = np.take_along_axis(probabilities, best, 1)
    return originals[np.take_along_axis(candidates, best, 1)], probabilities


@kernel
def _follow_leaders(originals: Array, links: Array, probabilities: Array) -> tuple[Array, Array]:
    leaders, confidences = np.arange(len(originals)), np.ones(len(originals))
    for text, original in enumerate(originals):
        if original != text:
            leaders[text], confidences[text] = leaders[original], min(confidences[original], CERTAIN)
            continue
        for rank, other in enumerate(links[text]):
            if other >= 0 and leaders[other] == other:
                leaders[text], confidences[text] = other, probabilities[text, rank]
                break
    return leaders, confidences
