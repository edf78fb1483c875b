"""Which cards there are, in what order, and where their suggestions come from."""

import pytest
from review_world import (
    AUDITED,
    CODED,
    COLUMNS,
    FILLERS,
    KNOWN,
    about,
    card,
    card_with,
    decide,
    exported,
    opened,
    shows,
    text,
    write,
)

import sortal
from sortal.errors import InputError
from sortal.messages import Messages
from sortal.reviewing import table
from sortal.reviewing.reasons import translated
from sortal.tables import write_table


def codes(shown):
    return [suggestion["code"] for suggestion in shown["suggestions"]]


def test_near_equal_texts_share_a_card_and_the_most_at_stake_comes_first(coded, shop):
    state = shows(opened(coded, shop))
    assert (text(state["card"]), state["card"]["rows"]) == ("Marcador azul 2 mm", 10)
    assert [one["rows"] for one in state["card"]["texts"]] == [7, 3]
    assert [coming["rows"] for coming in state["upcoming"]] == [6, 3, 1, 1]
    assert state["left"] == {"cards": 5, "rows": 21, "skipped": 0, "confident": 1, "sets": 0}


def test_money_changes_the_order(coded, shop):
    shown = card(opened(coded, shop, amount="amount"))
    assert (text(shown), shown["amount"]) == ("luva de papel", 900)
    assert dict(shown["pieces"])["luva"] > 0 > dict(shown["pieces"])["papel"]
    assert shown["suggestions"][0]["path"] == ["Saúde"]


def test_a_confident_card_is_queued_when_it_is_large(tmp_path):
    rows = [("café", 1, "31", "Café", 0.95, "coded", "31")] * 40 + [("chá", 1, "31", "Café", 0.95, "coded", "31")]
    assert shows(opened(write(tmp_path / "c.csv", COLUMNS, rows)))["left"]["rows"] == 40


def test_near_equal_texts_with_different_answers_stay_apart(tmp_path):
    rows = [
        ("papel de café", 1, "11", "Papéis", 0.6, "coded", "11"),
        ("café de papel", 1, "31", "Café", 0.6, "coded", "31"),
    ]
    assert shows(opened(write(tmp_path / "c.csv", COLUMNS, rows)))["left"]["cards"] == 2


def test_a_split_card_is_decided_text_by_text_also_after_a_restart(coded, shop):
    review = opened(coded, shop)
    review.split(card(review)["id"])
    assert decide(review, "12")["rows"] == 7
    assert shows(opened(coded, shop))["left"]["rows"] == 14


def test_an_audit_needs_no_model_and_decides_only_the_label_in_doubt(audited):
    review = opened(audited)
    shown = card(review)
    assert (shown["rows"], shown["given"]["code"], codes(shown), shown["wrong"]) == (2, "31", ["21"], 0.95)
    assert (about(review)["model"], about(review)["notes"]) == (None, ["own_labels"])
    assert [node["code"] for node in review.codebook.find("papeis", -1, "en")] == ["11"]
    decide(review, "31")
    assert [row["sortal_label"] for row in exported(audited, "table")] == ["31"] * 2 + ["21"] * 5 + ["31"]


def test_an_audit_shows_which_column_it_judged(tmp_path):
    columns = "codigo,text,ncm,sortal_verdict,sortal_wrong,sortal_suggestion,sortal_name,sortal_confidence,sortal_label"
    path = write(tmp_path / "a.csv", columns.split(","), [(f"id{n}", *row) for n, row in enumerate(AUDITED)])
    assert card(opened(path))["given"]["code"] == "31"
    columns = columns.replace("codigo", "truth").replace("ncm", "label")
    replaced = write(tmp_path / "b.csv", columns.split(","), [("21", *AUDITED[0])])
    assert card(opened(replaced))["given"]["code"] == "31"


@pytest.mark.parametrize("labels", [["cats", "dogs"], ["11", "12", "21", "31", "32"]])
def test_an_unrelated_model_never_suggests_even_if_its_codes_look_alike(coded, labels):
    texts = [
        f"{animal} {filler}" for animal in ("cat", "dog", "owl", "elk", "bee")[: len(labels)] for filler in FILLERS
    ]
    review = opened(coded, sortal.train(texts, [label for label in labels for _ in FILLERS], threads=1))
    assert about(review)["notes"] == ["unrelated_model", "own_labels"]
    assert [(s["code"], s["name"]) for s in card(review)["suggestions"]] == [("12", "Canetas e lápis")]
    with pytest.raises(InputError, match="needs a model"):
        review.learn()


def test_a_column_of_ids_is_not_taken_for_labels(tmp_path, shop):
    path = write(tmp_path / "s.csv", ["código", "texto", "sortal_checked"], [["9001", "luva látex", ""]])
    shown = card(opened(path, shop))
    assert (shown["given"], codes(shown)[0]) == (None, "21")


def test_the_command_that_wrote_last_says_what_is_reviewed(audited, shop, tmp_path):
    write_table(sortal.load(shop).classify(audited), path := tmp_path / "both.csv")
    review = opened(path, shop)
    assert about(review)["kind"] == "classify"
    assert [s["rows"] for s in shows(review, confident=True)["upcoming"]] == [7]


