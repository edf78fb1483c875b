"""Groups of like items, found with no taxonomy and no labels."""

from sortal.clustering.clusters import Clusters
from sortal.clustering.finding import find_clusters
from sortal.clustering.table import cluster

__all__ = ["Clusters", "cluster", "find_clusters"]
