"""One taxonomy mapped onto another, by classifying the names and examples of its nodes."""

from sortal.crosswalks.table import match_nodes, node_texts

__all__ = ["match_nodes", "node_texts"]
