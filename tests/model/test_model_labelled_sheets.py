"""Labelled tables and maps of labels as spreadsheets save them."""

import pytest

import sortal
from sortal.errors import InputError
from sortal.model.labelled import Labelled, LabelMap

SHEET = {"label": ["M", "P"] * 10 + ["Total"], "text": ["milk", "pen"] * 10 + [""], "amount": [1] * 20 + [20]}


def test_a_total_is_neither_learnt_nor_scored():
    model = sortal.train(SHEET)
    assert sorted(model.taxonomy.codes.to_pylist()) == ["M", "P"]
    assert Labelled(SHEET).counts == {"M": 10, "P": 10, None: 1}
    figures = sortal.evaluate(SHEET, model=model, amount="amount")
    assert (figures["rows"], figures["accuracy"]) == (20, 1)


def test_a_class_may_be_called_total():
    assert Labelled({"label": ["Shell", "Total"], "text": ["Helix 5W30", "Quartz 5W30"]}).labels == ["Shell", "Total"]


@pytest.mark.parametrize("old", ["401", "401.0"])
def test_a_map_whose_codes_became_numbers_is_refused(old):
    table = {"label": ["0401", "0402"], "text": ["milk", "cream"]}
    with pytest.raises(InputError, match=f"old label '{old}', where the table has '0401'"):
        _ = Labelled(table, label_map=LabelMap({old: "0402"})).labels
    assert Labelled(table, label_map=LabelMap({old: "0402", "0401": "0402", "9": "1"})).labels == ["0402"]
