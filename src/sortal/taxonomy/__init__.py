"""Taxonomies: the tree, `readers` for the layouts in which it is published, and the built-in `schemes`."""

from sortal.taxonomy.readers import files_of
from sortal.taxonomy.search import NodeSearch
from sortal.taxonomy.taxonomy import Changes, Taxonomy

__all__ = ["Changes", "NodeSearch", "Taxonomy", "files_of"]
