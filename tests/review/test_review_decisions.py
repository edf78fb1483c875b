"""A decision applies to the rows that its reviewer saw, whichever command applies it."""

import pickle

import numpy as np
import pyarrow as pa
from review_world import NODES
from reviewed_audit import assert_agrees, review_an_audit

import shop
import sortal
from sortal import Taxonomy
from sortal.model import Labelled, LabelMap, Rules
from sortal.model.decisions import BY_LLM, BY_PERSON, BY_RULE, NO_CODE, UNDECIDED, DecisionTable, overrides

TREE = Taxonomy.from_rows(*map(list, zip(*NODES, strict=True)))


def applied(lines, rows, label_map=None):
    """The code that each (text, label) gets from some lines of corrections, with its confidence."""
    table = DecisionTable.read(Labelled(lines, label_map=label_map), TREE, label_map)
    texts, labels = (pa.array(column, pa.string()) for column in zip(*rows, strict=True))
    found = pickle.loads(pickle.dumps(table)).apply(texts, TREE.resolve(labels), labels)
    names = dict(enumerate(TREE.codes.to_pylist())) | {NO_CODE: "no code", UNDECIDED: None}
    return [names[node] for node in found.nodes], found.confidences.tolist()


def test_a_decision_needs_the_same_text_and_the_same_given_label():
    lines = {
        "text": ["Luva látex", "giz", "giz", "C++"],
        "label": ["21", "12", "11", "11"],
        "given": ["31", "x", "(none)", "31"],
    }
    rows = {
        ("LUVA, LATEX", "31"): "21",
        ("luva látex", "32"): None,
        ("luva látex", None): None,
        ("látex luva", "31"): None,
        ("giz", "x"): "12",
        ("giz", "y"): None,
        ("giz", None): "11",
        ("c++", "31"): "11",
        ("c", "31"): None,
    }
    assert applied(lines, rows)[0] == list(rows.values())


def test_a_line_without_a_given_label_holds_for_any_and_yields_to_one_with_it():
    lines = {"text": ["giz", "giz", "giz", ""], "label": ["11", "21", "12", "12"], "given": ["31", "", "", ""]}
    assert applied(lines, [("giz", "31"), ("giz", "32"), ("giz", None), ("", "31")])[0] == ["11", "12", "12", None]
    assert applied({"text": ["giz"], "label": ["12"]}, [("giz", "31")])[0] == ["12"]


def test_no_code_fits_is_a_decision_and_an_empty_label_is_not():
    lines = {"text": ["giz", "sal"], "label": ["", ""], "given": ["31", "31"], "no_code": ["yes", ""]}
    assert applied(lines, [("giz", "31"), ("sal", "31")])[0] == ["no code", None]
    assert applied({"text": ["sal"], "label": [""]}, [("sal", "31")])[0] == [None]


def test_a_map_renames_the_given_label_too():
    lines = {"text": ["giz"], "label": ["pens"], "given": ["coffee"]}
    assert applied(lines, [("giz", "31")], LabelMap({"pens": "12", "coffee": "31"}))[0] == ["12"]


def test_a_language_model_gives_way_to_a_person_and_is_never_certain():
    lines = {
        "text": ["giz", "giz", "sal", "mel"],
        "label": ["12", "11", "31", "32"],
        "given": ["", "31", "", ""],
        "decided": ["person", "llm", "llm", "llm"],
        "confidence": [1, 0.8, 1, None],
    }
    assert applied(lines, [("giz", "31"), ("sal", "31"), ("mel", "31")]) == (["12", "31", "32"], [1, 0.99, 0.9])


def test_a_rule_yields_to_a_person_and_beats_a_language_model():
    rules = Rules.read({"keyword": ["giz", "sal"], "code": ["12", "31|32"]}, TREE)
    paper, pens, coffee, sugar = map(TREE.node, ("11", "12", "31", "32"))
    decided = np.array([paper, NO_CODE, paper, UNDECIDED, paper, UNDECIDED])
    by_llm = np.array([False, False, True, False, True, False])
    found = overrides(pa.array(["giz", "giz", "giz", "sal", "mel", "mel"]), decided, rules, by_llm)
    assert found.by.tolist() == [BY_PERSON, BY_PERSON, BY_RULE, BY_RULE, BY_LLM, -1]
    assert found.nodes.tolist() == [paper, NO_CODE, pens, UNDECIDED, paper, UNDECIDED]
    assert [part.tolist() for part in found.limits] == [[0, 1, 1, 2, 4, 5, 5], [paper, pens, coffee, sugar, paper]]


def test_the_finished_table_and_an_audit_with_the_corrections_agree(tmp_path):
    table, finished, corrections = review_an_audit(tmp_path)
    assert_agrees(sortal.audit(table, taxonomy=shop.TAXONOMY, decisions=corrections, threads=1), finished)
