"""A sheet's total is no class, even where its word stands in the column of labels."""

import sortal
from sortal.model.labelled import Labelled

SHEET = {"label": ["M", "P"] * 10 + ["Total"], "text": ["milk", "pen"] * 10 + [""], "amount": [1] * 20 + [20]}


def test_a_total_is_not_learnt():
    model = sortal.train(SHEET)
    assert sorted(model.taxonomy.codes.to_pylist()) == ["M", "P"]
    assert Labelled(SHEET).counts == {"M": 10, "P": 10, None: 1}


def test_a_class_may_be_called_total():
    assert Labelled({"label": ["Shell", "Total"], "text": ["Helix 5W30", "Quartz 5W30"]}).labels == ["Shell", "Total"]
