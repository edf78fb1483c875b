"""Each export holds the right values, and the command that it is meant for takes it."""

import pyarrow.parquet as pq
import pytest
from review_world import (
    CODED,
    COLUMNS,
    FILLERS,
    KNOWN,
    about,
    card,
    decide,
    exported,
    opened,
    read,
    shows,
    sortal,
    text,
    write,
)

from sortal import load
from sortal.errors import InputError
from sortal.evaluation import read_checked
from sortal.tables import open_table
from sortal.web.review_rules import rule_form


def test_the_finished_table_changes_only_what_was_decided(coded, shop):
    review = opened(coded, shop)
    for code in ("11", "3", None):
        decide(review, code)
    rows, original = exported(coded, "table"), read(coded)
    outcome = [(r["sortal_code"], r["sortal_name"], r["sortal_status"], r["sortal_reviewer"]) for r in rows]
    assert outcome[:10] == [("11", "Papéis", "coded", "first")] * 10
    assert outcome[10:19] == [("3", "Alimentos", "coarse", "first")] * 6 + [("", "", "unsure", "first")] * 3
    assert [{name: row[name] for name in COLUMNS} for row in rows[19:]] == original[19:]
    assert [row["text"] for row in rows] == [row["text"] for row in original]
    assert shows(opened(coded.with_name("table.csv"), shop))["left"]["cards"] == 2


@pytest.mark.parametrize("suffix", ["parquet", "xlsx", "jsonl", "csv"])
def test_a_real_classify_output_is_reviewed_in_every_format(tmp_path, shop, suffix):
    raw = write(tmp_path / "raw.csv", ["what", "n"], [["luva papel", 1], ["", 2], ["café moído", 3], ["zzz", 4]] * 2)
    path, finished = tmp_path / f"coded.{suffix}", tmp_path / "finished.parquet"
    sortal("classify", raw, "-m", shop, "--text", "what", "--top", 3, "--explain", "-o", path)
    review = opened(path, text="what")
    while shown := card(review, confident=True):
        decide(review, "11" if text(shown) == "zzz" else None, shown)
    sortal("export", path, "--table", finished)
    table = pq.read_table(finished)
    assert table.schema.names[:-3] == open_table(path).schema.names
    assert table["sortal_code"].to_pylist() == [None, None, None, "11"] * 2


def test_corrections_teach_a_model(coded, shop, tmp_path):
    review = opened(coded, shop)
    decide(review, "22")
    decide(review, None)
    rows = exported(coded, "corrections")
    assert list(rows[0]) == ["text", "label", "given", "reviewer", "time", "decided", "confidence", "no_code"]
    assert [(row["text"], row["label"], row["no_code"]) for row in rows] == [
        ("Marcador azul 2 mm", "22", ""),
        ("azul marcador 5 mm", "22", ""),
        ("adoçante líquido", "", "yes"),
    ]
    sortal("train", tmp_path / "corrections.csv", "--from", shop, "-o", tmp_path / "next.sortal")
    assert load(tmp_path / "next.sortal").ask("MARCADOR AZUL, 2 MM").code == "22"


def test_decisions_on_the_flagged_rows_apply_to_the_whole_audit(tmp_path):
    truths = {f"{text} {filler}": code for code, texts in KNOWN.items() for text in texts for filler in FILLERS}
    rows = [(text, list(KNOWN)[n % 6] if n % 7 == 0 else code) for n, (text, code) in enumerate(truths.items())]
    raw, flagged = write(tmp_path / "raw.csv", ["text", "label"], rows), tmp_path / "flagged.csv"
    sortal("audit", raw, "--only-flagged", "-o", flagged)
    review = opened(flagged)
    shown = card(review)
    given = shown["given"]["code"]
    assert shown["suggestions"][0]["code"] == truths[text(shown)] != given
    decide(review, given)
    exported(flagged, "corrections")
    sortal("audit", raw, "--decisions", tmp_path / "corrections.csv", "-o", tmp_path / "repaired.csv")
    (row,) = (row for row in read(tmp_path / "repaired.csv") if row["text"] == text(shown))
    assert (row["sortal_verdict"], row["sortal_label"]) == ("ok", given)


