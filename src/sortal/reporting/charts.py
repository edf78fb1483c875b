"""Small charts as inline SVG. Each is a captioned figure, whose values a screen reader or a pointer can get at."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import NamedTuple

from markupsafe import Markup

from sortal.reporting.page import percent

Writing = Callable[[float], str]
Point = tuple[float, float]

_WIDTH, _HEIGHT, _BAR_ROW = 520, 300, 26
_LEFT, _RIGHT, _TOP, _BOTTOM = 56, 502, 10, 256
_WIDEST_LABEL, _COLOURS, _MOST_DOTS = 260, 5, 25


class Axis(NamedTuple):
    """An axis from `low` to `high`, with a tick at each of `steps` equal steps."""

    title: str
    low: float = 0.0
    high: float = 1.0
    write: Writing = lambda share: percent(share, 0)
    steps: int = 5

    def ticks(self) -> list[float]:
        return [self.low + (self.high - self.low) * step / self.steps for step in range(self.steps + 1)]

    def place(self, value: float, start: float, end: float) -> float:
        """Where a value falls between two coordinates."""
        return round(start + (end - start) * min(max((value - self.low) / (self.high - self.low or 1), 0), 1), 1)


def bar_chart(
    title: str, bars: Sequence[tuple[str, float]], write: Writing = percent, most: float | None = None
) -> Markup:
    """A horizontal bar for each (label, value). A full bar stands for `most`, by default the largest value."""
    scale = Axis(title, 0, most or max((value for _, value in bars), default=0))
    left = 10 + max((_width(_shortened(label)) for label, _ in bars), default=0)
    right = _WIDTH - 10 - max((_width(write(value)) for _, value in bars), default=0)
    marks = []
    for row, (label, value) in enumerate(bars):
        top, end = row * _BAR_ROW, scale.place(value, left, right)
        marks += [
            _text(left - 8, top + 17, _shortened(label), "end", "label"),
            Markup('<rect class="s0" x="{}" y="{}" width="{:.1f}" height="16" rx="2"><title>{}</title></rect>').format(
                left, top + 5, end - left, f"{label}: {write(value)}"
            ),
            _text(end + 6, top + 17, write(value), "start"),
        ]
    return _figure(title, "; ".join(f"{label}: {write(value)}" for label, value in bars), len(bars) * _BAR_ROW, marks)


def line_chart(title: str, lines: Mapping[str, Sequence[Point]], x: Axis, y: Axis, diagonal: bool = False) -> Markup:
    """A line for each named series of (x, y). `diagonal` adds a guide from corner to corner."""
    marks, legend, spoken = list(_axes(x, y)), [], []
    if diagonal:
        marks.append(_line("guide", _LEFT, _BOTTOM, _RIGHT, _TOP))
    for number, (name, points) in enumerate(lines.items()):
        colour = f"s{number % _COLOURS}"
        marks += _series(name, points, colour, x, y)
        swatch = Markup('<span><svg viewBox="0 0 2 2"><circle class="{}" cx="1" cy="1" r="1"/></svg>{}</span>')
        legend.append(swatch.format(colour, name))
        some = points[:: len(points) // 6 + 1]
        spoken.append(f"{name}: " + ", ".join(f"{y.write(up)} ({x.write(across)})" for across, up in some))
    return _figure(title, f"{y.title} ({x.title}). " + "; ".join(spoken), _HEIGHT, marks, legend * (len(lines) > 1))


def _series(name: str, points: Sequence[Point], colour: str, x: Axis, y: Axis) -> Iterator[Markup]:
    places = [(x.place(across, _LEFT, _RIGHT), y.place(up, _BOTTOM, _TOP)) for across, up in points]
    yield Markup('<polyline class="{}" points="{}"/>').format(colour, " ".join(f"{a},{b}" for a, b in places))
    if len(points) <= _MOST_DOTS:
        dot = Markup('<circle class="{}" cx="{}" cy="{}" r="3"><title>{}: {} ({})</title></circle>')
        for place, (across, up) in zip(places, points, strict=True):
            yield dot.format(colour, *place, name, y.write(up), x.write(across))


def _axes(x: Axis, y: Axis) -> Iterator[Markup]:
    for tick in y.ticks():
        height = y.place(tick, _BOTTOM, _TOP)
        yield _line("grid", _LEFT, height, _RIGHT, height) + _text(_LEFT - 6, height + 4, y.write(tick), "end")
    for tick in x.ticks():
        yield _text(x.place(tick, _LEFT, _RIGHT), _BOTTOM + 18, x.write(tick))
    yield _text((_LEFT + _RIGHT) / 2, _HEIGHT - 5, x.title)
    yield Markup('<g transform="rotate(-90)">{}</g>').format(_text(-(_TOP + _BOTTOM) / 2, 11, y.title))


def _width(text: str) -> int:
    """A generous guess, since the font is the reader's."""
    return sum(13 if ord(letter) > 0x2000 else 9 if letter.isupper() or letter == "%" else 7 for letter in text)


def _shortened(label: str) -> str:
    short = label[: _WIDEST_LABEL // 7]
    while _width(short) > _WIDEST_LABEL - _width("…"):
        short = short[:-1]
    return label if short == label else short + "…"


def _line(kind: str, *ends: float) -> Markup:
    return Markup('<line class="{}" x1="{}" y1="{}" x2="{}" y2="{}"/>').format(kind, *ends)


def _text(x: float, y: float, text: str, anchor: str = "middle", kind: str = "") -> Markup:
    return Markup('<text class="{}" x="{:g}" y="{:g}" text-anchor="{}">{}</text>').format(kind, x, y, anchor, text)


def _figure(title: str, spoken: str, height: int, marks: Sequence[Markup], legend: Sequence[Markup] = ()) -> Markup:
    return Markup(
        '<figure><figcaption>{}</figcaption><div class="legend" aria-hidden="true">{}</div>'
        '<svg class="chart" viewBox="0 0 {} {}" role="img" aria-label="{}">{}</svg></figure>'
    ).format(title, Markup().join(legend), _WIDTH, height, spoken, Markup().join(marks))
