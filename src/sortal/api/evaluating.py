"""`evaluate`: a model's accuracy on labelled rows."""

from collections.abc import Sequence
from typing import Any

from sortal.api.model import ModelSource, classifier_of
from sortal.core import Progress
from sortal.evaluation import CheckedTable, Evaluation
from sortal.evaluation import evaluate as evaluate_classifier
from sortal.model.labelled import with_labels
from sortal.tables import Columns, ReadOptions


def evaluate(
    data: Any,
    labels: Sequence[Any] | None = None,
    *,
    model: ModelSource = "hs",
    text: Columns = None,
    label: str | None = None,
    level: int | None = None,
    amount: str | None = None,
    rules: Any = None,
    encoder: str | None = None,
    language: str | None = None,
    threads: int | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
    progress: Progress | None = None,
) -> Evaluation:
    """The figures of `evaluate --json`, as a dict. `data` is a labelled table, or texts with their `labels`."""
    data = with_labels(data, labels, text)
    table = CheckedTable(data, text, label, ReadOptions(sheet, encoding), labels_will_do=True)
    return evaluate_classifier(classifier_of(model, rules, encoder), table, level, amount, language, threads, progress)