def test_a_rule_catches_what_its_preview_showed_and_never_overrules_a_person(coded, shop, tmp_path):
    review = opened(coded, shop)
    decide(review, "11")
    decide(review, "32")
    decision = decide(review, "12")["id"]
    shown = rule_form(review, decision, "MARCADOR", "en")
    assert (shown["changes"], shown["agrees"], shown["disagrees"]) == (0, 3, 10)
    assert rule_form(review, decision, "cafe", "en")["changes"] == 4
    assert rule_form(review, decision, "caf", "en")["examples"] == []
    for keyword in ("marcador", "cafe"):
        rule = review.add_rule(keyword, review.codebook.tree.node("12"), "first")
    rows = exported(coded, "table")
    assert (rows[0]["sortal_code"], rows[-1]["sortal_code"], rows[-1]["sortal_status"]) == ("11", "12", "rule")
    review.remove_rule(rule, "first")
    assert [(row["keyword"], row["code"]) for row in exported(coded, "rules")] == [("marcador", "12")]
    assert load(shop).with_rules(tmp_path / "rules.csv").ask("marcador verde").status == "rule"


def test_a_sample_is_checked_text_by_text_in_random_order_with_its_weights(sampled, shop):
    review, order = opened(sampled, shop), []
    assert not about(review)["can_learn"] and not about(review)["can_rule"]
    while shown := card(review):
        order.append(int(text(shown).split()[1]))
        decide(review, "22" if order[-1] % 2 else "21", shown)
    assert sorted(order) == list(range(30))
    assert order not in (sorted(order), sorted(order)[::-1])
    for row, original in zip(exported(sampled, "checked"), read(sampled), strict=True):
        truth = "22" if int(row["text"].split()[1]) % 2 else "21"
        assert {name: row[name] for name in original} == original | {"sortal_checked": truth}


def test_a_checked_sample_stops_at_the_first_card_passed_over(sampled, shop):
    review = opened(sampled, shop)
    with pytest.raises(InputError, match="first card is still open"):
        exported(sampled, "checked")
    first = decide(review, "21")
    hard = card(review)
    later = decide(review, "21", card(review, skipped=[hard["id"]]))
    assert {row["text"] for row in exported(sampled, "checked")} == {first["text"]}
    assert shows(review)["left_out"] >= 1
    decide(review, "22", hard)
    assert {row["text"] for row in exported(sampled, "checked")} == {first["text"], text(hard), later["text"]}


def test_a_sampled_row_that_no_code_fits_counts_against_the_model(sampled, shop):
    review = opened(sampled, shop)
    while shown := card(review):
        decide(review, None if text(shown) == "luva 7" else "21", shown)
    exported(sampled, "checked")
    checked = read_checked(sampled.with_name("checked.csv"))
    assert checked.weights.tolist() == [float(row["sortal_weight"]) for row in read(sampled)]
    assert checked.texts.filter(checked.nodes(review.codebook.tree) < 0).to_pylist() == ["luva 7"]


def test_exports_that_would_mislead_or_destroy_are_refused(coded, tmp_path):
    with pytest.raises(InputError, match="no decisions"):
        exported(coded, "table")
    decide(opened(coded), "12")
    refusals = {
        "not a random sample": ["--checked", tmp_path / "out.csv"],
        "also an input": ["--table", coded],
        "same name": ["--table", tmp_path / "out.csv", "--rules", tmp_path / "out.csv"],
        "Say what to write": [],
    }
    for message, options in refusals.items():
        with pytest.raises(InputError, match=message):
            sortal("export", coded, *options)
    assert len(read(coded)) == len(CODED)
    assert not (tmp_path / "out.csv").exists()
