"""Decisions that were made before this review opened: those in a finished table, and those in a store of format 1."""

import hashlib
from collections import defaultdict

import numpy as np
import pyarrow as pa

from sortal.core import Array, exact_keys, folding_table, split_words
from sortal.messages import LANGUAGES
from sortal.model.classifier import slices
from sortal.model.decisions import BY_LEARNING, BY_LLM, BY_PERSON, BY_RULE, NO_LABEL, llm_confidence
from sortal.model.rules import ALL_WORDS
from sortal.reviewing import reasons
from sortal.reviewing.records import Choice, Decision
from sortal.reviewing.store import DecisionStore
from sortal.reviewing.table import SIGNATURE, ReviewTable
from sortal.tables import codes_of

_CHOICE_COLUMNS = {
    "classify": ("sortal_code", "sortal_name", "sortal_level", "sortal_status"),
    "audit": ("sortal_label", "sortal_suggestion_name", "sortal_suggestion", "sortal_verdict"),
    "sample": ("sortal_checked",),
}


def decisions_in(table: ReviewTable) -> list[Decision]:
    """The decisions that a table from `export` records in `sortal_decided`, oldest first.

    Each has a negative id that depends only on its content, so that the store can note that it was undone.
    """
    results = table.decided_results
    entries, firsts = np.unique(table.row_entries[table.row_decided], return_index=True)
    names = [name for name in (*SIGNATURE, *_CHOICE_COLUMNS[table.kind]) if name in results.schema.names]
    rows = pa.table({name: codes_of(results[name]).take(firsts) for name in names}).to_pylist()
    alike = defaultdict(list)
    for place in firsts.argsort().tolist():
        entry, cells = int(entries[place]), rows[place]
        decided, reviewer, time = (cells.get(name) or "" for name in SIGNATURE)
        if decided in ("person", "bulk", "llm"):
            card = -1 if decided == "bulk" else table.groups[entry]
            alike[card, table.given(entry), _choice(table.kind, cells), decided, reviewer, time].append(entry)
    decisions = []
    for (_, given, choice, decided, reviewer, time), members in alike.items():
        texts = table.texts.take(members).to_pylist()
        digest = hashlib.sha256(repr((texts[0], given, choice.code, reviewer, time)).encode()).hexdigest()
        confidence = float(llm_confidence(table.confidences[members[:1]])[0]) if decided == "llm" else 1.0
        decisions.append(Decision(-1 - int(digest[:12], 16), texts, given, choice, decided, reviewer, time, confidence))
    return sorted(decisions, key=lambda decision: decision.time)


def sources_in(table: ReviewTable) -> Array:
    """For each entry that the table shows as answered, but not by one of `decisions_in`, who did that; or else -1.

    These are a finished table's rules and learnt answers, and the rows on which `audit` applied decisions or rules.
    """
    sources = np.select([table.was_decided("rule"), table.was_decided("learnt")], [BY_RULE, BY_LEARNING], -1)
    unsigned = ~table.row_decided[table.first_rows] & (table.kind == "audit")
    for how, source in (("person", BY_PERSON), ("rule", BY_RULE), ("llm", BY_LLM)):
        given = [reasons.sentences(language)[key] for language in LANGUAGES for key in reasons.DECIDED[how]]
        sources[unsigned & table.is_in("sortal_reason", *given)] = source
    return sources


def _choice(kind: str, cells: dict[str, str | None]) -> Choice:
    code = cells.get(_CHOICE_COLUMNS[kind][0])
    # In an audit, a row that no code fits keeps its label, and is `suspect` with no suggestion.
    rejected = cells.get("sortal_verdict") == "suspect" and not cells.get("sortal_suggestion")
    if code in (None, NO_LABEL) or rejected:
        return Choice()
    if kind == "classify":
        level = cells.get("sortal_level") or ""
        status = cells.get("sortal_status") or "coded"
        return Choice(code, cells.get("sortal_name") or code, int(level) if level.isdecimal() else None, status)
    name = cells.get("sortal_suggestion_name") if cells.get("sortal_suggestion") == code else None
    return Choice(code, name or code, None, "coded")


def spell_out_signs(store: DecisionStore, table: ReviewTable) -> None:
    """Format 1 took "70%" and "70" for one text, and stored only one of them. Add the others to its decisions."""
    plain = _keys_without_signs(table.texts)
    order = np.argsort(plain)
    plain = plain[order]
    for decision in store.decisions():
        keys = _keys_without_signs(pa.array(decision.texts, pa.large_string()))
        spans = zip(plain.searchsorted(keys), plain.searchsorted(keys, "right"), strict=True)
        entries = [entry for start, end in spans for entry in order[start:end] if table.given(entry) == decision.given]
        texts = [*decision.texts, *(table.texts[entry].as_py() for entry in entries)]
        store.set_texts(decision.id, list(dict.fromkeys(texts)))


def _keys_without_signs(texts: pa.Array) -> Array:
    return np.concatenate([exact_keys(split_words(some, folding_table(), ALL_WORDS)) for some in slices(texts)])
