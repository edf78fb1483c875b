"""An evaluation's figures, and how they read as plain text."""

from collections.abc import Iterator, Sequence
from typing import Any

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
        unseen, left_out = self["unseen"], self["left_out"]
        examples = ", ".join(repr(label[:_LONGEST_NAME]) for label in unseen["examples"][:3])
        column, unlabelled = self.get("label", "label"), left_out[UNLABELLED]
        marked = {name: rows for name, rows in left_out.items() if name != UNLABELLED}
        notes = {
            f"The true labels are those of the column {column!r}.": column != "label" or self.get("weighted"),
            "The model was trained on this file, so these figures flatter it.": self.get("trained_on_file"),
            "Rows count by their sortal_weight, so the figures describe the sample's source.": self.get("weighted"),
            f"Counted as misses: {unseen['rows']:,} rows whose label the model lacks ({examples}).": unseen["rows"],
            f"Left out: {unlabelled:,} rows with no true label.": unlabelled,
            **{f"Left out: {rows:,} rows that are true in {name!r}.": rows for name, rows in marked.items()},
        }
        return [note for note, applies in notes.items() if applies]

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
    return f"{figures['accuracy']:.1%} ({low:.1%} to {high:.1%})"


def _named(node: dict[str, str]) -> str:
    return _short(node["code"] if node["name"] == node["code"] else f"{node['code']} {node['name']}")


def _short(name: str) -> str:
    name = " ".join(name.split())
    return name if len(name) <= _LONGEST_NAME else name[: _LONGEST_NAME - 1] + "…"
