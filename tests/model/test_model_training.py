from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest

import shop
import sortal
from shop import codes
from sortal import InputError, Taxonomy
from sortal.scorers.sparse import corpus, hyperparameters

TEST = shop.rows(400, seed=1)


def saved(model, path):
    model.save(path)
    return path.read_bytes()


def test_unseen_rows_get_their_codes_with_leading_zeros(shop_model):
    assert codes(shop_model, TEST) == TEST["label"].to_pylist()


def test_a_node_with_no_example_is_reached_by_its_name(shop_model):
    assert shop_model.ask("staplers").guess == "0203"


def test_names_alone_are_enough():
    assert codes(sortal.train(taxonomy=shop.TAXONOMY), ["bananas", "Chairs", "gloves"]) == ["010102", "0202", "03"]


def test_a_catalogue_supplies_a_class_that_the_labels_lack():
    catalogue = {"text": ["grampeador de mesa", "grampeador alicate", "grampeador 26/6"], "label": ["0203"] * 3}
    model = sortal.train(shop.rows(600), taxonomy=shop.TAXONOMY, catalogue=catalogue)
    assert codes(model, ["grampeador grande"]) == ["0203"]


def test_a_handful_of_rows_gives_a_usable_model():
    model = sortal.train(["red apple", "green apple", "blue pen", "black pen"], ["fruit", "fruit", "office", "office"])
    assert codes(model, ["apple", "pen", "red apple", "zebra"]) == ["fruit", "office", "fruit", None]


def test_labels_may_sit_at_inner_nodes():
    mixed = pa.table({"text": [f"fruit basket {n}" for n in range(60)], "label": ["0101"] * 60, "buyer": ["b"] * 60})
    model = sortal.train(pa.concat_tables([shop.rows(600), mixed]), taxonomy=shop.TAXONOMY)
    answer = model.ask("fruit basket")
    assert (answer.code, answer.status) == ("0101", "coarse")
    assert answer.guess.startswith("0101")
    assert model.evaluate(mixed)["accuracy"] == 1


@pytest.mark.parametrize("chosen", [hyperparameters.SMALL, hyperparameters.LARGE], ids=["small", "large"])
def test_threads_and_batches_change_nothing_in_the_model(tmp_path, monkeypatch, chosen):
    monkeypatch.setattr(hyperparameters, "SMALL", chosen)
    monkeypatch.setattr(corpus, "_BUCKET_ROWS", 3000)
    rows = shop.rows(10_000)
    one = saved(sortal.train(rows, threads=1, epochs=1), tmp_path / "one")
    assert one == saved(sortal.train(rows, threads=3, epochs=1), tmp_path / "three")
    batched = sortal.train(pa.Table.from_batches(rows.to_batches(777)), epochs=1)
    assert batched.classify(TEST, top=3).equals(sortal.load(tmp_path / "one").classify(TEST, top=3))
    assert one != saved(sortal.train(rows, threads=1, epochs=1, seed=1), tmp_path / "other")


def test_sorted_rows_train_as_well_as_shuffled_ones_also_when_they_spill(monkeypatch):
    monkeypatch.setattr(hyperparameters, "SMALL", hyperparameters.LARGE)
    monkeypatch.setattr(hyperparameters, "MEDIUM", hyperparameters.LARGE)
    rows = shop.rows(200_000).sort_by("label")
    model = sortal.train(rows, epochs=1, memory="64MB")
    assert codes(model, TEST) == TEST["label"].to_pylist()


def test_reordering_a_taxonomy_changes_nothing(tmp_path):
    backwards = Taxonomy.from_rows(*zip(*shop.NODES[::-1], strict=True))
    models = [sortal.train(shop.rows(200), taxonomy=tree) for tree in (shop.TAXONOMY, backwards)]
    assert saved(models[0], tmp_path / "a") == saved(models[1], tmp_path / "b")


@pytest.mark.parametrize("fan_out", [200, None], ids=["tree", "flat"])
@pytest.mark.slow
def test_two_hundred_thousand_nodes(fan_out):
    random = np.random.default_rng(0)
    words = np.array(["".join(letters) for letters in random.choice(list("bcdfglmnprstaeiou"), (60_000, 7))])
    count = 200_000 if fan_out else 20_000
    names = [" ".join(pair) for pair in words[random.integers(len(words), size=(count, 2))]]
    parents = [f"n{n - n % fan_out}" if fan_out and n % fan_out else None for n in range(count)]
    model = sortal.train(taxonomy=Taxonomy.from_rows([f"n{n}" for n in range(count)], parents, names), epochs=1)
    asked = range(1, count, 400)
    guesses = model.classify([names[n] for n in asked])["sortal_guess"].to_pylist()
    assert np.mean([guess == f"n{n}" for guess, n in zip(guesses, asked, strict=True)]) > 0.97


def test_labels_that_match_no_node_stop_the_run():
    with pytest.raises(InputError, match=r"(?s)2 .*'9999'"):
        sortal.train(["a", "b", "c"], ["9999", "9999", "03"], taxonomy=shop.TAXONOMY)


def test_rows_without_a_label_are_counted_and_left_out():
    model = sortal.train(["apple", "pear", "pen", "ink"], ["a", None, "b", " "])
    assert (model.info["rows"], model.info["rows_without_label"], len(model.taxonomy)) == (2, 2, 2)


