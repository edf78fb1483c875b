import pickle
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from typer.testing import CliRunner

import sortal
from sortal import InputError, Taxonomy
from sortal.cli import app
from sortal.scorers import Limits

LINES = {"ripe bananas": "11", "cheddar": "12", "leather sneakers": "21", "baseball cap": "22", "sailing yacht": "32"}


def guesses(model, texts, **options):
    return model.classify(list(texts), **options)["sortal_guess"].to_pylist()


def test_meaning_codes_texts_that_share_no_word_with_a_name(named, goods_tree, encoder):
    plain = sortal.train(taxonomy=goods_tree)
    assert guesses(named, LINES) == guesses(plain, LINES, encoder=encoder.name) == list(LINES.values())
    assert guesses(plain, LINES).count(None) >= 3


def test_what_means_nothing_gets_no_code(named):
    found = named.classify(["", "12345", "---", "legal advice on divorce", "xqzt wplk"])
    assert found["sortal_code"].null_count == 5
    assert found["sortal_status"].to_pylist()[:3] == ["unknown"] * 3


def test_a_row_does_not_depend_on_its_batch(named):
    texts = [*LINES, "", "fruit", "red sedan 4 doors, used"]
    together = named.classify(texts * 50, top=3).to_pylist()
    assert together == [named.classify([text], top=3).to_pylist()[0] for text in texts] * 50
    assert named.ask("cheddar").code == "12"


def test_probabilities_add_up_to_at_most_one(named):
    found = named.candidates(pa.array([*LINES, "food", "cars and boats"], pa.large_string()))
    assert np.add.reduceat(found.probabilities, found.starts[:-1]).max() <= 1 + 1e-5


def test_limits_are_honoured(named, goods_tree):
    clothing = goods_tree.node("2")
    texts = pa.array(["sailing yacht", "sailing yacht"], pa.large_string())
    found = named.candidates(texts, limits=Limits(np.array([0, 1, 1]), np.int32([clothing])))
    assert goods_tree.contains(clothing, found.nodes[: found.starts[1]]).all()
    assert not goods_tree.contains(clothing, found.nodes[found.starts[1] :]).all()
    assert guesses(named, ["boat shoes"], rules={"keyword": ["boat"], "code": ["1"], "action": ["limit"]})[0][0] == "1"


def test_a_saved_model_answers_alike(named, tmp_path):
    named.save(tmp_path / "m.sortal")
    assert sortal.load(tmp_path / "m.sortal").classify(list(LINES)).equals(named.classify(list(LINES)))


@pytest.mark.parametrize("name", ["nodes", "centres", "views", "views_classes"])
def test_damaged_vectors_are_refused(named, tmp_path, name):
    replace(named, extras=named.extras | {f"meaning/{name}": named.extras[f"meaning/{name}"][1:]}).save(tmp_path / "m")
    with pytest.raises(InputError, match="damaged"):
        sortal.load(tmp_path / "m")


def test_a_newer_format_and_another_encoder_are_refused(named, tmp_path):
    replace(named, info=named.info | {"encoder": named.info["encoder"] | {"format": 2}}).save(tmp_path / "new")
    with pytest.raises(InputError, match="newer Sortal"):
        sortal.load(tmp_path / "new")
    replace(named, extras=named.extras | {"meaning/probe": -named.extras["meaning/probe"]}).save(tmp_path / "other")
    with pytest.raises(InputError, match="not the one that this model was trained with"):
        guesses(sortal.load(tmp_path / "other"), LINES)
    with pytest.raises(InputError, match="was trained with the encoder"):
        named.with_encoder("default")


def test_classes_with_no_names_are_known_by_their_examples(encoder):
    texts, labels = ["apples", "pears", "boots", "sandals"], ["1", "1", "2", "2"]
    assert guesses(sortal.train(texts, labels, encoder=encoder.name), ["ripe fruit", "shoes"]) == ["1", "2"]
    with pytest.raises(InputError, match="no names"):
        sortal.train(texts, labels).with_encoder(encoder.name)


def test_learning_on_keeps_the_encoder_through_a_new_taxonomy(named, goods_tree, tmp_path):
    rows = [*goods_tree.to_table().to_pylist(), {"code": "13", "parent": "1", "name": "Bread"}]
    sortal.train(["fedora"], ["22"], base=named, taxonomy=pa.Table.from_pylist(rows)).save(tmp_path / "m.sortal")
    found = guesses(sortal.load(tmp_path / "m.sortal"), ["baguette", "fedora", *LINES])
    assert found == ["13", "22", *LINES.values()]


def test_an_encoder_that_does_not_help_is_left_out(encoder, tmp_path):
    random = np.random.default_rng(0)
    labels = random.choice(["kpa", "zub"], 200).tolist()
    texts = [f"{label} {''.join(random.choice(list('bcdfghjklm'), 6))}" for label in labels]
    sortal.train(texts, labels, encoder=encoder.name).save(tmp_path / "m.sortal")
    model = sortal.load(tmp_path / "m.sortal")
    assert model.meaning is None and not model.info["encoder"]["used"]
    assert model.classify(texts).equals(sortal.train(texts, labels).classify(texts))


def test_the_commands_take_an_encoder(encoder, goods_tree, tmp_path):
    tree, rows, model, out = (str(tmp_path / name) for name in ("t.parquet", "in.parquet", "m.sortal", "o.parquet"))
    pq.write_table(goods_tree.to_table(), tree)
    pq.write_table(pa.table({"text": list(LINES)}), rows)
    option = ["--encoder", encoder.name]
    for when_training, when_classifying in ((option, []), ([], option)):
        for line in (
            ["train", "--taxonomy", tree, "-o", model, *when_training],
            ["classify", rows, "-m", model, "-o", out, *when_classifying],
        ):
            assert CliRunner().invoke(app, line, catch_exceptions=False).exit_code == 0
        assert pq.read_table(out)["sortal_guess"].to_pylist() == list(LINES.values())


@pytest.fixture(scope="module")
def banking(shared):
    return pq.read_table(shared / "banking77" / "train.parquet")


def test_names_alone_gain_eight_points_on_real_texts(banking, encoder):
    plain, rows = sortal.train(taxonomy=Taxonomy.flat(banking["label"])), banking[-300:]
    assert plain.evaluate(rows, encoder=encoder.name)["accuracy"] >= plain.evaluate(rows)["accuracy"] + 0.08


def test_with_labels_it_helps_stays_calibrated_and_reads_only_unsure_texts(banking, encoder):
    plain, helped = (sortal.train(banking[:400], encoder=name) for name in (None, encoder.name))
    before = encoder.encoded
    helped.classify([f"{text} ." for text in banking[:100]["text"].to_pylist()])
    assert encoder.encoded - before < 50
    figures = helped.evaluate(banking[-300:])
    assert figures["accuracy"] > plain.evaluate(banking[-300:])["accuracy"] + 0.03
    assert figures["levels"][0]["calibration_error"] < 0.1


def test_a_model_in_use_can_be_pickled(named):
    assert guesses(named, LINES) == guesses(pickle.loads(pickle.dumps(named)), LINES)
