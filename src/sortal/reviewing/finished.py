"""The finished table: every row of the reviewed one, with the decisions, rules and learnt answers written in."""

import re
from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sortal.core import Array
from sortal.model.decisions import BY_RULE, NO_LABEL
from sortal.reviewing import reasons
from sortal.reviewing.records import Choice
from sortal.reviewing.state import ReviewState
from sortal.reviewing.table import SIGNATURE, as_mask
from sortal.tables import codes_of, with_columns
from sortal.tables.cells import decoded, strings_of, whole

_ANSWER = pa.schema(
    dict.fromkeys(("code", "guess", "name", "status", "decided", "reviewer", "time", "words"), pa.string())
    | {"level": pa.int32(), "confidence": pa.float64()}
)
# Columns of `classify` that explain the code which it gave, and would mislead beside another.
_ABOUT_THE_CODE = re.compile(r"sortal_((code|name|confidence)_\d+|words|rule|item|item_text)")


def finished_table(state: ReviewState, chosen_rows: Array | None = None) -> Iterator[pa.RecordBatch]:
    """The rows in order, or only the chosen ones. A row that nothing applies to stays as it is."""
    table, start = state.table, 0
    entries, answers = _answers(state)
    columns = {"classify": _classify_columns, "audit": _audit_columns, "sample": _sample_columns}[table.kind]
    cells = columns(state, entries, answers) | {name: answers[name.removeprefix("sortal_")] for name in SIGNATURE}
    places = np.full(len(table), -1)
    places[entries] = np.arange(len(entries))
    row_places = np.where(_rows_to_leave(state), -1, places[table.row_entries])
    older = table.older_signature()
    for batch in table.source.batches():
        span = slice(start, start := start + len(batch))
        batch = with_columns(batch, {new: batch[old] for old, new in older.items() if new}).drop_columns(list(older))
        finished = _written(
            batch, {table.headings.get(name, name): new for name, new in cells.items()}, row_places[span]
        )
        finished = _with_merged_classes(finished, state) if state.merged_classes() else finished
        yield finished if chosen_rows is None else finished.filter(pa.array(chosen_rows[span]))


def _answers(state: ReviewState) -> tuple[Array, pa.Table]:
    """The entries that the review changes, and the answer for each.

    That includes entries whose decision in the table has been undone. Their answer is empty.
    """
    decisions, sources = list(state.decisions.values()), state.sources()
    records = [
        d.choice._asdict() | {"decided": d.decided, "reviewer": d.reviewer, "time": d.time, "confidence": d.confidence}
        for d in decisions
    ] + [
        rule.choice._asdict() | {"decided": "rule", "reviewer": rule.reviewer, "time": rule.time, "confidence": 1.0}
        for rule in state.rules
    ]
    answers = pa.Table.from_pylist(records, _ANSWER)
    if state.learnt is not None:
        learnt = with_columns(state.learnt, {"decided": pa.repeat("learnt", len(state.learnt))})
        learnt = learnt.select([name for name in learnt.schema.names if name in _ANSWER.names])
        answers = pa.concat_tables([answers, learnt], promote_options="permissive").cast(_ANSWER)
    places = state.answer_places(np.arange(len(state.table)))
    entries = np.flatnonzero((places >= 0) | state.table.was_decided("person", "bulk", "llm"))
    answers = pa.concat_tables([answers, pa.Table.from_pylist([Choice()._asdict()], _ANSWER)])
    answers = answers.take(places[entries] % len(answers)).combine_chunks()
    return entries, with_columns(answers, {"words": pc.coalesce(answers["words"], _words(state, entries, sources))})


def _words(state: ReviewState, entries: Array, sources: Array) -> pa.Array:
    """The deciding words that were stored with each entry's decision."""
    explained = [decision for decision in state.decisions.values() if decision.words]
    lines = [(decision.id, words) for decision in explained for words in decision.words]
    found = {
        entry: words
        for entry, (number, words) in zip(state.entries_named(explained).tolist(), lines, strict=True)
        if state.decision_ids[entry] == number and sources[entry] != BY_RULE
    }
    return pa.array([found.get(entry) or None for entry in entries.tolist()], pa.string())


def _rows_to_leave(state: ReviewState) -> Array:
    """Rows that carry their own answer: checked by hand in a sample, or decided in the table and not since."""
    table = state.table
    as_in_table = (state.decision_ids < 0) & (state.sources() != BY_RULE)
    redecided = table.row_decided & ~as_in_table[table.row_entries]
    return np.where(redecided, False, table.row_checked | table.row_decided)


