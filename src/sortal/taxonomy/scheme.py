"""Which official scheme a tree follows, and so which shipped names belong to its nodes."""

from functools import cached_property

import pyarrow as pa

from sortal.taxonomy import catalogues, hs, index
from sortal.taxonomy.rows import Rows
from sortal.taxonomy.tree import Tree, strings


class Scheme:
    """What a tree's codes reveal about it. Each answer is worked out when first asked for."""

    def __init__(self, tree: Tree) -> None:
        self._tree = tree

    @cached_property
    def is_tariff(self) -> bool:
        """Whether the tree is the HS or an extension of it."""
        return hs.is_tariff(self._tree.codes)

    @cached_property
    def is_catalogue(self) -> bool:
        """Whether the tree is CATMAT, CATSER or both, with prefixed codes."""
        return catalogues.is_prefixed(self._tree.codes)

    @cached_property
    def nodes(self) -> dict[str, int]:
        """The nodes by their codes as the indexes write them. Empty for a tree of no known scheme."""
        codes = self._tree.codes
        if self.is_tariff:
            codes = hs.digits_of(codes)
        elif not self.is_catalogue:
            rows = Rows.of_tree(self._tree)
            catalogue = catalogues.bare_catalogue(rows)
            codes = catalogues.with_prefixes(rows, catalogue).codes if catalogue else strings([])
        return {code: node for node, code in enumerate(codes.to_pylist())}

    @cached_property
    def entries(self) -> list[tuple[int, index.Entry]]:
        """The index's entries, each at its own node or else at the nearest one that fits."""
        if not self.nodes:
            return []
        shipped = index.entries("hs" if self.is_tariff else "catmat")
        placed = ((self.nearest(code), entry) for code, entry in shipped.items())
        return [(node, entry) for node, entry in placed if node >= 0]

    def nearest(self, code: str) -> int:
        """The narrowest node that covers an index's code, or -1."""
        if self.is_tariff:
            return hs.nearest_node(code, self.nodes)
        return next((self.nodes[above] for above in catalogues.covering(code) if above in self.nodes), -1)

    def portuguese_titles(self) -> pa.Array:
        """Each node's short Portuguese name, or an empty string."""
        titles = [""] * len(self._tree)
        if self.is_tariff:
            # Longest codes first: a heading's title wins where one node stands for it and for its only subheading.
            for code, entry in sorted(index.entries("hs").items(), key=lambda item: -len(item[0])):
                if entry.title and (node := hs.same_node(code, self.nodes)) >= 0:
                    titles[node] = entry.title
        return strings(titles)
