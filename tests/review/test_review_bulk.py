"""Pairs of classes and bad batches, decided at once."""

import pytest
from review_world import IN_SETS, card_with, decide, exported, opened, read, shows

import sortal
from sortal.reviewing import Conflict, Refusal
from sortal.reviewing.bulk import CardSets
from sortal.web.review_history import History


@pytest.fixture
def review(in_sets, shop):
    return opened(in_sets, shop)


def act(review, place, verb, struck=(), code=None):
    sets = CardSets(review)
    cards = sets.get(sets.waiting()[place])
    exceptions = [card_with(review, text, cards.label)["id"] for text in struck]
    return sets.decide(cards.id, cards.version, verb, exceptions, "first", code and review.codebook.tree.node(code))


def decided(path):
    return {(r["text"], r["label"]): r["sortal_label"] for r in exported(path, "table") if r["sortal_decided"]}


def test_sets_come_in_order_with_a_handful_drawn_by_rows(review):
    screen = shows(review, in_bulk=True)
    pair, (batch,) = screen["set"], screen["upcoming_sets"]
    assert (pair["given"]["code"], pair["suggested"]["code"], pair["rows"], pair["cards"]) == ("31", "21", 49, 10)
    assert (batch["batch"], batch["rows"]) == ("south / 11", 4)
    others = shows(review, in_bulk=True, handful=1)["set"]["handful"]
    assert (len(pair["handful"]), len({card["text"] for card in pair["handful"] + others})) == (8, 10)
    assert "café luva" in [card["text"] for card in pair["handful"][:2]]


@pytest.mark.parametrize(
    ("verb", "code", "label"), [("accept", None, "21"), ("keep", None, "31"), ("recode", "22", "22")]
)
def test_a_pair_is_decided_but_for_its_exceptions(review, in_sets, verb, code, label):
    action = act(review, 0, verb, ["café luva"], code)
    assert decided(in_sets) == {row[:2]: label for row in IN_SETS if row[0].startswith("luva") and row[1] == "31"}
    assert review.next_cards(1)[0].text == "café luva"
    review.undo_bulk(action.id, "first")
    assert decided(in_sets) == {}


def test_in_a_batch_each_row_gets_its_own_suggestion(review, in_sets):
    act(review, 1, "accept")
    assert list(decided(in_sets).values()) == ["12", "22", "32"]
    assert card_with(review, "zzz", "11")["answer"] is None


def test_a_merge_empties_the_class_but_overrules_no_person(review, in_sets, tmp_path):
    decide(review, "22", card_with(review, "luva novo", "31"))
    act(review, 0, "merge")
    labels = {(row["text"], row["label"]): row["sortal_label"] for row in exported(in_sets, "table")}
    assert "31" not in labels.values()
    assert [labels["café torrado", "31"], labels["café moído", "32"], labels["luva novo", "31"]] == ["21", "21", "22"]
    sortal.export(in_sets, label_map=tmp_path / "map.csv")
    assert read(tmp_path / "map.csv") == [{"from": "31", "to": "21"}]


def test_a_set_that_changed_or_would_be_empty_is_refused(review):
    sets = CardSets(review)
    seen = sets.get(sets.waiting()[0])
    decide(review, "31")
    with pytest.raises(Conflict):
        sets.decide(seen.id, seen.version, "accept", [], "first")
    now = sets.get(seen.id)
    with pytest.raises(Refusal, match="no row to decide"):
        sets.decide(now.id, now.version, "accept", now.entries.tolist(), "first")
    assert not review.state.bulk_actions


def test_a_text_inside_a_bulk_action_can_be_found(review):
    act(review, 0, "accept")
    decide(review, "22", card_with(review, "luva grande", "31"))

    def found(query, who=""):
        return [(r["kind"], r.get("text"), r["rows"]) for r in History(review).search(query, who, "en")]

    assert found("") == found("first") == [("decision", "luva grande", 1), ("bulk", None, 48)]
    assert found("CIRURG luvas") == [("decision", "luva cirúrgica", 1)]
    assert found("grande", "bulk") == []
