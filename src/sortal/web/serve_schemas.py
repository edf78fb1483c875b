"""What the HTTP API takes and gives, as the OpenAPI document describes it."""

from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field

from sortal.model.columns import MOST_TOP

MOST_RULES = 10_000
Language = Literal["en", "pt"]
Phrase = Annotated[str, Field(max_length=1000)]


class _Strict(BaseModel):
    """A misspelt option is refused, since ignoring it would give other answers than were asked for."""

    model_config = ConfigDict(extra="forbid", strict=True)


class RuleRow(_Strict):
    """A row of a rules table."""

    keyword: Phrase = Field(description="A word or phrase.")
    code: Phrase = Field(description="A code, or several separated by |.")
    action: Literal["force", "limit"] | None = Field(None, description="Default: force one code, limit to several.")
    name: Phrase | None = Field(None, description="Given back in sortal_rule. Default: the keyword.")


class ClassifyRequest(_Strict):
    """Texts, and the options of `sortal classify`."""

    texts: list[str | None] = Field(fail_fast=True, description="The descriptions. null is an empty one.")
    level: int | None = Field(None, ge=1, description="The deepest level to answer at; 1 is the top.")
    min_confidence: float | None = Field(
        None, ge=0, le=1, description="Give a code only at this confidence or more. Default: 0.5."
    )
    precision: float | None = Field(
        None,
        gt=0,
        lt=1,
        description="In place of min_confidence: the share of codes to be right. The server needs a checked sample.",
    )
    top: int = Field(1, ge=1, le=MOST_TOP, description="Add the runners-up, to make this many answers in all.")
    explain: bool = Field(False, description="Add the words that decided.")
    rules: list[RuleRow] | None = Field(
        None, max_length=MOST_RULES, fail_fast=True, description="Keyword rules, in place of the server's."
    )
    language: Language | None = Field(None, description="The language of names. Default: the server's.")


class Result(BaseModel):
    """The columns that `sortal classify` adds. `top` adds sortal_code_2, sortal_name_2, sortal_confidence_2 ..."""

    model_config = ConfigDict(extra="allow")

    sortal_code: str | None = Field(description="The deepest node that is sure enough.")
    sortal_name: str | None = Field(description="The name of the code, or else of the guess.")
    sortal_level: int | None = Field(description="Its level; 1 is the top.")
    sortal_confidence: float = Field(description="The probability that it is right.")
    sortal_status: Literal["coded", "coarse", "unsure", "unknown", "rule"]
    sortal_guess: str | None = Field(description="The likeliest node at the level asked for.")
    sortal_rule: str | None = Field(None, description="Where there are rules: the one that fired.")
    sortal_words: str | None = Field(None, description="With explain: the words that decided.")
    sortal_item: str | None = Field(None, description="If the server has a catalogue: the code of the nearest item.")
    sortal_item_text: str | None = Field(None, description="If the server has a catalogue: its text.")


class Results(BaseModel):
    """The answers to a request."""

    model: str = Field(description="The model's name.")
    results: list[Result] = Field(description="One for each text, in order.")


class Ancestor(BaseModel):
    """A node above another."""

    code: str
    name: str


class Node(Ancestor):
    """A node of the taxonomy."""

    level: int = Field(description="1 is the top.")
    leaf: bool = Field(description="Whether it has no children.")
    path: list[Ancestor] = Field(description="Its ancestors, from the top.")


class Nodes(BaseModel):
    """The nodes found."""

    results: list[Node] = Field(description="Best first.")


class Health(BaseModel):
    """The server and its model."""

    status: Literal["ok"]
    version: str = Field(description="Sortal's version.")
    model: str = Field(description="The model's name.")
    nodes: int = Field(description="The size of its taxonomy.")
    levels: int = Field(description="Its depth.")
    max_texts: int = Field(description="The most texts in one request.")
    max_bytes: int = Field(description="The largest request body.")


class Refusal(BaseModel):
    """Why a request was refused."""

    detail: str = Field(description="The cause and the remedy.")
