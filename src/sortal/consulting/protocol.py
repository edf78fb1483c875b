"""The OpenAI-compatible chat protocol: many questions in one request, and their answers out of an untrusted reply.

The user's message is a JSON object of numbered items, and the reply is an object with the same numbers.
"""

import hashlib
import json
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

Json = dict[str, Any]

_REQUEST_CHARACTERS = 20_000  # Of items. With the instructions and the reply, that fits a context of 8,192 tokens.
_CHARACTERS_PER_TOKEN = 3.5
_LONGEST_STRING = 200
_NUMBERED_OBJECT = re.compile(r'"(\d{1,4})"\s*:\s*(?=\{)')


class Prompt(NamedTuple):
    """One kind of question."""

    name: str
    instructions: str
    per_request: int  # The most questions in one request.
    answer_tokens: int  # Of a typical answer, for the estimate of cost.


class Question(NamedTuple):
    subject: str  # What it is about. A question with the same prompt and subject is never asked again.
    item: Json  # What the model is shown.
    fields: Json  # The JSON Schema of each field of the answer. The first is essential.


def digest(*values: Any) -> str:
    """A short hash of some JSON values."""
    return hashlib.sha256(json.dumps(values).encode()).hexdigest()[:32]


def packed(questions: Sequence[Question], most: int) -> Iterator[list[Question]]:
    """The questions in order, in groups that each fit one request."""
    group: list[Question] = []
    size = 0
    for question in questions:
        length = len(_compact(question.item))
        if group and (len(group) == most or size + length > _REQUEST_CHARACTERS):
            yield group
            group, size = [], 0
        group.append(question)
        size += length
    if group:
        yield group


def request_body(model: str, prompt: Prompt, questions: Sequence[Question]) -> Json:
    """A chat request with structured output. It sets no temperature or token limit, which some models refuse."""
    numbered = {str(number): question for number, question in enumerate(questions, 1)}
    schema = _object({number: _object(question.fields) for number, question in numbered.items()})
    return {
        "model": model,
        "messages": [
            {"role": "system", "content": prompt.instructions},
            {"role": "user", "content": _compact({number: question.item for number, question in numbered.items()})},
        ],
        "response_format": {
            "type": "json_schema",
            "json_schema": {"name": prompt.name, "strict": True, "schema": schema},
        },
    }


def estimated_tokens(prompt: Prompt, questions: Sequence[Question]) -> int:
    """About how many tokens these questions and their answers take, without any that the model spends on reasoning."""
    characters = sum(len(_compact(request_body("", prompt, group))) for group in packed(questions, prompt.per_request))
    return round(characters / _CHARACTERS_PER_TOKEN) + prompt.answer_tokens * len(questions)


def answers_in(completion: Any, fields: Sequence[Json]) -> list[Json | None]:
    """The answer to each question of a request, given its fields; or None where it is missing or invalid.

    Each numbered object is read by itself, so a reply that is cut off or wrapped in prose gives what it has.
    """
    content, found = _content(completion), {}
    for start in _NUMBERED_OBJECT.finditer(content):
        with suppress(ValueError, RecursionError):
            found[int(start[1])] = json.JSONDecoder().raw_decode(content, start.end())[0]
    return [_validated(found.get(number, {}), wanted) for number, wanted in enumerate(fields, 1)]


def tokens_in(completion: Any) -> int:
    """The tokens that a reply says it took, or 0."""
    with suppress(LookupError, TypeError, ValueError, OverflowError):
        return max(int(completion["usage"]["total_tokens"]), 0)
    return 0


def one_line(text: str) -> str:
    """Untrusted text, cut short and without control characters."""
    return " ".join("".join(c if c.isprintable() else " " for c in text[:_LONGEST_STRING]).split())


def _content(completion: Any) -> str:
    """The text of a reply, after any reasoning. A refusal has none."""
    with suppress(LookupError, TypeError, AttributeError):
        content: str = completion["choices"][0]["message"]["content"].rpartition("</think>")[2]
        return "" if "<think>" in content else content
    return ""


def _validated(answer: Json, fields: Json) -> Json | None:
    """The valid fields of an answer, or None if the first is not among them, or is an empty list."""
    valid = {}
    for name, schema in fields.items():
        with suppress(KeyError, ValueError):
            valid[name] = _value(answer[name], schema)
    return None if valid.get(next(iter(fields)), []) == [] else valid


def _value(value: Any, schema: Json) -> Any:
    value = str(value) if type(value) is int else value  # Models write a code of digits as a number.
    if "enum" in schema:
        if value in schema["enum"]:
            return value
    elif schema["type"] == "array" and isinstance(value, list):
        strings = (_value(item, schema["items"]) for item in value if type(item) in (str, int))
        return list(dict.fromkeys(filter(None, strings)))[: schema.get("maxItems")]
    elif schema["type"] == "string" and isinstance(value, str):
        return one_line(value) if any(map(str.isalnum, value)) else ""  # Small models copy the example's "...".
    raise ValueError(value)


def _object(properties: Json) -> Json:
    """Strict structured output demands that every property is required, and that no others are allowed."""
    return {"type": "object", "properties": properties, "required": list(properties), "additionalProperties": False}


def _compact(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))
