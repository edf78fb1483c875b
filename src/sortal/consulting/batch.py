"""A language model reached through batch files: each run reads the replies so far, and writes the next requests."""

import json
import logging
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from sortal.consulting.language_model import ATTEMPTS, AnswerStore, LanguageModel, request_size
from sortal.consulting.protocol import Json, Prompt, Question, digest, one_line, packed, request_body
from sortal.errors import InputError
from sortal.tables import atomic_path
from sortal.tables.overwriting import TABLE, kind_of

_MOST_REQUESTS, _MOST_BYTES = 50_000, 200_000_000  # The protocol's limits for one file.
_log = logging.getLogger("sortal")


class BatchModel(LanguageModel):
    """The store records which questions each request held, so replies may come in any order, late, or twice."""

    def __init__(self, name: str, store: AnswerStore, requests: Path | None, replies: Sequence[Path]) -> None:
        super().__init__(name, store)
        self._path, self._lines = requests, list[bytes]()
        self.destination = f"the batch file {requests}" if requests else "a batch file"
        if requests and requests.exists() and not _holds_requests(requests):
            raise InputError(f"Will not overwrite {requests}: it is not a file of requests. Choose another name.")
        for path in replies:
            if path.exists():
                self._read(path)
            else:
                _log.warning(f"There is no {path} yet, so no replies were read from it.")

    @property
    def waiting(self) -> int:
        return len(self._lines)

    def finish(self) -> None:
        """Write the requests. If there are none, the file is emptied, so that old ones cannot be sent again."""
        if self._path is None:
            if self._lines:
                _log.warning("There is more to ask. Name a file for the next requests with `requests=`.")
            return
        written = size = 0
        kind = kind_of(self._path) if self._path.exists() else TABLE
        with atomic_path(self._path, kind=kind) as temporary, temporary.open("wb") as file:
            for line in self._lines[:_MOST_REQUESTS]:
                if (size := size + len(line)) <= _MOST_BYTES:
                    file.write(line)
                    written += 1
        _log.info(
            f"Wrote {written:,} requests to {self._path}. Have them answered, and run this again with `replies=`."
            if written
            else f"Nothing is left to ask, so {self._path} is empty."
        )

    def _send(self, prompt: Prompt, questions: list[Question]) -> None:
        marks = [_failures_key(self.key(prompt, question)) for question in questions]
        failures, records = self.store.get(marks), {}
        for attempt in range(ATTEMPTS):
            due = [
                question for question, mark in zip(questions, marks, strict=True) if failures.get(mark, 0) == attempt
            ]
            for group in packed(due, request_size(prompt, attempt, len(due))):
                body, keys = request_body(self.name, prompt, group), [self.key(prompt, question) for question in group]
                name = f"{prompt.name}-{digest(body, keys, attempt)}"
                records[name] = {"keys": keys, "fields": [question.fields for question in group], "attempt": attempt}
                line = {"custom_id": name, "method": "POST", "url": "/v1/chat/completions", "body": body}
                self._lines.append(json.dumps(line, ensure_ascii=False).encode() + b"\n")
        self.store.put(records)

    def _read(self, path: Path) -> None:
        """Keep the answers of an output file, or note the errors of an error file."""
        lines = list(_json_lines(path))
        named = [
            line for line in lines if isinstance(line.get("custom_id"), str) and line.keys() & {"response", "error"}
        ]
        records = self.store.get(line["custom_id"] for line in named)
        known = [line for line in named if line["custom_id"] in records]
        if lines and not known:
            raise InputError(
                f"{path} has no reply to a request that {self.store.path} records. Give `replies=` the output file "
                "of the batch, and keep the other files and options of the run that wrote its requests."
            )
        if len(known) < len(lines):
            _log.warning(f"Passed over {len(lines) - len(known):,} lines of {path} that reply to no known request.")
        errors, values = Counter[str](), dict[str, Any]()
        for line in known:
            if error := _error_of(line):
                errors[error] += 1
            else:
                values |= self._values_of(line["response"].get("body"), records[line["custom_id"]])
        kept = self.store.get(values)  # An answer that is kept already stands, and a count of failures only grows.
        self.store.put({k: v for k, v in values.items() if k not in kept or (isinstance(v, int) and v > kept[k])})
        for error, count in errors.most_common(3):
            _log.warning(f"{count:,} requests in {path} failed, and are asked again if still needed: {error}")

    def _values_of(self, completion: Any, record: Json) -> Json:
        """What to store of one reply: its answers, and the count of failures for each question that it left out."""
        answers = self._receive(completion, record["keys"], record["fields"])
        return answers | {_failures_key(key): record["attempt"] + 1 for key in record["keys"] if key not in answers}


def _failures_key(key: str) -> str:
    return f"failures-{key}"


def _error_of(line: Json) -> str | None:
    """Why the service did not run a request, such as that the batch expired."""
    response = line.get("response")
    if isinstance(response, dict) and response.get("status_code", 200) == 200 and not line.get("error"):
        return None
    error = line.get("error") or response
    with suppress(LookupError, TypeError):
        error = error["body"]["error"]  # type: ignore[index]
    return one_line(str(error.get("message", error) if isinstance(error, dict) else error)) or "no reason given"


def _json_lines(path: Path) -> Iterator[Json]:
    """The object on each line that is not blank, or an empty one if the line is damaged."""
    with path.open("rb") as file:
        encoding = json.detect_encoding(file.read(4))
    with path.open(encoding=encoding, errors="replace") as file:
        for line in filter(str.strip, file):
            try:
                value = json.loads(line)
            except (ValueError, RecursionError):
                value = None
            yield value if isinstance(value, dict) else {}


def _holds_requests(path: Path) -> bool:
    return path.is_file() and all({"custom_id", "method", "body"} <= line.keys() for line in _json_lines(path))
