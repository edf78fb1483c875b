import json
import pickle
from collections import Counter

import numpy as np
import pyarrow as pa
import pytest
from evaluation_shop import TREE, cut, purchases, with_labels, word_of
from sklearn.metrics import f1_score

import sortal
from sortal import InputError
from sortal.api.model import classifier_of
from sortal.core import Settings
from sortal.evaluation import figures, learning_curve, tally
from sortal.model import Labelled
from sortal.model.training import Material
from sortal.tables import texts_of


def rounded(found):
    return json.loads(json.dumps(found, allow_nan=False), parse_float=lambda number: round(float(number), 8))


@pytest.mark.parametrize("level", [1, 2, 3])
def test_every_figure_agrees_with_classify(shop, bought, level):
    found = shop.evaluate(bought)["levels"][level - 1]
    coded = shop.classify(bought, level=level, min_confidence=0, top=5)
    truths, guesses = np.array(cut(bought, level)["label"]), np.array(coded["sortal_guess"])
    right, sure = truths == guesses, coded["sortal_confidence"].to_numpy()
    listed = right | np.any([truths == np.array(coded[f"sortal_code_{k}"]) for k in (2, 3, 4, 5)], axis=0)
    gaps = np.bincount(np.minimum(sure * 15, 14).astype(int), right - sure)
    assert (found["rows"], found["accuracy"], found["top_5"]) == pytest.approx((6000, right.mean(), listed.mean()))
    assert found["macro_f1"] == pytest.approx(f1_score(truths, guesses, average="macro"))
    assert found["calibration_error"] == pytest.approx(np.abs(gaps).sum() / 6000, abs=5e-4)
    for point in found["coverage"]:
        above = sure >= point["min_confidence"]
        assert (point["answered"], point["precision"]) == pytest.approx((above.mean(), right[above].mean()))
    worst, first = found["confusions"][0], found["classes"][0]
    pairs = Counter(zip(truths[~right], guesses[~right], strict=True))
    assert worst["rows"] == pairs[worst["true"]["code"], worst["guess"]["code"]] == max(pairs.values())
    assert first["recall"] == pytest.approx(right[truths == first["code"]].mean())
    assert first["precision"] == pytest.approx(right[guesses == first["code"]].mean())
    assert sum(band["rows"] * band["accuracy"] for band in found["by_frequency"]) == pytest.approx(right.sum())


def test_the_default_is_what_classify_does(shop, bought):
    rows = [row for row in shop.classify(bought).to_pylist() if row["sortal_code"]]
    usual = shop.evaluate(bought)["default"]
    assert usual["answered"] == pytest.approx(len(rows) / 6000)
    assert usual["precision"] == pytest.approx(np.mean([row["label"].startswith(row["sortal_code"]) for row in rows]))


def test_tallies_of_partitions_add_up(shop, bought):
    def tallied(some):
        labels = some["label"].combine_chunks()
        found = tally(shop, texts_of(some, ["text"]), labels, TREE.resolve(labels), amounts=some["value"].to_numpy())
        return pickle.loads(pickle.dumps(found))

    parts = tallied(bought[:1000]) + tallied(bought[:0]) + tallied(bought[1000:])
    assert rounded(figures(shop, parts)) == rounded(figures(shop, tallied(bought)))
    batches = pa.Table.from_batches(bought.to_batches(700))
    one, three = (shop.evaluate(batches, amount="value", threads=threads) for threads in (1, 3))
    assert one == three and rounded(one["levels"]) == rounded(figures(shop, parts)["levels"])


def test_unseen_labels_are_misses_and_empty_ones_are_left_out(shop, bought):
    known = shop.evaluate(bought[:300])
    found = shop.evaluate(with_labels(bought[:450], [*bought["label"].to_pylist()[:300], *["Z9"] * 100, *[" "] * 50]))
    assert (found["rows"], found["unseen"]["rows"], found["left_out"]["unlabelled"]) == (400, 100, 50)
    assert found.accuracy == pytest.approx(known.accuracy * 0.75)
    assert found["levels"][0]["macro_f1"] < known["levels"][0]["macro_f1"] * 0.75
    with pytest.raises(InputError, match="match no node"):
        shop.evaluate(bought, label="value")


def test_coarse_labels_are_judged_at_their_own_level(shop, bought):
    by_class, whole = shop.evaluate(cut(bought, 2)), shop.evaluate(bought)
    assert by_class["levels"] == whole["levels"][:2] == shop.evaluate(bought, level=2)["levels"]
    assert by_class.accuracy == whole["levels"][1]["accuracy"] == shop.evaluate(bought, level=2).accuracy


