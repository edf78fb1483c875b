"""From a request's bytes to a response's, through the batch function that `classify` uses."""

import io
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache, partial
from pathlib import Path
from typing import Any

import pyarrow as pa
from fastapi import HTTPException
from pydantic import ValidationError
from pydantic_core import to_json

from sortal.core import in_order
from sortal.errors import InputError
from sortal.evaluation import Checked, Promise, promise
from sortal.messages import Messages
from sortal.model import Choices, Classifier, Rules, result_columns
from sortal.tables.cells import TEXT, filled
from sortal.tables.json_writer import JsonWriter
from sortal.web.serve_schemas import ClassifyRequest

_EXPLAIN_COST = 9  # Explaining a text counts as this many more answers.
_FEW_TEXTS = 200  # Up to here Python writes JSON sooner than Arrow's kernels start.
_TEXTS_PER_THREAD = 4096  # A larger batch is shared between threads.
_EXAMPLE = '{"texts": ["green coffee"]}'


@dataclass(frozen=True, eq=False)
class Service:
    """A served model. `checked` is the sample behind `precision`, and `items` adds the columns of `match`."""

    model: Classifier
    language: str
    max_texts: int
    max_bytes: int
    threads: int | None = None
    checked: Checked | None = None
    items: Callable[[pa.Array], dict[str, pa.Array]] | None = None

    @property
    def name(self) -> str:
        """The model's name, without the folders of the server."""
        return Path(self.model.name).name

    @cached_property
    def say(self) -> Messages:
        return Messages("serve", self.language)

    def read(self, body: bytes) -> ClassifyRequest:
        try:
            asked = ClassifyRequest.model_validate_json(body)
        except ValidationError as error:
            problems = validation_message(error.errors(include_input=False), self.say)
            raise InputError(f"{problems} {self.say('body_shape', example=_EXAMPLE)}") from None
        most = max(self.max_texts // (asked.top + _EXPLAIN_COST * asked.explain), 1)
        if len(asked.texts) > most:
            raise HTTPException(413, self.say("too_many_with_options" if most < self.max_texts else "too_many", n=most))
        return asked

    def answer(self, asked: ClassifyRequest) -> bytes:
        model = self.model
        if asked.rules is not None:
            rules = [rule.model_dump() for rule in asked.rules]
            model = replace(model, rules=Rules.read(rules, model.taxonomy) if rules else None)
        texts, choices = filled(pa.array(asked.texts, TEXT)), self._choices(model, asked)
        parts = [texts.slice(start, _TEXTS_PER_THREAD) for start in range(0, len(texts), _TEXTS_PER_THREAD)]
        rows = in_order(partial(_rows, model, choices), parts, self.threads if len(parts) > 1 else 1)
        return b'{"model":%b,"results":[%b]}' % (to_json(self.name), b",".join(rows))

    def is_quick(self, asked: ClassifyRequest) -> bool:
        """Whether answering takes little more time than handing the work to a thread."""
        plain = not (asked.rules or asked.precision or asked.explain or self.model.has_encoder)
        return plain and len(asked.texts) * asked.top <= _FEW_TEXTS

    def warm_up(self) -> None:
        """Take every path once, on the real model, so that no request waits for the compiler."""
        tree = self.model.taxonomy
        names = [*tree.names[:3].to_pylist(), "xyzzyq 12", None]
        rules = [{"keyword": "xyzzyq", "code": tree.codes[0].as_py()}]
        for texts in (names[:1], names, names * (_FEW_TEXTS // 2)):
            for options in ({}, {"top": 3, "explain": True}, {"rules": rules, "top": 2, "explain": True}):
                self.answer(ClassifyRequest.model_validate({"texts": texts, **options}))
        tree.names_in("pt")
        if self.checked:
            self.checked.nodes(tree)  # A sample of another taxonomy is refused now, and not at each request.
            self.model.by_level(self.checked.texts)

    def _choices(self, model: Classifier, asked: ClassifyRequest) -> Choices:
        language = asked.language or self.language
        choices = Choices(asked.level, asked.min_confidence, asked.top, asked.explain, language, more=self.items)
        if asked.precision is None:
            return choices
        if asked.min_confidence is not None:
            raise InputError(self.say("two_thresholds"))
        if self.checked is None:
            raise InputError(self.say("no_checked_sample"))
        promised = _promise(self, model, asked.precision, asked.level)
        return replace(choices, level=promised.level, decide=promised)


@lru_cache(maxsize=32)
def _promise(service: Service, model: Classifier, precision: float, level: int | None) -> Promise:
    assert service.checked is not None
    return promise(model, service.checked, precision, level)


def validation_message(errors: Sequence[Mapping[str, Any]], say: Messages) -> str:
    """Pydantic's first few complaints as sentences, such as `texts[2]: Input should be a valid string.`"""
    sentences = []
    for error in errors[:5]:
        place = "".join(f"[{step}]" if isinstance(step, int) else f".{step[:60]}" for step in error["loc"])
        key = f"invalid_{error['type']}"
        problem = say(key if key in say else "invalid_value", **error.get("ctx", {}))
        sentences.append(f"{place.removeprefix('.query').lstrip('.')}: {problem}.".removeprefix(": "))
    return " ".join(sentences)


def _rows(model: Classifier, choices: Choices, texts: pa.Array) -> bytes:
    """The results as JSON objects, with commas between them."""
    few = len(texts) <= _FEW_TEXTS
    columns = result_columns(model, texts, choices)
    if few:
        rows = zip(*(column.to_pylist() for column in columns.values()), strict=True)
        return to_json([dict(zip(columns, row, strict=True)) for row in rows])[1:-1]
    lines = io.BytesIO()
    JsonWriter(lines, None).write(pa.record_batch(columns))
    return lines.getvalue()[:-1].replace(b"\n", b",")
