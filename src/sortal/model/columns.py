"""The one batch function: texts in, result columns out. The command, the library, the server and Spark all call it."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sortal.core import Array, in_order
from sortal.errors import InputError
from sortal.model.classifier import Answers, Classifier, Ranking, sliced
from sortal.model.memo import Memo, Results
from sortal.model.reasons import reason_cells
from sortal.model.statuses import LEAST_NAMED, STATUSES, rounded_confidence
from sortal.scorers.protocol import RIVALS_WIDTH
from sortal.tables import Source, texts_of, with_columns
from sortal.tables.totals import total_cells, total_rows

MOST_TOP = 50
_BATCH_ROWS = 1 << 15
_OPTIONAL_COLUMN = re.compile(r"sortal_((code|name|confidence)_\d+|words|rule)")
_ITEM_COLUMNS, _DECISION_COLUMNS = (
    ("sortal_item", "sortal_item_text"),
    ("sortal_decided", "sortal_reviewer", "sortal_time"),
)
_OLD_AUDIT_COLUMNS = {"sortal_name": "sortal_suggestion_name", "sortal_confidence": "sortal_suggestion_confidence"}


@dataclass(frozen=True)
class Choices:
    """The options of `classify`."""

    level: int | None = None
    min_confidence: float | None = None  # By default, the model's own.
    top: int = 1
    explain: bool = False
    language: str | None = None
    decide: Callable[[pa.Array], Answers] | None = None  # In place of the threshold: a promise's way to answer.
    more: Callable[[pa.Array], dict[str, pa.Array]] | None = None  # Further columns, from the texts.

    def __post_init__(self) -> None:
        if not isinstance(self.top, int | np.integer) or not 1 <= self.top <= MOST_TOP:
            raise InputError(f"`top=` is a number of answers from 1 to {MOST_TOP}, not {self.top}.")


def result_columns(classifier: Classifier, texts: pa.Array, choices: Choices) -> dict[str, pa.Array]:
    """The `sortal_*` columns for a string array with no nulls.

    A text such as "Subtotal" is no item, and is answered as an empty text is: `unknown`, with no code and no guess.
    """
    return _columns(classifier, _emptied(texts, total_cells(texts)), choices, partial(_results, classifier, choices))


def _results(classifier: Classifier, choices: Choices, texts: pa.Array) -> Results:
    """The arrays of `Answers`; then with `top` those of `Ranking`; and last with `explain` the reasons."""
    return sliced(partial(_slice_results, classifier, choices), texts)


def _slice_results(classifier: Classifier, choices: Choices, texts: pa.Array) -> Results:
    most = max(choices.top, RIVALS_WIDTH if choices.explain else 1)
    if choices.decide and most == 1:
        return choices.decide(texts)
    scored, level = classifier.scored(texts, most), choices.level
    answers = choices.decide(texts) if choices.decide else classifier.answers(scored, level, choices.min_confidence)
    results = *answers, *(classifier.ranked(scored, level, choices.top) if choices.top > 1 else ())
    if not choices.explain:
        return results
    rivals = scored.wider if most == RIVALS_WIDTH and not scored.overrides else None
    return *results, reason_cells(classifier, texts, _shown(answers), rivals).to_numpy(zero_copy_only=False)


def _shown(answers: Answers) -> Array:
    return np.where(answers.codes >= 0, answers.codes, answers.guesses)


def _columns(
    classifier: Classifier, texts: pa.Array, choices: Choices, results_of: Callable[[pa.Array], Results]
) -> dict[str, pa.Array]:
    tree, names, results = classifier.taxonomy, classifier.taxonomy.names_in(choices.language), results_of(texts)
    answers, others = Answers(*results[: len(Answers._fields)]), results[len(Answers._fields) :]
    shown = _shown(answers)
    columns = {
        "sortal_code": _taken(tree.codes, answers.codes),
        "sortal_name": _taken(names, np.where((answers.codes >= 0) | (answers.confidences >= LEAST_NAMED), shown, -1)),
        "sortal_level": pa.array(tree.levels[shown], mask=shown < 0),
        "sortal_confidence": _confidences(answers.confidences),
        "sortal_status": _taken(pa.array(STATUSES), answers.statuses),
        "sortal_guess": _taken(tree.codes, answers.guesses),
    }
    if classifier.rules:
        columns["sortal_rule"] = _taken(classifier.rules.names, answers.rules)
    if choices.top > 1:
        ranking = Ranking(*others[:2])
        for at in range(1, ranking.nodes.shape[1]):
            nodes = ranking.nodes[:, at]
            columns[f"sortal_code_{at + 1}"] = _taken(tree.codes, nodes)
            columns[f"sortal_name_{at + 1}"] = _taken(names, nodes)
            columns[f"sortal_confidence_{at + 1}"] = _confidences(ranking.confidences[:, at], nodes >= 0)
    if choices.explain:
        columns["sortal_words"] = pa.array(others[-1], pa.string())
    return columns | (choices.more(texts) if choices.more else {})


def classified_batch(
    classifier: Classifier,
    text: Sequence[str],
    choices: Choices,
    batch: pa.RecordBatch,
    totals: Array | None = None,
    memo: Memo | None = None,
) -> pa.RecordBatch:
    """A batch with its result columns. `totals` marks the rows that are no items; by default their own words do."""
    checked = bool(choices.explain or choices.more or classifier.has_encoder)  # The tokeniser is safe on bad UTF-8.
    texts = _emptied(texts_of(batch, text, checked), total_rows(batch, text) if totals is None else totals)
    columns = _columns(classifier, texts, choices, memo or partial(_results, classifier, choices))
    return with_columns(_without_earlier_results(batch), columns)


def classified(
    classifier: Classifier,
    source: Source,
    text: Sequence[str],
    choices: Choices,
    threads: int | None = None,
    totals: Array | None = None,
) -> Iterator[pa.RecordBatch]:
    """Every row of a table, in order, with its result columns. `totals` holds the numbers of rows that are no items."""
    memo = Memo(partial(_results, classifier, choices))

    def parts() -> Iterator[tuple[int, pa.RecordBatch]]:
        start = 0
        for batch in source.batches():
            for at in range(0, len(batch) or 1, _BATCH_ROWS):
                yield start + at, batch.slice(at, _BATCH_ROWS)
            start += len(batch)

    def work(part: tuple[int, pa.RecordBatch]) -> pa.RecordBatch:
        start, batch = part
        marked = None if totals is None else np.isin(np.arange(start, start + len(batch)), totals, kind="table")
        return classified_batch(classifier, text, choices, batch, marked, memo)

    return in_order(work, parts(), threads)


def _emptied(texts: pa.Array, chosen: Array) -> pa.Array:
    return pc.if_else(chosen, pa.scalar("", texts.type), texts) if chosen.any() else texts


def _without_earlier_results(batch: pa.RecordBatch) -> pa.RecordBatch:
    """A batch without what an earlier `classify` and its review said of the old codes. Other commands' columns stay."""
    names = batch.schema.names
    stale = list(filter(_OPTIONAL_COLUMN.fullmatch, names))
    if "sortal_item_guess" not in names:  # With it, the item columns are those of `match`.
        stale += _ITEM_COLUMNS
    results = [name for name in names if name in ("sortal_status", "sortal_verdict")]
    if results[-1:] == ["sortal_status"]:  # A review's decisions are about the last result before them.
        stale += _DECISION_COLUMNS
    if results[-1:] == ["sortal_verdict"] and "sortal_suggestion_name" not in names:
        batch = batch.rename_columns([_OLD_AUDIT_COLUMNS.get(name, name) for name in names])
    return batch.drop_columns([name for name in stale if name in names])


def _confidences(values: Array, present: Array | None = None) -> pa.Array:
    return pa.array(rounded_confidence(values), mask=None if present is None else ~present)


def _taken(values: pa.Array, indices: Array) -> pa.Array:
    return values.take(pa.array(indices, mask=indices < 0))
