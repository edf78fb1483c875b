"""Conventions that many classifications use in their codes: separators, ranges, check digits and padding."""

import re

SEPARATORS = re.compile(r"[-–./ ]")
PADDED_WIDTH = 8  # CPV and UNSPSC fill every code with zeros to this width: 44120000.

_RANGE = re.compile(r"(\d{1,3}) ?[-–] ?(\d{1,3})")
_CHECK_DIGIT = re.compile(r"(\d{7,8}|\d\d\.?\d\d)-\d")


def without_separators(code: str) -> str:
    """`0111-3/01` as `0111301`."""
    return SEPARATORS.sub("", code)


def without_check_digit(code: str) -> str:
    """CPV's `03100000-2` as `03100000`, and CNAE's `01.11-3` as `01.11`. Any other code stays as it is."""
    return code[:-2] if _CHECK_DIGIT.fullmatch(code) else code


def ranges_among(codes: list[str]) -> dict[str, list[str]]:
    """The codes that stand for several numbers, as NAICS's `31-33` does for 31, 32 and 33, with those numbers.

    `31-33` is no range where `31` is a code too, or where no plain number begins with 31, 32 or 33.
    """
    known = set(codes)
    beginnings = {code[:width] for code in codes if code.isdecimal() for width in (1, 2, 3)}
    ranges = {}
    for code in codes:
        if (ends := _RANGE.fullmatch(code)) and len(ends[1]) == len(ends[2]) and ends[1] not in known:
            numbers = [str(number).zfill(len(ends[1])) for number in range(int(ends[1]), int(ends[2]) + 1)]
            if beginnings.intersection(numbers):
                ranges[code] = numbers
    return ranges


def short_forms(code: str, in_tree: bool) -> set[str]:
    """The other ways in which people write a code, without separators. `in_tree`: it has a parent or children."""
    if "://" in code:  # gid://shopify/TaxonomyCategory/ap-2 is also ap-2.
        return {code.rpartition("/")[2]}
    bare = without_check_digit(code)
    digits = without_separators(bare)
    forms = {digits, without_separators(code)} if bare != code else set()
    if len(bare) == PADDED_WIDTH and bare.isdecimal() and (in_tree or forms):
        forms |= {bare, bare.removeprefix("0")}
        forms |= {bare[:width] for width in range(max(2, len(bare.rstrip("0"))), PADDED_WIDTH - 1)}
    return forms
