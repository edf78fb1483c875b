"""Small charts. Each is a captioned figure, whose values a screen reader or a pointer can get at."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import NamedTuple

from markupsafe import Markup

from sortal.messages import percent

Writing = Callable[[float], str]
Point = tuple[float, float]

_WIDTH, _HEIGHT = 520, 300
_LEFT, _RIGHT, _TOP, _BOTTOM = 70, 496, 12, 252
_COLOURS, _MOST_DOTS = 5, 25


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
    """A bar for each (label, value), under its whole label. A full bar stands for `most`, by default the largest."""
    scale = Axis(title, 0, most or max((value for _, value in bars), default=0))
    bar = Markup(
        '<dt>{}</dt><dd><svg viewBox="0 0 100 1" preserveAspectRatio="none" aria-hidden="true">'
        '<rect class="s0" width="{:.1f}" height="1"/></svg></dd><dd class="n">{}</dd>'
    )
    lines = Markup().join(bar.format(label, scale.place(value, 0, 100), write(value)) for label, value in bars)
    return Markup('<figure><figcaption>{}</figcaption><dl class="bars">{}</dl></figure>').format(title, lines)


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
    return _figure(title, f"{y.title} ({x.title}). " + "; ".join(spoken), marks, legend * (len(lines) > 1))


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
    yield Markup('<g transform="rotate(-90)">{}</g>').format(_text(-(_TOP + _BOTTOM) / 2, 14, y.title))


def _line(kind: str, *ends: float) -> Markup:
    return Markup('<line class="{}" x1="{}" y1="{}" x2="{}" y2="{}"/>').format(kind, *ends)


def _text(x: float, y: float, text: str, anchor: str = "middle") -> Markup:
    return Markup('<text x="{:g}" y="{:g}" text-anchor="{}">{}</text>').format(x, y, anchor, text)


def _figure(title: str, spoken: str, marks: Sequence[Markup], legend: Sequence[Markup] = ()) -> Markup:
    return Markup(
        '<figure><figcaption>{}</figcaption><div class="legend" aria-hidden="true">{}</div>'
        '<svg class="chart" viewBox="0 0 {} {}" role="img" aria-label="{}">{}</svg></figure>'
    ).format(title, Markup().join(legend), _WIDTH, _HEIGHT, spoken, Markup().join(marks))
