"""The official classifications that Sortal ships data for, a module for each, and how a tree is matched to one."""

from sortal.taxonomy.rows import NodeRows, merge
from sortal.taxonomy.schemes import catmat, hs
from sortal.taxonomy.schemes.base import Scheme
from sortal.taxonomy.tree import Tree

__all__ = ["Scheme", "merge_files", "scheme_of"]


def scheme_of(tree: Tree) -> Scheme:
    """The scheme that a tree's codes follow. A tree that follows none gets the plain `Scheme`."""
    return hs.scheme_of(tree) or catmat.scheme_of(tree) or Scheme(tree)


def merge_files(parts: list[NodeRows]) -> NodeRows:
    """Several files as one tree, with CATMAT kept apart from CATSER, and HS chapters under their sections."""
    return hs.under_sections(merge(catmat.kept_apart(parts)))
