"""Classic clustering of TF-IDF vectors. Each function gives every text a cluster number."""

from typing import Any

import numpy as np
from sklearn.cluster import AgglomerativeClustering, KMeans
from sklearn.metrics.pairwise import cosine_distances

from sortal.baselines.task import Task
from sortal.baselines.text import Texts, tfidf
from sortal.core import Array


def k_means(texts: Texts, k: int, start: str = "k-means++", min_rows: int = 1, seed: int = 0) -> Array:
    """`start` is "k-means++" or "random". Words in fewer than `min_rows` texts are dropped."""
    vectors = tfidf(min_df=min_rows).fit_transform(texts)
    clusters: Array = KMeans(k, init=start, n_init=1, random_state=seed).fit_predict(vectors)
    return clusters


def agglomerative(texts: Texts, k: int, linkage: str = "average") -> Array:
    """Merge by cosine distance. It holds the distance of every pair of texts."""
    distances = cosine_distances(tfidf(dtype=np.float32).fit_transform(texts))
    clusters: Array = AgglomerativeClustering(k, metric="precomputed", linkage=linkage).fit_predict(distances)
    return clusters


def k_means_method(task: Task, **setting: Any) -> Array:
    return k_means(task.texts, min(task.k, len(task.texts)), seed=task.seed, **setting)


def agglomerative_method(task: Task, **setting: Any) -> Array:
    return agglomerative(task.texts, min(task.k, len(task.texts)), **setting)
