"""The summary of an audit: exact counts from every row, and findings about the classes from the sample."""

from collections.abc import Callable
from typing import Any

import numpy as np

from sortal.auditing.auditor import Auditor
from sortal.auditing.findings import catch_alls, conflicts, twins
from sortal.auditing.fitting import Judged
from sortal.auditing.strays import stray_groups
from sortal.auditing.tally import Tally
from sortal.auditing.verdicts import REPLACE, SUSPECT, UNJUDGED, VERDICTS
from sortal.auditing.wordbag import WordBag

Named = Callable[[int], dict[str, str]]
_FEWEST_LEAKED, _MOST_LEAKS = 5, 200


def summary_of(auditor: Auditor, judged: Judged, tally: Tally, language: str | None = None) -> dict[str, Any]:
    codes, names = auditor.tree.codes.to_pylist(), auditor.tree.names_in(language).to_pylist()

    def named(node: int) -> dict[str, str]:
        return {"code": codes[node], "name": names[node]}

    checked, sample, bag = auditor.correction, judged.sample, WordBag.of(judged, len(auditor.tree))
    return {
        "rows": int(tally.rows.sum()),
        "error_rate": round(checked.error_rate.estimate if checked else tally.lower_bound, 6),
        "error_rate_is_lower_bound": not checked,
        "error_rate_interval": [round(end, 6) for end in checked.error_rate[1:]] if checked else None,
        "checked_rows": checked.rows if checked else 0,
        "verdicts": dict(zip(VERDICTS, tally.verdicts.sum(0).tolist(), strict=True)),
        "sampled_share": round(sample.share, 6),
        "classes": _classes(tally, named),
        "leaks": _leaks(auditor, tally, named),
        "merge": [
            {"first": named(first), "second": named(second), "confusion": round(confusion, 4)}
            for first, second, confusion in twins(judged, auditor)
        ],
        "split": [
            named(node) | {"rows": int(tally.rows[node]), "groups": groups}
            for node, groups in catch_alls(bag, auditor.seed)
        ],
        "conflicts": conflicts(sample, named),
        "misplaced_groups": [
            {"word": group.word, "given": named(group.given), "suggested": named(group.suggested)}
            | {"rows": group.rows, "strength": round(group.strength, 2), "examples": group.examples}
            for group in stray_groups(bag, auditor.tree)
        ],
    }


def _classes(tally: Tally, named: Named) -> list[dict[str, Any]]:
    """Those with the most wrong rows first."""
    rows, rates = tally.rows[:-1], tally.error_rates[:-1]
    order = np.lexsort((-rows, -np.rint(rates * tally.judged[:-1])))
    return [
        named(node)
        | {"rows": int(rows[node]), "error_rate": round(float(rates[node]), 4)}
        | {VERDICTS[verdict]: int(tally.verdicts[node, verdict]) for verdict in (SUSPECT, REPLACE, UNJUDGED)}
        for node in order[rows[order] > 0]
    ]


def _leaks(auditor: Auditor, tally: Tally, named: Named) -> list[dict[str, Any]]:
    """Pairs of classes with far more flagged rows than scattered errors would give."""
    moves, noise = tally.moves, auditor.odds.noise
    true, given, size = moves.first, moves.second, len(tally.rows)
    sizes = (tally.rows + np.bincount(true, moves.values, size) - np.bincount(given, moves.values, size))[true]
    by_chance = noise.scattered(true, given) * sizes
    listed = (noise.steady(true, given) > 0) & (moves.values >= np.maximum(_FEWEST_LEAKED, 3 * by_chance + 3))
    order = np.argsort(-moves.values, kind="stable")
    return [
        {"from": named(true[at]), "to": named(given[at]), "rows": int(moves.values[at])}
        | {"share": round(float(moves.values[at] / sizes[at]), 4)}
        for at in order[listed[order]][:_MOST_LEAKS]
    ]
