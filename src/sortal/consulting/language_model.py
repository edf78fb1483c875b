"""A language model whose answers are kept as they arrive, so that no question is paid for twice."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from contextlib import AbstractContextManager
from threading import Lock
from typing import Any

from sortal.consulting.protocol import Json, Prompt, Question, answers_in, digest, tokens_in
from sortal.reviewing.store import DecisionStore

ATTEMPTS = 3  # At a question that gets no usable answer.


class AnswerStore:
    """JSON values by key, in the store of a review. `transaction` takes whether it is to write."""

    def __init__(self, store: DecisionStore, transaction: Callable[[bool], AbstractContextManager[None]]) -> None:
        self.path, self._store, self._transaction, self._lock = store.path, store, transaction, Lock()

    def get(self, keys: Iterable[str]) -> Json:
        with self._lock, self._transaction(False):
            return self._store.llm_replies(keys)

    def put(self, values: Json) -> None:
        with self._lock, self._transaction(True):
            self._store.keep_llm_replies(values)


class LanguageModel(ABC):
    """Subclasses say how requests reach the model."""

    destination: str  # Where the questions go, in words for the user.

    def __init__(self, name: str, store: AnswerStore) -> None:
        self.name, self.store = name, store
        self.replies = self.tokens = 0  # Received in this run. The tokens are those that the replies report.

    @property
    def waiting(self) -> int:
        """The requests whose replies will come in a later run."""
        return 0

    def ask(self, prompt: Prompt, questions: Sequence[Question]) -> list[Json | None]:
        """The answer to each question, or None if there is none so far. Only those without a kept answer are sent."""
        if unanswered := self.unanswered(prompt, questions):
            self._send(prompt, unanswered)
        keys = [self.key(prompt, question) for question in questions]
        return list(map(self.store.get(keys).get, keys))

    def unanswered(self, prompt: Prompt, questions: Sequence[Question]) -> list[Question]:
        """The distinct questions that have no kept answer."""
        by_key = {self.key(prompt, question): question for question in questions}
        kept = self.store.get(by_key)
        return [question for key, question in by_key.items() if key not in kept]

    def key(self, prompt: Prompt, question: Question) -> str:
        return digest(self.name, prompt.name, question.subject)

    @abstractmethod
    def finish(self) -> None:
        """Called once all the questions of a run have been asked."""

    @abstractmethod
    def _send(self, prompt: Prompt, questions: list[Question]) -> None:
        """Put the questions to the model."""

    def _receive(self, completion: Any, keys: Sequence[str], fields: Sequence[Json]) -> Json:
        """The usable answers in the reply to one request, by key."""
        self.replies += 1
        self.tokens += tokens_in(completion)
        answers = zip(keys, answers_in(completion, fields), strict=True)
        return {key: answer for key, answer in answers if answer is not None}


def request_size(prompt: Prompt, attempt: int, questions: int) -> int:
    """Each attempt makes smaller requests, so that a text which the model refuses takes no others with it."""
    return (prompt.per_request, -(-min(prompt.per_request, questions) // 4), 1)[attempt]
