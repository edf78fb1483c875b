"""Turning a decision into a keyword rule: which word to offer, and what the rule would catch."""

from typing import Any

import numpy as np
import pyarrow as pa

from sortal.core import folding_table
from sortal.core.tokeniser import spellings
from sortal.model.reasons import Reason, reasons
from sortal.reviewing.cards import marked
from sortal.reviewing.guide import Guide
from sortal.reviewing.ledger import Ledger

_EXAMPLES = 50
_FATES = ("changes", "disagrees", "agrees")


def words_of(text: str) -> list[str]:
    return spellings(text[:1000], folding_table())


def likely_keyword(guide: Guide, text: str, node: int) -> str:
    """The word that speaks most for the node, or else the first that is more than a number or a particle."""
    found = reasons(guide.model, pa.array([text], pa.large_string()), np.array([node]))[0] if guide.model else []
    words = [*(word for word, weight in found if weight > 0), *words_of(text)]
    return next((word for word in words if len(word) > 2 and word.isalpha()), "").lower()


def preview(ledger: Ledger, guide: Guide, keyword: str, node: int, language: str | None) -> dict[str, Any]:
    """The rows that a rule would catch: those that it changes, those decided otherwise, and those that agree."""
    items = ledger.items
    caught = np.flatnonzero(ledger.match([keyword, *(rule.keyword for rule in ledger.rules)]) == 0)
    present = _present_nodes(ledger, guide)[caught]
    fates = np.where(present == node, 2, np.where(ledger.decided[caught] > 0, 1, 0))
    # What a rule would take from another code deserves a look before what it would merely fill in.
    order = np.lexsort((-items.rows[caught], present < 0, np.array([1, 0, 2])[fates]))[:_EXAMPLES]
    found = [Reason(word, 1.0) for word in words_of(keyword)]
    examples = [
        {
            "pieces": marked(items.texts[caught[place]].as_py()[:300], found),
            "rows": int(items.rows[caught[place]]),
            "fate": _FATES[fates[place]],
            "now": guide.describe(present[place], language) if present[place] >= 0 else None,
        }
        for place in order
    ]
    rows = np.bincount(fates, items.rows[caught], len(_FATES)).astype(int).tolist()
    return {"examples": examples, "more": len(caught) - len(order), **dict(zip(_FATES, rows, strict=True))}


def _present_nodes(ledger: Ledger, guide: Guide) -> Any:
    """Each wording's code as things stand, or -1."""
    is_audit = ledger.items.kind == "audit"
    nodes = guide.row_given[ledger.items.first_rows] if is_audit else guide.coded
    if ledger.learnt is not None:
        learnt = np.append(guide.tree.resolve(ledger.learnt["code"].combine_chunks()), -1)
        nodes = np.where(ledger.taught >= 0, learnt[ledger.taught], nodes)
    ruled = guide.nodes_of([*(rule.verdict.code for rule in ledger.rules), None])
    decided = np.full(max(ledger.decisions, default=0) + 1, -1)
    decided[list(ledger.decisions)] = guide.nodes_of([d.verdict.code for d in ledger.decisions.values()])
    nodes = np.where(ledger.ruled >= 0, ruled[ledger.ruled], nodes)
    return np.where(ledger.decided > 0, decided[ledger.decided], nodes)
