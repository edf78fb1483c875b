"""The noise transition matrix: the probability that a row of one class is given the label of another.

It is estimated from *anchors*, the rows with the greatest margin between their two best out-of-fold scores. An anchor's
predicted class is taken to be its true one, so an anchor with another label is an error. The matrix is never stored
whole, since there may be tens of thousands of classes. It is a sum of five kinds of error:

1. to any class, each as likely as another;
2. to any class, in proportion to its size;
3. to a sibling in the taxonomy;
4. to a similar class: one that is confused with the same classes as the true one is;
5. a *leak*: from one particular class to another, more often than the first four kinds explain.
"""

from dataclasses import dataclass, replace

import numpy as np

from sortal.core import Array
from sortal.model.label_errors.pairs import PairTable
from sortal.model.label_errors.sample import ranks_within
from sortal.model.label_errors.scores import Scores
from sortal.taxonomy import Taxonomy

_UNSURE_SHARE = 0.4  # Of all rows, those with the least margins. They are no anchors.
_ANCHOR_SHARE = 0.5  # Of the rows predicted in each class, those with the greatest margins.
_CLEAR_MARGIN = 5.0  # A row with this margin is an anchor in any case.
_MOST_NEIGHBOURS = 8  # The classes that one class counts as confused with.
_PRIOR_ROWS = 3.0  # Added to a count of rows before dividing by it, so that a few rows give no extreme rate.
_LEAST_STEADY, _FULLY_STEADY = 0.5, 0.8  # Ratios of a leak's rate among anchors to its rate among the other rows.
# A class is recognised if this share of its anchors have its label, and this many of its rows are predicted right.
_LEAST_AGREEMENT, _FEWEST_RECOGNISED = 0.6, 2
_OFTEN_ONE_WAY, _OFTEN_BOTH_WAYS = 0.33, 0.12  # Shares of the rows predicted as a class.
_LEAST_LEAKED = 1 / 3  # Leaks are trusted for repairs only if they make up this share of the anchors' errors.
_MOST_REVERSE = 0.25  # Of a leak's rate: with more in the other direction, the two classes may simply overlap.


@dataclass(frozen=True)
class NoiseModel:
    """Made by `fit_noise`. Calling it gives entries of the matrix. Class arrays end with an entry for "no class"."""

    sizes: Array  # The weight of the rows that have each label.
    families: Array  # Each class's parent plus one, or 0 at the top.
    to_any: Array  # By given class: the probability of an error of the first two kinds.
    to_sibling: Array  # By given class: that of an error of the third kind, for a row of one of its siblings.
    to_similar: PairTable  # By true class and given class, as are the next two.
    leaks: PairTable
    overlaps: PairTable  # 1 for a leak that may be no error, but a sign that the two classes overlap.
    undecidable: PairTable  # 1 for two classes that the texts do not tell apart.
    is_recognised: Array  # By class: whether the rows that the models surely put in it mostly have its label.

    def __call__(self, true: Array, given: Array) -> Array:
        return self.scattered(true, given) + self.leaks(true, given)

    def scattered(self, true: Array, given: Array) -> Array:
        """The probability of an error of the first four kinds."""
        to_sibling = self.to_sibling[given] * (self.families[true] == self.families[given])
        return self.to_any[given] + to_sibling + self.to_similar(true, given)  # type: ignore[no-any-return]

    def error_rates(self) -> Array:
        """For each true class, the probability of any wrong label: the sum of its row without the diagonal."""
        pairs, siblings = self.to_similar + self.leaks, np.bincount(self.families, self.to_sibling)[self.families]
        rates: Array = self.to_any.sum() - self.to_any + siblings - self.to_sibling
        return rates + np.bincount(pairs.first, pairs.values, len(rates))

    def scattered_inflows(self) -> Array:
        """For each class, the weight of the rows that errors of the first three kinds bring into it."""
        siblings = np.bincount(self.families, self.sizes)[self.families] - self.sizes
        return self.to_any * (self.sizes.sum() - self.sizes) + self.to_sibling * siblings  # type: ignore[no-any-return]


