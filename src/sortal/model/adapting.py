"""`train(adapt=)`: self-training on the unlabelled rows that a model will code.

The model labels a sample of the rows, and is fine-tuned on the answers of which it is sure. It so learns the words and
the boilerplate that come with each class in this source, and which classes are common there.
"""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np
import pyarrow as pa

from sortal.core import Array, Settings, cleaned, duplicate_keys, folding_table, in_order, split_words, uniform
from sortal.errors import InputError
from sortal.model.classifier import Classifier, slices
from sortal.model.encoding import with_encoder_of
from sortal.scorers.fusion import sparse_part
from sortal.scorers.sparse.extending import NodeMapping, extended

_MOST_TEXTS, _BYTES_PER_TEXT = 100_000, 8192
_SURE = 0.9
_EPOCHS = 2  # More would only make it surer of its own mistakes.


def adapted(classifier: Classifier, batches: Iterable[pa.Array], settings: Settings) -> Classifier:
    """The model after learning its own sure answers for some texts. Their order and repeats do not matter."""
    texts = _sample(batches, min(_MOST_TEXTS, settings.memory // _BYTES_PER_TEXT), settings.seed)
    if not len(texts):
        raise InputError("The rows given as `adapt=` have no text. Check the column, or name it with `text=`.")
    tree, nodes = classifier.taxonomy, _sure_nodes(classifier, texts, settings.threads)
    sure, same = np.flatnonzero(nodes >= 0), np.arange(len(tree))
    info = classifier.info | {"adapted": {"texts": len(texts), "sure": len(sure)}}
    if not len(sure):
        return replace(classifier, info=info)
    brief = replace(settings, epochs=_EPOCHS)
    scorer = extended(
        sparse_part(classifier.scorer), tree, NodeMapping(same, same), texts.take(sure), nodes[sure], brief
    )
    return with_encoder_of(classifier, replace(classifier, scorer=scorer, info=info, name="unsaved"), same)


def _sure_nodes(classifier: Classifier, texts: pa.Array, threads: int | None) -> Array:
    """Each text's likeliest label, if the model is sure of it or of an ancestor below the top level. Otherwise -1.

    Learning the ancestor itself would teach the model not to choose among its children.
    """
    tree = classifier.taxonomy

    def labels(some: pa.Array) -> Array:
        sure = classifier.answers(some, None, _SURE).codes
        is_deep = (sure >= 0) & (tree.is_leaf[sure] | (tree.levels[sure] > 1))
        return np.where(is_deep, classifier.likeliest_labels(some), -1)

    return np.concatenate(list(in_order(labels, slices(texts), threads)))


def _sample(batches: Iterable[pa.Array], most: int, seed: int) -> pa.Array:
    """The texts with the lowest hashes, one of each set of near duplicates. Memory does not grow with the rows."""
    kept = pa.table({"draw": np.empty(0), "text": pa.array([], pa.large_string())})
    for texts in batches:
        words = split_words(cleaned(texts), folding_table())
        draws = uniform(duplicate_keys(words), seed)
        wanted = (np.diff(words.row_starts) > 0) & (draws <= (kept["draw"][-1].as_py() if len(kept) == most else 1))
        new = pa.table({"draw": draws, "text": texts.cast(pa.large_string())}).filter(wanted)
        kept = pa.concat_tables([kept, new]).sort_by([("draw", "ascending"), ("text", "ascending")])
        kept = kept.take(np.flatnonzero(np.diff(kept["draw"].to_numpy(), prepend=-1))[:most])
    return kept["text"].combine_chunks()
