"""Groups of like items, found with no taxonomy and no labels. `finding.py` has the steps."""

from importlib import import_module
from typing import Any

from sortal.clustering.clusters import Clusters
from sortal.clustering.finding import cluster_texts

__all__ = ["Clusters", "cluster_texts"]


def __getattr__(name: str) -> Any:
    """The manual's `find_clusters` takes a user's model, so it is defined in `sortal.api`."""
    if name != "find_clusters":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module("sortal.api.clustering"), name)
