"""`Model`, the object that users hold, and `load`."""

from collections.abc import Sequence
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

import pyarrow as pa

from sortal.model import Choices, Coder, Rules, classified, open_model
from sortal.model.answer import Answer
from sortal.model.store import save_model
from sortal.tables import ReadOptions, Source, open_table

Columns = str | Sequence[str] | None


class Model(Coder):
    """A trained model, from `sortal.train` or `sortal.load`."""

    def ask(
        self, text: str, level: int | None = None, min_confidence: float = 0.5, language: str | None = None
    ) -> Answer:
        """The answer for one text, with its path, runners-up and deciding words."""
        return Answer(self, text, level, min_confidence, language)

    def classify(
        self,
        data: Any,
        *,
        text: Columns = None,
        level: int | None = None,
        min_confidence: float = 0.5,
        top: int = 1,
        explain: bool = False,
        rules: Any = None,
        language: str | None = None,
        threads: int | None = None,
        sheet: str | None = None,
        encoding: str | None = None,
    ) -> Any:
        """The table with the `sortal_*` columns added. A path or a list of texts gives an Arrow table."""
        source, columns = open_texts(data, text, ReadOptions(sheet, encoding))
        choices = Choices(level, min_confidence, top, explain, language)
        batches = classified(self.with_rules(rules), source, columns, choices, threads)
        return source.give_back(pa.Table.from_batches(list(batches)))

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
    names = [text] if isinstance(text, str) else list(text or ())
    source = open_table(data, names or ["text"], options)
    return source, source.text_columns(names)
