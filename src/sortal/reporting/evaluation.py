"""The page of `evaluate --report`."""

from pathlib import PurePath
from typing import Any

from markupsafe import Markup

from sortal.evaluation import Evaluation
from sortal.reporting.charts import Axis, bar_chart, line_chart
from sortal.reporting.page import render

_CLASSES_SHOWN, _WEAKEST_SHOWN = 500, 10
_LEAST_BIN = 0.005  # A bin of confidence with a smaller share of the rows would only add noise to the chart.


def evaluation_page(found: Evaluation) -> str:
    """One offline page of an evaluation's figures."""
    levels = found["levels"]
    return render(
        "evaluation.html",
        "Evaluation",
        found=found,
        model=PurePath(found["model"]).name,  # A page is passed on, and its author's folders should not be.
        file=PurePath(found["file"]).name,
        notes=found.notes,
        coverage=_coverage(levels),
        calibration=_calibration(levels),
        details=[(level, _by_frequency(level), _weakest(level)) for level in levels],
        shown=_CLASSES_SHOWN,
    )


def _lines(levels: list[dict[str, Any]], key: str, x: str, y: str) -> dict[str, list[tuple[float, float]]]:
    return {
        f"Level {level['level']}": [(at[x], at[y]) for at in level[key] if at.get("share", at[x]) >= _LEAST_BIN]
        for level in levels
    }


def _coverage(levels: list[dict[str, Any]]) -> Markup:
    lines = _lines(levels, "coverage", "answered", "precision")
    lowest = min((precision for line in lines.values() for _, precision in line), default=0)
    floor = next(floor for floor in (0.9, 0.75, 0.5, 0) if lowest >= floor)
    return line_chart("Precision against share answered", lines, Axis("Rows answered"), Axis("Answers right", floor))


def _calibration(levels: list[dict[str, Any]]) -> Markup:
    lines = _lines(levels, "calibration", "confidence", "accuracy")
    return line_chart("Accuracy against confidence", lines, Axis("Confidence"), Axis("Guesses right"), diagonal=True)


def _by_frequency(level: dict[str, Any]) -> Markup:
    bars = [
        (f"{band['classes']:,} with {band['from']:,}–{band['to']:,} rows", band["accuracy"])
        for band in level["by_frequency"]
    ]
    return bar_chart("Accuracy on rare and on common classes", bars, most=1)


def _weakest(level: dict[str, Any]) -> Markup:
    missed = [
        (node["name"] or node["code"], node["rows"] * (1 - node["recall"])) for node in level["classes"] if node["rows"]
    ]
    bars = sorted((bar for bar in missed if bar[1] > 0), key=lambda bar: -bar[1])[:_WEAKEST_SHOWN]
    return bar_chart("Classes with the most rows missed", bars, "{:,.0f}".format) if bars else Markup()
