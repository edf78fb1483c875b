"""`cluster`."""

from sortal.clustering import cluster

__all__ = ["cluster"]
