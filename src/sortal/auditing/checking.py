"""What a random sample with true labels adds: measured error rates, better probabilities, and further repairs."""

from collections import defaultdict
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from scipy.special import bdtrc, expit, logit

from sortal.auditing.rows import Rows
from sortal.core import Array, exact_keys, folding_table, split_words
from sortal.core.logistic import fit_logistic
from sortal.errors import InputError
from sortal.evaluation import Checked, Share, weighted_share
from sortal.model.decisions import NO_CODE, Decided, Decisions, DecisionTable, text_keys
from sortal.model.label_errors import Judgement, Sample, related
from sortal.taxonomy import Taxonomy

_UNCHANGED = np.array([0.0, 1.0, 0.0])  # Coefficients for `_inputs` that leave a probability as it is.
_LOWEST = np.array([-np.inf, 0.3, 0.0])
_L2_PENALTY = 2.0
_PRIOR_ROWS = 15  # A class's error rate is shrunk towards the table's, as if by so many more rows.
_MENDED_PER_SPOILT, _SIGNIFICANT = 3, 0.01


class CheckedLabels(NamedTuple):
    """Checked rows with the labels that the table gives them. A text that has several there gets a line for each."""

    rows: Rows
    true: Array
    weights: Array
    origins: Array  # The number of the checked row, from 0.

    @classmethod
    def of(cls, checked: Checked, given: Array | None, matches: Sample, tree: Taxonomy) -> "CheckedLabels":
        """`matches` are the table's rows that have a checked text, and `given` the file's own column of labels."""
        entries = defaultdict[int, list[tuple[int, int, int]]](list)
        for key, *entry in zip(*(matches[name].tolist() for name in ("key", "node", "group", "copies")), strict=True):
            entries[key].append(tuple(entry))
        lines = []
        for origin, key in enumerate(exact_keys(split_words(checked.texts, folding_table())).tolist()):
            found = entries[key]
            if given is not None:
                found = [entry for entry in found if entry[0] == given[origin]] or [(given[origin], 0, 1)]
            rows = sum(copies for *_, copies in found)
            lines += [(origin, node, group, copies / rows) for node, group, copies in found if node >= 0]
        _refuse_other_texts(checked, len({origin for origin, *_ in lines}), has_given=given is not None)
        origins, nodes, groups, shares = map(np.array, zip(*lines, strict=True))
        table_rows = Rows(checked.texts.take(origins), tree.codes.take(nodes), nodes.astype("i4"), groups.astype("u8"))
        numbers = np.unique(origins, return_inverse=True)[1]
        return cls(table_rows, checked.nodes(tree)[origins], checked.weights[origins] * shares, numbers)

    @property
    def size(self) -> int:
        return int(self.origins.max()) + 1

    def error_rate(self, labels: Array, tree: Taxonomy) -> Share:
        """The table's error rate, were these the labels of the checked rows."""
        totals = np.bincount(self.origins, self.weights)
        wrong = np.bincount(self.origins, self.weights * ~related(tree, self.true, labels))
        return weighted_share(wrong / totals, totals)

    def decisions(self, tree: Taxonomy) -> DecisionTable:
        """What the person said of each text and label. Where two checked rows disagree on one, neither counts."""
        given, keys = self.rows.nodes, text_keys(self.rows.texts)
        nodes = np.select([self.true < 0, related(tree, self.true, given)], [NO_CODE, given], self.true).astype("i4")
        lines = pa.table({"key": keys, "given": given, "node": nodes, "line": np.arange(len(keys))})
        pairs = lines.group_by(["key", "given"]).aggregate([("node", "count_distinct"), ("line", "min")])
        kept = np.sort(pairs["line_min"].to_numpy()[pairs["node_count_distinct"].to_numpy() == 1])
        kept = kept[keys[kept] != 0]
        by_person = np.ones(len(kept), bool)
        index = Decisions(keys[kept], tree.codes.take(given[kept]), by_person)
        decided = Decided(nodes[kept], ~by_person, np.ones(len(kept)))
        return DecisionTable(tree.codes, index, self.rows.texts.take(kept), decided)


