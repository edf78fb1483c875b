"""The kernels against plain NumPy versions of the same mathematics."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pyarrow as pa
import pytest
from scipy.sparse import csr_array
from scipy.special import softmax

import shop
from sortal import Taxonomy
from sortal.api.model import classifier_of
from sortal.core import Settings, assign_folds, held_keys, kernel
from sortal.core.intrinsics import BLOCK, LANES, above, highest, lowest_bit, matching, prefetch
from sortal.scorers.protocol import BEST_SCORE, Limits
from sortal.scorers.sparse import Examples, fit, fitting, hyperparameters, layout, trainer
from sortal.scorers.sparse.explaining import word_leads
from sortal.scorers.sparse.layout import Layout
from sortal.scorers.sparse.lexicon import Tokens
from sortal.scorers.sparse.scorer import SparseScorer
from sortal.scorers.sparse.scoring import WIDE_BEAM, candidates_of
from sortal.scorers.sparse.sgd import SHARDS, SoftmaxSGD, SparseRows
from sortal.scorers.sparse.weights import Weights, packed, pruned

TREE = shop.TAXONOMY


def sparse_rows(dense):
    matrix = csr_array(dense.astype(np.float32))
    return SparseRows(matrix.indptr.astype(np.int64), matrix.indices.astype(np.int32), matrix.data)


def random_rows(random, rows, features):
    return (random.random((rows, features)) * (random.random((rows, features)) < 0.4)).astype(np.float32)


def adagrad_step(weights, sums, x, label, sample_weight, parameters):
    """One step on dense weights, in place, with the approximations that sgd.py describes. Returns the lead."""
    scores, is_label = x @ weights, np.arange(weights.shape[1]) == label
    best = max(scores[~is_label].max(), 0)
    in_beam = ~is_label & (scores > max(best - 5.5, 0.01))
    probabilities = softmax(np.where(is_label, scores - parameters.margin, scores * in_beam))
    if sample_weight and probabilities[label] <= 0.98:
        gradient = (probabilities - is_label) * (in_beam | is_label)
        sums += (sample_weight * x) ** 2 * (gradient @ gradient)
        moves = is_label | (gradient > 0.01) & ((weights != 0) | (gradient > parameters.negative_threshold))
        weights -= parameters.learning_rate * sample_weight * np.outer(x / np.sqrt(0.3 + sums), gradient) * moves
    return scores[label] - best


@pytest.mark.parametrize("classes", [2, 7, 40])
def test_each_step_is_adagrad_on_a_softmax_with_a_margin(classes):
    random, parameters = np.random.default_rng(classes), replace(hyperparameters.QUICK, margin=3.0)
    rows, labels = random_rows(random, 200, 12), random.integers(classes, size=200, dtype=np.int32)
    sample_weights = random.choice(np.array([0, 0.5, 1], np.float32), 200)
    model, weights, sums = SoftmaxSGD(12, classes, parameters, 1 << 20), np.zeros((12, classes)), np.zeros(12)
    leads = model.partial_fit(sparse_rows(rows), labels, sample_weights)
    expected = [adagrad_step(weights, sums, *row, parameters) for row in zip(rows, labels, sample_weights, strict=True)]
    assert (weights < 0).any() and (weights > 0).any()
    assert leads == pytest.approx(expected, abs=1e-3)
    assert model.weights(np.arange(12)).toarray() == pytest.approx(weights, abs=1e-3)
    assert model.adagrad_sums == pytest.approx(sums, rel=1e-3)


def test_a_minibatch_of_one_row_is_a_plain_step():
    random, parameters = np.random.default_rng(0), replace(hyperparameters.QUICK, margin=3.0)
    rows, labels = random_rows(random, 100, 300), random.integers(7, size=100, dtype=np.int32)
    plain, batched = (SoftmaxSGD(300, 7, parameters, 1 << 20) for _ in range(2))
    leads = plain.partial_fit(sparse_rows(rows), labels, np.ones(100, np.float32))
    for row in range(100):
        found = batched.gradients(sparse_rows(rows[row, None]), labels[row, None], np.ones(1, np.float32))
        assert found.leads[0] == leads[row]
        for shard in range(SHARDS):
            batched.descend(found, shard)
    assert (plain.weights(np.arange(300)) != batched.weights(np.arange(300))).nnz == 0


def test_minibatches_learn_the_same_weights_on_any_number_of_threads(monkeypatch):
    monkeypatch.setattr(trainer, "_ROWS_FOR_MINIBATCHES", 0)
    monkeypatch.setattr(fitting, "for_corpus", lambda *_: hyperparameters.LARGE)
    batch, test = examples(shop.rows(30_000)), examples(shop.rows(500, seed=1))
    one, three = (fit([batch], 30_000, TREE, Settings(threads=threads)) for threads in (1, 3))
    assert all(map(np.array_equal, one.weights, three.weights))
    found = one.candidates(test.texts)
    assert (found.nodes[found.starts[:-1]] == test.nodes).mean() > 0.98


def test_in_minibatches_a_much_repeated_text_settles_on_its_commonest_label(monkeypatch):
    monkeypatch.setattr(trainer, "_ROWS_FOR_MINIBATCHES", 0)
    monkeypatch.setattr(fitting, "for_corpus", lambda *_: hyperparameters.LARGE)
    random, texts = np.random.default_rng(0), ["zorblat quixen", "wumpus sundry", "frobnitz misc", "plugh assorted"]
    labels = random.choice(["0102", "03", "0201"], 160_000, p=[0.65, 0.25, 0.1])
    repeated = pa.table({"text": np.repeat(texts, 40_000), "label": labels})
    for seed in range(3):
        scorer = fit([examples(shop.rows(20_000)), examples(repeated)], 180_000, TREE, Settings(seed=seed, threads=1))
        found = scorer.candidates(pa.array(texts))
        assert found.nodes[found.starts[:-1]].tolist() == [TREE.node("0102")] * 4
        assert found.probabilities[found.starts[:-1]].min() > 0.4


@pytest.mark.parametrize(("smallest", "kept"), [(0.01, [0, 2]), (5.0, [0, 1])])
def test_a_full_feature_gives_up_its_smallest_weight_only_for_a_larger_one(smallest, kept):
    model = SoftmaxSGD(1, 3, replace(hyperparameters.QUICK, max_classes=2), 100)
    model.warm_start(csr_array(np.array([[-9, -smallest, 0]], np.float32)), np.zeros(1))
    model.partial_fit(sparse_rows(np.ones((1, 1))), np.array([2], np.int32), np.ones(1, np.float32))
    assert sorted(model.weights(np.arange(1)).indices) == kept


def random_scorer(random, large_corpus):
    """A scorer with positive weights, so that the beam drops nothing; 30 texts' tokens; and their columns' scores."""
    heads = Layout(TREE, large_corpus)
    dense, rows = random.integers(1, 12, (20, heads.columns)) / 8, sparse_rows(x := random_rows(random, 30, 20))
    weights = Weights.of(np.full(20, heads.columns), [packed(csr_array(dense))], np.zeros(20))
    positions, ones = np.zeros(len(rows.values), np.uint8), np.ones(30, np.float32)
    lexicon = SimpleNamespace(parameters=hyperparameters.LARGE)
    return SparseScorer(lexicon, weights, heads, 0.7), Tokens(*rows, positions, positions, ones, ones), 0.7 * x @ dense


def hierarchical_softmax(scores, heads):
    """Each node's probability, and the best branch's score, from one text's scores."""
    by_node = {head.name: scores[head.columns[head.classes]] for head in heads.heads}
    members = [np.flatnonzero(heads.heads[0].classes == branch) for branch in range(len(heads.branches) + 1)]
    fine = by_node.get("fine", np.zeros(len(TREE) + 1))
    upper = by_node["branch"] + by_node.get("top", 0)
    logits = [upper[nodes[0]] + fine[nodes].max() - 0.03 * np.log(len(nodes)) for nodes in members]
    shares = [share * softmax(2.4 * fine[nodes]) for share, nodes in zip(softmax(logits), members, strict=True)]
    return np.concatenate(shares)[:-1], max(logits[:-1])