def _classify_columns(state: ReviewState, entries: Array, answers: pa.Table) -> dict[str, Any]:
    table, guessed = state.table, answers["guess"].is_valid()
    columns = {f"sortal_{name}": answers[name] for name in ("code", "name", "level", "confidence", "status")}
    columns["sortal_confidence"] = pc.if_else(pc.or_(answers["code"].is_valid(), guessed), answers["confidence"], None)
    if "sortal_guess" in table.headings and pc.any(guessed).as_py():
        columns["sortal_guess"] = pc.coalesce(answers["guess"], table.column("sortal_guess").take(entries))
    unchanged = pa.array(as_mask(pc.equal(answers["code"], pc.coalesce(table.coded, table.proposed).take(entries))))
    for name in filter(_ABOUT_THE_CODE.fullmatch, table.headings):
        if name.startswith("sortal_confidence"):
            columns[name] = pa.array(table.probabilities(name)[entries], from_pandas=True)
        else:
            columns[name] = table.column(name).take(entries)
        columns[name] = pc.if_else(unchanged, columns[name], answers["words"] if name == "sortal_words" else None)
    return columns


def _audit_columns(state: ReviewState, entries: Array, answers: pa.Table) -> dict[str, Any]:
    """The cells that `audit(decisions=)` gives. A row that no code fits keeps its label, and stays `suspect`."""
    labels, confidences = state.table.labels.take(entries), answers["confidence"].to_numpy()
    has_code, kept = as_mask(answers["code"].is_valid()), as_mask(pc.equal(answers["code"], labels))
    outcomes = np.select([kept, has_code], [0, 1], 2)
    sentences = reasons.sentences(reasons.language_of(state.table.column("sortal_reason").unique().to_pylist()))
    pairs = zip(answers["decided"].to_pylist(), outcomes.tolist(), strict=True)
    worded = [how and sentences[reasons.DECIDED[how][outcome]] for how, outcome in pairs]
    return {
        "sortal_verdict": pa.array(["ok", "replace", "suspect"]).take(outcomes),
        "sortal_wrong": pa.array(np.where(kept, 1 - confidences, confidences).round(6), from_pandas=True),
        "sortal_suggestion": answers["code"],
        "sortal_suggestion_name": answers["name"],
        "sortal_suggestion_confidence": pa.array(confidences, mask=~has_code),
        "sortal_label": pc.coalesce(answers["code"], labels),
        "sortal_reason": pa.array(worded, pa.string()),
    }


def _sample_columns(_state: ReviewState, _entries: Array, answers: pa.Table) -> dict[str, Any]:
    """An empty cell would mean unchecked, and so hide a row that the model got wrong."""
    return {"sortal_checked": pc.if_else(answers["decided"].is_valid(), answers["code"].fill_null(NO_LABEL), None)}


def _with_merged_classes(batch: pa.RecordBatch, state: ReviewState) -> pa.RecordBatch:
    """A class that was merged away is replaced wherever it is left, as in the repairs that the audit itself made."""
    headings, merged = state.table.headings, state.merged_classes()
    names = {action.summary.code: action.summary.name for action in state.bulk_actions.values()}
    codes, new_names = pa.array(list(merged.values())), pa.array([names[code] for code in merged.values()])
    for column, cells in {
        "sortal_label": {"sortal_label": codes},
        "sortal_suggestion": {"sortal_suggestion": codes, "sortal_suggestion_name": new_names},
    }.items():
        places = pc.index_in(codes_of(batch[headings.get(column, column)]), value_set=pa.array(list(merged)))
        by_heading = {headings.get(name, name): new for name, new in cells.items()}
        batch = _written(batch, by_heading, places.fill_null(-1).to_numpy())
    return batch


def _written(batch: pa.RecordBatch, cells: dict[str, Any], places: Array) -> pa.RecordBatch:
    """The batch with some rows changed: `places` gives each row's place in the new cells, or -1 to leave it."""
    changed, chosen = pa.array(places >= 0), pa.array(places, mask=places < 0)
    columns = {heading: whole(new.take(chosen)) for heading, new in cells.items()}
    for heading in columns.keys() & batch.schema.names:
        columns[heading] = pc.if_else(changed, *_alike(columns[heading], decoded(batch.column(heading))))
    return with_columns(batch, columns).select(list(dict.fromkeys([*batch.schema.names, *columns])))


def _alike(new: pa.Array, old: pa.Array) -> tuple[pa.Array, pa.Array]:
    """New and old cells in one type. Numbers that go into a text column take its decimal mark."""
    if not pa.types.is_string(new.type) and (pa.types.is_integer(old.type) or pa.types.is_floating(old.type)):
        return new, old
    is_fraction, new, old = pa.types.is_floating(new.type), strings_of(new), strings_of(old)
    if is_fraction and pc.any(pc.match_substring(old, ",")).as_py():
        new = pc.replace_substring(new, ".", ",")
    return new, old
