"""What a review gives back: the finished table, the corrections, the rules, the merges and a checked sample."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from sortal.core import Array
from sortal.model.decisions import BY_PERSON
from sortal.reviewing.finished import finished_table
from sortal.reviewing.refusals import Refusal
from sortal.reviewing.state import ReviewState

_CORRECTIONS = pa.schema(
    dict.fromkeys(("text", "label", "given", "reviewer", "time", "decided"), pa.string())
    | {"confidence": pa.float64(), "no_code": pa.string()}
)
_RULES = pa.schema(dict.fromkeys(("keyword", "code", "action", "name", "reviewer", "time"), pa.string()))


class CheckedPart(NamedTuple):
    chosen: Array  # For each row, whether it is part of the checked sample.
    left_out: int  # Rows that are decided, but follow an open one.


def checked_rows(state: ReviewState) -> CheckedPart:
    """A sample's rows up to the first open one, in the order shown. Passing over hard rows would flatter the model."""
    table = state.table
    done = (((state.sources() == BY_PERSON) | ~table.is_item)[table.row_entries] | table.row_checked)[
        table.shuffled_rows
    ]
    reached = len(done) if done.all() else int(done.argmin())
    chosen = np.zeros(len(done), bool)
    chosen[table.shuffled_rows[:reached]] = True
    return CheckedPart(chosen, int(done.sum()) - reached)


def _corrections(state: ReviewState) -> Iterator[pa.Table]:
    """A line for each decided text, also if it has since left the table. `DecisionTable` reads them."""
    lines: list[dict[str, Any]] = [
        {"text": text, "label": d.choice.code, "given": d.given, "reviewer": d.reviewer, "time": d.time}
        | {"decided": d.decided, "confidence": d.confidence, "no_code": None if d.choice.code else "yes"}
        for d, text in state.current_texts()
        if text.strip() or d.given
    ]
    yield pa.Table.from_pylist(lines, _CORRECTIONS)


def _rules(state: ReviewState) -> Iterator[pa.Table]:
    lines = [
        rule._asdict() | {"code": rule.choice.code, "action": "force", "name": rule.keyword} for rule in state.rules
    ]
    yield pa.Table.from_pylist(lines, _RULES)


def _label_map(state: ReviewState) -> Iterator[pa.Table]:
    merged = state.merged_classes()
    yield pa.table({"from": pa.array(list(merged), pa.string()), "to": pa.array(list(merged.values()), pa.string())})


def _checked(state: ReviewState) -> Iterator[pa.RecordBatch]:
    if state.table.kind != "sample":
        raise Refusal("not_a_sample", file=state.name)
    chosen = checked_rows(state).chosen
    if not chosen.any():
        raise Refusal("first_card_open")
    return finished_table(state, chosen)


# Each gives its rows in one or more batches.
EXPORTS: dict[str, Callable[[ReviewState], Iterator[Any]]] = {
    "checked": _checked,
    "table": finished_table,
    "corrections": _corrections,
    "rules": _rules,
    "label_map": _label_map,
}
