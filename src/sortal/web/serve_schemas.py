"""What the HTTP API takes and gives, as the OpenAPI document describes it."""

from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field

from sortal.messages import Messages
from sortal.model.columns import MOST_TOP

say = Messages("serve")  # The OpenAPI document is in English. The page shows its descriptions in either language.
MOST_RULES = 10_000
Language = Literal["en", "pt"]
Phrase = Annotated[str, Field(max_length=1000)]


class _Strict(BaseModel):
    """A misspelt option is refused, since ignoring it would give other answers than were asked for."""

    model_config = ConfigDict(extra="forbid", strict=True)


class RuleRow(_Strict):
    """A row of a rules table."""

    keyword: Phrase = Field(description=say("about_keyword"))
    code: Phrase = Field(description=say("about_rule_code"))
    action: Literal["force", "limit"] | None = Field(None, description=say("about_rule_action"))
    name: Phrase | None = Field(None, description=say("about_rule_name"))


class ClassifyRequest(_Strict):
    """Texts, and the options of `sortal classify`."""

    texts: list[str | None] = Field(fail_fast=True, description=say("about_texts"))
    level: int | None = Field(None, ge=1, description=say("about_level"))
    min_confidence: float | None = Field(None, ge=0, le=1, description=say("about_min_confidence"))
    precision: float | None = Field(
        None,
        gt=0,
        lt=1,
        description=say("about_precision"),
    )
    top: int = Field(1, ge=1, le=MOST_TOP, description=say("about_top"))
    explain: bool = Field(False, description=say("about_explain"))
    rules: list[RuleRow] | None = Field(None, max_length=MOST_RULES, fail_fast=True, description=say("about_rules"))
    language: Language | None = Field(None, description=say("about_language"))


class Result(BaseModel):
    """The columns that `sortal classify` adds. `top` adds sortal_code_2, sortal_name_2, sortal_confidence_2 ..."""

    model_config = ConfigDict(extra="allow")

    sortal_code: str | None = Field(description=say("about_code"))
    sortal_name: str | None = Field(description=say("about_name"))
    sortal_level: int | None = Field(description=say("about_its_level"))
    sortal_confidence: float = Field(description=say("about_confidence"))
    sortal_status: Literal["coded", "coarse", "unsure", "unknown", "rule"]
    sortal_guess: str | None = Field(description=say("about_guess"))
    sortal_rule: str | None = Field(None, description=say("about_rule"))
    sortal_words: str | None = Field(None, description=say("about_words"))
    sortal_item: str | None = Field(None, description=say("about_item"))
    sortal_item_guess: str | None = Field(None, description=say("about_item_guess"))
    sortal_item_text: str | None = Field(None, description=say("about_item_text"))
    sortal_item_confidence: float | None = Field(None, description=say("about_item_confidence"))


class Results(BaseModel):
    """The answers to a request."""

    model: str = Field(description=say("about_model"))
    results: list[Result] = Field(description=say("about_results"))


class Ancestor(BaseModel):
    """A node above another."""

    code: str
    name: str


class Node(Ancestor):
    """A node of the taxonomy."""

    level: int = Field(description=say("about_node_level"))
    leaf: bool = Field(description=say("about_leaf"))
    path: list[Ancestor] = Field(description=say("about_path"))


class Nodes(BaseModel):
    """The nodes found."""

    results: list[Node] = Field(description=say("about_nodes_found"))


class Health(BaseModel):
    """The server and its model."""

    status: Literal["ok"]
    version: str = Field(description=say("about_version"))
    model: str = Field(description=say("about_model"))
    nodes: int = Field(description=say("about_size"))
    levels: int = Field(description=say("about_depth"))
    max_texts: int = Field(description=say("about_max_texts"))
    max_bytes: int = Field(description=say("about_max_bytes"))


class ErrorBody(BaseModel):
    """Why a request was refused."""

    detail: str = Field(description=say("about_detail"))
