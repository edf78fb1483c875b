"""The page of `audit --report`."""

from typing import Any

from sortal.reporting.charts import bar_chart
from sortal.reporting.page import number, percent, render

_MOST_BARS, _FEWEST_ROWS, _MOST_CLASSES = 10, 20, 1_000
_TITLES = {
    "en": ("Audit of the labels", "Most rows flagged", "Highest error rates, in classes of 20 rows or more"),
    "pt": ("Auditoria dos códigos", "Mais linhas apontadas", "Maiores taxas de erro, em classes de 20 linhas ou mais"),
}


def audit_page(summary: dict[str, Any], source: str, language: str = "en") -> str:
    """The page for an audit's summary."""
    title, by_rows, by_rate = _TITLES[language]
    flagged = [found for found in summary["classes"] if found["suspect"] + found["replace"]]
    counts = _largest([(_name(found), found["suspect"] + found["replace"]) for found in flagged])
    rates = _largest([(_name(found), found["error_rate"]) for found in flagged if found["rows"] >= _FEWEST_ROWS])
    charts = [
        counts and bar_chart(by_rows, counts, lambda rows: number(rows, 0, language)),
        rates and bar_chart(by_rate, rates, lambda rate: percent(rate, 1, language)),
    ]
    values: dict[str, Any] = {"source": source, "charts": list(filter(None, charts)), "most_classes": _MOST_CLASSES}
    return render("audit.html", title, language, audit=summary, **values)


def _name(found: dict[str, Any]) -> str:
    return str(found["name"] or found["code"])


def _largest(bars: list[tuple[str, float]]) -> list[tuple[str, float]]:
    return sorted(bars, key=lambda bar: -bar[1])[:_MOST_BARS]
