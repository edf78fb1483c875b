"""An evaluation's figures, and how they read as plain text."""

from collections.abc import Iterator, Sequence
from typing import Any

from sortal.messages import Messages, number, percent

UNLABELLED = "unlabelled"  # A key of `left_out`. Any other key is a column that marks rows to leave out.
_SHOWN, _RULES_SHOWN, _LONGEST_NAME = 5, 20, 44


class Evaluation(dict[str, Any]):
    """The figures of `evaluate --json`, by key. `print` gives the summary that the command shows."""

    @property
    def accuracy(self) -> float:
        """The share of rows that get their exact label."""
        return float(self["accuracy"])

    @property
    def notes(self) -> list[str]:
        """What a reader must know about the rows behind the figures."""
        return self.notes_in("en")

    def notes_in(self, language: str) -> list[str]:
        say, unseen, money = Messages("evaluation", language), self["unseen"], self.get("money")
        column, weighted, notes = self.get("label", "label"), self.get("weighted"), []
        if money and money["rows"] < self["rows"]:
            figures = {
                "share": percent(money["rows"] / self["rows"], 1, language),
                "total": number(money["total"], 2, language),
            }
            notes.append(say("few_amounts", n=money["rows"], column=repr(money.get("column", "amount")), **figures))
        if column != "label" or weighted:
            notes.append(say("true_labels", column=repr(column)))
        if self.get("trained_on_file"):
            notes.append(say("trained_on_file"))
        if weighted:
            notes.append(say("weighted"))
        if unseen["rows"]:
            examples = ", ".join(repr(label[:_LONGEST_NAME]) for label in unseen["examples"][:3])
            notes.append(say("unseen", n=unseen["rows"], examples=examples))
        for name, rows in self["left_out"].items():
            if rows:
                notes.append(
                    say("unlabelled", n=rows) if name == UNLABELLED else say("excluded", n=rows, column=repr(name))
                )
        return notes

    def __str__(self) -> str:
        sections = self._headline(), self._levels(), self._coverage(), self._confusions(), self._rules()
        return "\n\n".join(filter(None, map("\n".join, sections)))

    def _headline(self) -> Iterator[str]:
        yield f"Accuracy: {_with_interval(self)} on {self['rows']:,} rows, for the exact label. Intervals are 95%."
        if "money" in self:
            yield f"Money coded right: {_with_interval(self['money'])} of {self['money']['total']:,.0f}."
        usual = self["default"]
        yield f"By default, classify codes {usual['answered']:.1%} of the rows" + (
            f", and {usual['precision']:.1%} of those codes are right." if usual["answered"] else "."
        )
        yield from self.notes

    def _levels(self) -> Iterator[str]:
        rows = [
            [str(level["level"]), f"{level['rows']:,}", _with_interval(level), f"{level['macro_f1']:.3f}"]
            + [f"{level['top_5']:.1%}", f"{level['calibration_error']:.3f}"]
            + ([_with_interval(level["money"])] if "money" in level else [])
            for level in self["levels"]
        ]
        headings = ["Level", "Rows", "Accuracy", "Macro F1", "Top 5", "Calibration error", "Money right"]
        return aligned([headings[: len(rows[0])], *rows])

    def _coverage(self) -> Iterator[str]:
        level = self["levels"][-1]
        rows = [
            [f"{point['min_confidence']:g}", f"{point['answered']:.1%}", f"{point['precision']:.1%}"]
            for point in level["coverage"]
            if point["min_confidence"] in (0.5, 0.7, 0.9)
        ]
        if rows:
            yield from aligned([["Confidence from", f"Answered at level {level['level']}", "Right"], *rows])

    def _confusions(self) -> Iterator[str]:
        pairs = self["levels"][-1]["confusions"][:_SHOWN]
        if rows := [[_named(pair["true"]), _named(pair["guess"]), f"{pair['rows']:,}"] for pair in pairs]:
            yield from aligned([["Most confused", "Taken for", "Rows"], *rows], 2)

    def _rules(self) -> Iterator[str]:
        fired = [rule for rule in self["rules"] if rule["fired"]]
        if self["rules"]:
            yield f"Rules that fired: {len(fired):,} of {len(self['rules']):,}. The JSON and the report list them all."
        rows = [
            [_short(rule["name"]), f"{rule['fired']:,}", "" if (right := rule["precision"]) is None else f"{right:.1%}"]
            for rule in fired[:_RULES_SHOWN]
        ]
        if rows:
            yield from aligned([["Rule", "Fired", "Right"], *rows], 1)


def aligned(rows: Sequence[Sequence[str]], left: int = 0) -> Iterator[str]:
    """Lines of a table. The first `left` columns are set left, and the others right."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        cells = (cell.ljust(widths[at]) if at < left else cell.rjust(widths[at]) for at, cell in enumerate(row))
        yield "  ".join(cells).rstrip()


def _with_interval(figures: dict[str, Any]) -> str:
    low, high = figures["interval"]
    return f"{percent(figures['accuracy'])} ({percent(low)} to {percent(high)})"


def _named(node: dict[str, str]) -> str:
    return _short(node["code"] if node["name"] == node["code"] else f"{node['code']} {node['name']}")


def _short(name: str) -> str:
    name = " ".join(name.split())
    return name if len(name) <= _LONGEST_NAME else name[: _LONGEST_NAME - 1] + "…"