def test_a_taxonomy_without_a_model_gives_the_whole_tree(audited, shop):
    review = opened(audited, taxonomy=sortal.load(shop).taxonomy)
    assert [node["code"] for node in review.codebook.find("ACUC", -1, "en")] == ["32"]
    with pytest.raises(InputError, match="not those of the taxonomy"):
        opened(audited, taxonomy=sortal.Taxonomy.flat(["x", "y"]))


def test_a_file_saved_by_a_brazilian_spreadsheet_gives_the_same_cards(coded, tmp_path):
    rows = [[str(cell).replace(".", ",") if isinstance(cell, float) else cell for cell in row] for row in CODED]
    saved = write(tmp_path / "saved.csv", [f" {name.title()}" for name in COLUMNS], rows, delimiter=";")
    saved.write_bytes(("Relatório\r\n\r\n" + saved.read_text("utf-8")).encode("cp1252"))
    expected = shows(opened(coded))
    expected["card"]["cells"] = [("Amount", "1")]
    assert shows(opened(saved)) == expected


def test_learning_shrinks_the_queue_and_goes_when_its_decision_does(tmp_path, shop):
    texts = ["pincel atômico"] * 9 + [f"pincel atômico {filler}" for filler in FILLERS] + ["zzz", KNOWN["31"][0]]
    path = tmp_path / "coded.csv"
    write_table(sortal.load(shop).classify(texts), path)
    review = opened(path, shop, sure=0.7)
    decision = decide(review, "12")
    before = shows(review)["left"]["cards"]
    review.learn()
    state = shows(opened(path, shop, sure=0.7))
    assert state["done"]["learnt"] == before - state["left"]["cards"] >= 4
    learnt = [row for row in exported(path, "table") if row["sortal_decided"] == "learnt"]
    assert [(row["sortal_code"], row["sortal_reviewer"]) for row in learnt] == [("12", "")] * state["done"]["learnt"]
    review.undo(decision["id"], "first")
    assert shows(review)["left"]["cards"] == before + 1


def test_files_that_cannot_be_reviewed_are_refused_and_leave_no_store(tmp_path, coded, monkeypatch):
    monkeypatch.setattr(table, "MOST_ROWS", 10)
    refusals = {
        write(tmp_path / "raw.csv", ["text"], [["luva"]]): "not an output of classify",
        write(tmp_path / "empty.csv", COLUMNS, []): "no rows",
        write(tmp_path / "blank.csv", COLUMNS, [("", *CODED[0][1:])]): "no words in 'text'",
        tmp_path / "absent.csv": "not a file",
        coded: "only_flagged=True",
    }
    for path, message in refusals.items():
        with pytest.raises(InputError, match=message):
            opened(path)
    assert not list(tmp_path.glob("*.sqlite"))


def test_a_card_shows_its_other_columns_and_the_most_similar_rows(in_sets, shop):
    review = opened(in_sets, shop)
    decide(review, "22", card_with(review, "luva cirúrgica", "31"))
    shown = card_with(review, "luva caixa", "31")
    assert shown["cells"] == [("buyer", "north")]
    assert [(row["text"], row["label"]["code"], row["doubtful"]) for row in shown["similar"]][:1] == [
        ("luva caixa", "21", False)
    ]
    decide(review, "32", card_with(review, "café torrado", "31"))
    similar = {
        row["text"]: (row["label"]["code"], row["decided"]) for row in card_with(review, "café luva", "31")["similar"]
    }
    assert (similar["café torrado"], similar["café moído"]) == (("32", True), ("32", False))


def test_a_cards_confidences_come_from_one_source(audited, coded, shop):
    audited.write_text(audited.read_text("utf-8").replace("papel de café", "papel café seringa"), "utf-8")
    audit = card_with(opened(audited, shop), "papel café seringa", "31")["suggestions"]
    assert [(s["code"], s["confidence"]) for s in audit[:2]] == [("11", 0.55), ("22", None)]
    review = opened(coded, shop)
    for text_ in ("Marcador azul 2 mm", "marcador permanente", "luva de papel"):
        assert sum(s["confidence"] or 0 for s in card_with(review, text_)["suggestions"]) <= 1


def test_money_may_be_a_quantity_times_a_price(tmp_path):
    rows = [(*CODED[0], 2), (*CODED[-6], 0.001), (*CODED[10], 3)]
    review = opened(write(tmp_path / "c.csv", (*COLUMNS, "n"), rows), quantity="n", unit_price="amount")
    assert (about(review)["money"], [card.amount for card in review.next_cards(3)]) == ("n × amount", [6, 2, 0.9])


def test_a_reason_is_translated_with_its_evidence():
    def reason(language):
        say = Messages("reasons", language)
        return f"{say('reason_likelier')}: luva, látex; {say('similar_row', text='luva: {grande}', label='21')}"

    assert [translated(reason("en"), "pt"), translated(reason("pt"), "en")] == [reason("pt"), reason("en")]
    assert translated("typed by hand: so", "pt") == "typed by hand: so"
