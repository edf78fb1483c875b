"""The page's form for a keyword rule: which word to offer, and which rows the rule would catch."""

from typing import Any

import numpy as np
import pyarrow as pa

from sortal.core import Array, folding_table
from sortal.core.tokeniser import spellings
from sortal.model.decisions import BY_PERSON
from sortal.model.reasons import Reason, reasons
from sortal.reviewing import Codebook, Refusal, Review
from sortal.web.review_cards import marked

_EXAMPLES = 50
_CHANGES, _DISAGREES, _AGREES = range(3)
_EFFECTS = ("changes", "disagrees", "agrees")  # The rule changes a row; a person decided otherwise; it has that code.


def rule_form(review: Review, decision: int, keyword: str | None, language: str) -> dict[str, Any]:
    """What a rule for a decision's code would catch. Without a keyword, one from the decision's text is offered."""
    with review.locked():
        text, node = text_and_node(review, decision)
        keyword = _likely_keyword(review.codebook, text, node) if keyword is None else keyword
        form = {"keyword": keyword, "words": _words_of(text), "target": review.codebook.describe(node, language)}
        return form | _preview(review, keyword, node, language)


def text_and_node(review: Review, number: int) -> tuple[str, int]:
    """Of the decision that a rule is made from."""
    with review.locked():
        decision = review.state.decisions.get(number)
    node = int(review.codebook.nodes_of([decision.choice.code if decision else None])[0])
    if decision is None or node < 0:
        raise Refusal("needs_decision")
    return decision.texts[0], node


def _words_of(text: str) -> list[str]:
    return spellings(text[:1000], folding_table())


def _likely_keyword(codebook: Codebook, text: str, node: int) -> str:
    """The word that speaks most for the node, or else the first that is more than a number or a particle."""
    found = reasons(codebook.model, pa.array([text], pa.large_string()), np.array([node]))[0] if codebook.model else []
    words = [*(word for word, weight in found if weight > 0), *_words_of(text)]
    return next((word for word in words if len(word) > 2 and word.isalpha()), "").lower()


def _preview(review: Review, keyword: str, node: int, language: str) -> dict[str, Any]:
    """How many rows the rule would have each effect on, and some examples."""
    state, table = review.state, review.table
    caught = np.flatnonzero(state.match_keywords([keyword, *(rule.keyword for rule in state.rules)]) == 0)
    present: Array = review.current_nodes(caught)
    effects = np.select([present == node, state.sources(caught) == BY_PERSON], [_AGREES, _DISAGREES], _CHANGES)
    # What a rule would take from another code deserves a look before what it would merely fill in.
    order = np.lexsort((-table.rows[caught], present < 0, effects != _CHANGES, effects != _DISAGREES))[:_EXAMPLES]
    found = [Reason(word, 1.0) for word in _words_of(keyword)]
    examples = [
        {
            "pieces": marked(table.texts[caught[place]].as_py()[:300], found),
            "rows": int(table.rows[caught[place]]),
            "effect": _EFFECTS[effects[place]],
            "now": review.codebook.describe(present[place], language) if present[place] >= 0 else None,
        }
        for place in order
    ]
    rows = np.bincount(effects, table.rows[caught], len(_EFFECTS)).astype(int).tolist()
    return {"examples": examples, "more": len(caught) - len(order), **dict(zip(_EFFECTS, rows, strict=True))}
