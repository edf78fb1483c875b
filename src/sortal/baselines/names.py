"""Without labels: the node whose name is nearest by cosine, in the space of TF-IDF, LSA, LDA or HDP."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
from scipy import sparse
from sklearn.decomposition import TruncatedSVD
from sklearn.feature_extraction.text import CountVectorizer, TfidfTransformer
from sklearn.preprocessing import normalize

from sortal.baselines.task import Predictor, Task
from sortal.baselines.terms import terms_of
from sortal.core import Array

Projection = Callable[[Any], Any]  # From word counts to vectors.

_CHUNK, _MOST_TEXTS = 500, 5_000


def documents(task: Task, names: str = "merged", catalogue: bool = False) -> tuple[Array, list[str]]:
    """The nodes to choose among, and a text for each.

    "subheadings" are the deepest nodes, "headings" are their parents, and "merged" gives a node its parent's words too.
    """
    tree = task.tree
    at_level = tree.ancestors_at(task.level - 1 if names == "headings" else task.level)
    nodes = np.unique(at_level[tree.is_leaf])
    own = [f"{name} {more or ''}" for name, more in zip(tree.names.to_pylist(), tree.synonyms.to_pylist(), strict=True)]
    parts = {node: [own[node]] for node in nodes.tolist()}
    if names == "merged":
        for node in nodes[tree.parents[nodes] >= 0].tolist():
            parts[node].append(own[tree.parents[node]])
    for text, node in zip(*task.entries(), strict=True) if catalogue else ():
        parts.get(at_level[node], []).append(text)
    return nodes, [" ".join(texts) for texts in parts.values()]


def best_of(nodes: Array, scores_of: Callable[[list[str]], Any], texts: list[str]) -> Array:
    """The node with the highest score for each text, or -1 where none is above zero."""
    best = [np.zeros(0, np.int32)]
    for start in range(0, len(texts), _CHUNK):
        scores = scores_of(texts[start : start + _CHUNK])
        scores = scores.toarray() if sparse.issparse(scores) else scores
        best.append(np.where(scores.max(axis=1) > 0, nodes[scores.argmax(axis=1)], -1))
    return np.concatenate(best)


def nearest_name(
    task: Task,
    space: str,
    names: str = "merged",
    plurals: bool = True,
    stop_words: bool = True,
    own_texts: bool = False,
    topics: int = 0,
    catalogue: bool = False,
) -> Predictor:
    """The space is learnt from the names and, with `own_texts`, from a sample of the unlabelled texts too."""
    nodes, texts = documents(task, names, catalogue)
    sample = task.texts[:: -(-len(task.texts) // _MOST_TEXTS)] if own_texts else []
    counter = CountVectorizer(analyzer=partial(terms_of, plurals=plurals, stop_words=stop_words), dtype=np.float32)
    counts = counter.fit_transform(texts + sample)
    project = _SPACES[space](counts, topics, task.seed)
    targets = normalize(project(counts[: len(nodes)])).T

    def predict(scored_rows: pa.Array) -> Array:
        return best_of(nodes, lambda some: project(counter.transform(some)) @ targets, scored_rows.to_pylist())

    return predict


def _tfidf(counts: Any, _topics: int = 0, _seed: int = 0) -> Projection:
    return TfidfTransformer(sublinear_tf=True).fit(counts).transform  # type: ignore[no-any-return]


def _lsa(counts: Any, topics: int, seed: int) -> Projection:
    weigh = _tfidf(counts)
    model = TruncatedSVD(min(topics, *counts.shape), random_state=seed).fit(weigh(counts))
    return lambda some: model.transform(weigh(some))


def _lda(counts: Any, topics: int, seed: int) -> Projection:
    from gensim.models import LdaModel

    passes = int(np.clip(10_000 // counts.shape[0], 2, 20))
    # With the usual prior of 1 / topics, or in float32, the topic shares of a short text underflow.
    options = {"alpha": 0.1, "dtype": np.float64, "passes": passes, "eval_every": 0, "random_state": seed}
    return _shares(LdaModel(_bags(counts), topics, _numbers(counts), **options))


def _hdp(counts: Any, topics: int, seed: int) -> Projection:
    """`topics` is the most that the process may use."""
    from gensim.models import HdpModel

    return _shares(HdpModel(_bags(counts), _numbers(counts), T=topics, random_state=seed).suggested_lda_model())


def _shares(model: Any) -> Projection:
    """How many of a text's words fall to each topic."""
    return lambda some: np.maximum(model.inference(_bags(some))[0] - model.alpha - 1e-4, 0)


def _bags(counts: Any) -> list[list[tuple[int, float]]]:
    rows = counts.tolil()
    return [list(zip(words, times, strict=True)) for words, times in zip(rows.rows, rows.data, strict=True)]


def _numbers(counts: Any) -> dict[int, str]:
    return {number: str(number) for number in range(counts.shape[1])}


_SPACES: dict[str, Callable[[Any, int, int], Projection]] = {"tfidf": _tfidf, "lsa": _lsa, "lda": _lda, "hdp": _hdp}
