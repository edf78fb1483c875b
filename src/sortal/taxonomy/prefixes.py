"""Parents for a list of codes that has no parent column: each code hangs from its longest prefix."""

import re
from collections.abc import Callable
from dataclasses import replace

from sortal.taxonomy import hs, wording
from sortal.taxonomy.rows import Rows
from sortal.taxonomy.tree import strings

_SEPARATORS = re.compile(r"[-./ _]")
# In a list of unrelated codes a few are prefixes of others by chance; in a tree nearly all have one.
_NESTED_SHARE = 0.8
_LONGEST_CODE = 100


def nest(rows: Rows) -> Rows:
    """The rows with their parents filled in, or as they were if the codes do not nest."""
    if hs.is_tariff(rows.codes):
        rows = replace(rows, codes=hs.digits_of(rows.codes), names=wording.without_markup(rows.names))
        digits = rows.codes.to_pylist()
        return replace(rows, parents=strings(_longest_prefixes(digits, stems=digits)))
    codes = rows.codes.to_pylist()
    stems = list(map(_stem_rule(codes), codes))
    parents = _longest_prefixes(codes, stems)
    widths = list(map(_width, stems))
    top = min(widths, default=0)
    longer = sum(width > top for width in widths)
    return replace(rows, parents=strings(parents)) if sum(map(bool, parents)) >= _NESTED_SHARE * longer else rows


def _stem_rule(codes: list[str]) -> Callable[[str], str]:
    """How to write these codes so that a parent is a prefix of its children, and of nothing else."""
    if len(set(map(len, codes))) == 1 and len(codes[0]) in (4, 6, 8, 10) and all(map(str.isdecimal, codes)):
        return lambda code: re.sub(r"(?<=\d\d)(00)+$", "", code)  # Padded, as in UNSPSC: 44120000.
    known = set(codes)
    counts_past_nine = any(code.endswith("10") and {code[:-2] + "9", code[:-2] + "8"} <= known for code in codes)
    if counts_past_nine and not any(re.search(r"(?<!\d)0\d", code) for code in codes):
        return lambda code: _SEPARATORS.sub(".", code).rstrip(".") + "."  # An outline: 1.10 is not under 1.1.
    if _are_words(codes):
        return lambda code: code.replace("/", ".") + "."  # `card` is not under `car`, nor `II` under `I`.
    return lambda code: _SEPARATORS.sub("", code)


def _are_words(codes: list[str]) -> bool:
    letters = "".join(codes)
    return not re.search(r"\d", letters) and (not letters.isupper() or set(letters) <= set("IVXL"))


def _width(stem: str) -> int:
    return stem.count(".") or len(stem)


def _longest_prefixes(codes: list[str], stems: list[str]) -> list[str]:
    by_stem = dict(zip(stems, codes, strict=True))
    widths = sorted({len(stem) for stem in by_stem if 0 < len(stem) <= _LONGEST_CODE}, reverse=True)
    return [
        next((by_stem[stem[:width]] for width in widths if width < len(stem) and stem[:width] in by_stem), "")
        for stem in stems
    ]
