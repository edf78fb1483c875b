"""Taxonomies: the tree, `readers` for the layouts in which it is published, and the built-in `schemes`."""

from sortal.taxonomy.readers import files_of
from sortal.taxonomy.search import NodeSearch
from sortal.taxonomy.taxonomy import Taxonomy, TreeChanges

__all__ = ["NodeSearch", "Taxonomy", "TreeChanges", "files_of"]
