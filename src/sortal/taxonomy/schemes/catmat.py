"""CATMAT and CATSER, Brazil's catalogues of materials and of services.

Their numbers overlap, so each kind of node has a prefix: group M65, class M6515 and leaf (PDM) MP00441 for
materials; group SG871, class SC8715 and leaf SS3557 for services.
"""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Literal

import pyarrow as pa
import pyarrow.compute as pc

from sortal.taxonomy.rows import NodeRows
from sortal.taxonomy.schemes import index
from sortal.taxonomy.schemes.base import Scheme
from sortal.taxonomy.tree import Tree, strings

Catalogue = Literal["catmat", "catser"]
CATALOGUES: tuple[Catalogue, ...] = ("catmat", "catser")

_PREFIXES = {"catmat": ("M", "M", "MP"), "catser": ("SG", "SC", "SS")}
_PREFIXED = r"^(M\d\d|M\d{4}|MP\w{5}|SG\d{3}|SC\d{4,5}|SS\d+)$"
_PDM_WIDTH = 5
_MOST_NODES = 50_000
# For each catalogue, the kind of code that the shipped index lists, and more than it has of that kind.
_INDEXED = {"catmat": ("M4", 1_000), "catser": ("SS", 6_000)}

# In the government's tables: the headings of the group, class and leaf, and what a group's cell may hold.
HEADINGS: dict[Catalogue, tuple[str, str, str]] = {
    "catmat": ("grupo|grupo material", "classe|classe material", "pdm|padrao desc material"),
    "catser": ("grupo|grupo servico", "classe|classe (material|servico)", "servico|material servico"),
}
GROUP_CELLS = {"catmat": r"[1-9]\d(\.0)?|-\d|", "catser": r"[1-9]\d\d(\.0)?|-\d|"}


class CatalogueScheme(Scheme):
    """CATMAT, CATSER or both. `prefixed` holds each node's code with its prefix."""

    index_name = "catmat"

    def __init__(self, tree: Tree, prefixed: pa.Array) -> None:
        super().__init__(tree)
        self._nodes = {code: node for node, code in enumerate(prefixed.to_pylist())}
        self.numbers_overlap = prefixed.equals(tree.codes)  # A tree with bare codes has each number once.

    def nearest(self, code: str) -> int:
        kind, number = _split(code)
        group = {"M4": f"M{number[:2]}", "SC": f"SG{number[:3]}"}.get(kind, "")
        return self._nodes.get(code, self._nodes.get(group, -1))

    def number(self, code: str) -> str:
        return _split(code)[1]

    def kind(self, code: str) -> str:
        return _split(code)[0] if self.numbers_overlap else super().kind(code)


def scheme_of(tree: Tree) -> Scheme | None:
    """The tree's scheme, if it is one of the catalogues or both."""
    rows = _recognised(NodeRows.of_tree(tree), least=10)
    return CatalogueScheme(tree, rows.codes) if rows else None


def kept_apart(parts: list[NodeRows]) -> list[NodeRows]:
    """Files that are to be merged. Bare numbers get their prefixes if they are to meet other numbers of this kind."""
    found = [_recognised(part, least=1) for part in parts]  # That they are merged is evidence too.
    catalogues = {rows.codes[0].as_py()[0] for rows in found if rows}
    if len(catalogues) < 2 and not any(rows is part for rows, part in zip(found, parts, strict=True)):
        return parts
    return [rows or part for rows, part in zip(found, parts, strict=True)]


def prefixed_path(catalogue: Catalogue, path: Sequence[tuple[str, str]]) -> list[tuple[str, str]]:
    """The code and name of a group, class and leaf, with prefixes, less those that the catalogue marks as absent."""
    steps = ((code_for(catalogue, level, code), name) for level, (code, name) in enumerate(path, 1))
    return [(code, name) for code, name in steps if code]


def code_for(catalogue: Catalogue, level: int, number: str) -> str:
    """The code of a group (level 1), class (2) or leaf (3). Empty where the catalogue says there is none: 0, -7, -9."""
    number = number.removesuffix(".0")
    if not number.strip("0") or number.startswith("-"):
        return ""
    prefix = _PREFIXES[catalogue][level - 1]
    return prefix + (number.zfill(_PDM_WIDTH) if prefix == "MP" else number.lstrip("0"))


def _split(code: str) -> tuple[str, str]:
    """A prefixed code's kind and bare number. Any other code is of kind ''."""
    if not re.match(_PREFIXED, code):
        return "", code
    return (f"M{len(code) - 1}", code[1:]) if code[1].isdecimal() else (code[:2], code[2:])


def _recognised(rows: NodeRows, least: int) -> NodeRows | None:
    """The rows with prefixed codes if they are the catalogues', or else None. Only the codes decide.

    Most codes must have the catalogues' prefixes, or be bare numbers that the shipped index confirms: with
    prefixes added, at least `least` of the classes or services are in it, and 60% of those that could be.
    """
    ours = rows.codes.filter(pc.match_substring_regex(rows.codes, _PREFIXED))
    if 2 * len(ours) > len(rows.codes):
        # A home-made list may count M01, M02 ... too.
        distinctive = pc.match_substring_regex(ours, r"^(M[1-9]\d\d[05]|MP|SG|SC|SS\d{3})").true_count
        all_groups = len(ours) >= 50 and not pc.starts_with(ours, "M0").true_count
        return rows if distinctive or all_groups else None
    if 2 * pc.ascii_is_decimal(rows.codes).true_count <= len(rows.codes) or len(rows.codes) > _MOST_NODES:
        return None
    for catalogue in CATALOGUES:
        kind, most = _INDEXED[catalogue]
        prefixed = _with_prefixes(rows, catalogue)
        known = {code for code in index.entries("catmat") if _split(code)[0] == kind}
        own = {code for code in prefixed.codes.to_pylist() if _split(code)[0] == kind}
        if len(own) <= most and len(own & known) >= max(least, 0.6 * min(len(own), len(known))):
            return prefixed
    return None


def _with_prefixes(rows: NodeRows, catalogue: Catalogue) -> NodeRows:
    """The rows of a catalogue with bare numbers, under their prefixed codes."""
    codes, parents = rows.codes.to_pylist(), rows.parents.to_pylist()
    inner = set(parents)
    has_leaves = any(len(code) > 4 for code in codes)

    def level(code: str, parent: str) -> int:
        if catalogue == "catmat":
            return {2: 1, 4: 2}.get(len(code), 3) if len(parent) <= 2 else 3
        if len(parent) == 4:
            return 3
        return {3: 1, 4: 2}.get(len(code), 3) if code in inner or not has_leaves else 3

    new = {code: code_for(catalogue, level(code, up), code) or code for code, up in zip(codes, parents, strict=True)}
    return replace(
        rows, codes=strings([new[code] for code in codes]), parents=strings([new.get(up, up) for up in parents])
    )
