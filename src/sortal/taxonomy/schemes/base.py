"""`Scheme`: what the rest of the package may ask about the classification that a tree follows."""

from functools import cached_property

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from sortal.taxonomy.codes import without_separators
from sortal.taxonomy.schemes import index
from sortal.taxonomy.tree import Tree


class Scheme:
    """The answers for a user's own tree. Each built-in classification overrides those that differ for it."""

    index_name = ""  # The folder of data/ that holds its everyday names.
    numbers_are_unique = False  # A number can mean only one node, even if it has lost its leading zero.
    numbers_overlap = False  # One number is often several nodes, so the whole column of labels must decide.

    def __init__(self, tree: Tree) -> None:
        self.tree = tree

    @cached_property
    def entries(self) -> list[tuple[int, index.IndexEntry]]:
        """The shipped index's entries, each with its own node or else the nearest one above."""
        shipped = index.entries(self.index_name) if self.index_name else {}
        placed = ((self.nearest(code), entry) for code, entry in shipped.items())
        return [(node, entry) for node, entry in placed if node >= 0]

    def nearest(self, code: str) -> int:
        """The narrowest node that covers a code of the shipped index, or -1."""
        return -1

    def narrowest(self, text: str, node: int) -> int:
        """The node of which an everyday name is an example, given the node under which the index lists it."""
        return node

    def portuguese_titles(self) -> list[str]:
        """Each node's short Portuguese name, or an empty string."""
        return [""] * len(self.tree)

    def descriptions(self) -> list[tuple[str, int]]:
        """Realistic texts with their nodes. A text that must get no code has node -1."""
        return []

    def digits_by_level(self) -> list[int]:
        """For a tariff, the usual number of digits in a code at each level. Empty for any other tree."""
        return []

    def outside(self) -> list[str]:
        """Texts that must get no code."""
        return index.loose_names("empty*.txt")

    def incomplete_names(self, names: pa.Array) -> NDArray[np.bool_]:
        """Which names, by this classification's own convention, only continue their parent's name."""
        return np.zeros(len(names), dtype=np.bool_)

    def find_code(self, label: str) -> list[int] | None:
        """The nodes that a label means as a code, or None if the general rules for codes apply."""
        return None

    def number(self, code: str) -> str:
        """A code as it is typed without prefix or punctuation."""
        return without_separators(code)

    def kind(self, code: str) -> str:
        """What the codes in one column of labels tend to share. By default, their length."""
        return str(len(code))
