"""The mathematics of finding wrong labels, against plain NumPy and against errors whose rates are known."""

import numpy as np
import pyarrow as pa
import pytest
from scipy.optimize import minimize
from scipy.special import softmax

from sortal import Taxonomy
from sortal.auditing.checking import lowest_safe_merit
from sortal.model.label_errors import JudgedClasses, PairTable, best_threshold
from sortal.model.label_errors.batches import Batches, contradictions
from sortal.model.label_errors.noise import fit_noise, mixture_weights
from sortal.model.label_errors.posterior import _L2_PENALTY, Posterior, fit_coefficients
from sortal.model.label_errors.scores import RIVALS, Scores, _likeliest

CLASSES, ROWS = 12, 24_000
LEAVES = [f"{family}{member}" for family in "abc" for member in range(4)]
TREE = Taxonomy.from_rows([*"abc", *LEAVES], [None] * 3 + [leaf[0] for leaf in LEAVES], [*"abc", *LEAVES])
NODES = TREE.resolve(pa.array(LEAVES))
IS_SIBLING = np.equal.outer(np.arange(CLASSES) // 4, np.arange(CLASSES) // 4) & ~np.eye(CLASSES, dtype=bool)
LEAK = np.zeros((CLASSES, CLASSES))
LEAK[0, 7] = 0.2
MATRICES = {"any": 0.1 * (1 - np.eye(CLASSES)) / (CLASSES - 1), "sibling": 0.1 * IS_SIBLING / 3, "leak": LEAK}


def simulated(errors, seed=0):
    """Scores of a good classifier, with labels drawn from a matrix of errors; and the true nodes."""
    random = np.random.default_rng(seed)
    true = random.integers(CLASSES, size=ROWS)
    transitions = errors + np.diag(1 - errors.sum(axis=1))
    given = (random.random(ROWS)[:, None] > transitions.cumsum(axis=1)[true]).sum(axis=1)
    dense = random.exponential(0.7, (ROWS, CLASSES)) + np.eye(CLASSES)[true] * random.uniform(1, 12, (ROWS, 1))
    order = np.argsort(-dense, axis=1)[:, :RIVALS]
    listed = np.take_along_axis(dense, order, 1)
    scores = Scores(
        labels=NODES[given],
        label_scores=dense[np.arange(ROWS), given],
        predicted=NODES[order[:, 0]],
        rivals=np.where(order == given[:, None], -1, NODES[order]),
        rival_scores=listed,
        agrees=order[:, 0] == given,
        best_scores=listed[:, 0],
        margins=listed[:, 0] - listed[:, 1],
        known_shares=np.ones(ROWS),
        lengths=np.full(ROWS, 5),
        folds=np.zeros(ROWS, int),
    )
    return scores, NODES[true]


def fitted(scores):
    noise = fit_noise(scores, np.ones(ROWS), np.arange(1, ROWS + 1, dtype=np.uint64), TREE)
    return Posterior.fit(scores, np.ones(ROWS), noise, noise.sizes)


@pytest.mark.parametrize("kind", MATRICES)
def test_the_noise_matrix_is_recovered_and_its_row_sums_are_the_error_rates(kind):
    noise = fitted(simulated(MATRICES[kind])[0]).noise
    matrix = noise(NODES[:, None], NODES[None, :]) * (1 - np.eye(CLASSES))
    np.testing.assert_allclose(matrix, MATRICES[kind], atol=0.006, rtol=0.2)
    np.testing.assert_allclose(noise.error_rates()[NODES], matrix.sum(axis=1), atol=1e-9)


@pytest.mark.parametrize("kind", MATRICES)
def test_the_probability_of_a_wrong_label_is_calibrated(kind):
    scores, true = simulated(MATRICES[kind])
    wrong, is_wrong = 1 - fitted(scores)(scores)[:, 0], scores.labels != true
    bins = np.digitize(wrong, [0.1, 0.5, 0.9])
    assert np.abs(np.bincount(bins, wrong - is_wrong)).sum() < 0.1 * is_wrong.sum()


def test_the_posterior_is_bayes_rule():
    scores = simulated(MATRICES["sibling"])[0]
    posterior, some = fitted(scores), scores.take(slice(50))
    columns, found = posterior.columns(some), posterior(some)
    for row, (label, rivals) in enumerate(zip(some.labels, some.rivals, strict=True)):
        counts = np.array([1, *(rivals >= 0), CLASSES - 1 - (rivals >= 0).sum()])
        before = counts * np.exp(posterior.coefficients @ columns.features[:, row])
        mistakes = posterior.noise(rivals, np.full(RIVALS, label))
        joint = before * [1 - posterior.noise.error_rates()[label], *mistakes, posterior.mean_inflows[label]]
        np.testing.assert_allclose(found[row], joint / joint.sum(), atol=1e-5)


def test_the_coefficients_are_those_that_a_search_without_gradients_finds():
    scores = simulated(MATRICES["any"])[0]
    columns, weights = fitted(scores).columns(scores.take(slice(300))), np.linspace(0.5, 2, 300)
    prior = fit_coefficients(columns, 0 * weights)

    def loss(coefficients):
        before = softmax(np.tensordot(coefficients, columns.features, 1) + columns.log_counts, axis=1)
        likelihoods = (before * columns.label_likelihoods).sum(axis=1)
        return -weights @ np.log(likelihoods) + _L2_PENALTY * ((coefficients - prior) ** 2).sum() / 2

    np.testing.assert_allclose(fit_coefficients(columns, weights), minimize(loss, prior, method="Powell").x, atol=0.05)


def test_mixture_weights_are_recovered():
    components = np.array([[0.7, 0.2, 0.1], [0.1, 0.1, 0.8]])
    counts = 10_000 * np.array([0.25, 0.75]) @ components
    np.testing.assert_allclose(mixture_weights(components, counts), [0.25, 0.75], atol=1e-3)


def test_a_batchs_mean_is_a_weighted_mean_with_one_more_row_at_the_tables_mean():
    scores = simulated(MATRICES["any"])[0].take(slice(500))
    groups, weights = np.arange(500, dtype=np.uint64) % np.uint64(4), np.linspace(1, 2, 500)
    batches = Batches.fit(scores, groups, weights, np.zeros(len(TREE) + 1, bool), np.zeros(500, bool))
    found = batches.find(groups, scores.labels)
    assert (batches.find(groups + np.uint64(4), scores.labels) == -1).all()
    mean = np.average(contradictions(scores), weights=weights)
    for row in range(30):
        same = (groups == groups[row]) & (scores.labels == scores.labels[row])
        expected = np.average([*contradictions(scores)[same], mean], weights=[*weights[same], 1])
        assert batches.means[found[row]] == pytest.approx(expected)


def test_the_threshold_has_the_best_expected_f1():
    wrong = np.random.default_rng(0).beta(0.3, 1, 400)
    expected = [2 * wrong[wrong >= cut].sum() / ((wrong >= cut).sum() + wrong.sum()) for cut in wrong]
    assert ((wrong >= best_threshold(wrong, np.ones(400))) == (wrong >= wrong[np.argmax(expected)])).all()


def test_further_repairs_need_a_significant_gain():
    merits, mends = np.linspace(0.9, 0.1, 20), np.arange(20) < 10
    assert lowest_safe_merit(merits, 1.0 * mends, 1.0 * ~mends) == merits[9]
    assert lowest_safe_merit(merits[6:], 1.0 * mends[6:], 1.0 * ~mends[6:]) == np.inf


def test_pair_tables_are_sparse_matrices():
    random = np.random.default_rng(0)
    (first, second), values, dense = random.integers(9, size=(2, 60)), random.random(60), np.zeros((9, 9))
    np.add.at(dense, (first, second), values)
    table = PairTable.summed(first, second, values)
    np.testing.assert_allclose((table + table)(np.arange(9)[:, None], np.arange(9)), 2 * dense)


def test_the_likeliest_candidates_are_sorted():
    probabilities = np.random.default_rng(0).random(12).astype(np.float32)
    nodes, _ = _likeliest(np.array([0, 10, 10, 12]), np.arange(12, dtype=np.int32), probabilities, 3)
    last = (10 + np.argsort(-probabilities[10:])).tolist()
    assert nodes.tolist() == [np.argsort(-probabilities[:10])[:3].tolist(), [-1] * 3, [*last, -1]]


@pytest.mark.parametrize(("texts_per_leaf", "level"), [(2, 1), (12, 2)])
def test_a_level_of_thousands_of_nodes_is_judged_only_if_they_have_enough_texts(texts_per_leaf, level):
    tops, leaves = [f"g{n}" for n in range(30)], [f"g{n % 30}-{n}" for n in range(2400)]
    tree = Taxonomy.from_rows(tops + leaves, [None] * 30 + [leaf.split("-")[0] for leaf in leaves], tops + leaves)
    classes = JudgedClasses.for_labels(tree, np.repeat(np.flatnonzero(tree.is_leaf), texts_per_leaf))
    assert (classes.nodes[classes.of_node[:-1]] == tree.ancestors_at(level)).all()
    assert classes.tree.codes.equals(tree.codes.take(classes.nodes[:-1]))
