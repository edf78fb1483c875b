"""A comparison of methods, as a table for the terminal and as a page. It reads what `compare --json` prints."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from markupsafe import Markup

from sortal.evaluation.summary import aligned
from sortal.messages import Messages, number, percent
from sortal.reporting.charts import Axis, bar_chart, line_chart
from sortal.reporting.page import render_page

Summary = dict[str, Any]
Result = dict[str, Any]
Column = tuple[str, Callable[[Result], str]]

_STOPS = ("time limit", "memory limit", "failed")


class ComparisonView:
    """The table and the sentences of one comparison, in English or Portuguese."""

    def __init__(self, summary: Summary, language: str = "en") -> None:
        self.summary, self.say, self.job = summary, Messages("compare", language), summary["job"]
        self.number, self.percent = partial(number, language=language), partial(percent, language=language)
        self.finished = [result for result in summary["methods"] if result["status"] == "done"]

    def title(self, result: Result) -> str:
        return self.say("method_" + result["method"].replace("++", "_plus").replace("-", "_"))

    def table(self) -> tuple[list[str], list[list[str]]]:
        """Headings, and a row for each method."""
        own = {"audit": self._audit_columns, "cluster": self._cluster_columns}.get(self.job, self._coding_columns)
        columns: list[Column] = [(self.say("method"), lambda result: result["method"]), *own()]
        columns.append((self.say("peak_mb"), lambda result: self.number(_megabytes(result))))
        rows = [[write(result) for _, write in columns] for result in self.summary["methods"]]
        for row, result in zip(rows, self.summary["methods"], strict=True):
            row[1] = row[1] if result["status"] == "done" else self._stop(result["status"])
        return [heading for heading, _ in columns], rows

    def conditions(self) -> str:
        """What was compared, and on how many rows."""
        given = self.summary
        scored = self.say(
            "job_" + self.job.replace("-", "_"), n=given["input_rows"], k=given["k"], scored=given["rows"]
        )
        searched = given["validation_rows"] and given["search_limit"]
        return f"{scored} {self.say('searched', n=given['validation_rows']) if searched else self.say('defaults')}"

    def notes(self) -> list[str]:
        """Everything that qualifies a figure."""
        notes, names = [], {result["method"] for result in self.summary["methods"]}
        if self.summary["planted"]:
            notes.append(self.say("planted", n=self.summary["planted"]))
        if names & {"embedding", "one-class-svm"} and not self.summary["word_vectors"]:
            notes.append(self.say("own_vectors"))
        return notes + [note for result in self.summary["methods"] for note in self._stops(result)]

    def setting(self, setting: dict[str, Any]) -> str:
        words = {True: self.say("yes"), False: self.say("no")}
        return ", ".join(
            f"{key}={words[value] if isinstance(value, bool) else value}" for key, value in setting.items()
        )

    def score(self, value: float | None) -> str:
        """A figure of the kind that this job is judged by."""
        return self.number(value, 3) if self.job in ("audit", "cluster") else self.percent(value)

    def charts(self) -> list[Markup]:
        key, name = {"audit": ("f1", "F1"), "cluster": ("ami", "AMI")}.get(self.job, ("accuracy", self.say("accuracy")))
        seconds = partial(self.number, decimals=2)
        charts = [self._bars(name, key, self.score, 1), self._bars(self.say("seconds"), "seconds", seconds)]
        if curves := {result["method"]: result["roc"] for result in self.finished if result.get("roc")}:
            share = partial(self.percent, decimals=0)
            across = Axis(self.say("right_labels_flagged"), write=share)
            up = Axis(self.say("wrong_labels_flagged"), write=share)
            charts.append(line_chart("ROC", curves, across, up, diagonal=True))
        return [chart for chart in charts if chart]

    def _bars(self, title: str, key: str, write: Callable[[float], str], most: float | None = None) -> Markup:
        bars = [(result["method"], result[key]) for result in self.finished if result[key] is not None]
        return bar_chart(title, bars, write, most) if bars else Markup()

    def _stop(self, status: str) -> str:
        return self.say("stop_" + status.replace(" ", "_"))

    def _stops(self, result: Result) -> list[str]:
        name, notes = result["method"], []
        if result["search"] in _STOPS:
            notes.append(
                self.say("search_stopped", method=name, stop=self._stop(result["search"]), n=len(result["trials"]))
            )
        if result["status"] in _STOPS:
            cause = {
                "time limit": f"{self.summary['time_limit']:g} s",
                "memory limit": f"{self.number(self.summary['memory_limit'] / 2**20)} MB",
            }.get(result["status"], result["message"].rstrip("."))
            notes.append(f"{name} {self._stop(result['status'])}: {cause}.")
        return notes

    def _figure(self, heading: str, key: str, decimals: int | None = None) -> Column:
        """A percentage, or a number with so many decimals."""
        write = self.percent if decimals is None else partial(self.number, decimals=decimals)
        return heading, lambda result: write(result.get(key))

    def _by_level(self, name: str, key: str) -> list[Column]:
        def write(level: int, result: Result) -> str:
            return self.score(result["levels"][level][key] if result.get("levels") else None)

        depth, word = self.summary["depth"], self.say("level")
        return [(f"{name}, {word} {at + 1}" if depth > 1 else name, partial(write, at)) for at in range(depth)]

    def _gap(self, result: Result) -> str:
        if "gap" not in result:
            return self.number(None)
        gap, margin = (self.number(100 * result[key], 1) for key in ("gap", "gap_margin"))
        return f"{'+' * (result['gap'] > 0)}{gap} ± {margin}"

    def _coding_columns(self) -> list[Column]:
        return [
            *self._by_level(self.say("accuracy"), "accuracy"),
            (self.say("against_sortal"), self._gap),
            (
                self.say("macro_f1"),
                lambda result: self.percent(result["levels"][-1]["macro_f1"] if "levels" in result else None),
            ),
            self._figure(self.say("train_s"), "train_seconds", 2),
            self._figure(self.say("classify_s"), "predict_seconds", 2),
        ]

    def _audit_columns(self) -> list[Column]:
        return [
            self._figure(self.say("f1"), "f1", 3),
            self._figure(self.say("precision"), "precision"),
            self._figure(self.say("recall"), "recall"),
            self._figure(self.say("avg_precision"), "average_precision", 3),
            self._figure(self.say("roc_auc"), "roc_auc", 3),
            self._figure(self.say("errors_before"), "errors_before"),
            self._figure(self.say("after_repair"), "errors_after"),
            self._figure(self.say("repairs_right"), "repairs_right"),
            self._figure(self.say("seconds"), "seconds", 2),
        ]

    def _cluster_columns(self) -> list[Column]:
        return [
            *self._by_level("AMI", "ami"),
            self._figure(self.say("clusters"), "clusters", 0),
            self._figure(self.say("largest"), "largest"),
            self._figure(self.say("left_out"), "left_out"),
            self._figure(self.say("seconds"), "seconds", 2),
        ]


def comparison_text(summary: Summary) -> str:
    view = ComparisonView(summary)
    headings, rows = view.table()
    lines = list(aligned([headings, *rows], left=1))
    settings = [f"{r['method']}: {view.setting(r['setting'])}" for r in summary["methods"] if r["setting"]]
    return "\n\n".join("\n".join(part) for part in ([view.conditions()], lines, view.notes(), settings) if part)


def comparison_page(summary: Summary, files: Sequence[str], language: str = "en") -> str:
    return render_page("compare", language, summary=summary, files=files, view=ComparisonView(summary, language))


def _megabytes(result: Result) -> float | None:
    return result["peak_memory"] / 2**20 if result["peak_memory"] else None
