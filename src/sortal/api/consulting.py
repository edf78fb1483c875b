"""`consult` and `synonyms`: what a language model is asked."""

import logging
from collections.abc import Sequence
from contextlib import closing, nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from sortal.api.model import ModelSource
from sortal.api.output import Output, input_files, same_place, table_output
from sortal.api.reviewing import open_review
from sortal.consulting import AnswerStore, BatchModel, Consultation, LanguageModel, ServerModel, write_synonyms
from sortal.core import Progress
from sortal.errors import InputError
from sortal.model.decisions import BY_LEARNING, BY_LLM
from sortal.model.store import write_model
from sortal.reviewing import EXPORTS, Review
from sortal.reviewing.store import DecisionStore
from sortal.tables import Columns, ReadOptions, atomic_path
from sortal.tables.databases import Query
from sortal.taxonomy import Taxonomy, files_of

Replies = str | Path | Sequence[str | Path] | None

_TEXTS_PER_ROUND = 100
_MOST_ROUNDS, _MOST_BATCH_ROUNDS = 10, 3  # Each round is two batches, and a batch may take a day.
_MOST_NAMES = 200
_log = logging.getLogger("sortal")


def consult(
    file: str | Path | Query,
    model: ModelSource | None = None,
    *,
    llm: str,
    output: Output = None,
    url: str | None = None,
    requests: str | Path | None = None,
    replies: Replies = None,
    budget: int = 200,
    rounds: int | None = None,
    amount: str | None = None,
    quantity: str | None = None,
    unit_price: str | None = None,
    save_model: str | Path | None = None,
    taxonomy: Any = None,
    sure: float = 0.9,
    store: str | Path | None = None,
    timeout: float = 300,
    parallel: int = 1,
    text: Columns = None,
    label: str | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
    exact: bool = False,
    progress: Progress | None = None,
) -> Any:
    """Have a language model decide the most doubtful texts of an output of `classify` or `audit`, and learn the rest.

    The model `llm` is reached at `url`, or through the batch files `requests` and `replies`. `budget` is the most
    distinct texts of the file that it is ever asked about, over all runs. Gives the table or, with `output`, a
    `Written`, whose summary has the number of requests that are `waiting` for replies.
    """
    route = _Route(llm, url, requests, replies, timeout, parallel)
    _check_least(0, budget=budget)
    _check_least(1, rounds=1 if rounds is None else rounds)
    rounds = rounds or min(max(budget // _TEXTS_PER_ROUND, 1), _MOST_ROUNDS if url else _MOST_BATCH_ROUNDS)
    reading: dict[str, Any] = {"text": text, "label": label, "sheet": sheet, "encoding": encoding}
    money: dict[str, Any] = {"amount": amount, "quantity": quantity, "unit_price": unit_price}
    review = open_review(file, model, taxonomy=taxonomy, sure=sure, store=store, **money, **reading)
    with closing(review):
        state = review.state
        inputs = [file, state.store.path, model, files_of(taxonomy)]
        _check_distinct([output, requests, save_model], inputs, route.reply_files)
        with (
            table_output(output, state.table.source, exact=exact, inputs=inputs) as out,
            atomic_path(save_model, input_files(*inputs)) if save_model else nullcontext() as model_path,
        ):
            language_model = route.open(AnswerStore(state.store, review.locked), progress)
            consultation = Consultation(review, language_model)
            consultation.run(budget, rounds)
            language_model.finish()
            summary = _summary(review, consultation, language_model)
            for part in EXPORTS["table"](state):
                out.write(part)
            if model_path:
                write_model(consultation.model, model_path)
    if save_model:
        _log.info(f"Wrote the model {save_model}.")
    return out.result(summary)


def synonyms(
    taxonomy: Any,
    *,
    llm: str,
    output: Output = None,
    url: str | None = None,
    requests: str | Path | None = None,
    replies: Replies = None,
    language: str | None = None,
    names: int = 20,
    budget: int = 1000,
    store: str | Path | None = None,
    timeout: float = 300,
    parallel: int = 1,
    sheet: str | None = None,
    encoding: str | None = None,
    exact: bool = False,
    progress: Progress | None = None,
) -> Any:
    """Have a language model write everyday `names` for each node of a taxonomy, as a catalogue for `train`.

    The model is reached as in `consult`, and `budget` is the most nodes. `language` is any language, by default the
    taxonomy's own. Answers are kept in `store`, by default beside `output`.
    """
    route = _Route(llm, url, requests, replies, timeout, parallel)
    _check_least(0, budget=budget)
    if not 1 <= names <= _MOST_NAMES:
        raise InputError(f"`names=` is from 1 to {_MOST_NAMES} for each node, not {names}.")
    if store is None and (not isinstance(output, str | Path) or str(output) == "-"):
        raise InputError(
            "Answers are kept beside the output, so that none is lost. Name a file: `output=` or `store=`."
        )
    tree, kept = Taxonomy.read(taxonomy, ReadOptions(sheet, encoding)), Path(store or f"{output}.replies.sqlite")
    inputs = [files_of(taxonomy)]
    _check_distinct([output, requests, kept], inputs, route.reply_files)
    with (
        table_output(output, exact=exact, inputs=inputs, rows=0) as out,
        closing(DecisionStore(kept.expanduser())) as answers,
    ):
        with answers.transaction():
            answers.upgrade()
        language_model = route.open(AnswerStore(answers, answers.transaction), progress)
        catalogue, answered = write_synonyms(tree, language_model, names, language, budget)
        language_model.finish()
        counts = _counts(language_model, answered, min(budget, len(tree)) - answered, "nodes")
        out.write(catalogue)
    return out.result({"nodes": len(tree)} | counts)


@dataclass(frozen=True)
class _Route:
    """The user's choice of a language model, and of the way to it."""

    llm: str
    url: str | None
    requests: str | Path | None
    replies: Replies
    timeout: float
    parallel: int

    def __post_init__(self) -> None:
        if not self.llm.strip():
            raise InputError("Give `llm=` the name by which the server knows the language model.")
        if bool(self.url) == bool(self.requests or self.replies):
            raise InputError(
                "Name one way to the language model: either `url=`, such as http://127.0.0.1:8080/v1, or the batch "
                "files `requests=` and `replies=`. There is no default host."
            )
        _check_least(1, parallel=self.parallel)
        if not self.timeout > 0:
            raise InputError(f"`timeout=` is a number of seconds above 0, not {self.timeout:g}.")

    @property
    def reply_files(self) -> list[Path]:
        given = [self.replies] if isinstance(self.replies, str | Path) else self.replies or []
        return [Path(path).expanduser() for path in given]

    def open(self, store: AnswerStore, progress: Progress | None) -> LanguageModel:
        if self.url:
            return ServerModel(self.llm, store, self.url, self.timeout, self.parallel, progress or Progress())
        return BatchModel(
            self.llm, store, Path(self.requests).expanduser() if self.requests else None, self.reply_files
        )


def _check_least(least: int, **numbers: int) -> None:
    for name, number in numbers.items():
        if not isinstance(number, int | np.integer) or number < least:
            raise InputError(f"`{name}=` is a whole number, at least {least}, not {number!r}.")


def _check_distinct(outputs: list[Output], inputs: list[Any], replies: list[Path]) -> None:
    if same_place(*outputs, *{path.resolve() for path in [*input_files(*inputs), *replies]}):
        raise InputError("A file is named twice, and an output never replaces an input or another. Give each its own.")


def _summary(review: Review, consultation: Consultation, llm: LanguageModel) -> dict[str, int]:
    sources, asked = review.state.sources(), consultation.texts_asked
    counts = _counts(llm, max(asked - consultation.unanswered, 0), consultation.unanswered, "texts")
    rows = {
        name: int(review.table.rows[sources == by].sum()) for name, by in (("llm", BY_LLM), ("learnt", BY_LEARNING))
    }
    doubtful = review.queue.left().rows
    _log.info(f"Rows decided by a language model: {rows['llm']:,}. Learnt: {rows['learnt']:,}. In doubt: {doubtful:,}.")
    return (
        {"asked": asked} | counts | {"llm_rows": rows["llm"], "learnt_rows": rows["learnt"], "doubtful_rows": doubtful}
    )


def _counts(llm: LanguageModel, answered: int, unanswered: int, what: str) -> dict[str, int]:
    """Say what came of the questions, and refuse a run in which nothing did."""
    if unanswered and not llm.waiting:
        if not answered:
            raise InputError(
                f"{llm.name} gave no usable answer about any of {unanswered:,} {what}. "
                "Check that it is a chat model that can write JSON, or give `llm=` a stronger one."
            )
        _log.warning(f"{llm.name} gave no usable answer about {unanswered:,} {what}, which were left as they were.")
    if llm.tokens:
        _log.info(f"The replies of this run report {llm.tokens:,} tokens.")
    return {"answered": answered, "unanswered": unanswered, "waiting": llm.waiting, "tokens": llm.tokens}