def fit_noise(scores: Scores, weights: Array, keys: Array, tree: Taxonomy) -> NoiseModel:
    """Estimate the matrix from labelled rows. The same error in rows of one key (group or text) counts once."""
    size, predicted = len(tree) + 1, scores.predicted
    sizes, families = np.bincount(scores.labels, weights, size), np.append(tree.parents + 1, 0)
    is_sure = (predicted >= 0) & (scores.margins >= np.quantile(scores.margins, _UNSURE_SHARE))
    is_anchor = is_sure & (
        ranks_within(predicted, -scores.margins) < _ANCHOR_SHARE * np.bincount(predicted + 1)[predicted + 1]
    )
    is_clear = (scores.margins >= _CLEAR_MARGIN) & (predicted >= 0)
    is_sure, is_anchor = is_sure | is_clear, is_anchor | is_clear
    shares = np.where(scores.agrees, 1, _shares_of_one_vote(scores, keys, weights))
    row_weights, weights = weights, weights * shares

    def count(rows: Array) -> tuple[PairTable, Array]:
        """The weight of these rows' errors by predicted and given class, and of all of them by predicted class."""
        wrong = rows & ~scores.agrees
        errors = PairTable.summed(predicted[wrong], scores.labels[wrong], weights[wrong])
        return errors, np.bincount(predicted[rows], weights[rows], size)

    (errors, anchors), wrong = count(is_anchor), is_anchor & ~scores.agrees
    is_used = sizes > 0
    siblings = np.maximum(np.bincount(families, is_used)[families] - 1, 1)
    uniform, by_size = is_used / max(is_used.sum() - 1, 1), sizes / sizes.sum()
    to_sibling, similar = is_used * (families > 0) / siblings, _similar_classes(count(is_sure)[0], size)

    # Share the anchors' errors out among the kinds. An error counts as a leak as far as *other* errors repeat it.
    true, given, votes = predicted[wrong], scores.labels[wrong], weights[wrong]
    repeats = (errors(true, given) - votes).clip(0) / (np.bincount(true, votes)[true] - votes + 1)
    is_sibling = families[true] == families[given]
    likelihoods = [uniform[given], by_size[given], to_sibling[given] * is_sibling, similar(true, given), repeats]
    rates = mixture_weights(np.array(likelihoods), votes) * (votes.sum() + 0.5) / (anchors.sum() + _PRIOR_ROWS)
    uniform_rate, size_rate, sibling_rate, similar_rate, _ = rates

    agreeing = anchors - np.bincount(errors.first, errors.values, size)
    is_recognised = agreeing >= _LEAST_AGREEMENT * anchors
    is_recognised &= np.bincount(scores.labels[scores.agrees], minlength=size) >= _FEWEST_RECOGNISED
    noise = NoiseModel(
        sizes,
        families,
        to_any=uniform_rate * uniform + size_rate * by_size,
        to_sibling=sibling_rate * to_sibling,
        to_similar=similar.with_values(similar_rate * similar.values),
        leaks=errors,
        overlaps=errors,
        undecidable=_undecidable_pairs(scores, row_weights, shares, size),
        is_recognised=is_recognised,
    )
    heaviest = PairTable.largest(true, given, votes).values
    return _with_leaks(noise, errors, heaviest, anchors, *count((predicted >= 0) & ~is_anchor))


def mixture_weights(likelihoods: Array, weights: Array) -> Array:
    """The weights of a mixture's components, by expectation-maximisation. `likelihoods` is components by rows."""
    shares = np.full(len(likelihoods), 1 / len(likelihoods))
    for _ in range(50):
        joint = likelihoods * shares[:, None]
        shares = (joint / joint.sum(axis=0) * weights).sum(axis=1) + 0.1
        shares /= shares.sum()
    return shares


