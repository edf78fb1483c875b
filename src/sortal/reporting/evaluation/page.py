"""Turns an evaluation's figures into charts, and fills the page."""

from functools import partial
from pathlib import PurePath
from typing import Any

from markupsafe import Markup

from sortal.evaluation import Evaluation
from sortal.messages import Messages, number, percent
from sortal.reporting.charts import Axis, bar_chart, line_chart
from sortal.reporting.page import render_page

Level = dict[str, Any]
_CLASSES_SHOWN, _WEAKEST_SHOWN = 500, 10
_LEAST_BIN = 0.005  # A bin of confidence with a smaller share of the rows would only add noise to the chart.


def evaluation_page(found: Evaluation, record: dict[str, Any], language: str | None = None) -> str:
    """One offline page of an evaluation's figures. `record` says how it was made."""
    levels, say = found["levels"], Messages("evaluation", language)
    return render_page(
        "evaluation",
        language,
        found=found,
        model=PurePath(found["model"]).name,  # A page is passed on, and its author's folders should not be.
        notes=found.notes_in(say.language),
        coverage=_coverage(say, levels),
        calibration=_calibration(say, levels),
        details=[(level, _by_frequency(say, level), _most_missed(say, level)) for level in levels],
        shown=_CLASSES_SHOWN,
        record=record,
    )


def _lines(say: Messages, levels: list[Level], key: str, x: str, y: str) -> dict[str, list[tuple[float, float]]]:
    return {
        say("level_n", n=level["level"]): [(at[x], at[y]) for at in level[key] if at.get("share", at[x]) >= _LEAST_BIN]
        for level in levels
    }


def _coverage(say: Messages, levels: list[Level]) -> Markup:
    lines = _lines(say, levels, "coverage", "answered", "precision")
    lowest = min((precision for line in lines.values() for _, precision in line), default=0)
    floor = next(floor for floor in (0.9, 0.75, 0.5, 0) if lowest >= floor)
    return line_chart(say("coverage_chart"), lines, Axis(say("rows_answered")), Axis(say("answers_right"), floor))


def _calibration(say: Messages, levels: list[Level]) -> Markup:
    lines = _lines(say, levels, "calibration", "confidence", "accuracy")
    return line_chart(
        say("calibration_chart"), lines, Axis(say("confidence")), Axis(say("guesses_right")), diagonal=True
    )


def _by_frequency(say: Messages, level: Level) -> Markup:
    bars = [
        (say("band", n=band["classes"], low=band["from"], high=band["to"]), band["accuracy"])
        for band in level["by_frequency"]
    ]
    return bar_chart(say("frequency_chart"), bars, partial(percent, language=say.language), most=1)


def _most_missed(say: Messages, level: Level) -> Markup:
    """Rows of the file itself, counted without their weights."""
    missed = sorted((node for node in level["classes"] if node["missed"]), key=lambda node: -node["missed"])
    bars = [(node["name"] or node["code"], node["missed"]) for node in missed[:_WEAKEST_SHOWN]]
    return bar_chart(say("missed_chart"), bars, partial(number, language=say.language)) if bars else Markup()
