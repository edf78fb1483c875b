import numpy as np
from audit_goods import column, goods, table, texts_of_class

import sortal

TEXTS, TRUE = goods()


def test_a_leak_is_repaired_and_listed_with_its_direction():
    given = ["c6" if label == "c2" and row % 5 == 0 else label for row, label in enumerate(TRUE)]
    found, summary = sortal.audit(table(TEXTS, given), summary=True)
    assert [(leak["from"]["code"], leak["to"]["code"]) for leak in summary["leaks"]] == [("c2", "c6")]
    assert 0.17 <= summary["leaks"][0]["share"] <= 0.21
    assert summary["classes"][0]["code"] == "c6"
    assert (column(found, "label") != TRUE).sum() <= 8
    assert not summary["merge"]


def test_two_names_for_one_class_should_merge():
    given = ["twin" if label == "c2" and row % 2 else label for row, label in enumerate(TRUE)]
    found, summary = sortal.audit(table(TEXTS, given), summary=True)
    assert [(pair["first"]["code"], pair["second"]["code"]) for pair in summary["merge"]] == [("c2", "twin")]
    assert "replace" not in column(found, "verdict")


def test_a_catch_all_class_should_split():
    random = np.random.default_rng(3)
    more = [text for number in range(10, 14) for text in texts_of_class(number, 60, random)]
    (found,) = sortal.audit(table(TEXTS + more, TRUE + ["other"] * 240), summary=True)[1]["split"]
    assert (found["code"], found["rows"]) == ("other", 240)
    assert len(found["groups"]) >= 4
    assert all(set(group["examples"]) <= set(more) for group in found["groups"])


def test_equal_texts_with_different_labels_are_listed():
    more = [TEXTS[0].upper(), TEXTS[0], f"{TEXTS[1]} 12"]
    conflicts = sortal.audit(table(TEXTS + more, [*TRUE, "c1", "c0", "c1"]), summary=True)[1]["conflicts"]
    assert (conflicts["texts"], conflicts["rows"]) == (1, 3)
    assert [(label["code"], label["rows"]) for label in conflicts["examples"][0]["labels"]] == [("c0", 2), ("c1", 1)]


def test_a_brand_in_the_wrong_class_is_listed_and_one_in_the_right_class_is_not():
    texts = [f"{'Acme' if row < 30 else 'Bolt'} {text}" if row < 60 else text for row, text in enumerate(TEXTS)]
    (group,) = sortal.audit(table(texts, ["c4"] * 30 + TRUE[30:]), summary=True)[1]["misplaced_groups"]
    assert (group["word"], group["given"]["code"], group["suggested"]["code"]) == ("Acme", "c4", "c0")
    assert group["rows"] == 30
