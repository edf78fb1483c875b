"""`sortal classify`."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from sortal.cli import options as o
from sortal.cli.console import call, say

MinConfidence = Annotated[
    float | None, Option(metavar="C", help="Give a code only at this confidence or more. Default: 0.5, or 0.75 for hs.")
]
Precision = Annotated[
    float | None, Option(metavar="P", help="Promise that this share of the answers is right. Needs --checked.")
]
Catalogue = Annotated[
    Path | None, Option("--catalogue", "--catalog", metavar="FILE", help="Add each row's item, as match does.")
]


def command(
    data: o.Files,
    output: o.Output,
    model: o.ModelName = "hs",
    level: o.Level = None,
    min_confidence: MinConfidence = None,
    precision: Precision = None,
    checked: o.Checked = None,
    top: Annotated[int, Option(metavar="K", help="Add the runners-up, to make K answers in all.")] = 1,
    explain: Annotated[bool, Option("--explain", help="Add the words that decided.")] = False,
    rules: o.RulesFile = None,
    catalogue: Catalogue = None,
    encoder: o.Encoder = None,
    language: o.Language = None,
    text: o.Text = None,
    label: Annotated[str | None, Option(metavar="COL", help="The column of true codes in the checked file.")] = None,
    threads: o.Threads = None,
    sheet: o.Sheet = None,
    encoding: o.Encoding = None,
    exact: o.Exact = False,
) -> None:
    """Code every row of a table."""
    result = call("classify", locals())
    for line in _counts(result.summary):
        say(line)
    if "promise" in result.summary:
        say("\n".join(_promise(result.summary["promise"])))


def _counts(summary: dict[str, Any]) -> Iterator[str]:
    statuses, levels = Counter(summary["statuses"]), Counter(summary["levels"])
    if rows := statuses.total():
        by_status = (f"{status} {count:,} ({count / rows:.1%})" for status, count in statuses.most_common())
        by_level = ", ".join(f"{count / rows:.1%} at level {level}" for level, count in sorted(levels.items()))
        yield f"Status: {', '.join(by_status)}."
        yield f"Answered {levels.total() / rows:.1%} of the rows{': ' if levels else ''}{by_level}."


def _promise(promise: dict[str, Any]) -> Iterator[str]:
    yield (
        f"Promise: at least {100 * promise['precision']:g}% of the answers are right, with 95% confidence, "
        f"if {promise['sample']} is a random sample of the same source."
    )
    yield (
        f"Of its {promise['checked']:,} checked rows, {promise['answered']:,} are answered and {promise['wrong']:,} "
        f"of those are wrong, by its column {promise['column']!r}."
    )
    if unchecked := promise["unchecked"]:
        yield f"Its {unchecked:,} unchecked rows were left out. The promise fails if they are the harder ones."
    if promise["level"] < promise["level_asked"]:
        yield f"It was checked to level {promise['level']}, so no answer goes deeper."
