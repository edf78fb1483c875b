"""The summary of an audit: exact counts from every row, and findings about the classes from the sample."""

from collections import defaultdict
from collections.abc import Callable
from typing import Any

import numpy as np

from sortal.auditing.counts import AuditCounts
from sortal.auditing.findings import classes_to_merge, classes_to_split, conflicts
from sortal.auditing.fitting import FittedAudit
from sortal.auditing.misplaced import misplaced_groups
from sortal.auditing.verdicts import REPLACE, SUSPECT, UNJUDGED, VERDICTS
from sortal.auditing.word_matrix import WordMatrix
from sortal.model.label_errors import Detector, PairTable

Named = Callable[[int], dict[str, str]]  # A node's code and name.
_FEWEST_ROWS, _MOST_LISTED, _EXAMPLES = 5, 200, 5


def summary_of(fitted: FittedAudit, counts: AuditCounts, language: str | None, money: str | None) -> dict[str, Any]:
    """What `audit --json` prints. `money` names the columns whose sums are in the counts."""
    auditor, sample, detector = fitted.auditor, fitted.sample, fitted.auditor.detector
    codes, names = auditor.tree.codes.to_pylist(), auditor.tree.names_in(language).to_pylist()

    def named(node: int) -> dict[str, str]:
        return {"code": codes[node], "name": names[node]}

    def named_class(number: int) -> dict[str, str]:
        return named(detector.classes.nodes[number])

    tree, words = detector.classes.tree, WordMatrix.of(sample, fitted.scores.labels, fitted.judgement, detector.classes)
    return _error_rates(fitted, counts) | {
        "verdicts": dict(zip(VERDICTS, counts.verdicts.sum(axis=0).tolist(), strict=True)),
        "group": auditor.read.group if detector.uses_groups else None,
        "judged_level": tree.depth,
        "money": money,
        "sampled_share": round(sample.share, 6),
        "batches": _batches(fitted, counts, named_class),
        "classes": _classes(counts, named),
        "leaks": _leaks(detector, counts, named),
        "merge": [
            {"first": named_class(first), "second": named_class(second), "confusion": round(confusion, 4)}
            for first, second, confusion in classes_to_merge(fitted, tree)
        ],
        "split": [
            named_class(number) | {"rows": int(counts.rows[detector.classes.of_node == number].sum()), "groups": groups}
            for number, groups in classes_to_split(words, detector.models.seed)
        ],
        "conflicts": conflicts(sample, named),
        "misplaced_groups": [
            {"word": group.word, "given": named_class(group.given), "suggested": named_class(group.suggested)}
            | {"rows": group.rows, "strength": round(group.strength, 2), "examples": group.examples}
            for group in misplaced_groups(words, tree)
        ],
    }


def _error_rates(fitted: FittedAudit, counts: AuditCounts) -> dict[str, Any]:
    before = after = None
    if checked := fitted.checked:
        found, given = fitted.auditor.verdicts(checked.rows)[0], checked.rows.nodes
        repaired = np.where(found.verdicts == REPLACE, found.suggestions, given)
        before, after = (checked.error_rate(labels, fitted.auditor.tree) for labels in (given, repaired))
    return {
        "rows": int(counts.rows.sum()),
        "error_rate": round(before.estimate if before else counts.lower_bound, 6),
        "error_rate_is_lower_bound": not before,
        "error_rate_interval": before and [round(before.low, 6), round(before.high, 6)],
        "error_rate_after": after and round(after.estimate, 6),
        "error_rate_after_interval": after and [round(after.low, 6), round(after.high, 6)],
        "checked_rows": checked.size if checked else 0,
    }


def _classes(counts: AuditCounts, named: Named) -> list[dict[str, Any]]:
    """Those with the most wrong rows first. A class with no judged row has no rate."""
    rows, judged, errors = counts.rows[:-1], counts.judged[:-1], counts.expected_errors[:-1]
    order = np.lexsort((-rows, -np.rint(errors)))
    return [
        named(node)
        | {
            "rows": int(rows[node]),
            "error_rate": round(float(errors[node] / judged[node]), 4) if judged[node] else None,
        }
        | {VERDICTS[verdict]: int(counts.verdicts[node, verdict]) for verdict in (SUSPECT, REPLACE, UNJUDGED)}
        for node in order[rows[order] > 0]
    ]


def _batches(fitted: FittedAudit, counts: AuditCounts, named_class: Named) -> list[dict[str, Any]]:
    """The bad batches, those with the most flagged rows first."""
    totals = defaultdict[tuple[int, str], dict[str, int]](dict)
    for (number, group, measure), value in counts.batches.items():
        totals[number, group][measure] = value
    judgement, found = fitted.judgement, list[dict[str, Any]]()
    doubted = np.flatnonzero((judgement.bad_batches >= 0) & (judgement.wrong >= fitted.auditor.threshold))
    for (number, group), total in sorted(totals.items(), key=lambda item: (-item[1]["flagged"], item[0])):
        if len(found) == _MOST_LISTED or total["flagged"] < _FEWEST_ROWS:
            break
        if len(entries := doubted[judgement.bad_batches[doubted] == number]):
            found.append(
                {"group": group, "label": named_class(fitted.scores.labels[entries[0]])}
                | {measure: total[measure] for measure in ("rows", "flagged", "replace")}
                | {"amount": total["cents"] / 100 if "cents" in total else None}
                | {"examples": fitted.sample.texts.take(entries[:_EXAMPLES]).to_pylist()}
            )
    return found


def _leaks(detector: Detector, counts: AuditCounts, named: Named) -> list[dict[str, Any]]:
    """The noise model's leaks that have far more flagged rows than scattered errors would give."""
    classes, noise = detector.classes, detector.posterior.noise
    by_node = counts.moves
    moves = PairTable.summed(classes.of_node[by_node.first], classes.of_node[by_node.second], by_node.values)
    true, given, rows = moves.first, moves.second, moves.values
    labelled = np.bincount(classes.of_node[:-1], counts.rows[:-1], len(classes.tree))
    sizes = (labelled + np.bincount(true, rows, len(labelled)) - np.bincount(given, rows, len(labelled)))[true]
    by_chance = noise.scattered(true, given) * sizes
    is_listed = (noise.leaks(true, given) > 0) & (rows >= np.maximum(_FEWEST_ROWS, 3 * by_chance + 3))
    order = np.argsort(-rows, kind="stable")
    return [
        {"from": named(classes.nodes[true[at]]), "to": named(classes.nodes[given[at]]), "rows": int(rows[at])}
        | {"share": round(float(rows[at] / sizes[at]), 4)}
        for at in order[is_listed[order]][:_MOST_LISTED]
    ]
