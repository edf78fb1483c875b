"""The answer for one text. The code comes at once; the rest is worked out when it is read."""

from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa

from sortal.model.classifier import Classifier
from sortal.model.questions import questions
from sortal.model.reasons import Reason, reasons
from sortal.model.statuses import LEAST_NAMED, STATUSES, rounded_confidence
from sortal.tables.totals import is_total

_RUNNERS_UP, _RIVALS = 3, 6


class Answer:
    """`code`, `name`, `level`, `confidence`, `status` and `guess` mean what the columns of `classify` mean."""

    def __init__(
        self, classifier: Classifier, text: str, level: int | None, min_confidence: float | None, language: str | None
    ) -> None:
        self.text, self._classifier, self._level, self._language = text, classifier, level, language
        self._names = classifier.taxonomy.names_in(language)
        self._scored = "" if is_total(text) else text  # As in `classify`, a total gets no code.
        found = classifier.answers(self._scored, level, min_confidence)
        self._code, self._guess, self._rule = found.codes.item(), found.guesses.item(), found.rules.item()
        self._shown: int = self._code if self._code >= 0 else self._guess
        self.confidence: float = _rounded(found.confidences.item())
        self.status: str = STATUSES[found.statuses.item()]
        self.code = _at(classifier.taxonomy.codes, self._code)

    def __repr__(self) -> str:
        return f"Answer(code={self.code!r}, name={self.name!r}, confidence={self.confidence}, status={self.status!r})"

    @property
    def name(self) -> str | None:
        return _at(self._names, self._shown) if self._code >= 0 or self.confidence >= LEAST_NAMED else None

    @property
    def guess(self) -> str | None:
        return _at(self._classifier.taxonomy.codes, self._guess)

    @property
    def level(self) -> int | None:
        return int(self._classifier.taxonomy.levels[self._shown]) if self._shown >= 0 else None

    @property
    def rule(self) -> str | None:
        """The name of the rule that fired."""
        return _at(self._classifier.rules.names, self._rule) if self._classifier.rules else None

    @cached_property
    def path(self) -> list[dict[str, Any]]:
        """The nodes from the top down to the code, or else to the guess, each with its confidence."""
        steps: list[dict[str, Any]] = []
        confidence = self.confidence
        for level, node in reversed(list(enumerate(self._classifier.taxonomy.path(self._shown), 1))):
            nodes, confidences = (row[0] for row in self._classifier.ranked(self._scored, level, 2 if steps else 1))
            confidence = max(confidence, _rounded(confidences[nodes == node].sum())) if steps else confidence
            steps.append(self._node(node, confidence, self._classifier.taxonomy.own_names_in(self._language)))
        return steps[::-1]

    @cached_property
    def runners_up(self) -> list[dict[str, Any]]:
        """The likeliest other nodes, at the level of the answer."""
        nodes, confidences = (
            row[0] for row in self._classifier.ranked(self._scored, self.level or self._level, _RUNNERS_UP + 1)
        )
        others = [(node, p) for node, p in zip(nodes, confidences, strict=True) if node not in (-1, self._shown)]
        return [self._node(node, _rounded(p), self._names) for node, p in others[:_RUNNERS_UP]]

    @cached_property
    def words(self) -> list[Reason]:
        """The words that decided: positive weights for the answer, negative against it."""
        text = pa.array([self.text.encode(errors="replace")], pa.large_string())
        return reasons(self._classifier, text, np.array([self._shown]))[0]

    @cached_property
    def questions(self) -> list[str]:
        """What would settle a code that is coarse or unsure, such as "of cotton?". Empty for any other."""
        tree = self._classifier.taxonomy
        if self.status not in ("coarse", "unsure") or self.name is None or tree.depth == 1:
            return []
        level = int(tree.levels[self._code]) + 1 if self._code >= 0 else min(2, self._classifier.level(self._level))
        nodes, confidences = (row[0].tolist() for row in self._classifier.ranked(self._scored, level, _RIVALS))
        children = np.flatnonzero(tree.parents == self._code).tolist() if self._code >= 0 else []
        # Every child stays possible, and they share whatever the likeliest leave.
        rivals = dict.fromkeys(children, max(self.confidence - sum(confidences), 0.01) / max(len(children), 1))
        for node, confidence in zip(nodes, confidences, strict=True):
            if node >= 0 and (node in rivals or not children):
                rivals[node] = rivals.get(node, 1e-6) + confidence
        return questions(tree, rivals, self._code, self.text)

    def to_json(self) -> dict[str, Any]:
        fields = "text", "code", "name", "level", "confidence", "status", "guess", "rule", "path", "runners_up"
        words = [reason._asdict() for reason in self.words]
        more = {"words": words, "questions": self.questions, "model": self._classifier.name}
        return {field: getattr(self, field) for field in fields} | more

    def _node(self, node: int, confidence: float, names: pa.Array) -> dict[str, Any]:
        return {
            "code": _at(self._classifier.taxonomy.codes, node),
            "name": _at(names, node),
            "confidence": confidence,
        }


def _at(values: pa.Array, index: int) -> str | None:
    return str(values[index].as_py()) if index >= 0 else None


def _rounded(confidence: float) -> float:
    return float(rounded_confidence(confidence))
