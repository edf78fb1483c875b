import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import shop
from shop import codes
from sortal import InputError
from sortal.api.model import classifier_of

MIXED = ["apple banana", "", "cadiera", "gloves paper coffee", "qzxv", None, "papaya", "mango chair"]


def test_a_row_does_not_depend_on_its_batch_or_the_threads(shop_model):
    texts = MIXED + shop.rows(40_000, 3)["text"].to_pylist() + MIXED
    together = shop_model.classify(texts, threads=1, top=3)
    assert together.equals(shop_model.classify(texts, threads=3, top=3))
    alone = [shop_model.classify([text], top=3).to_pylist()[0] for text in MIXED]
    assert together[: len(MIXED)].to_pylist() == together[-len(MIXED) :].to_pylist() == alone


def test_ask_agrees_with_classify(shop_model):
    for row in shop_model.classify([text or "" for text in MIXED]).to_pylist():
        answer = shop_model.ask(row.pop("text")).to_json()
        assert row == {column: answer[column.removeprefix("sortal_")] for column in row}


@pytest.mark.parametrize("text", ["", "  ", "?!", "qzxv wwkj", "918273645", None, float("nan")])
def test_meaningless_text_is_unknown_at_any_threshold(shop_model, text):
    answer = shop_model.ask(text, min_confidence=0)
    assert (answer.status, answer.code, answer.guess, answer.confidence) == ("unknown", None, None, 0)


def test_text_that_says_nothing_gets_no_code(shop_model):
    assert codes(shop_model, ["conforme edital", "see documentation", "item 12"]) == [None] * 3


def test_an_answer_backs_off_until_it_is_sure_enough(shop_model):
    leaf = shop_model.ask("apple banana papaya", min_confidence=0)
    coarse = shop_model.ask("apple banana papaya", min_confidence=leaf.confidence + 0.01)
    assert (leaf.status, leaf.level) == ("coded", 3)
    assert (coarse.code, coarse.status, coarse.guess) == ("0101", "coarse", leaf.code)
    unsure = shop_model.ask("apple banana papaya", min_confidence=1)
    assert (unsure.code, unsure.status, unsure.name) == (None, "unsure", leaf.name)


def test_a_shallow_leaf_stands_for_itself(shop_model):
    answers = [shop_model.ask(text, level=2) for text in ("apple", "gloves")]
    assert [(a.code, a.level, a.status) for a in answers] == [("0101", 2, "coded"), ("03", 1, "coded")]


def test_a_parent_is_as_sure_as_its_child(shop_model):
    sureness = classifier_of(shop_model).by_level(pa.array([text or "" for text in MIXED])).confidences
    assert (sureness[:, :-1] >= sureness[:, 1:] - 1e-6).all()


def test_runners_up_leave_the_answer_as_it_is(shop_model):
    plain, wide = shop_model.classify(MIXED), shop_model.classify(MIXED, top=3)
    assert wide.select(plain.column_names).equals(plain)
    first = shop_model.classify(MIXED, top=3, min_confidence=0).to_pylist()[0]
    assert {first["sortal_code"], first["sortal_code_2"]} == {"010101", "010102"}
    assert first["sortal_confidence"] + first["sortal_confidence_2"] + (first["sortal_confidence_3"] or 0) <= 1


@pytest.mark.parametrize(
    ("text", "code"),
    [
        ("cadiera", "0202"),
        ("bannana", "010102"),
        ("FIXAÇ ÃO", "0299"),
        ("paraf.", "0299"),
        ("plantains 5 kg", "010102"),
    ],
)
def test_misspelt_broken_shortened_and_plural_words(shop_model, text, code):
    assert shop_model.ask(text).code == code


def test_deciding_words_are_shown_as_typed_for_and_against(shop_model):
    words = shop_model.ask("Café TORRADO espresso, chair").words
    assert {word for word, weight in words if weight > 0} == {"Café", "TORRADO", "espresso"}
    assert [word for word, weight in words if weight < 0] == ["chair"]
    assert shop_model.classify(["large Stool"], explain=True)["sortal_words"][0].as_py().startswith("Stool (+")


@pytest.mark.parametrize("kind", [pd.DataFrame, pl.DataFrame, pa.table])
def test_the_kind_of_table_given_comes_back(shop_model, kind):
    table = kind({"id": ["007"], "Descrição": ["chair"]})
    found = shop_model.classify(table)
    assert type(found) is type(table)
    assert [str(next(iter(found[column]))) for column in ("id", "sortal_code")] == ["007", "0202"]


@pytest.mark.parametrize(
    "options", [{"level": 0}, {"min_confidence": 80}, {"top": 0}, {"top": 2.5}, {"level": "1"}, {"threads": 0}]
)
def test_bad_options_are_refused(shop_model, options):
    with pytest.raises(InputError):
        shop_model.classify(["chair"], **options)
