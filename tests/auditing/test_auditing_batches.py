"""Errors that come in batches, the evidence in reasons, and what the audit must not claim."""

import logging
from itertools import product

import numpy as np
import pyarrow.parquet as pq
import pytest
from audit_goods import column, flagged, goods, spoiled, table, tenders

import sortal
from sortal.auditing.findings import _named_alike

ROWS, TRUE = tenders()
LOT = slice(640, 690)


def test_a_bad_batch_is_one_finding_and_its_rows_are_marked(caplog):
    with caplog.at_level(logging.INFO, "sortal"):
        found, summary = sortal.audit(ROWS, summary=True)
    (batch,) = summary["batches"]
    assert "'buyer' as the group" in caplog.text
    assert (batch["group"], batch["label"]["code"]) == ("<b>careless", "c7")
    assert (batch["rows"], batch["flagged"], batch["amount"]) == (50, 50, 625)
    assert set(batch["examples"]) <= set(ROWS["text"][LOT].to_pylist())
    assert found["sortal_batch"].to_pylist() == [None] * 640 + ["<b>careless / c7"] * 50 + [None]
    assert flagged(found).sum() == 50


def test_the_group_can_be_refused_and_unreadable_money_is_left_out():
    assert "sortal_batch" not in sortal.audit(ROWS, group="none").column_names
    rows = ROWS.drop_columns("amount").append_column("amount", [["12"] * 600 + ["ask the buyer"] * 91])
    assert sortal.audit(rows, summary=True)[1]["batches"][0]["amount"] is None


@pytest.mark.parametrize("buyers", [lambda _: "the only one", lambda label: f"sells {label}"])
def test_groups_that_cannot_judge_each_other_are_not_used(buyers):
    texts, true = goods((60,) * 8)
    given = spoiled(true, 0.05)
    found, summary = sortal.audit(table(texts, given, supplier=list(map(buyers, given))), summary=True)
    assert summary["group"] is None
    assert (flagged(found) == (np.array(given) != true)).mean() > 0.99


def test_a_catalogue_lets_a_buyers_habit_be_repaired():
    texts, true = goods((100,) * 6)
    buyers = ["one" if row < 30 else f"b{row % 30}" for row in range(600)]
    rows = table(texts, ["c5"] * 30 + true[30:], buyer=buyers)
    found, summary = sortal.audit(rows, catalogue=table(*goods((30,) * 6, seed=5)), summary=True)
    assert 0.03 < summary["error_rate"] <= 30 / 600
    assert (column(found, "label") == true).mean() > 0.995
    assert found["sortal_reason"][0].as_py().startswith("the catalogue and other groups")


def test_a_reason_gives_the_deciding_words_and_a_similar_row():
    texts, true = goods((60,) * 4)
    reason = sortal.audit([*texts, f"{texts[0]} extra"], [*true, "c3"])["sortal_reason"][-1].as_py()
    words, similar = reason.partition(": ")[2].split("; ")
    assert set(words.split(", ")) <= set(texts[0].split()[:4])
    assert similar == f"like “{texts[0]}”, labelled c0"


def test_a_total_is_not_judged():
    texts, true = goods((60,) * 4)
    found = sortal.audit([*texts, "TOTAL GERAL"], [*true, "c3"])
    assert found["sortal_verdict"][-1].as_py() == "unjudged"


def test_texts_that_have_both_labels_are_a_merge_and_no_repair():
    texts = [" ".join(words) for words in product(["pen", "pencil", "paper", "glue"], ["blue", "red"], "abcd")]
    summary = sortal.audit(texts * 2, ["school"] * 32 + ["office"] * 32, summary=True)[1]
    assert summary["verdicts"]["replace"] == summary["error_rate"] == 0
    assert [(pair["first"]["code"], pair["second"]["code"]) for pair in summary["merge"]] == [("office", "school")]