def test_the_outer_accuracy_is_of_the_exact_label_where_inner_nodes_are_labels():
    def ragged(table):
        return with_labels(table, [label[:2] if label < "A2" else label for label in table["label"].to_pylist()])

    model, test = sortal.train(ragged(purchases(1500, 1)), taxonomy=TREE), ragged(purchases(500, 2))
    exact = classifier_of(model).likeliest_labels(texts_of(test, ["text"])) == TREE.resolve(test["label"])
    found = model.evaluate(test["text"].to_pylist(), test["label"].to_pylist())
    assert found.accuracy == pytest.approx(exact.mean()) and exact.mean() > 0.6
    assert found["levels"][2]["rows"] == sum(len(label) == 3 for label in test["label"].to_pylist())


@pytest.mark.parametrize("marks", [(True, False), ("VERDADEIRO", "FALSO"), ("1", None)])
def test_rows_that_repeat_the_catalogue_do_not_flatter(shop, bought, marks):
    marked = bought[:400].append_column("repeats_catalogue", pa.array([marks[0]] * 100 + [marks[1]] * 300))
    found = shop.evaluate(marked, amount="value")
    assert found["levels"] == shop.evaluate(bought[100:400], amount="value")["levels"]
    assert found["left_out"]["repeats_catalogue"] == 100
    with pytest.raises(InputError, match="true in the column 'repeats_catalogue'"):
        shop.evaluate(marked[:100])


def test_any_column_can_mark_rows_to_leave_out(shop, bought, tmp_path):
    marked = bought[:400].append_column("disputed", pa.array(np.arange(400) < 100))
    found = sortal.evaluate(marked, model=shop, exclude="disputed", report=tmp_path / "page.html")
    assert found["levels"] == shop.evaluate(bought[100:400])["levels"]
    assert found["left_out"] == {"unlabelled": 0, "repeats_catalogue": 0, "disputed": 100}
    assert "Left out: 100 rows" in (tmp_path / "page.html").read_text("utf-8")


def test_a_weight_counts_as_so_many_rows(shop, bought):
    weights = np.random.default_rng(0).integers(1, 9, 300)
    weighted = shop.evaluate(bought[:300].append_column("sortal_weight", pa.array(weights)), amount="value")
    repeated = shop.evaluate(bought.take(np.repeat(np.arange(300), weights)), amount="value")
    for figure in ("accuracy", "macro_f1", "top_5", "calibration_error"):
        assert weighted["levels"][2][figure] == pytest.approx(repeated["levels"][2][figure])
    assert weighted["money"]["accuracy"] == pytest.approx(repeated["money"]["accuracy"])
    assert np.ptp(weighted["interval"]) > 2 * np.ptp(repeated["interval"])


def test_a_sample_by_value_finds_the_share_of_money(shop, bought):
    right = np.array(shop.classify(bought, level=1)["sortal_guess"]) == np.array(cut(bought, 1)["label"])
    truth = np.average(right, weights=bought["value"])
    assert shop.evaluate(bought, amount="value", level=1)["money"]["accuracy"] == pytest.approx(truth)
    samples = (sortal.sample(bought, 300, amount="value", seed=seed) for seed in range(300))
    lows, highs = np.array([shop.evaluate(s, amount="value", level=1)["money"]["interval"] for s in samples]).T
    assert ((lows <= truth) & (truth <= highs)).sum() >= 270 and (highs - lows).mean() < 0.08


def test_how_often_each_rule_fires_and_is_right(shop):
    rules = {"keyword": ["alfa", "beta", "never"], "code": ["A1x", "A1|B", "C"]}
    texts = ["alfa"] * 4 + [f"beta {word_of('B')}"] * 2 + ["other"]
    found = shop.evaluate(texts, ["A1x", "A1x", "A1y", "A1", "B2x", "C1x", "A"], rules=rules)
    tallied = [(rule["name"], rule["fired"], rule["precision"]) for rule in found["rules"]]
    assert tallied == [("alfa", 4, 2 / 3), ("beta", 2, 0.5), ("never", 0, None)]
    assert "Rules that fired: 2 of 3" in str(found)


def test_the_learning_curve_rises_while_words_are_still_new():
    curve = learning_curve(Material(Labelled(purchases(1500, 1)), taxonomy=TREE), Settings())
    assert curve.rows == sorted(curve.rows) and curve.rows[-1] + curve.held == 1500
    assert curve.accuracies[-1][2] > curve.accuracies[0][2] + 0.1
    assert "more labels would help" in str(curve) and "Level 3" in str(curve)


def test_the_learning_curve_holds_out_whole_groups_and_only_typed_text():
    buyers = np.arange(1200) % 60
    rows = {"text": [f"b{'abcdefgh'[b // 8]}{'abcdefgh'[b % 8]} x" for b in buyers], "label": (buyers % 2).tolist()}
    rows |= {"buyer": buyers.tolist(), "repeats_catalogue": (np.arange(1200) < 600).tolist()}
    curve = learning_curve(Material(Labelled(rows, group="buyer")), Settings())
    assert curve.accuracies[-1][0] < 0.9 and curve.rows[-1] + 2 * curve.held == 1200
    with pytest.raises(InputError, match="too few"):
        learning_curve(Material(Labelled(purchases(30, 1))), Settings())
