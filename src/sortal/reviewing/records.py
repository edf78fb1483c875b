"""What a review records: decisions, bulk actions and keyword rules."""

from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Literal, NamedTuple


class Reviewer(NamedTuple):
    """A person, or a language model with its name."""

    name: str
    kind: Literal["person", "llm"] = "person"


class Choice(NamedTuple):
    """A chosen code, described as in the columns of `classify`. The default means that no code fits."""

    code: str | None = None
    name: str | None = None
    level: int | None = None
    status: str = "unsure"


@dataclass(frozen=True)
class Decision:
    """One code for the rows that have one of some texts and, in an audit, one given label."""

    id: int  # Negative if the decision was read from a finished table, and not from the store.
    texts: list[str]
    given: str | None  # None outside an audit, and `NO_LABEL` for audited rows that had no label.
    choice: Choice
    decided: str  # The value of `sortal_decided`: "person", "bulk" (a person, for many cards at once) or "llm".
    reviewer: str
    time: str
    confidence: float = 1.0
    note: str | None = None  # The reviewer's comment, such as what a language model took the item to be.
    words: list[str] = field(default_factory=list)  # The new `sortal_words` of each text, where they are known.
    bulk: int | None = None  # The id of the bulk action that it is part of.

    @property
    def by_person(self) -> bool:
        return self.decided != "llm"


Verb = Literal["accept", "keep", "merge", "recode"]


class BulkSummary(NamedTuple):
    """What a bulk action did. `CardSets.decide` explains the verbs."""

    verb: Verb
    given: str | None = None  # The label that the rows had.
    batch: str | None = None
    code: str | None = None  # None if each row got its own suggestion.
    name: str | None = None
    struck: int = 0  # The number of exceptions.


class BulkAction(NamedTuple):
    """Decisions that a person made at once, and that one undo withdraws."""

    id: int
    summary: BulkSummary
    reviewer: str
    time: str


class KeywordRule(NamedTuple):
    """One code for every row that has a word or phrase, unless a person decided the row."""

    id: int
    keyword: str
    choice: Choice
    reviewer: str
    time: str


def now() -> str:
    """The time in UTC, as it is recorded."""
    return datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