@pytest.mark.parametrize("large_corpus", [False, True])
@pytest.mark.parametrize("most_branches", [3, 9, 2000])
def test_scoring_is_a_hierarchical_softmax(monkeypatch, most_branches, large_corpus):
    monkeypatch.setattr(layout, "_MOST_BRANCHES", most_branches)
    random = np.random.default_rng(most_branches)
    scorer, tokens, scores = random_scorer(random, large_corpus)
    wanted = random.integers(len(TREE), size=len(scores))
    found = scorer.candidates(tokens, len(TREE), wanted)
    expected, best = map(np.array, zip(*(hierarchical_softmax(row, scorer.layout) for row in scores), strict=True))
    listed = csr_array((found.probabilities, found.nodes, found.starts), shape=expected.shape)
    assert listed.toarray() == pytest.approx(expected, abs=1e-5)
    assert found.wanted.sum(1) == pytest.approx(np.log(expected[np.arange(len(wanted)), wanted]), abs=1e-4)
    assert found.signals[:, BEST_SCORE] == pytest.approx(np.log1p(best), abs=1e-5)
    assert TREE.is_leaf[found.leaves].all() and TREE.contains(found.nodes, found.leaves).all()


def test_a_large_fine_head_is_cleared_between_rows():
    codes = [f"{top}{leaf:04}" for top in "abc" for leaf in range(4000)]
    tree = Taxonomy.from_rows([*"abc", *codes], [None] * 3 + [code[0] for code in codes], ["x"] * 12_003)
    random, heads = np.random.default_rng(0), Layout(tree, False)
    dense = random.integers(1, 12, (20, heads.columns)) / 8 * (random.random((20, heads.columns)) < 0.003)
    dense[:, :3] = 1
    matrix, rows = csr_array(dense), sparse_rows(random_rows(random, 30, 20))
    weights = Weights.of(np.diff(matrix.indptr), [packed(matrix)], np.zeros(20))

    def found(first):
        start, ones = rows.starts[first], np.ones(30 - first, np.float32)
        some = rows.starts[first:] - start, rows.features[start:], rows.values[start:]
        tokens = Tokens(*some, *[np.zeros(len(some[1]), np.uint8)] * 2, ones, ones)
        return candidates_of(tokens, weights, heads, 1.0, [WIDE_BEAM])[0]

    after_others, alone = found(0), found(29)
    assert len(alone.nodes) > 3 and after_others.nodes[after_others.starts[29] :].tolist() == alone.nodes.tolist()
    assert after_others.probabilities[after_others.starts[29] :].tolist() == alone.probabilities.tolist()


