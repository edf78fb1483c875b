"""Decisions last, and none overwrites another unnoticed."""

import shutil
import signal
import sqlite3
from contextlib import closing
from pathlib import Path

import httpx
import pytest
from review_world import CODED, COLUMNS, card, card_with, decide, exported, opened, read, serving, shows, text, write

import sortal
from sortal.errors import InputError
from sortal.reviewing import Conflict


def store_of(path):
    return path.with_name(path.name + ".review.sqlite")


def test_a_confirmed_decision_survives_sigkill(coded):
    before = coded.read_bytes()
    with serving(coded) as (process, address), httpx.Client(base_url=address, trust_env=False) as client:
        assert client.post("api/state", json={"reviewer": "first"}).status_code == 410
        client.headers["sortal-run"] = client.get("api/about").json()["run"]
        assert client.get("api/about", headers={"host": "other.example"}).status_code == 403
        shown = client.post("api/state", json={"reviewer": "first"}).json()["card"]
        asked = {"reviewer": "first", "card": shown["id"], "version": shown["version"]}
        assert client.post("api/decide", json=asked | {"node": 999}).status_code == 400
        answer = client.post("api/decide", json=asked | {"node": shown["suggestions"][0]["node"]})
        process.send_signal(signal.SIGKILL)
        assert (answer.status_code, process.wait()) == (200, -signal.SIGKILL)
    (kept,) = shows(opened(coded))["recent"]
    assert (kept["code"], kept["rows"], kept["reviewer"]) == ("12", 10, "first")
    assert kept["time"] == answer.json()["stored"]["time"]
    assert coded.read_bytes() == before


def test_decisions_follow_their_texts_into_a_grown_file_and_reach_no_unseen_text(coded, shop):
    review = opened(coded, shop)
    decide(review, "12")
    decide(review, "32")
    new = [(text, 1, "", "Papéis", 0.4, "unsure", "11") for text in ("marcador azul 2 mm", "marcador azul 9 mm", "giz")]
    write(coded, COLUMNS, [*new, *(row for row in CODED[::-1] if row[0] != "adoçante líquido")])
    assert [row["sortal_code"] for row in exported(coded, "table")[:3]] == ["12", "", ""]
    assert shows(opened(coded, shop))["done"]["person"] == 11
    assert ("adoçante líquido", "32") in [(row["text"], row["label"]) for row in exported(coded, "corrections")]


@pytest.mark.parametrize("servers", [1, 2])
def test_a_stale_card_is_refused_and_a_replaced_decision_comes_back(coded, shop, servers):
    one = opened(coded, shop)
    other = one if servers == 1 else opened(coded, shop)
    seen = card(other)
    first = decide(one, "12")
    with pytest.raises(Conflict):
        decide(other, "11", seen, "second")
    fresh = card(other, card=seen["id"])
    assert fresh["answer"]["reviewer"] == "first"
    second = decide(other, "11", fresh, "second")
    with pytest.raises(Conflict):
        one.undo(first["id"], "first")
    other.undo(second["id"], "second")
    assert card(one, card=seen["id"])["answer"]["code"] == "12"
    with closing(sqlite3.connect(store_of(coded))) as db:
        assert db.execute("SELECT code, undone_by FROM decisions").fetchall() == [("12", None), ("11", "second")]


def test_a_decision_that_cannot_be_stored_leaves_its_card_open(coded):
    review = opened(coded)
    shown = card(review)
    review.state.store._db.execute("PRAGMA busy_timeout = 0")
    with closing(sqlite3.connect(store_of(coded), isolation_level=None)) as reader:
        reader.execute("BEGIN")
        reader.execute("SELECT * FROM decisions").fetchall()
        with pytest.raises(InputError, match="locked"):
            decide(review, "12", shown)
    assert card(review) == shown


def test_stores_that_do_not_belong_are_refused(coded, sampled):
    decide(opened(coded), "12")
    with pytest.raises(InputError, match="output of classify"):
        opened(sampled, store=store_of(coded))
    before = sampled.read_bytes()
    with pytest.raises(InputError, match="not a database"):
        opened(sampled, store=sampled)
    assert sampled.read_bytes() == before
    with closing(sqlite3.connect(store_of(coded))) as db:
        db.execute("PRAGMA user_version = 99")
    with pytest.raises(InputError, match=r"format 99.*Upgrade"):
        opened(coded)


def test_a_commit_is_flushed_as_far_as_the_system_allows(coded):
    db = opened(coded).state.store._db
    assert [db.execute(f"PRAGMA {name}").fetchone()[0] for name in ("synchronous", "fullfsync")] == [3, 1]


@pytest.fixture
def released(tmp_path):
    """Tables, stores and exports that version 0.1.0 wrote."""
    return shutil.copytree(Path(__file__).with_name("format_1"), tmp_path / "released")


def test_a_store_of_format_1_opens_whole(released, shop):
    coded, expected = released / "coded.csv", read(released / "coded-table.csv")
    before = store_of(coded).read_bytes()
    assert exported(coded, "table") == expected
    assert store_of(coded).read_bytes() == before
    review = opened(coded, shop, sure=0.7)
    assert shows(review)["done"] == {"person": 18, "rule": 1, "llm": 0, "learnt": 4}
    assert [d.texts for d in review.state.store.decisions(undone=True)] == [["xyz"]]
    assert exported(coded, "table") == expected
    decide(review, "31", card_with(review, "xyz"))
    assert (review.state.store.version, shows(opened(coded, shop))["done"]["person"]) == (2, 19)


def test_an_audit_and_its_store_from_the_released_version_open(released):
    review = opened(released / "audited.csv")
    (suggestion,) = card(review)["suggestions"]
    assert (text(card(review)), suggestion["code"], suggestion["confidence"]) == ("seringa agulha caixa", "22", 0.9617)
    lines = [(row["label"], row["given"], row["no_code"]) for row in exported(released / "audited.csv", "corrections")]
    assert lines == [("31", "31", ""), ("", "11", "yes"), ("12", "(none)", "")]
    kept = exported(released / "audited.csv", "table")[-4]
    assert list(kept)[:-3] == list(read(released / "audited.csv")[0])
    assert (kept["sortal_verdict"], kept["sortal_label"], kept["sortal_confidence"]) == ("ok", "31", "1")


def test_corrections_from_the_released_version_still_apply(released):
    rows = sortal.audit(released / "audited.csv", decisions=released / "audited-corrections.csv").to_pylist()
    assert [(row["sortal_verdict"], row["sortal_label"]) for row in rows[-4::3]] == [("ok", "31"), ("replace", "12")]
