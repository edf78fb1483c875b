"""A promise of precision: selective classification, with a threshold that a checked sample shows to be safe.

One number, the tolerance, decides whether each row is answered and at which level. `binomial.py` tests tolerances
on the sample, and the loosest that passes is used. docs/promise.md gives the method.
"""

import math
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from sortal.core import Array
from sortal.errors import InputError
from sortal.evaluation import binomial
from sortal.evaluation.checked import Checked, was_trained_on
from sortal.model import Answers, Classifier
from sortal.model.statuses import statuses_of
from sortal.taxonomy import Taxonomy

HOW_TO_CHECK = (
    "Draw one with `sortal sample FILE -n 1000 -o sample.xlsx`, type the true codes into its column sortal_checked, "
    "and give it as `checked=`."
)
_DEEPEST_REWARD = 1.5  # The reward for an answer at the deepest level, as a multiple of that at the top.
_CHECKED_SHARE = 0.98  # A level counts as checked if so many of the labels reach it.
_PRIOR_ROWS = 5  # An error rate is shrunk towards the one that the model expects, with the weight of so many rows.
_MOST_ROWS = 1_000_000  # A precision that needs a larger sample is taken to be out of reach.


@dataclass(frozen=True)
class Promise:
    """Call it on texts for answers that reach `precision`, with 95% confidence, on rows like those of the sample."""

    classifier: Classifier
    precision: float
    level: int  # No answer is deeper.
    tolerance: float  # The most error probability, 1 - confidence, that an answer at the top level may have.
    checked: int  # The sample's rows; those of them that are answered; and those that are answered wrongly.
    answered: int
    wrong: int

    def __call__(self, texts: pa.Array) -> Answers:
        nodes, confidences = (part[:, : self.level] for part in self.classifier.by_level(texts))
        rows, columns = np.arange(len(nodes)), _chosen_levels(nodes, confidences, self.tolerance)
        codes, guesses = np.where(columns >= 0, nodes[rows, columns], np.int32(-1)), nodes[:, -1]
        is_full = (columns == self.level - 1) | self.classifier.taxonomy.is_leaf[codes]
        overrides = self.classifier.overrides(texts)
        rules = np.full(len(nodes), -1, np.int32) if overrides is None else overrides.rules
        by_rule = None if overrides is None else (rules >= 0) & (overrides.nodes >= 0)
        return Answers(codes, guesses, confidences[rows, columns], statuses_of(codes, guesses, is_full, by_rule), rules)


def promise(classifier: Classifier, checked: Checked, precision: float, level: int | None = None) -> Promise:
    """The loosest tolerance at which the sample shows the precision to be reached.

    An answer is right if it is the true node or an ancestor of it.
    """
    if not 0 < precision < 1:
        raise InputError(f"`precision=` is a share above 0 and below 1, such as 0.9, not {precision:g}.")
    _check_sample(classifier, checked)
    truths = checked.nodes(classifier.taxonomy)
    level = min(classifier.level(level), _checked_level(classifier.taxonomy, truths))
    nodes, confidences = (part[:, :level] for part in classifier.by_level(checked.texts))
    misses = ~classifier.taxonomy.contains(nodes, truths[:, None])
    tolerances, alphas = binomial.sequence(precision)
    answered, wrong, expected_wrong = np.array(
        [_counts(nodes, confidences, misses, tolerance) for tolerance in tolerances]
    ).T
    step = binomial.last_passed(answered.astype(int), wrong.astype(int), precision, alphas)
    if step is None:
        raise _no_promise(checked, precision, answered, wrong, expected_wrong)
    return Promise(
        classifier, precision, level, float(tolerances[step]), len(truths), int(answered[step]), int(wrong[step])
    )


def _chosen_levels(nodes: Array, confidences: Array, tolerance: float) -> Array:
    """For each row, the level (from 0) whose reward most exceeds its error probability, or -1 if none reaches it."""
    gains = tolerance * np.linspace(1, _DEEPEST_REWARD, nodes.shape[1]) - (1 - confidences.astype(np.float64))
    gains[nodes < 0] = -1
    return np.where(gains.max(axis=1) >= 0, gains.argmax(axis=1), -1)


def _counts(nodes: Array, confidences: Array, misses: Array, tolerance: float) -> tuple[int, int, float]:
    """The rows answered, those answered wrongly, and how many wrong the model itself expects."""
    columns = _chosen_levels(nodes, confidences, tolerance)
    answers = np.flatnonzero(columns >= 0), columns[columns >= 0]
    return len(answers[0]), int(misses[answers].sum()), float((1 - confidences[answers]).sum())


def _checked_level(tree: Taxonomy, truths: Array) -> int:
    """How deep the sample was checked. Answers below the few labels that stop higher count as wrong."""
    known = truths[truths >= 0]
    reached = np.sort(np.where(tree.is_leaf[known], tree.depth, tree.levels[known]))
    return int(min(reached[int((1 - _CHECKED_SHARE) * len(reached))], tree.levels[known].max()))


def _check_sample(classifier: Classifier, checked: Checked) -> None:
    if checked.is_weighted:
        raise InputError(
            f"The rows of {checked.name} have unequal weights, as in a sample by amount or in a sample of an audit. "
            "A promise is about rows, and its exact test needs a sample in which every row was equally likely. "
            f"{HOW_TO_CHECK} `sortal evaluate` takes the weighted one."
        )
    if (classifier.corrected(checked.texts) >= 0).mean() > 0.9 or was_trained_on(checked.paths, classifier.info):
        raise InputError(
            f"The model was trained on the rows of {checked.name}, so they cannot show how it does on others. "
            f"A promise needs a fresh sample. {HOW_TO_CHECK}"
        )


def _no_promise(checked: Checked, precision: float, answered: Array, wrong: Array, expected_wrong: Array) -> InputError:
    """The error for a sample on which no tolerance passes. It estimates the sample size that would be enough."""
    rows, fewest, asked = len(checked.texts), binomial.fewest_answers(precision), f"{100 * precision:g}%"
    error_rates = (wrong + _PRIOR_ROWS * expected_wrong / np.maximum(answered, 1)) / (answered + _PRIOR_ROWS)
    needed = binomial.rows_needed(answered / rows, 1 - error_rates, precision)
    if rows >= fewest and needed > _MOST_ROWS:
        best = (1 - error_rates)[answered >= min(fewest, answered.max())].max() if answered.any() else 0
        return InputError(
            f"No promise of {asked} can be made: by {checked.name}, even the model's surest answers are only about "
            f"{best:.0%} right. Ask for a lower `precision=` or a smaller `level=`, or train on rows of this source."
        )
    size = max(needed if needed <= _MOST_ROWS else 10 * fewest, 1.5 * rows)
    unit = 10 ** (int(math.log10(size)) - 1)
    return InputError(
        f"{checked.name} is too small to promise {asked}: it has {rows:,} checked rows. About "
        f"{math.ceil(size / unit) * unit:,.0f} rows would do; no test can do with fewer than {fewest:,}. "
        "Check a larger sample, or ask for a lower `precision=`."
    )