def test_two_beams_in_one_pass_give_what_each_gives_alone(shop_model):
    scorer, texts = classifier_of(shop_model).scorer, shop.rows(50, seed=2)["text"].combine_chunks()
    for together, width in zip(scorer.usual_and_wider(texts, 7), (0, 7), strict=True):
        assert all(map(np.array_equal, together, scorer.candidates(texts, width)))


def test_word_weights_add_up_to_the_lead_over_the_rival():
    scorer, tokens, scores = random_scorer(np.random.default_rng(1), False)
    found, node = scorer.candidates(tokens, len(TREE)), TREE.node("03")
    probabilities = csr_array((found.probabilities, found.nodes, found.starts), shape=(30, len(TREE))).toarray()
    rivals = np.where(np.arange(len(TREE)) == node, -1, probabilities).argmax(1)
    by_node = sum(scores[:, head.columns[head.classes]] for head in scorer.layout.heads)
    leads = word_leads(tokens, scorer.weights, scorer.layout, found, np.full(30, node))
    assert 0.7 * leads.sum(1) == pytest.approx(by_node[:, node] - by_node[np.arange(30), rivals], abs=1e-4)


def test_a_limit_renormalises_the_probabilities_within_its_subtree():
    scorer, tokens, scores = random_scorer(np.random.default_rng(0), False)
    office, rows = np.full(len(scores), TREE.node("02"), np.int32), len(scores)
    found = scorer.candidates(tokens, len(TREE), limits=Limits(np.arange(rows + 1), office))
    expected = np.array([hierarchical_softmax(row, scorer.layout)[0] for row in scores])
    expected *= TREE.contains(office[0], np.arange(len(TREE)))
    listed = csr_array((found.probabilities, found.nodes, found.starts), shape=expected.shape)
    assert listed.toarray() == pytest.approx(expected / expected.sum(1, keepdims=True), abs=1e-4)


