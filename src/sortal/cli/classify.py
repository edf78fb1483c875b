"""`sortal classify`."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from sortal.cli import options as o
from sortal.cli.console import language_of, load_model, progress_bars, say, say_written

if TYPE_CHECKING:
    from sortal.evaluation import Checked, Promise
    from sortal.tables import Source

MinConfidence = Annotated[
    float | None, Option(metavar="C", help="Give a code only at this confidence or more. Default: 0.5.")
]
Precision = Annotated[
    float | None, Option(metavar="P", help="Promise that this share of the answers is right. Needs --checked.")
]
Catalogue = Annotated[
    Path | None, Option("--catalogue", "--catalog", metavar="FILE", help="Add the nearest item of this catalogue.")
]


def command(
    files: o.Files,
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
    loaded = load_model(model, threads).with_rules(rules)
    from sortal.api import open_texts
    from sortal.api.classifying import checked_sample, completed, without_stale
    from sortal.evaluation import Promise
    from sortal.model import Choices, classified
    from sortal.tables import ReadOptions, open_output
    from sortal.tables.files import files_in

    options, counts = ReadOptions(sheet, encoding), _Counts()
    sample = checked_sample(min_confidence, precision, checked, text, label, options)
    source, columns = open_texts(files, text, options)
    choices = Choices(level, 0.5 if min_confidence is None else min_confidence, top, explain, language_of(language))
    inputs = [file for path in (rules, checked, catalogue) if path for file in files_in(path)]
    with open_output(output, source, exact=exact, inputs=[model, *inputs]) as writer, progress_bars() as progress:
        loaded = loaded.with_encoder(encoder)
        choices = completed(choices, loaded, precision, sample, catalogue, options)
        progress.begin("Classifying", _rows_if_cheap(source))
        for batch in classified(loaded, source, columns, choices, threads, plain=False):
            writer.write(without_stale(batch))
            counts.add(batch)
            progress.advance(len(batch))
    say_written(writer, output)
    for line in counts.lines():
        say(line)
    if sample and isinstance(choices.decide, Promise):
        say("\n".join(_promised(choices.decide, sample, loaded.level(level))))


class _Counts:
    """The rows of each status, and the answers at each level."""

    def __init__(self) -> None:
        self._statuses, self._levels = Counter[str](), Counter[int]()

    def add(self, batch: Any) -> None:
        for counts, column in (
            (self._statuses, batch["sortal_status"]),
            (self._levels, batch["sortal_level"].filter(batch["sortal_code"].is_valid())),
        ):
            counts.update({count["values"]: count["counts"] for count in column.value_counts().to_pylist()})

    def lines(self) -> Iterator[str]:
        if rows := self._statuses.total():
            statuses = (f"{status} {count:,} ({count / rows:.1%})" for status, count in self._statuses.most_common())
            levels = ", ".join(f"{count / rows:.1%} at level {level}" for level, count in sorted(self._levels.items()))
            yield f"Status: {', '.join(statuses)}."
            yield f"Answered {self._levels.total() / rows:.1%} of the rows{': ' if levels else ''}{levels}."


def _promised(promise: "Promise", sample: "Checked", asked: int) -> Iterator[str]:
    yield (
        f"Promise: at least {100 * promise.precision:g}% of the answers are right, with 95% confidence, "
        f"if {sample.name} is a random sample of the same source."
    )
    yield (
        f"Of its {promise.checked:,} checked rows, {promise.answered:,} are answered and {promise.wrong:,} of those "
        f"are wrong, by its column {sample.column!r}."
    )
    if sample.unfilled:
        yield f"Its {sample.unfilled:,} unchecked rows were left out. The promise fails if they are the harder ones."
    if promise.level < asked:
        yield f"It was checked to level {promise.level}, so no answer goes deeper."


def _rows_if_cheap(source: "Source") -> int | None:
    """A text file would have to be read through to count its rows."""
    knows = source.paths and all(path.suffix.lower() in (".parquet", ".xlsx") for path in source.paths)
    return source.rows if knows else None
