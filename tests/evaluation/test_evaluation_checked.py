import numpy as np
import pytest
from evaluation_shop import TREE
from scipy.stats import binomtest

from sortal import InputError
from sortal.evaluation import read_checked, weighted_share

ROWS = {"text": ["a", "b", "c", "d"], "label": ["A1x", "A1x", "B1x", "B1y"]}


def test_checked_column_is_preferred_and_unchecked_rows_are_left_out():
    extra = {"sortal_checked": ["A1x", "A2", " ", None], "sortal_weight": [1, 3, 2, 2], "sortal_row": [7, 1, 2, 3]}
    checked = read_checked(ROWS | extra)
    assert (checked.texts.to_pylist(), checked.labels.to_pylist()) == (["a", "b"], ["A1x", "A2"])
    assert (checked.given.to_pylist(), checked.rows.tolist(), checked.unfilled) == (["A1x", "A1x"], [6, 0], 2)
    assert checked.weights.tolist() == [2, 6] and checked.is_weighted


def test_an_unchecked_sample_of_unlabelled_rows_names_the_column_to_fill():
    with pytest.raises(InputError, match="'sortal_checked' is empty"):
        read_checked(ROWS | {"sortal_checked": [None] * 4, "label": [None] * 4}, labels_will_do=True)


def test_an_unchecked_sample_is_refused_unless_its_labels_will_do():
    unchecked = ROWS | {"sortal_checked": [None] * 4}
    assert read_checked(unchecked, labels_will_do=True).labels.to_pylist() == ROWS["label"]
    with pytest.raises(InputError, match="has not been checked"):
        read_checked(unchecked)
    with pytest.raises(InputError, match="has not been checked"):
        read_checked(unchecked | {"sortal_verdict": ["ok"] * 4}, labels_will_do=True)


def test_corrections_alone_are_refused():
    with pytest.raises(InputError, match="only corrections"):
        read_checked(ROWS | {"sortal_checked": [None, "A2x", None, None]})


@pytest.mark.parametrize("weight", ["12.345", "12,345"])
def test_a_weight_with_three_decimals_is_not_ambiguous(tmp_path, weight):
    (tmp_path / "s.csv").write_bytes(f"Descrição;sortal_weight;sortal_checked\r\npão;{weight};A1\r\n".encode("cp1252"))
    checked = read_checked(tmp_path / "s.csv", text="item", label="code")
    assert (checked.texts.to_pylist(), checked.weights.tolist()) == (["pão"], [12.345])


@pytest.mark.parametrize("weight", [None, "0", "-1", "many", "inf"])
def test_a_bad_weight_is_refused(weight):
    with pytest.raises(InputError, match="sortal_weight"):
        read_checked(ROWS | {"sortal_weight": ["1", "1", weight, "1"]})


def test_a_foreign_label_is_a_miss_but_a_foreign_column_is_an_error():
    assert read_checked(ROWS | {"label": ["A", "none", "A", "A"]}).nodes(TREE).tolist() == [0, -1, 0, 0]
    with pytest.raises(InputError, match="match no node"):
        read_checked(ROWS | {"label": ["p", "q", "r", "s"]}).nodes(TREE)


@pytest.mark.parametrize("hits", [0, 1, 17, 40])
def test_equal_weights_give_the_exact_binomial_interval(hits):
    exact = binomtest(hits, 40).proportion_ci()
    assert weighted_share(np.arange(40) < hits, np.full(40, 7.5)) == pytest.approx((hits / 40, *exact))


def test_weighted_intervals_hold_the_truth():
    random, weights, rates = np.random.default_rng(0), np.repeat([30.0, 1.0], 150), np.repeat([0.02, 0.7], 150)
    truth = np.average(rates, weights=weights)
    shares = [weighted_share(random.random(300) < rates, weights) for _ in range(400)]
    assert sum(share.low <= truth <= share.high for share in shares) >= 380
    assert np.mean([share.high - share.low for share in shares]) < 0.09


@pytest.mark.parametrize("total", ["", "10"])
def test_a_total_under_the_sample_is_not_an_unchecked_row(tmp_path, total):
    (tmp_path / "s.csv").write_text(f"text,value,sortal_weight,sortal_checked\na,1,4,A\nb,2,6,B\nTotal,3,{total},\n")
    assert read_checked(tmp_path / "s.csv").weights.tolist() == [4, 6]