def test_pruning_keeps_the_largest_weights():
    dense = np.random.default_rng(0).normal(size=(50, 30)).astype(np.float32)
    kept = pruned(csr_array(dense), 0.5, 8).toarray()
    assert ((kept == dense) | (kept == 0)).all() and (kept != 0).sum(1).max() == 8
    smallest_kept = np.where(kept == 0, np.inf, abs(dense)).min(1)
    assert (smallest_kept >= np.maximum(0.5, np.where(kept == 0, abs(dense), 0).max(1))).all()


@kernel
def searches(scores, numbers, first, end, floor, wanted):
    prefetch(scores, 1 << 40)
    return highest(scores, first, end), above(scores, first, floor), matching(numbers, first, wanted), lowest_bit(end)


def test_the_intrinsics_agree_with_numpy():
    random = np.random.default_rng(0)

    def mask(flags):
        return int.from_bytes(np.packbits(flags, bitorder="little"), "little")

    for _ in range(300):
        scores, numbers = random.normal(-1, 1, 200).astype(np.float32), random.integers(5, size=200, dtype=np.int32)
        first = int(random.integers(1, 70))
        end, floor = first + int(random.integers(100)), scores[first + 3]
        top, higher, equal, lowest = searches(scores, numbers, first, end, floor, np.int32(2))
        assert top == scores[first:end].max(initial=0)
        assert higher % 2**64 == mask(scores[first : first + BLOCK] > floor)
        assert equal == mask(numbers[first : first + LANES] == 2)
        assert 1 << lowest == end & -end


def test_folds_are_even_and_depend_only_on_the_key_and_the_seed():
    keys = np.arange(50_000, dtype=np.uint64)
    folds = assign_folds(keys, 5, seed=0)
    assert np.bincount(folds) / len(keys) == pytest.approx([0, *[0.2] * 5], abs=0.01)
    assert (assign_folds(keys[::-7], 5, seed=0) == folds[::-7]).all()
    assert (assign_folds(keys, 5, seed=1) == folds).mean() == pytest.approx(0.2, abs=0.01)
    assert np.bincount(assign_folds(keys, 2, 0, share=0.1)) / len(keys) == pytest.approx([0.8, 0.1, 0.1], abs=0.01)
    assert not assign_folds(keys, 2, 0, share=0.0).any()
    assert held_keys(np.array([7, 8, 9]), np.array([3, 0, 3])).tolist() == [3, 8, 3]


def examples(rows, held_share=0.0):
    return Examples(rows["text"].combine_chunks(), TREE.resolve(rows["label"].combine_chunks()), 1.0, held_share)


def test_a_folds_scorer_has_not_seen_the_fold():
    texts = [f"apple {''.join(chr(97 + int(digit)) * 3 for digit in f'{n:03}')}" for n in range(200)]
    seen = {}

    def record(scorer, held, _nodes, fold):
        seen[fold] = set(held.to_pylist())
        known = scorer.lexicon.tokens(pa.array(texts)).known_shares > 0.999
        assert seen[fold] <= {text for text, is_known in zip(texts, known, strict=True) if not is_known}

    final = fit([examples(pa.table({"text": texts, "label": ["0102"] * 200}), 0.25)], 200, TREE, Settings(), 4, record)
    assert sorted(text for held in seen.values() for text in held) == sorted(texts) and len(seen) == 4
    assert (final.lexicon.tokens(pa.array(texts)).known_shares > 0.999).all()


def test_a_medium_corpus_gets_its_own_hyperparameters_and_learns_through_wrong_labels():
    batch, test = examples(shop.rows(50_000), 0.1), examples(shop.rows(500, seed=1))
    batch.nodes[::10] = np.random.default_rng(0).permutation(batch.nodes[::10])
    scorer = fit([batch], len(batch.nodes), TREE, Settings(threads=1))
    assert replace(scorer.lexicon.parameters, position_decay=False) == hyperparameters.MEDIUM
    found = scorer.candidates(test.texts)
    answers = csr_array((found.probabilities, found.nodes, found.starts), shape=(500, len(TREE))).argmax(1)
    assert (answers == test.nodes).mean() > 0.98