@pytest.mark.parametrize("rows", [60, pytest.param(400, marks=pytest.mark.slow), 3200])
@pytest.mark.parametrize("shares", [(0.5, 0.5), (0.8, 0.2), (0.95, 0.05), (0.4, 0.3, 0.3), (0.8, 0.1, 0.1)], ids=str)
def test_labels_that_the_text_cannot_decide_are_never_replaced(rows, shares):
    labels = np.random.default_rng(rows).choice(["cheap", "dear", "fair"][: len(shares)], rows, p=shares)
    summary = sortal.audit(goods((rows // 4,) * 4)[0], labels.tolist(), summary=True)[1]
    assert summary["verdicts"]["replace"] == summary["error_rate"] == 0


@pytest.mark.parametrize("buyers", [1, 12])
@pytest.mark.parametrize("minority", [0.3, 0.1])
def test_a_minority_label_that_the_text_cannot_decide_is_not_flagged(minority, buyers):
    random, texts = np.random.default_rng(0), goods((300,) * 4)[0]
    labels = np.where(random.random(1200) < minority, "dear", "cheap")
    found, summary = sortal.audit(table(texts, labels, buyer=random.integers(buyers, size=1200)), summary=True)
    assert flagged(found).mean() < 0.01
    assert not summary["batches"]
    assert len(summary["merge"]) == 1


@pytest.mark.parametrize("rows", [100, 400, 2000])
def test_the_lower_bound_of_a_small_table_of_right_labels_is_near_zero(shared, rows):
    entries = pq.read_table(shared / "purchases/catalogue.parquet", columns=["text", "class"])
    some = entries.take(np.random.default_rng(0).choice(len(entries), rows, replace=False))
    assert sortal.audit(some, label="class", summary=True)[1]["error_rate"] <= 0.005


def test_checked_rows_give_the_rate_after_the_repairs_and_take_no_repair_away():
    texts, true = goods()
    rows = table(texts, spoiled(true))
    checked = rows.append_column("sortal_checked", [true]).take(list(range(0, 1200, 4)))
    found, summary = sortal.audit(rows, checked=checked, summary=True)
    left, (low, high) = column(found, "label") != true, summary["error_rate_after_interval"]
    assert not left[::4].any()
    assert low <= np.delete(left, slice(None, None, 4)).mean() <= high < summary["error_rate_interval"][0]
    assert (column(found, "verdict") == "replace")[column(sortal.audit(rows), "verdict") == "replace"].all()


def test_checked_rows_get_their_true_labels_but_do_not_flatter_the_rate_after():
    texts, true = goods((60,) * 4)
    rows = table(texts, ["c3", *true[1:]])
    checked = rows[:100].append_column("sortal_checked", [["c3", "c2", "none", *true[3:100]]])
    found, summary = sortal.audit(rows, checked=checked, summary=True)
    assert sortal.audit(rows)["sortal_label"][0].as_py() == "c0"
    assert column(found, "label")[:4].tolist() == ["c3", "c2", "c0", "c0"]
    assert column(found, "verdict")[:4].tolist() == ["ok", "replace", "suspect", "ok"]
    assert (summary["error_rate"], summary["error_rate_after"]) == (0.02, 0.03)


def test_checked_rows_yield_to_a_decision_and_to_each_other():
    texts, true = goods((60,) * 4)
    rows = table([texts[0], *texts], ["c0", *true])
    checked = rows[:100].append_column("sortal_checked", [["c1", "c2", "c1", *true[2:99]]])
    found = sortal.audit(rows, checked=checked, decisions=table([texts[1]], ["c3"]))
    assert column(found, "label")[:3].tolist() == ["c0", "c0", "c3"]


@pytest.mark.parametrize(
    ("label_map", "moved"),
    [
        ({"a": "b"}, ["b", "b", "c2", "c3"]),
        ({"a": "b", "c1": "c1"}, ["b", "c1", "c2", "c3"]),
        ({"all": "other", "b": "a"}, ["other", "other", "a", "a"]),
        ({"a": "c0"}, ["c0", "c1", "c2", "c3"]),
    ],
)
def test_the_labels_under_a_merged_class_follow_it(label_map, moved):
    codes = ["all", "a", "b", "c0", "c1", "c2", "c3", "other"]
    taxonomy = {"code": codes, "name": codes, "parent": [None, "all", "all", "a", "a", "b", "b", None]}
    rows, options = table(*goods((60,) * 4)), {"taxonomy": taxonomy, "label_map": label_map}
    assert column(sortal.audit(rows, **options), "label").tolist() == np.repeat(moved, 60).tolist()
    level = None if moved[0] in ("c0", "other") else 2
    assert sortal.train(rows, **options).classify(rows[:1], level=level)["sortal_code"][0].as_py() == moved[0]


@pytest.mark.parametrize(
    ("first", "second", "alike"),
    [
        ("Biscuits/Cookies", "Cookies & Biscuits", True),
        ("Yogurt", "Yogurt/Yogurt Substitutes", True),
        ("Fish & Seafood", "Frozen Fish & Seafood", False),
        ("Grade", "Grade 2", False),
    ],
)
def test_names_that_say_the_same(first, second, alike):
    assert _named_alike(first, second) == alike


def test_a_word_of_the_class_name_is_not_misplaced():
    texts, true = goods()
    texts = [f"Biscotti {text}" if row < 30 else text for row, text in enumerate(texts)]
    given = ["Crackers & Biscotti" if row < 30 or label == "c4" else label for row, label in enumerate(true)]
    assert not sortal.audit(texts, given, summary=True)[1]["misplaced_groups"]
