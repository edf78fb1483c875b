"""Where the classes lie far apart, blatant errors are found and repaired, however few the rows."""

from pathlib import Path

import numpy as np
import pytest
from audit_goods import column, flagged, spoiled, table

import shop
import sortal


def bought(rows):
    found = shop.rows(rows, seed=3)
    return found["text"].to_pylist(), found["label"].to_pylist()


def made_up(sizes):
    """Four of a class's own 15 words, and two of 200 that all classes share."""
    random, classes = np.random.default_rng(3), np.repeat(np.arange(len(sizes)), sizes)
    words = np.array(["".join(word) for word in random.choice(list("abcdefghijklmnopqrstuvwxyz"), (2000, 7))])
    own = 200 + 15 * classes[:, None] + random.integers(15, size=(len(classes), 4))
    ids = np.hstack([own, random.integers(200, size=(len(classes), 2))])
    return [" ".join(row) for row in words[ids]], [f"c{number}" for number in classes]


TABLES = {
    "100 rows": bought(100),
    "200 rows": bought(200),
    "1,000 rows": bought(1000),
    "20,000 rows": bought(20_000),
    "3 classes": made_up([40] * 3),
    "40 tiny classes": made_up([12] * 40),
    "120 small classes": made_up([20] * 120),
    "120 classes": made_up([60] * 120),
    "skewed": made_up([600, 200, 60, 30, 15, 8, 4]),
    "copies": tuple(values * 20 for values in bought(200)),
}


def assert_found(texts, true, given, recall, repaired):
    found, wrong = sortal.audit(table(texts, given)), np.array(given) != true
    is_right, replaced = column(found, "label") == true, column(found, "verdict") == "replace"
    assert wrong[flagged(found)].mean() >= 0.9
    assert flagged(found)[wrong].mean() >= recall
    assert is_right[replaced].sum() >= 0.95 * replaced.sum()
    assert is_right[wrong].mean() >= repaired


@pytest.mark.parametrize(
    ("name", "rate", "recall", "repaired"),
    [
        ("100 rows", 0.1, 0.7, 0),  # Each noun has only four rows: too few to be sure of a repair.
        ("200 rows", 0.1, 0.9, 0.4),
        ("200 rows", 0.2, 0.85, 0.15),
        ("1,000 rows", 0.2, 0.95, 0.9),
        ("20,000 rows", 0.002, 0.95, 0.9),
        ("3 classes", 0.2, 0.9, 0.75),
        ("40 tiny classes", 0.1, 0.9, 0.75),
        ("120 small classes", 0.005, 0.9, 0.75),
        ("120 small classes", 0.2, 0.95, 0.9),
        ("120 classes", 0.05, 0.95, 0.9),
        ("120 classes", 0.2, 0.95, 0.9),
        ("skewed", 0.1, 0.95, 0.9),
        ("copies", 0.01, 0.9, 0.6),
    ],
)
def test_scattered_errors_are_found(name, rate, recall, repaired):
    texts, true = TABLES[name]
    assert_found(texts, true, spoiled(true, rate), recall, repaired)


@pytest.mark.parametrize("name", TABLES)
def test_a_clean_table_has_no_flags(name):
    assert not flagged(sortal.audit(*TABLES[name])).any()


def test_a_leak_is_flagged():
    texts, true = TABLES["1,000 rows"]
    given = ["0201" if label == "03" and row % 5 == 0 else label for row, label in enumerate(true)]
    assert_found(texts, true, given, 0.9, 0)


def test_a_wrong_row_with_a_thousand_copies_is_found():
    (texts, true), copies = TABLES["200 rows"], ["nitrile gloves large box"] * 1000
    found = sortal.audit(texts + copies, true + ["0102"] * 1000)
    assert flagged(found).tolist() == [False] * 200 + [True] * 1000


@pytest.mark.parametrize("text", ["luva látex azul", "luva azul", "luva látex azul large", "luva cirúrgica azul"])
def test_a_partly_known_text_in_the_wrong_class_is_flagged(text):
    texts, true = TABLES["1,000 rows"]
    found = sortal.audit([*texts, text, text], [*true, "0102", "0102"])
    assert np.flatnonzero(flagged(found)).tolist() == [1000, 1001]


def test_the_twelve_errors_of_the_example_are_repaired():
    found, summary = sortal.audit(Path(__file__).parents[2] / "examples" / "labelled.csv", summary=True)
    assert flagged(found).sum() == summary["verdicts"]["replace"] == 12
    assert summary["error_rate"] == pytest.approx(12 / 320, abs=0.005)
    rows = found.filter(flagged(found)).to_pylist()
    assert {row["sortal_label"] for row in rows if row["text"].startswith(("Nitrile", "Respirator"))} == {"31"}
