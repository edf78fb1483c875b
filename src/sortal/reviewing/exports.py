"""What a review gives back: the finished table, the corrections, the rules and a checked sample."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sortal.core import Array
from sortal.errors import InputError
from sortal.reviewing.ledger import Ledger
from sortal.tables import Writer, open_output, with_columns
from sortal.tables.cells import decoded, strings_of

_NO_CODE = "(none)"  # In a sample an empty cell means unchecked, which would hide a row that the model got wrong.
_OUTCOME = pa.schema(
    dict.fromkeys(("code", "name", "status", "decided", "reviewer", "time"), pa.string())
    | {"level": pa.int32(), "confidence": pa.float64()}
)
_SIGNATURE = {f"sortal_{name}": name for name in ("decided", "reviewer", "time")}
# For each kind of file: the columns that a review fills, and from which part of its outcome.
_FILLED = {
    "classify": {f"sortal_{name}": name for name in ("code", "name", "level", "confidence", "status")} | _SIGNATURE,
    "audit": {"sortal_label": "code"} | _SIGNATURE,
    "sample": {"sortal_checked": "code"} | _SIGNATURE,
}


class Checked(NamedTuple):
    """The rows of a sample that make a random sample; and how many more are decided, but follow an open one."""

    rows: Array
    stranded: int


def export(ledger: Ledger, what: str, path: Path, exact: bool = False) -> Writer:
    """Write one of `EXPORTS`, in the format of the path's suffix."""
    source = ledger.items.source
    rows = len(ledger.items.of_row) if what == "table" else 0
    with open_output(path, source, exact=exact, inputs=[ledger.store.path], rows=rows) as writer:
        for part in EXPORTS[what](ledger):
            writer.write(part)
    return writer


def checked_rows(ledger: Ledger) -> Checked:
    """The rows up to the first open one, in the order shown. Passing over hard rows would flatter the model."""
    items = ledger.items
    done = ((ledger.decided > 0)[items.of_row] | items.row_checked)[items.row_turns]
    reached = len(done) if done.all() else int(done.argmin())
    chosen = np.zeros(len(done), bool)
    chosen[items.row_turns[:reached]] = True
    return Checked(chosen, int(done.sum()) - reached)


def _table(ledger: Ledger, chosen: Array | None = None) -> Iterator[pa.RecordBatch]:
    items, start = ledger.items, 0
    outcomes, places = _outcomes(ledger)
    row_places = np.where(items.row_checked, -1, places[items.of_row])
    filled = {items.headings.get(name, name): part for name, part in _FILLED[items.kind].items()}
    for batch in items.source.batches():
        span = slice(start, start := start + len(batch))
        settled = row_places[span] >= 0
        found = outcomes.take(pa.array(row_places[span], mask=~settled))
        columns = {name: _overlaid(batch, name, found[part], settled) for name, part in filled.items()}
        names = list(dict.fromkeys([*batch.schema.names, *columns]))
        finished = with_columns(batch, columns).select(names)
        yield finished if chosen is None else finished.filter(pa.array(chosen[span]))


def _overlaid(batch: pa.RecordBatch, name: str, new: Any, settled: Array) -> Any:
    if name not in batch.schema.names:
        return new
    old = decoded(batch.column(name))
    if pa.types.is_string(new.type) or not (pa.types.is_integer(old.type) or pa.types.is_floating(old.type)):
        is_fraction, old, new = pa.types.is_floating(new.type), strings_of(old), strings_of(new)
        if is_fraction and pc.any(pc.match_substring(old, ",")).as_py():
            new = pc.replace_substring(new, ".", ",")
    return pc.if_else(pa.array(settled), new, old)


def _outcomes(ledger: Ledger) -> tuple[pa.Table, Array]:
    """Every decision, rule and learnt answer; and for each wording the place of the one that counts, or -1."""
    signed = [(d.verdict, "person") for d in ledger.decisions.values()] + [(r.verdict, "rule") for r in ledger.rules]
    no_code = {"code": _NO_CODE} if ledger.items.kind == "sample" else {}
    records = [v._asdict() | {"decided": how} | ({"confidence": 1.0} if v.code else no_code) for v, how in signed]
    table = pa.Table.from_pylist(records, _OUTCOME)
    if (learnt := ledger.learnt) is not None:
        added = {"decided": pa.repeat("learnt", len(learnt)), "reviewer": pa.nulls(len(learnt), pa.string())}
        table = pa.concat_tables([table, with_columns(learnt, added).select(_OUTCOME.names).cast(_OUTCOME)])
    places = np.select(
        [ledger.decided > 0, ledger.ruled >= 0, ledger.taught >= 0],
        [
            np.searchsorted(list(ledger.decisions), ledger.decided),
            len(ledger.decisions) + ledger.ruled,
            len(signed) + ledger.taught,
        ],
        -1,
    )
    return table.combine_chunks(), places


def _corrections(ledger: Ledger) -> Iterator[pa.Table]:
    """A line for each text that a person gave a code, also if it has since left the table."""
    items = ledger.items
    latest: dict[tuple[str, str | None], tuple[Any, ...]] = {}
    for decision in ledger.decisions.values():
        wordings, verdict = ledger.covers[decision.id], decision.verdict
        labels = dict(zip(items.texts.take(wordings).to_pylist(), items.labels.take(wordings).to_pylist(), strict=True))
        found = items.find(pa.array(decision.texts), pa.array([decision.given] * len(decision.texts), pa.string()))
        labels |= {text: decision.given for text, wording in zip(decision.texts, found, strict=True) if wording < 0}
        for text, given in labels.items():
            latest.pop((text, given), None)
            latest[text, given] = text, verdict.code, given, verdict.reviewer, verdict.time
    lines = [line for line in latest.values() if line[0].strip() and line[1]]
    yield _strings(("text", "label", "given", "reviewer", "time"), lines)


def _rules(ledger: Ledger) -> Iterator[pa.Table]:
    lines = [(r.keyword, r.verdict.code, "force", r.keyword, r.verdict.reviewer, r.verdict.time) for r in ledger.rules]
    yield _strings(("keyword", "code", "action", "name", "reviewer", "time"), lines)


def _checked(ledger: Ledger) -> Iterator[pa.RecordBatch]:
    if ledger.items.kind != "sample":
        raise InputError(
            f"{ledger.path.name} is not a random sample: its cards were chosen by doubt. "
            "Draw one with sortal sample, and review that."
        )
    chosen = checked_rows(ledger).rows
    if not chosen.any():
        raise InputError("The sample's first card is still open. Decide the cards in the order shown, and skip none.")
    return _table(ledger, chosen)


def _strings(names: tuple[str, ...], lines: list[Any]) -> pa.Table:
    return pa.table({name: pa.array([line[at] for line in lines], pa.string()) for at, name in enumerate(names)})


EXPORTS: dict[str, Callable[[Ledger], Iterator[Any]]] = {
    "table": _table,
    "corrections": _corrections,
    "rules": _rules,
    "checked": _checked,
}
