"""Taxonomies: the tree, the layouts in which it is published, and the built-in Harmonized System."""

from sortal.taxonomy.search import NodeSearch
from sortal.taxonomy.taxonomy import Changes, Taxonomy

__all__ = ["Changes", "NodeSearch", "Taxonomy"]