@dataclass(frozen=True)
class Recalibration:
    """A logistic regression on the detector's log odds and on the checked error rate of the label's class."""

    class_offsets: Array  # For each node, by how much its checked error rate exceeds the table's, in log odds.
    coefficients: Array
    repair_from: float = np.inf  # A rival that is this likely to be right replaces the label too.

    @classmethod
    def fit(cls, checked: CheckedLabels, judgement: Judgement, tree: Taxonomy) -> "Recalibration":
        given, size = checked.rows.nodes, len(tree) + 1
        wrong, weights = ~related(tree, checked.true, given), checked.weights * checked.size / checked.weights.sum()
        errors, rows = np.bincount(given, weights * wrong, size), np.bincount(given, weights, size)
        overall = errors.sum() / rows.sum()

        def offsets(errors: Array, rows: Array) -> Array:
            return _log_odds((errors + _PRIOR_ROWS * overall) / (rows + _PRIOR_ROWS)) - _log_odds(overall)

        leaving_one_out = offsets(errors[given] - weights * wrong, rows[given] - weights)
        inputs = _inputs(judgement.wrong, leaving_one_out)
        coefficients = fit_logistic(inputs, wrong, _UNCHANGED, _L2_PENALTY, _LOWEST, weights)
        fitted = cls(offsets(errors, rows), coefficients)
        mends, spoils = wrong & related(tree, checked.true, judgement.rivals), ~wrong
        merits = _merits(judgement) * ~judgement.repair
        shares = checked.weights / np.bincount(checked.origins, checked.weights)[checked.origins]
        return replace(fitted, repair_from=lowest_safe_merit(merits, mends * shares, spoils * shares))

    def __call__(self, judgement: Judgement, given: Array) -> Judgement:
        """The judgement with new probabilities, and with every repair that it had."""
        inputs = _inputs(judgement.wrong, self.class_offsets[given])
        wrong = expit(sum(c * column for c, column in zip(self.coefficients, inputs.T, strict=True)))
        repair = judgement.repair | (_merits(judgement) >= self.repair_from)
        return judgement._replace(wrong=np.where(repair, np.maximum(wrong, judgement.wrong), wrong), repair=repair)


def lowest_safe_merit(merits: Array, mends: Array, spoils: Array) -> float:
    """The merit from which repairs mend most checked rows net, if a sign test shows that they help; or infinity."""
    order = np.argsort(-merits, kind="stable")[: np.count_nonzero(merits > 0)]
    mended, spoilt = np.cumsum(mends[order]), np.cumsum(spoils[order])
    by_chance = bdtrc(np.rint(mended) - 1, np.rint(mended + spoilt).astype(int), 0.5)
    gains = (mended - spoilt) * ((mended >= _MENDED_PER_SPOILT * spoilt) & (by_chance <= _SIGNIFICANT))
    return float(merits[order[gains.argmax()]]) if gains.any() else np.inf


def _merits(judgement: Judgement) -> Array:
    """How likely each rival is to be right, where it is the models' first choice; or else 0."""
    is_offered = (judgement.rivals == judgement.predicted) & ~judgement.is_rare & ~judgement.is_unknown
    is_offered &= ~judgement.is_undecidable
    return judgement.wrong * judgement.rival_shares * is_offered  # type: ignore[no-any-return]


def _inputs(wrong: Array, class_offsets: Array) -> Array:
    """The intercept's column is large, so that the penalty barely holds it."""
    return np.column_stack([np.full(len(wrong), 4.0), _log_odds(wrong), class_offsets])


def _log_odds(probabilities: Array | float) -> Array:
    return logit(np.clip(probabilities, 1e-6, 1 - 1e-6))  # type: ignore[no-any-return]


def _refuse_other_texts(checked: Checked, found: int, has_given: bool) -> None:
    if not has_given and found * 2 < len(checked.texts):
        raise InputError(
            f"Only {found:,} of the {len(checked.texts):,} texts in {checked.name} are labelled rows of this table, "
            "so their given labels are unknown. Draw the rows with `sortal sample`, and fill in sortal_checked."
        )
    if not found:
        raise InputError(f"No row of {checked.name} had a label of this table. Check a sample of its own rows.")
