"""A finished table remembers its decisions, and keeps other commands' results."""

import pytest
from review_world import CODED, COLUMNS, card, card_with, decide, exported, opened, read, shows, text, write

import sortal
from sortal.errors import InputError
from sortal.tables import open_table


def finish(path, suffix="csv"):
    finished = path.with_name(f"{path.stem}-finished.{suffix}")
    assert sortal.export(path, table=finished)["table"].rows == len(read(path))
    return finished


@pytest.mark.parametrize("suffix", ["csv", "xlsx", "parquet"])
def test_a_rule_never_overwrites_the_decisions_in_a_finished_table(coded, shop, suffix):
    review = opened(coded, shop)
    decide(review, "11")
    decide(review, None)
    finished = finish(coded, suffix)
    again = opened(finished, shop)
    assert (shows(again)["done"]["person"], text(card(again))) == (16, "marcador permanente")
    for keyword in ("marcador", "adoçante"):
        again.add_rule(keyword, again.codebook.tree.node("12"), "second")
    rows = [(row["sortal_code"], row["sortal_reviewer"]) for row in exported(finished, "table")]
    assert rows[:19] == [("11", "first")] * 10 + [("", "first")] * 6 + [("12", "second")] * 3
    assert exported(finished, "corrections") == exported(coded, "corrections")


def test_a_finished_audit_shows_what_was_kept_replaced_and_rejected(audited):
    review = opened(audited)
    decide(review, "31")
    decide(review, None)
    finished = finish(audited)
    rows = [(r["sortal_verdict"], r["sortal_label"], r["sortal_suggestion"]) for r in read(finished)]
    assert (rows[0], rows[2], rows[-1]) == (("ok", "31", "31"), ("ok", "21", ""), ("suspect", "31", ""))
    again = opened(finished)
    assert (shows(again)["done"]["person"], card(again)) == (3, None)
    assert exported(finished, "table") == read(finished)
    assert exported(finished, "corrections") == exported(audited, "corrections")
    decide(again, "21", card_with(again, "luva látex", "31"), "second")
    row = exported(finished, "table")[0]
    assert (row["sortal_verdict"], row["sortal_label"], row["sortal_reviewer"]) == ("replace", "21", "second")


def test_a_finished_tables_decision_can_be_undone_for_good(coded, shop):
    decide(opened(coded, shop), "11")
    finished = finish(coded)
    again = opened(finished, shop)
    again.undo(shows(again)["recent"][0]["id"], "second")
    assert card_with(opened(finished, shop), "Marcador azul 2 mm")["answer"] is None
    assert shows(again)["left"]["cards"] == 5
    row = exported(finished, "table")[0]
    assert (row["sortal_code"], row["sortal_status"], row["sortal_decided"]) == ("", "unsure", "")


def test_an_audit_of_a_finished_table_is_reviewed_afresh_and_keeps_both_results(coded, shop, tmp_path):
    decide(opened(coded, shop), "11")
    finished, both = finish(coded), tmp_path / "both.csv"
    sortal.audit(finished, label="sortal_code", output=both, threads=1)
    review = opened(both, shop)
    assert (review.table.kind, shows(review)["done"]["person"]) == ("audit", 0)
    decide(review, "12", card_with(review, "Marcador azul 2 mm", "11"), "second")
    row = exported(both, "table")[0]
    assert [row[f"sortal_{name}"] for name in ("code", "name", "classify_reviewer")] == ["11", "Papéis", "first"]
    assert [row[f"sortal_{name}"] for name in ("label", "suggestion_name", "reviewer")] == [
        "12",
        "Canetas e lápis",
        "second",
    ]


def test_a_corrected_row_gets_fresh_words_and_loses_its_runners_up(tmp_path, shop):
    sortal.classify(
        ["luva de papel", "seringa de café"], shop, top=2, explain=True, output=(path := tmp_path / "c.csv")
    )
    review, before = opened(path, shop), read(path)
    decide(review, before[0]["sortal_code_2"], card_with(review, "luva de papel"))
    decide(review, before[1]["sortal_guess"], card_with(review, "seringa de café"))
    corrected, confirmed = exported(path, "table")
    assert {row["sortal_words"].split()[0] for row in (corrected, before[0])} == {"luva", "papel"}
    assert corrected["sortal_code_2"] == corrected["sortal_confidence_2"] == ""
    assert [confirmed[name] for name in ("sortal_words", "sortal_code_2")] == [
        before[1]["sortal_words"],
        before[1]["sortal_code_2"],
    ]


def test_a_sheets_total_gets_no_card_and_no_rule(tmp_path, shop):
    total = ("Total geral", 9, "", "", 17.5, "unknown", "")
    review = opened(path := write(tmp_path / "c.csv", COLUMNS, [*CODED, total]), shop)
    assert shows(review)["left"] == {"cards": 5, "rows": 21, "skipped": 0, "confident": 1, "sets": 0}
    review.add_rule("geral", review.codebook.tree.node("12"), "first")
    assert sortal.export(path)["sortal_decided"].null_count == len(CODED) + 1


def test_decisions_outlast_a_change_of_column_order(coded, audited):
    for path, code, rows in ((coded, "11", 10), (audited, "31", 2)):
        decide(opened(path), code)
        lines = read(finish(path))
        columns = sorted(lines[0])
        moved = write(path.with_name(f"moved-{path.name}"), columns, [map(line.get, columns) for line in lines])
        assert shows(opened(moved))["done"]["person"] == rows
        assert exported(moved, "table") == lines


def test_a_query_is_reviewed_and_its_finished_table_goes_to_the_database(shop, tmp_path):
    url, store = f"sqlite:///{tmp_path / 'shop.db'}", tmp_path / "decisions.sqlite"
    sortal.classify(["zzz", "café torrado"], shop, output=sortal.Into(url, "coded"))
    query = sortal.Query(url, "SELECT * FROM coded")
    with pytest.raises(InputError, match="`store=`"):
        opened(query)
    decide(opened(query, shop, store=store), "12")
    sortal.export(query, store=store, table=sortal.Into(url, "finished"))
    finished = open_table(sortal.Query(url, "SELECT sortal_code, sortal_decided FROM finished")).read()
    assert finished.to_pydict() == {"sortal_code": ["12", "31"], "sortal_decided": ["person", None]}
