"""The built-in model, and floors on the real data sets."""

import pyarrow.parquet as pq
import pytest

import sortal
from benchmarks.reference import reference
from benchmarks.unlabelled import CUSTOMS, columns, customs, default_codes, own_rows
from shop import codes
from sortal.api.model import classifier_of


@pytest.fixture(scope="module")
def hs():
    return sortal.load()


@pytest.mark.parametrize(
    ("text", "heading"),
    [
        ("jelly beans", "1704"),
        ("battery charger", "8504"),
        ("surgical gloves", "4015"),
        ("ônibus escolar", "8702"),
        ("buses", "8702"),
        ("cadiera", "9401"),
        ("paraf. sext.", "7318"),
        ("balde plástico 12 L c/ alça", "3924"),
    ],
)
def test_everyday_words_find_their_heading(hs, text, heading):
    assert hs.ask(text).code[:4] == heading


def test_services_have_no_tariff_code(hs):
    assert codes(hs, ["limpeza predial", "legal advice", "conforme edital"]) == [None] * 3


def test_unseen_purchase_lines_find_their_heading(hs):
    lines = [row for row in own_rows("hs_descriptions.tsv", delimiter="\t") if row["label"]]
    level = hs.evaluate(*columns(lines), level=2)["levels"][1]
    assert level["accuracy"] > 0.85


@pytest.mark.parametrize("name", CUSTOMS)
def test_confidence_holds_on_real_text(hs, shared, name):
    texts, labels = customs(name, "tune", shared)
    assert hs.evaluate(texts, labels, level=2)["levels"][1]["calibration_error"] < (0.08 if len(texts) > 500 else 0.15)
    coded, right = default_codes(classifier_of(hs), texts, labels, level=2)
    assert coded > 0.2
    assert right > 0.75


def test_model_written_lines_are_not_reported_as_held_out(hs):
    assert hs.info["held_out"] is None


@pytest.mark.parametrize(
    ("text", "heading"),
    [
        ("bdy wsh", "3401"),
        ("MDF 797 Classic Cardiology Stethoscopes", "9018"),
        ("strawberry lip balm", "3304"),
        ("charger for electric toothbrush", "8504"),
        ("Lote 12 - cloreto de sódio 0,9% ampola 10ml", "3004"),
        ("fenobarbital 100mg/ml ampola 2ml", "3004"),
    ],
)
def test_the_product_is_told_from_what_surrounds_it(hs, text, heading):
    assert hs.ask(text, level=2).guess == heading


def test_ask_says_what_would_settle_a_coarse_code(hs):
    answer = hs.ask("plain t-shirt", min_confidence=hs.ask("plain t-shirt", level=2).confidence)
    assert (answer.code, answer.status) == ("6109", "coarse")
    assert "of cotton?" in answer.questions
    assert hs.ask("plain t-shirt", level=2).questions == []
    assert [question for question in hs.ask("Café").questions if "roasted" in question] == ["roasted, or not?"]


def test_a_guess_near_zero_has_no_name(hs):
    text = "zqxv wqqk jxxf qzzt xqzv zzqj vvqx of"
    answer, row = hs.ask(text), hs.classify([text]).to_pylist()[0]
    assert answer.confidence < 0.1
    assert answer.name is row["sortal_name"] is None
    assert row["sortal_status"] == "unsure"


def test_headings_have_portuguese_names(hs):
    assert "confeitos" in hs.ask("jujuba", level=2, language="pt").name.lower()


def test_the_built_in_model_learns_on(hs):
    model = sortal.train(["zorblax grande", "zorblax azul", "kit zorblax"], ["950300"] * 3, base="hs")
    assert [code[:4] for code in codes(model, ["zorblax", "jelly beans"])] == ["9503", "1704"]


@pytest.mark.parametrize(("name", "floor"), [("banking77", 0.915), ("offers", 0.87)])
@pytest.mark.slow
def test_small_sets(shared, name, floor):
    taxonomy = shared / name / "taxonomy.csv"
    model = sortal.train(shared / name / "train.parquet", taxonomy=taxonomy if taxonomy.exists() else None)
    found = model.evaluate(shared / name / "test.parquet")
    assert found["accuracy"] >= floor
    assert found["levels"][-1]["calibration_error"] <= 0.03


@pytest.mark.slow
def test_federal_purchases(shared, purchases_model):
    model = sortal.load(purchases_model)
    # A sixth of the buyers' labels are wrong, so agreement with them is only a floor. The references judge the model.
    levels = model.evaluate(shared / "purchases/test.parquet")["levels"]
    assert all(level["accuracy"] >= floor for level, floor in zip(levels, (0.72, 0.66, 0.545), strict=True))
    for source, floor in (("towns", 0.86), ("purchases_test", 0.8)):
        truth = reference(source, data=shared)
        found = model.classify(truth.texts.to_pylist(), level=2, min_confidence=0)
        accepted = truth.accepts(model.taxonomy, found["sortal_code"].to_pylist()).mean()
        assert accepted >= floor
        assert found["sortal_confidence"].fill_null(0).to_numpy().mean() == pytest.approx(accepted, abs=0.06)
    assert codes(model, ["dipirona sódica 500 mg comprimido"], level=2) == ["M6505"]
    foreign = codes(model, pq.read_table(shared / "banking77/test.parquet"))
    assert foreign.count(None) >= 0.95 * len(foreign)
