"""Parents for a list of codes that has no parent column: each code hangs from its longest prefix.

Codes are compared by their stems. A stem is a code written so that a parent is a prefix of its children and of
nothing else: the stem of `44120000` is `4412`, and that of `03100000-2` is `031`.
"""

import re
from collections import Counter
from collections.abc import Callable
from dataclasses import replace

from sortal.errors import InputError
from sortal.taxonomy.codes import PADDED_WIDTH, ranges_among, without_check_digit
from sortal.taxonomy.rows import NodeRows
from sortal.taxonomy.schemes import hs
from sortal.taxonomy.tree import strings

_SEPARATORS = re.compile(r"[-./ _]")
_SECTION = re.compile(r"[A-Z]|[IVX]+")
# Among unrelated codes a few have a prefix in the list by chance; in a tree nearly all do. Between, we must ask.
_CHANCE_SHARE, _NESTED_SHARE = 0.5, 0.8
_LONGEST_CODE = 100


def nest(rows: NodeRows, strict: bool = True) -> NodeRows:
    """The rows with their parents filled in, or as they were if the codes do not nest.

    With `strict`, codes that nest only in part are an error, and not a flat list.
    """
    tariff = hs.tariff_rows(rows)
    rows = tariff or rows
    codes = rows.codes.to_pylist()
    # Among numbers, a code with no digit is a section or a stray such as `NA`, and has no say in how they nest.
    numbers = [code for code in codes if re.search(r"\d", code)]
    are_numbers = 2 * len(numbers) >= len(codes) and all(code[0].isdecimal() for code in numbers)
    nesting = numbers if are_numbers else codes
    parents, orphans = _longest_prefixes(nesting, str if tariff else _stem_rule(nesting))
    if not tariff and len(parents) < _NESTED_SHARE * (len(parents) + len(orphans)):
        if strict and len(parents) >= max(3, _CHANCE_SHARE * (len(parents) + len(orphans))):
            raise _partly_nested(rows, parents, orphans[0])
        parents = {}
    if strict and not parents:
        _refuse_hidden_nesting(rows, nesting)
    if are_numbers:
        parents = _sections(rows, strict) | parents
    return replace(rows, parents=strings([parents.get(code, "") for code in codes]))


def _longest_prefixes(codes: list[str], stem_of: Callable[[str], str]) -> tuple[dict[str, str], list[str]]:
    """The parent of each code that has one, and the codes that have none although they are longer than the top's."""
    ranges = ranges_among(codes)
    stems = {code: stem_of(ranges[code][0] if code in ranges else code) for code in codes}
    by_stem = {stem: code for code, stem in stems.items()}
    by_stem |= {stem_of(number): code for code, numbers in ranges.items() for number in numbers}
    widths = sorted({len(stem) for stem in by_stem if 0 < len(stem) <= _LONGEST_CODE}, reverse=True)
    top = min(map(_depth, stems.values()), default=0)
    parents = {}
    for code, stem in stems.items():
        if prefix := next((stem[:width] for width in widths if width < len(stem) and stem[:width] in by_stem), ""):
            parents[code] = by_stem[prefix]
    return parents, [code for code, stem in stems.items() if code not in parents and _depth(stem) > top]


def _depth(stem: str) -> int:
    return stem.count(".") or len(stem)


def _stem_rule(codes: list[str]) -> Callable[[str], str]:
    """The function that gives the stems of these codes."""
    if _are_serial(codes):
        return lambda code: code + "."
    if padded := _padded_rule(codes):
        return padded
    if _counts_past_nine(codes):
        return lambda code: _SEPARATORS.sub(".", code).rstrip(".") + "."  # An outline: 1.10 is not under 1.1.
    if _are_words(codes):
        return lambda code: code.replace("/", ".") + "."  # `card` is not under `car`, nor `II` under `I`.
    return lambda code: _SEPARATORS.sub("", code)


def _are_serial(codes: list[str]) -> bool:
    """Whether the codes merely count the rows, as 1000, 1001 ... 1250 do."""
    return len(codes) > 10 and _density(codes) > 0.9 and any(code.endswith("0") for code in codes)


def _density(codes: list[str]) -> float:
    """The share of the numbers from the lowest code to the highest that are codes. 0 unless all are numbers."""
    if not codes or not all(code.isdecimal() and len(code) < _LONGEST_CODE for code in codes):
        return 0
    numbers = set(map(int, codes))
    return len(numbers) / (max(numbers) - min(numbers) + 1) if len(numbers) == len(codes) else 0