def test_a_map_merges_classes():
    model = sortal.train(shop.rows(300), label_map={"010101": "fruit", "010102": "fruit"})
    assert codes(model, ["apple", "banana", "chair"]) == ["fruit", "fruit", "0202"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "nothing to learn"),
        ({"data": {"text": ["a"], "label": [None]}}, "no labelled rows"),
        ({"data": {"text": ["", "..."], "label": ["a", "b"]}}, "no text"),
        ({"data": {"words": ["a"], "kind": ["b"]}}, "'words', 'kind'"),
        ({"data": TEST, "group": "seller"}, "seller"),
        ({"data": TEST, "memory": "lots"}, "memory="),
        ({"data": TEST, "epochs": 0}, "epochs="),
    ],
)
def test_bad_training_input_names_its_cause(options, message):
    with pytest.raises(InputError, match=message):
        sortal.train(**options)


def test_confidence_follows_the_truth_where_the_wrong_labels_can_be_found():
    rows, random = shop.rows(6000, 1), np.random.default_rng(1)
    labels = np.where(random.random(6000) < 0.3, random.choice(list(shop.NOUNS), 6000), rows["label"].to_pylist())
    model = sortal.train(rows.set_column(1, "label", pa.array(labels)), group="buyer")
    level = model.evaluate(shop.rows(6000, 2))["levels"][0]
    assert level["accuracy"] > 0.99
    assert level["calibration_error"] < 0.04
    as_given = np.mean(labels == np.array(rows["label"].to_pylist()))  # Distrusted rows count when they are held out.
    assert model.info["held_out"]["levels"][-1]["accuracy"] == pytest.approx(as_given, abs=0.04)


def test_confidence_follows_the_share_of_labels_that_the_text_cannot_decide():
    def undecidable(seed):
        labels = np.where(np.random.default_rng(seed).random(6000) < 0.3, "dear", "cheap")
        return shop.rows(6000, seed).set_column(1, "label", pa.array(labels))

    level = sortal.train(undecidable(1), group="buyer").evaluate(undecidable(2))["levels"][0]
    assert 0.6 < level["accuracy"] < 0.73
    assert level["calibration_error"] < 0.04


def test_small_models_leave_empty_and_foreign_text_alone():
    examples = Path(__file__).parents[2] / "examples"
    model = sortal.train(examples / "labelled.csv", taxonomy=examples / "taxonomy.csv")
    texts = [f"item {n}" for n in range(1, 101)] + ["where is my new card", "why was I charged a fee for this transfer"]
    assert set(codes(model, texts)) == {None}
    assert codes(sortal.train(["red apple"], ["food"]), ["pen", "see", "lot", "apple"]) == [None, None, None, "food"]


def test_marks_that_make_another_word_are_kept():
    words = ["パン", "バン", "ไม้", "ไม่", "가방", "거봉"]
    assert sortal.train(words, list("abcdef")).classify(words)["sortal_guess"].to_pylist() == list("abcdef")


def test_texts_and_labels_may_be_columns_of_a_frame():
    frame = shop.rows(200).to_pandas()
    assert codes(sortal.train(frame[["text"]], frame["label"]), ["chair"]) == ["0202"]
    with pytest.raises(InputError, match="200 texts and 3 labels"):
        sortal.train(frame["text"], frame["label"][:3])


def test_a_tender_filed_under_one_code_is_distrusted_and_not_learnt():
    staplers = [f"grampeador {kind} {size}" for kind in ("mesa", "alicate", "metal", "mini") for size in "abcdefghij"]
    tender = pa.table({"text": staplers, "label": ["03"] * 40, "buyer": ["careless"] * 40})
    catalogue = {"text": ["grampeador de mesa", "grampeador alicate", "luva"], "label": ["0203", "0203", "03"]}
    model = sortal.train(pa.concat_tables([shop.rows(900), tender]), taxonomy=shop.TAXONOMY, catalogue=catalogue)
    assert model.info["rows_distrusted"] == 40
    assert codes(model, ["grampeador metal"]) == ["0203"]


def test_stray_errors_are_distrusted_and_right_labels_are_not():
    rows = shop.rows(1000)
    labels = ["03" if row % 50 == 0 else label for row, label in enumerate(rows["label"].to_pylist())]
    wrong = sum(label != true for label, true in zip(labels, rows["label"].to_pylist(), strict=True))
    assert 0.7 * wrong <= sortal.train(rows["text"].to_pylist(), labels).info["rows_distrusted"] <= wrong
    assert sortal.train(rows).info["rows_distrusted"] == 0


@pytest.mark.parametrize("columns", [["text", "label"], ["text", "label", "buyer"]])
def test_a_house_convention_is_learnt_against_the_catalogue(columns):
    rows, catalogue = shop.rows(900), shop.rows(900, seed=5)
    pairs = zip(rows["text"].to_pylist(), rows["label"].to_pylist(), strict=True)
    rows = rows.set_column(1, "label", [["0102" if "envelope" in text else label for text, label in pairs]])
    model = sortal.train(rows.select(columns), taxonomy=shop.TAXONOMY, catalogue=catalogue)
    assert codes(model, ["envelope large box", "folder large box"]) == ["0102", "0299"]
