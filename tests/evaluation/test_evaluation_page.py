"""The page of `evaluate --report`, in real browsers."""

from collections import Counter

import numpy as np
import pyarrow as pa
import pytest
from evaluation_shop import word_of

import sortal


@pytest.fixture
def show(visit, shop, tmp_path):
    def show(table, **options):
        found = shop.evaluate(table, report=tmp_path / "page.html", **options)
        return visit((tmp_path / "page.html").as_uri()), found

    return show


def test_the_page_has_the_figures_and_users_text_stays_text(show, bought, tmp_path):
    rules = pa.table({"keyword": [word_of("A")], "code": ["A"], "name": ["<script>x</script>"]})
    tab, found = show(bought, rules=rules, amount="value")
    assert not tab.texts("script, i") and len(tab.texts("figure")) == 8
    assert "<script>x</script>" in tab.text() and "<i>name</i>" in tab.text() and str(tmp_path) not in tab.text()
    assert f"Accuracy: {tab.text('.tile strong')}" in str(found)
    assert tab.clipped() == []


def test_missed_rows_of_a_sample_by_value_are_counted(show, shop, bought):
    drawn = sortal.sample(bought, 400, amount="value")
    guesses = shop.classify(drawn, level=1)["sortal_guess"].to_pylist()
    tops = [label[0] for label in drawn["label"].to_pylist()]
    missed = Counter(top for top, guess in zip(tops, guesses, strict=True) if top != guess)
    tab, found = show(drawn, level=1)
    assert {one["code"]: one["missed"] for one in found["levels"][0]["classes"] if one["missed"]} == missed
    assert tab.texts("figure:last-child dd.n") == [str(count) for _, count in missed.most_common()]


def test_money_in_few_rows_is_said_with_its_column_and_total(show, bought):
    prices = pa.array(np.full(1000, 2.5), mask=np.arange(1000) >= 120)
    table = bought[:1000].append_column("qty", pa.array([4] * 1000)).append_column("price", prices)
    tab, _ = show(table, quantity="qty", unit_price="price")
    assert "Only 12.0% of the rows (120) have an amount in 'qty × price'" in tab.text(".note")
    assert "of 1,200.00 in qty × price" in tab.text(".tiles")


def test_no_word_stays_english_in_portuguese(show, bought):
    words = """() => [...document.querySelectorAll("h1, h2, p, th, summary, figcaption, text, .tile > *, .legend *")]
        .map((one) => one.textContent.trim()).filter((text) => /[a-z]{3}/.test(text))"""
    drawn = sortal.sample(bought, 400, amount="value")
    english, portuguese = (set(show(drawn, amount="value", language=one)[0].js(words)) for one in ("en", "pt"))
    assert english & portuguese == set() and "Avaliação" in portuguese