def _counts_past_nine(codes: list[str]) -> bool:
    """Whether 10 follows 8 and 9, or 1.10 follows 1.8 and 1.9, with no zeros to keep the widths equal."""
    known = set(codes)
    starts = (code[:-2] for code in codes if re.search(r"(?<!\d)10$", code))
    has_ten = any({start + "9", start + "8"} <= known for start in starts)
    return has_ten and not any(re.search(r"(?<!\d)0\d", code) for code in codes)


def _are_words(codes: list[str]) -> bool:
    letters = "".join(codes)
    return not re.search(r"\d", letters) and (not letters.isupper() or set(letters) <= set("IVXL"))


def _padded_rule(codes: list[str]) -> Callable[[str], str] | None:
    """For numbers filled with zeros to one width. A level adds one digit, as in CPV, or two, as in UNSPSC."""
    numbers = list(map(without_check_digit, codes))
    widths = Counter(map(len, numbers))
    width = max(widths, default=0)
    lost_zeros = set(widths) == {PADDED_WIDTH - 1, PADDED_WIDTH} and any(one.endswith("0000") for one in numbers)
    if not (3 <= width <= 10 and all(map(str.isdecimal, numbers)) and (len(widths) == 1 or lost_zeros)):
        return None
    filled = {number.zfill(width) for number in numbers}
    # The top level has one digit if 1000, 2000 ... are all there. In CPV, 31000000 is not under 30000000.
    top = 1 if width < PADDED_WIDTH and all(one[0].ljust(width, "0") in filled for one in filled) else 2

    def by_ones(code: str) -> str:
        return without_check_digit(code).zfill(width).rstrip("0").ljust(top, "0")

    deeper = [stem for stem in map(by_ones, codes) if len(stem) > top]
    regular = sum("0" not in stem[top:] and stem[:-1].ljust(width, "0") in filled for stem in deeper)
    if (numbers != codes and width == PADDED_WIDTH) or (deeper and regular >= 0.9 * len(deeper)):
        return by_ones
    return None if width % 2 else lambda code: re.sub(r"(?<=\d\d)(00)+$", "", without_check_digit(code).zfill(width))


def _sections(rows: NodeRows, strict: bool) -> dict[str, str]:
    """The lettered section that each number is listed under, as in ISIC and NACE: A, 01, 011 ... B, 05."""
    codes = rows.codes.to_pylist()
    letters = [code for code in codes if _SECTION.fullmatch(code)]
    sections, section = {}, ""
    for code in codes:
        if _SECTION.fullmatch(code):
            section = code
        elif code[:1].isdecimal():
            sections[code] = section
    used = set(sections.values())
    if "" not in used and len(used) >= _NESTED_SHARE * len(letters):
        return sections
    if strict and len(letters) >= 5:
        raise InputError(
            f"{rows.where(codes.index(letters[0]))}: the codes {', '.join(letters[:3])} ... look like sections, but "
            "nothing says which numbers belong to each. Keep the published order, with each section above its "
            "numbers, or add a column `parent`."
        )
    return {}


def _refuse_hidden_nesting(rows: NodeRows, codes: list[str]) -> None:
    """Stop if the codes would nest but for their endings (`1700/A`, `1710/K`) or lost zeros (`1`, `101`, `1001`)."""
    if _density(codes) > 0.3:  # So full a range of numbers has prefixes by chance.
        return

    def first_number(code: str) -> str:
        number = re.search(r"\d{4,}|\d\d(?:[. ]\d+)+", code)
        return re.sub(r"\D", "", number[0]).rstrip("0").ljust(2, "0") if number else code + "."

    def even_width(code: str) -> str:
        return code.zfill(len(code) + len(code) % 2) if code.isdecimal() else code + "."

    for stem_of in (first_number, even_width):
        parents, orphans = _longest_prefixes(codes, stem_of)
        if len(parents) >= max(3, _NESTED_SHARE * (len(parents) + len(orphans)), _CHANCE_SHARE * len(codes)):
            shapes = {code: re.sub(r"\d", "0", code) for code in codes}
            counts = Counter(shapes.values())
            raise _partly_nested(rows, parents, min(codes, key=lambda code: counts[shapes[code]]))


def _partly_nested(rows: NodeRows, parents: dict[str, str], misfit: str) -> InputError:
    child, parent = next(iter(parents.items()))
    return InputError(
        f"{rows.where(rows.codes.to_pylist().index(misfit))}: the codes seem to nest, as {child!r} does under "
        f"{parent!r}, but the place of {misfit!r} cannot be told from its code, so the tree would be flat. Correct "
        "the codes, add the missing upper levels, or add a column `parent`, which may be empty if the list is flat."
    )
