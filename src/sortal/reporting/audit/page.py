"""The audit's summary as a page, with two charts of its classes."""

from typing import Any

from sortal.messages import Messages, number, percent
from sortal.reporting.charts import bar_chart
from sortal.reporting.page import render_page

_MOST_BARS, _FEWEST_ROWS, _MOST_CLASSES = 10, 20, 1_000


def audit_page(summary: dict[str, Any], record: dict[str, Any], language: str | None = None) -> str:
    """The page for an audit's summary. `record` says how it was made, and comes from `provenance`."""
    say = Messages("audit", language)
    classes = [_with_flagged(found) for found in summary["classes"]]
    flagged = [found for found in classes if found["flagged"]]
    counts, shares = _largest(flagged, "flagged"), _largest([c for c in flagged if c["rows"] >= _FEWEST_ROWS], "share")
    charts = [
        counts and bar_chart(say("chart_rows"), counts, lambda rows: number(rows, 0, say.language)),
        shares and bar_chart(say("chart_shares", n=_FEWEST_ROWS), shares, lambda s: percent(s, 1, say.language)),
    ]
    values = {"audit": summary, "classes": classes[:_MOST_CLASSES], "charts": list(filter(None, charts))}
    return render_page("audit", language, record=record, **values)


def _with_flagged(found: dict[str, Any]) -> dict[str, Any]:
    """A class with its flagged rows, and their share of its judged rows if it has any."""
    flagged, judged = found["suspect"] + found["replace"], found["rows"] - found["unjudged"]
    return found | {"flagged": flagged, "share": flagged / judged if judged else None}


def _largest(classes: list[dict[str, Any]], measure: str) -> list[tuple[str, float]]:
    largest = sorted(classes, key=lambda found: -found[measure])[:_MOST_BARS]
    return [(found["name"] or found["code"], found[measure]) for found in largest]
