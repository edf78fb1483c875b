import gzip
import pickle
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from typer.testing import CliRunner

import sortal
from sortal import InputError, Taxonomy
from sortal.api.model import classifier_of
from sortal.cli import app
from sortal.model.archive import Archive, write_archive
from sortal.scorers import Limits
from sortal.scorers.dense.head import L2_PENALTY, Head
from sortal.scorers.dense.prototypes import Prototypes

LINES = {"ripe bananas": "11", "cheddar": "12", "leather sneakers": "21", "baseball cap": "22", "sailing yacht": "32"}


def guesses(model, texts, **options):
    return model.classify(list(texts), **options)["sortal_guess"].to_pylist()


def test_the_encoder_codes_texts_that_share_no_word_with_a_name(named, goods_tree, encoder):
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
    found = classifier_of(named).candidates(pa.array([*LINES, "food", "cars and boats"], pa.large_string()))
    assert np.add.reduceat(found.probabilities, found.starts[:-1]).max() <= 1 + 1e-5


def test_limits_are_honoured(named, goods_tree):
    clothing = goods_tree.node("2")
    texts = pa.array(["sailing yacht", "sailing yacht"], pa.large_string())
    found = classifier_of(named).scorer.candidates(texts, limits=Limits(np.array([0, 1, 1]), np.int32([clothing])))
    assert goods_tree.contains(clothing, found.nodes[: found.starts[1]]).all()
    assert not goods_tree.contains(clothing, found.nodes[found.starts[1] :]).all()
    assert guesses(named, ["boat shoes"], rules={"keyword": ["boat"], "code": ["1"], "action": ["limit"]})[0][0] == "1"


def test_a_saved_model_answers_alike(named, tmp_path):
    named.save(tmp_path / "m.sortal")
    assert sortal.load(tmp_path / "m.sortal").classify(list(LINES)).equals(named.classify(list(LINES)))


@pytest.fixture
def stored(named, tmp_path):
    named.save(tmp_path / "m")
    archive = Archive(tmp_path / "m")
    return tmp_path / "m", archive.facts, archive.arrays


@pytest.mark.parametrize("name", ["nodes", "centres", "views", "views_classes", "head"])
def test_damaged_vectors_are_refused(stored, name):
    path, facts, arrays = stored
    write_archive(path, facts, arrays | {f"extras/meaning/{name}": arrays[f"extras/meaning/{name}"][1:]})
    with pytest.raises(InputError, match="damaged"):
        sortal.load(path)


def test_a_newer_format_and_another_encoder_are_refused(named, stored):
    path, facts, arrays = stored
    write_archive(path, facts, arrays | {"extras/meaning/probe": -arrays["extras/meaning/probe"]})
    with pytest.raises(InputError, match="not the one that this model was trained with"):
        guesses(sortal.load(path), LINES)
    facts["info"]["encoder"]["format"] += 1
    write_archive(path, facts, arrays)
    with pytest.raises(InputError, match="newer Sortal"):
        sortal.load(path)
    with pytest.raises(InputError, match="was trained with the encoder"):
        guesses(named, LINES, encoder="default")


@pytest.mark.usefixtures("encoder")
def test_a_dense_model_of_format_one_answers_as_it_did(tmp_path):
    """Release 0.1 trained the file on the tree of these tests and eight made-up rows. Never rebuild it."""
    (tmp_path / "old").write_bytes(gzip.decompress(Path(__file__).with_name("format-1.sortal.gz").read_bytes()))
    sortal.load(tmp_path / "old").save(tmp_path / "saved again")
    expected = [0.5912, 0.5034, 0.5873, 0.2798, 0.6131]
    for model in map(sortal.load, (tmp_path / "old", tmp_path / "saved again")):
        found = model.classify(list(LINES))
        assert found["sortal_guess"].to_pylist() == list(LINES.values())
        assert found["sortal_confidence"].to_pylist() == pytest.approx(expected, abs=0.02)
    assert guesses(sortal.train(["fedora"], ["22"], base=model), ["fedora", "cheddar"]) == ["22", "12"]


def test_the_head_is_scikit_learns_logistic_regression():
    from sklearn.linear_model import LogisticRegression

    random = np.random.default_rng(0)
    classes = random.choice([0, 1, 3], 300)
    vectors = (random.normal(size=(4, 8))[classes] + 2 * random.normal(size=(300, 8))).astype(np.float32) / 6
    head = Head.fit(Prototypes.of(vectors, classes, 4))
    reference = LogisticRegression(C=1 / L2_PENALTY, fit_intercept=False, tol=1e-8).fit(vectors, classes)
    assert head.present.tolist() == [True, True, False, True]
    assert head.weights[head.present] == pytest.approx(reference.coef_, abs=0.02)


def test_fusion_is_the_product_of_the_two_scorers(named):
    fused, texts = classifier_of(named).scorer, pa.array(["sailing boats or cars"], pa.large_string())
    nodes = fused.dense.classes.nodes

    def by_class(scorer):
        found = scorer.candidates(texts, len(nodes), wanted=nodes[-1:])
        probabilities = np.bincount(found.nodes, found.probabilities, len(named.taxonomy))[nodes]
        return probabilities, found.wanted[0, 0]

    (together, wanted), (dense, _) = by_class(fused), by_class(fused.dense)
    sparse = next(fused._unsure(texts, fused.sparse.candidates(texts, len(nodes)))).probabilities[0]
    product = dense * sparse**fused.sparse_weight
    assert together / together.sum() == pytest.approx(product / product.sum(), abs=1e-4)
    assert np.exp(wanted) == pytest.approx(together[-1], abs=1e-4)


def test_words_that_only_the_encoder_knows_explain_its_answer(named):
    answer = named.ask("large cheddar")
    assert (answer.code, answer.words[0].word) == ("12", "cheddar")


def test_a_promise_and_an_evaluation_use_the_encoder(named):
    checked = {"text": [f"{text} {n}" for n in range(20) for text in LINES], "label": [*LINES.values()] * 20}
    assert named.evaluate(checked)["accuracy"] == 1
    assert named.classify(["cheddar"], precision=0.9, checked=checked, level=1)["sortal_guess"].to_pylist() == ["1"]


def test_scikit_learn_uses_the_encoder(encoder):
    from sortal.integrations.sklearn import Classifier

    fitted = Classifier(encoder=encoder.name).fit(["apples", "pears", "boots", "sandals"], [1, 1, 2, 2])
    for estimator in (fitted, pickle.loads(pickle.dumps(fitted))):
        assert estimator.predict(["ripe fruit", "shoes"]).tolist() == [1, 2]
        assert estimator.predict_proba(["shoes"]).sum() == pytest.approx(1)


def test_classes_with_no_names_are_known_by_their_examples(encoder):
    texts, labels = ["apples", "pears", "boots", "sandals"], ["1", "1", "2", "2"]
    assert guesses(sortal.train(texts, labels, encoder=encoder.name), ["ripe fruit", "shoes"]) == ["1", "2"]
    with pytest.raises(InputError, match="no names"):
        sortal.train(texts, labels).classify(texts, encoder=encoder.name)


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
    assert not model.info["encoder"]["used"]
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


@pytest.mark.slow
def test_names_alone_gain_eight_points_on_real_texts(banking, encoder):
    plain, rows = sortal.train(taxonomy=Taxonomy.flat(banking["label"])), banking[-300:]
    assert plain.evaluate(rows, encoder=encoder.name)["accuracy"] >= plain.evaluate(rows)["accuracy"] + 0.08


@pytest.mark.slow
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
