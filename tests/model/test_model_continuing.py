import pytest

import shop
import sortal
from shop import codes
from sortal import InputError, Taxonomy

TEST = shop.rows(300, seed=1)


def test_a_corrected_text_gets_its_code_and_the_rest_keep_theirs(shop_model, tmp_path):
    sortal.train(["Gala apple, large 12"], ["0201"], base=shop_model).save(tmp_path / "m")
    model = sortal.load(tmp_path / "m")
    assert codes(model, ["gala APPLE large 12", "gala apple small"]) == ["0201", "010101"]
    assert model.evaluate(TEST)["accuracy"] >= shop_model.evaluate(TEST)["accuracy"] - 0.005
    assert codes(sortal.train(["gala apple large 12"], ["03"], base=model), ["gala apple large 12"]) == ["03"]


def test_new_words_generalise(shop_model):
    model = sortal.train(["poltrona azul", "poltrona reclinável", "poltrona de couro"], ["0202"] * 3, base=shop_model)
    assert codes(model, ["poltrona"]) == ["0202"]
    assert codes(shop_model, ["poltrona"]) == [None]


def test_flat_labels_gain_a_class():
    model = sortal.train(
        ["claw hammer", "steel hammer", "hammer large"], ["00tools"] * 3, base=sortal.train(shop.rows(500))
    )
    assert codes(model, ["hammer small"]) == ["00tools"]
    assert codes(model, TEST) == TEST["label"].to_pylist()


def test_a_revised_taxonomy_is_matched_by_code(shop_model):
    nodes = [node for node in shop.NODES if node[0] not in ("0299", "0102")]
    nodes += [("00", None, "Drinks"), ("0102", "00", "Coffee"), ("0204", "02", "Whiteboards")]
    model = sortal.train(taxonomy=Taxonomy.from_rows(*zip(*nodes, strict=True)), base=shop_model)
    assert model.info["changes"] == {"added": ["00", "0204"], "retired": ["0299"], "moved": ["0102"]}
    assert codes(model, ["espresso", "stool", "whiteboards", "plantain"]) == ["0102", "0202", "0204", "010102"]
    assert model.ask("espresso", level=1).code == "00"


def test_the_same_taxonomy_and_no_rows_change_no_answer(shop_model):
    again = sortal.train(taxonomy=shop.TAXONOMY, base=shop_model)
    assert again.classify(TEST).equals(shop_model.classify(TEST))


def test_a_tree_does_not_grow_by_a_mistyped_label(shop_model):
    with pytest.raises(InputError, match="0777"):
        sortal.train(["hammer"], ["0777"], base=shop_model)


def without(*retired):
    return Taxonomy.from_rows(*zip(*(node for node in shop.NODES if not node[0].startswith(retired)), strict=True))


def test_a_retired_code_passes_to_its_ancestor_or_to_no_code(shop_model):
    corrected = sortal.train(["odd thing"], ["0202"], base=shop_model)
    model = sortal.train(taxonomy=without("0202", "03"), base=corrected)
    assert codes(model, ["stool large", "odd thing", "nitrile gloves", "paper"]) == ["02", "02", None, "0201"]


def test_a_shallower_taxonomy_keeps_what_was_learnt(shop_model):
    model = sortal.train(taxonomy=without("010", "020", "029"), base=shop_model)
    assert codes(model, TEST) == [label[:2] for label in TEST["label"].to_pylist()]


def test_a_map_merges_the_classes_of_the_model(shop_model):
    for base in (shop_model, sortal.train(shop.rows(500))):
        model = sortal.train(base=base, label_map={"010102": "010101"})
        assert codes(model, ["plantain large", "apple", "chair"]) == ["010101", "010101", "0202"]


def test_corrections_tell_a_fraction_from_a_decimal(shop_model):
    texts = ['Pipe 1/2"', "Pipe 1.2"]
    assert codes(sortal.train(texts, ["0201", "0202"], base=shop_model), texts) == ["0201", "0202"]


def test_a_file_with_no_rows_is_refused(shop_model):
    with pytest.raises(InputError, match="no labelled rows"):
        sortal.train(TEST[:0], base=shop_model)
