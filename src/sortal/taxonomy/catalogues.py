"""CATMAT and CATSER, Brazil's catalogues of materials and of services.

Their numbers overlap, so each kind of node has a prefix: group M65, class M6515 and leaf (PDM) MP00441 for
materials; group SG871, class SC8715 and leaf SS3557 for services.
"""

import re
from dataclasses import replace
from typing import Literal

import pyarrow as pa
import pyarrow.compute as pc

from sortal.taxonomy import index
from sortal.taxonomy.rows import Rows
from sortal.taxonomy.tree import strings

Catalogue = Literal["catmat", "catser"]
CATALOGUES: tuple[Catalogue, ...] = ("catmat", "catser")

_PREFIXES = {"catmat": ("M", "M", "MP"), "catser": ("SG", "SC", "SS")}
_PREFIXED = r"^(M\d\d|M\d{4}|MP\w{5}|SG\d{3}|SC\d{4,5}|SS\d+)$"
_PDM_WIDTH = 5


def code_for(catalogue: Catalogue, level: int, number: str) -> str:
    """The code of a group (level 1), class (2) or leaf (3). Empty where the catalogue says there is none: 0, -7, -9."""
    number = number.removesuffix(".0")
    if not number.strip("0") or number.startswith("-"):
        return ""
    prefix = _PREFIXES[catalogue][level - 1]
    return prefix + (number.zfill(_PDM_WIDTH) if prefix == "MP" else number.lstrip("0"))


def split(code: str) -> tuple[str, str]:
    """A prefixed code's kind and bare number. Any other code is of kind ''."""
    if not re.match(_PREFIXED, code):
        return "", code
    return (f"M{len(code) - 1}", code[1:]) if code[1].isdecimal() else (code[:2], code[2:])


def covering(code: str) -> list[str]:
    """A code, and then the group that its number shows it to be in."""
    kind, number = split(code)
    return [code, *{"M4": [f"M{number[:2]}"], "SC": [f"SG{number[:3]}"]}.get(kind, [])]


def is_prefixed(codes: pa.Array) -> bool:
    """Whether these are the catalogues' codes with their prefixes, and not a home-made M01, M02 ..."""
    ours = codes.filter(pc.match_substring_regex(codes, _PREFIXED))
    telling = pc.match_substring_regex(ours, r"^(M[1-9]\d\d[05]|MP|SG|SC|SS\d{3})")
    only_groups = len(ours) >= 50 and not pc.match_substring_regex(ours, r"^M0").true_count
    return 2 * len(ours) > len(codes) and (telling.true_count > 0 or only_groups)


def bare_catalogue(rows: Rows) -> Catalogue | None:
    """The catalogue whose numbers these rows hold without prefixes, told by the codes that the index knows."""
    if 2 * pc.ascii_is_decimal(rows.codes).true_count <= len(rows.codes) or len(rows.codes) > 50_000:
        return None
    for catalogue, kind, most in zip(CATALOGUES, ("M4", "SS"), (1_000, 6_000), strict=True):
        known = {code for code in index.entries("catmat") if split(code)[0] == kind}
        own = {code for code in with_prefixes(rows, catalogue).codes.to_pylist() if split(code)[0] == kind}
        if len(own) <= most and len(own & known) >= max(10, 0.6 * min(len(own), len(known))):
            return catalogue
    return None


def with_prefixes(rows: Rows, catalogue: Catalogue) -> Rows:
    """The rows of a catalogue with bare numbers, under their prefixed codes."""
    codes, parents = rows.codes.to_pylist(), rows.parents.to_pylist()
    inner = set(parents)
    has_leaves = any(len(code) > 4 for code in codes)

    def level(code: str, parent: str) -> int:
        if len(parent) == 4:
            return 3
        if catalogue == "catmat":
            return {2: 1, 4: 2}.get(len(code), 3)
        return {3: 1, 4: 2}.get(len(code), 3) if code in inner or not has_leaves else 3

    new = {code: code_for(catalogue, level(code, up), code) or code for code, up in zip(codes, parents, strict=True)}
    return replace(
        rows, codes=strings([new[code] for code in codes]), parents=strings([new.get(up, up) for up in parents])
    )
