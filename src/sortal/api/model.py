"""`Model`, the object that users hold, and `load`."""

from collections.abc import Sequence
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

import pyarrow as pa

from sortal.api.classifying import checked_sample, completed, without_stale
from sortal.errors import InputError
from sortal.evaluation import CheckedTable, Evaluation, evaluate
from sortal.learner import Progress
from sortal.model import Choices, Coder, Rules, classified, open_model
from sortal.model.answer import Answer
from sortal.model.labelled import with_labels
from sortal.model.store import save_model
from sortal.tables import ReadOptions, Source, column_names, open_table, texts_of

Columns = str | Sequence[str] | None


class Model(Coder):
    """A trained model, from `sortal.train` or `sortal.load`."""

    def ask(
        self, text: str, level: int | None = None, min_confidence: float = 0.5, language: str | None = None
    ) -> Answer:
        """The answer for one text, with its path, runners-up and deciding words."""
        if not isinstance(text, str):
            if isinstance(text, list | tuple):
                raise InputError("`ask` takes one text. For several, use `classify`.")
            text = texts_of(open_table([text]).read(), ["text"])[0].as_py()
        return Answer(self, text, level, min_confidence, language)

    def classify(
        self,
        data: Any,
        *,
        text: Columns = None,
        level: int | None = None,
        min_confidence: float | None = None,
        precision: float | None = None,
        checked: Any = None,
        label: str | None = None,
        top: int = 1,
        explain: bool = False,
        rules: Any = None,
        catalogue: Any = None,
        encoder: str | None = None,
        language: str | None = None,
        threads: int | None = None,
        sheet: str | None = None,
        encoding: str | None = None,
    ) -> Any:
        """The table with the `sortal_*` columns added. A path or a list of texts gives an Arrow table.

        A code needs `min_confidence`, by default 0.5. Or else promise a `precision`, from a `checked` random sample.
        """
        options, model = ReadOptions(sheet, encoding), self.with_rules(rules).with_encoder(encoder)
        source, columns = open_texts(data, text, options)
        sample = checked_sample(min_confidence, precision, checked, text, label, options)
        choices = Choices(level, 0.5 if min_confidence is None else min_confidence, top, explain, language)
        choices = completed(choices, model, precision, sample, catalogue, options)
        batches = map(without_stale, classified(model, source, columns, choices, threads))
        return source.give_back(pa.Table.from_batches(list(batches)))

    def evaluate(
        self,
        data: Any,
        labels: Sequence[Any] | None = None,
        *,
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
        return evaluate(self.with_rules(rules).with_encoder(encoder), table, level, amount, language, threads, progress)

    def with_encoder(self, name: str | None) -> "Model":
        """The same model, helped by a sentence encoder. Needs the extra `semantic`."""
        if not name:
            return self
        from sortal.model.meaning import with_encoder

        return load(with_encoder(self, name))

    def with_rules(self, rules: Any) -> "Model":
        """The same model, with a table of rules in place of any that it carries."""
        return self if rules is None else replace(self, rules=Rules.read(rules, self.taxonomy))

    def save(self, path: str | Path) -> None:
        """Write the model as one file, whole or not at all."""
        save_model(self, path)


def load(model: str | Path | Coder = "hs") -> Model:
    """Open a model file, or "hs", the built-in Harmonized System."""
    coder = open_model(model)
    return (
        coder
        if isinstance(coder, Model)
        else Model(**{field.name: getattr(coder, field.name) for field in fields(coder)})
    )


def open_texts(data: Any, text: Columns, options: ReadOptions) -> tuple[Source, list[str]]:
    """A table, and the columns that make up its text."""
    names = column_names(text)
    source = open_table(data, names or ["text"], options)
    return source, source.text_columns(names)
