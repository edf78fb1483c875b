"""A language model as a reviewer, and decisions in bulk, through the Python interface."""

import numpy as np
import pyarrow.compute as pc
import pytest
from review_world import FILLERS, KNOWN, card_with, decide, exported, opened, shows, write

import sortal
from sortal.errors import InputError
from sortal.model.decisions import NO_CODE
from sortal.reviewing import Conflict, Reply, Reviewer
from sortal.reviewing.records import BulkSummary

LLM = Reviewer("small-model", "llm")


def answer_all(review, code, confidence=None):
    node = review.codebook.tree.node(code)
    return review.decide_all([Reply(card, node, confidence, "a pen") for card in review.next_cards(99)], LLM)


def test_a_language_model_is_named_never_certain_and_gives_way(coded, shop):
    review = opened(coded, shop)
    first, *_ = answer_all(review, "12", confidence=1)
    assert (first.note, review.next_cards(9)) == ("a pen", [])
    row = exported(coded, "table")[0]
    assert (row["sortal_decided"], row["sortal_reviewer"], row["sortal_confidence"]) == ("llm", "small-model", "0.99")
    review.add_rule("permanente", review.codebook.tree.node("11"), "first")
    decide(review, "22", shown := card_with(review, "Marcador azul 2 mm"))
    with pytest.raises(Conflict):
        review.decide(Reply(review.card(shown["id"]), 0), LLM)
    assert shows(opened(coded, shop))["done"] == {"person": 10, "rule": 3, "llm": 8, "learnt": 0}


def test_a_person_who_decided_first_is_not_overruled_by_a_late_reply(coded, shop):
    review = opened(coded, shop)
    cards = review.next_cards(2)
    decide(opened(coded, shop), "11")
    (stored,) = review.decide_all([Reply(card, None) for card in cards], LLM)
    assert stored.texts == ["adoçante líquido"]
    review.undo(stored.id, "first")
    assert review.next_cards(1)[0].text == "adoçante líquido"
    rejected = np.flatnonzero(review.state.rejected_llm_answers())
    assert review.next_cards(1, skipped=rejected)[0].text == "marcador permanente"


def test_a_language_model_checks_no_sample(sampled, shop):
    with pytest.raises(InputError, match="only a person"):
        answer_all(opened(sampled, shop), "21")


def test_replies_are_kept_between_runs(coded):
    review = opened(coded)
    with review.locked(writes=True):
        review.state.store.keep_llm_replies({"a": {"plain": "pen"}})
    assert opened(coded).state.store.llm_replies(["a", "b"]) == {"a": {"plain": "pen"}}


def test_one_undo_withdraws_a_bulk_action_and_leaves_later_decisions(coded, shop):
    review = opened(coded, shop)
    entries = np.concatenate([card.entries for card in review.next_cards(3)])
    pens = review.codebook.tree.node("12")
    action = review.decide_in_bulk(entries, np.array([pens, pens, NO_CODE, pens]), "first", BulkSummary("accept"))
    rows = exported(coded, "table")[:19]
    assert [row["sortal_code"] for row in rows] == ["12"] * 10 + [""] * 6 + ["12"] * 3
    assert {row["sortal_decided"] for row in rows} == {"bulk"}
    decide(review, "11", card_with(review, "marcador permanente"))
    opened(coded, shop).undo_bulk(action.id, "first")
    assert (shows(review)["done"]["person"], shows(review)["left"]["cards"]) == (3, 4)


def test_an_audit_learns_with_no_model(tmp_path):
    rows = [
        (f"{text} {filler}", code, "ok", 0.01, code) for code in KNOWN for text in KNOWN[code] for filler in FILLERS
    ]
    rows += [(f"pincel atômico {filler}", "31", "suspect", 0.6, "12") for filler in FILLERS]
    rows += [("pincel atômico fino", "32", "suspect", 0.5, "12")]  # Nobody decides this pair of classes.
    columns = "text", "label", "sortal_verdict", "sortal_wrong", "sortal_suggestion"
    review = opened(path := write(tmp_path / "a.csv", columns, rows), sure=0.7)
    for _ in range(2):
        decide(review, "12")
    lesson = review.learn()
    learnt = sortal.export(path).filter(pc.field("sortal_decided") == "learnt")
    assert learnt["sortal_label"].to_pylist() == ["12"] * 6
    review.undo_learning(lesson)
    assert shows(review)["left"]["cards"] == 7


def test_a_finished_table_still_tells_a_language_model_from_a_person(coded, shop, tmp_path):
    answer_all(opened(coded, shop), "12", confidence=0.8)
    sortal.export(coded, table=(finished := tmp_path / "finished.csv"))
    review = opened(finished, shop)
    review.add_rule("permanente", review.codebook.tree.node("11"), "first")
    assert shows(review)["done"] == {"person": 0, "rule": 3, "llm": 18, "learnt": 0}
    assert {(row["decided"], row["confidence"]) for row in exported(finished, "corrections")} == {("llm", "0.8")}
    assert exported(finished, "table")[16]["sortal_code"] == "11"
