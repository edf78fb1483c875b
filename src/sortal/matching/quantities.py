"""Reads the quantities in a piece of lower-case text: `0,5 g`, `250 mg/5 ml`, `10 x 15 cm`, `cx c/ 100`, `nº 12`."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from sortal.matching.units import LETTER_SIZES, PACKS, SIZES, UNITS, Unit


class Quantity(NamedTuple):
    """`0,5 kg` has the dimension "mass", the value 500 and the number 0.5. A bare number's dimension is "".

    An attribute that has one value among several, such as a colour, is a quantity whose number is -1.
    """

    dimension: str
    value: float
    number: float
    tolerance: float = 0.0


def _any_of(words: Iterable[str]) -> str:
    return "(?:" + "|".join(map(re.escape, sorted(words, key=len, reverse=True))) + ")"


_UNIT = _any_of(UNITS)
_PACK = rf"{_any_of(PACKS)}\.? ?(?:com|c/|c|contendo|de|of|con|with)?:? ?"
_SIZE = rf"(?:{_any_of(SIZES)}[.:]? ?|no?\. ?|n ?[º°] ?)"

# What must stay in one piece when a text is split at its spaces. Arrow runs it, whose \b knows only ASCII letters.
_PLAIN_UNITS = [unit for unit in UNITS if unit.isascii() and unit.isalnum()]
_WHOLE_UNIT = rf"(?:{_any_of(_PLAIN_UNITS)}(?:\b|x)|{_any_of(unit for unit in UNITS if unit not in _PLAIN_UNITS)})"
PHRASE = (
    rf"(?:\b{_PACK}|\bc/ ?|\b{_SIZE}|№ ?|размер )?"
    rf"\d(?:[.,]?\d| \d/\d| ?[x×+/] ?\d|[ -]?(?:/ ?|fl\.? )?{_WHOLE_UNIT}(?: ?\d)??)*"
    rf"|\b{_SIZE}{_any_of(LETTER_SIZES)}\b"
)

_NUMBER = r"(?:\d{1,2}[ .])?(?:[1357]/(?:2|4|8)|\d\d?/(?:16|32|64))(?![\d.,]\d|\d| ?m[cg])|\d+(?:[.,]\d+)*"
_DIVISOR = r"\d{1,9}(?:[.,]\d{1,9})?"
_UNIT_END = r"(?=x ?\d|[^\w]|$)"
_MEASURE = re.compile(rf"({_NUMBER})(?:[ -]?({_UNIT}){_UNIT_END}(?: ?/ ?({_DIVISOR})? ?({_UNIT}){_UNIT_END})?)?")
_JOINT = re.compile(r" ?([x×+/]) ?(?=\d)")
_ANNOUNCED = re.compile(rf"(?<![^\W\d])(?:(?P<count>{_PACK}|c/ ?)|{_SIZE})$")
_LETTER_SIZE = re.compile(rf"(?<!\w){_SIZE}({_any_of(LETTER_SIZES)})(?!\w)")
_DIGIT = re.compile(r"[0-9]")
_FRACTION = re.compile(r"(?:(\d+)[ .])?(\d+)/(\d+)")
_PART_NUMBER = re.compile(r"\d{5}|0\d{3}")
_BARE = Unit("", 1)
_LONGEST_NUMBER = 15


class _Measure(NamedTuple):
    """A number with the units that follow it, as in `250 mg/5 ml`, and the sign that joins it to the next."""

    number: str
    unit: Unit | None
    per: tuple[float, Unit] | None
    joint: str


def read_quantities(text: str) -> tuple[list[Quantity], str]:
    """The quantities in a text, and the rest of it. Digits within a model number, such as `ce285a`, are left there."""
    text = re.sub(r"fl\.? oz", "floz", text) if "oz" in text else text
    found = [Quantity("letter size", LETTER_SIZES[size], -1.0) for size in _LETTER_SIZE.findall(text)]
    text = _LETTER_SIZE.sub(" ", text) if found else text
    rest, done, at = [], 0, 0
    while digit := _DIGIT.search(text, at):
        start = digit.start()
        measures, at = _measures(text, start)
        announced = _ANNOUNCED.search(text, max(done, start - 20), start) if start > done else None
        too_long = any(len(measure.number) > _LONGEST_NUMBER for measure in measures)
        if too_long or _is_code(text, start, at, measures[-1], bool(announced)):
            continue
        bare = _BARE if not announced else Unit("count" if announced["count"] else "size", 1)
        found += _quantities(measures, bare)
        rest.append(text[done : announced.start() if announced and found[-1].dimension in ("count", "size") else start])
        done = at
    return found, " ".join([*rest, text[done:]])


def _measures(text: str, at: int) -> tuple[list[_Measure], int]:
    """The run of measures that starts at a digit, as in `10 x 15 cm`, and where it ends."""
    measures = []
    while match := _MEASURE.match(text, at):
        number, unit, amount, per = match.groups()
        at = match.end()
        if per and UNITS[per].dimension == UNITS[unit].dimension and amount and UNITS[per].factor == UNITS[unit].factor:
            per, at = None, match.end(2)  # `50 mg/12,5 mg` is two doses, and no ratio.
        joint = _JOINT.match(text, at)
        divisor = (number_of(amount or "1") or 1.0, UNITS[per]) if per else None
        measures.append(_Measure(number, UNITS.get(unit), divisor, joint[1] if joint else ""))
        if not joint:
            break
        at = joint.end()
    return measures, at


def _is_code(text: str, start: int, end: int, last: _Measure, announced: bool) -> bool:
    """Whether digits belong to a model or part number. `diazepam10mg` is a word and a dose, but `msmt8g` is a code."""
    before = re.search(r"[^\W_]+-?$", text[max(0, start - 8) : start]) if start and not announced else None
    if not last.unit and not announced and _PART_NUMBER.match(text, start):
        return True
    if before and not before[0].isalpha():
        return not (before and last.unit and before[0][:-1].isalpha() and len(before[0]) > 5)
    if before and before[0] < "\u0e00":  # Scripts further on are written without spaces.
        return not last.unit or (len(before[0]) < 6 and not re.search(r"(?:mg|ml|kg|cm|mm)$", text[:end]))
    return not last.unit and bool(re.match(r"[a-z]|-\w*\d", text[end : end + 12]))


def _quantities(measures: list[_Measure], bare: Unit) -> list[Quantity]:
    """A number with no unit takes that of the next: `10 x 15 cm`. But `12 x 500 ml` is twelve bottles."""
    found, unit, per = [], None, None
    for measure in reversed(measures):
        times = measure.joint in ("x", "×")
        if measure.unit:
            unit, per = measure.unit, measure.per or (per if measure.joint == "+" else None)
        elif times and unit and unit.dimension in ("mass", "volume"):
            unit, per = Unit("count", 1), None
        found.append(_quantity(measure.number, unit or (bare if len(measures) == 1 else _BARE), per))
    return found[::-1]


def _quantity(written: str, unit: Unit, per: tuple[float, Unit] | None) -> Quantity:
    number = number_of(written, large_unit=unit.factor >= 1e3)
    dimension, value = unit.dimension, number * unit.factor
    if per and per[1].dimension != "count" and dimension != "concentration":
        amount, divisor = per
        is_share = dimension in ("mass", "volume") and divisor.dimension in ("mass", "volume")
        dimension = "concentration" if is_share else f"{dimension}/{divisor.dimension}"
        value /= amount * divisor.factor
    return Quantity(dimension, float(f"{value:.4g}" if per else f"{value:.9g}"), number, unit.tolerance)


def number_of(written: str, large_unit: bool = False) -> float:
    """A number with either decimal mark, or a fraction.

    A lone mark before three digits marks thousands if they end in 0 (`2.500`, but `3,125`), unless it is a comma
    before a `large_unit` (`1,500 kg`).
    """
    if written.isdigit():
        return float(written)
    if fraction := _FRACTION.fullmatch(written):
        return int(fraction[1] or 0) + int(fraction[2]) / int(fraction[3])
    first, *middle, last = re.split("[.,]", written)
    if middle:
        thousands = len(last) == 3 and not ("." in written and "," in written)
    else:
        thousands = len(last) == 3 and last[-1] == "0" and first[0] != "0" and len(first) <= 3
        thousands &= not (large_unit and "," in written and last != "000")
    return float("".join([first, *middle, "" if thousands else ".", last]))