def _shares_of_one_vote(scores: Scores, keys: Array, weights: Array) -> Array:
    """Factors by which the rows with the same key, prediction and label together weigh as much as their heaviest."""
    mistake = (scores.predicted.astype(np.int64) << 32 | scores.labels).view(np.uint64)
    sets = np.unique(keys * np.uint64(0x9E3779B97F4A7C15) + mistake, return_inverse=True)[1]
    heaviest = np.zeros(len(sets))
    np.maximum.at(heaviest, sets, weights)
    return heaviest[sets] / np.bincount(sets, weights)[sets]


def _undecidable_pairs(scores: Scores, weights: Array, vote_shares: Array, size: int) -> PairTable:
    """Pairs in which the rows predicted as either class often have the other's label, in more than one key."""
    wrong = (scores.predicted >= 0) & ~scores.agrees
    pairs = scores.predicted[wrong], scores.labels[wrong]
    errors, votes = PairTable.summed(*pairs, weights[wrong]), PairTable.summed(*pairs, vote_shares[wrong])
    true, given = errors.first, errors.second
    predictions = np.bincount(scores.predicted % size, weights, size) + _PRIOR_ROWS
    forward, backward = errors.values / predictions[true], errors(given, true) / predictions[given]
    often = (np.maximum(forward, backward) >= _OFTEN_ONE_WAY) & (np.minimum(forward, backward) >= _OFTEN_BOTH_WAYS)
    return errors.with_values(1.0 * (often & (votes.values > 1)))


def _similar_classes(errors: PairTable, size: int) -> PairTable:
    """For each class, a distribution over the others: a random walk of two steps between classes that are confused."""
    from scipy.sparse import csr_array

    both_ways = errors + PairTable.summed(errors.second, errors.first, errors.values)
    links = both_ways.with_values(1.0 * (ranks_within(both_ways.first, -both_ways.values) < _MOST_NEIGHBOURS))
    step = csr_array((1 / np.bincount(links.first)[links.first], (links.first, links.second)), shape=(size, size))
    walk = (step @ step).tocoo()
    pairs = PairTable.summed(walk.row, walk.col, walk.data * (walk.row != walk.col))
    return pairs.with_values(pairs.values / (np.bincount(pairs.first, pairs.values)[pairs.first] + 1e-12))


def _with_leaks(
    noise: NoiseModel, errors: PairTable, heaviest: Array, anchors: Array, other_errors: PairTable, others: Array
) -> NoiseModel:
    """Add the leaks, from the errors among `anchors` and among the `others`, both counted by predicted class."""
    true, given = errors.first, errors.second
    by_chance = noise.scattered(true, given) * anchors[true]
    # Without the heaviest text, so that one repeated row cannot establish a leak.
    excess = (errors.values - heaviest - by_chance - 2 * np.sqrt(by_chance)).clip(0)
    # A model's own mistakes grow rarer as it grows surer, and wrong labels do not. So a leak counts as far as its rate
    # among anchors keeps up with that among the other rows. The ratio is shrunk towards that of all leaks.
    expected = other_errors(true, given) / (others[true] + 1e-9) * anchors[true]
    overall = (errors.values[excess > 0].sum() + 1) / (expected[excess > 0].sum() + 1)
    steadiness = (errors.values + 2 * _PRIOR_ROWS * overall) / (expected + 2 * _PRIOR_ROWS)
    rates = excess / (anchors[true] + _PRIOR_ROWS)
    reverse = errors(given, true) / (anchors[given] + _PRIOR_ROWS)
    # Only a steady leak that runs one way is trusted for a repair. Some overlaps pass that test by luck, so none is
    # trusted unless such leaks make up a good part of all errors.
    is_trusted = (steadiness >= _FULLY_STEADY) & (reverse <= _MOST_REVERSE * rates)
    is_trusted &= excess[is_trusted].sum() >= _LEAST_LEAKED * errors.values.sum()
    return replace(
        noise,
        leaks=errors.with_values(rates * np.interp(steadiness, [_LEAST_STEADY, _FULLY_STEADY], [0, 1])),
        overlaps=errors.with_values(1.0 * (rates > 0) * ~is_trusted),
    )
