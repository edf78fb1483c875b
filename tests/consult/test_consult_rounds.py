"""What is asked, what is decided and what is learnt."""

import json
import logging
from contextlib import closing

import numpy as np
import pyarrow as pa
import pytest
from stand_in import answers_to, completion, items_of, step_of
from typer.testing import CliRunner

import shop
import sortal
from sortal.api.reviewing import open_review
from sortal.cli import app
from sortal.consulting.selection import covering
from sortal.reviewing import Reply, Reviewer

UNKNOWN = ["Zorblat", "fruitish", "haircut", "quixen", "wumpus"]


def cells(row, *names):
    return tuple(row[f"sortal_{name}"] or None for name in names)


def test_the_model_chooses_stops_at_a_parent_or_finds_that_none_fits(consult, server):
    rows = consult()
    shown = "code", "status", "decided", "reviewer"
    assert cells(rows["Zorblat"], *shown) == ("0102", "coded", "llm", "stand-in")
    assert cells(rows["fruitish"], *shown) == ("0101", "coarse", "llm", "stand-in")
    assert cells(rows["haircut"], *shown) == (None, "unsure", "llm", "stand-in")
    assert cells(rows["copy paper white box"], *shown) == ("0201", "coded", None, None)
    assert float(rows["Zorblat"]["sortal_confidence"]) == 0.85
    assert [step_of(body) for body in server.bodies] == ["describe", "choose"]
    assert sorted(server.texts("describe")) == UNKNOWN


def test_the_budget_spans_runs_and_nothing_is_asked_twice(consult, server):
    first = consult(budget=2)
    assert server.texts("describe") == ["Zorblat", "quixen"]
    assert consult(budget=2) == first
    assert consult(budget=0) == first
    assert len(server.bodies) == 2
    consult(budget=99)
    assert sorted(server.texts("describe")) == sorted(server.texts("choose")) == UNKNOWN


def test_money_decides_what_is_asked(consult, server):
    consult(budget=1, amount="paid")
    assert server.texts("describe") == ["wumpus"]


def test_the_run_says_first_what_it_sends_and_sends_only_the_text(consult, server, caplog, monkeypatch):
    monkeypatch.setattr(logging.getLogger("sortal"), "handlers", [caplog.handler])
    said, answer = [], server.reply
    server.reply = lambda body: (said.append(caplog.text), answer(body))[1]
    consult()
    assert f"about 5 texts (7 at most), through {server.url}: about " in said[0]
    assert not any(private in json.dumps(server.bodies) for private in ("Private Buyer", "900"))


def test_other_rows_and_the_saved_model_learn_from_the_answers(tmp_path, shop_model, server):
    texts = [f"zorblat {word}" for word in ("alfa", "bravo", "delta", "echo", "golf", "hotel", "kilo", "lima")]
    shop_model.classify(texts, output=(coded := tmp_path / "c.csv"), explain=True)
    saved = tmp_path / "learnt.sortal"
    table = sortal.consult(coded, shop_model, llm="m", url=server.url, budget=3, save_model=saved)
    assert sorted(table["sortal_decided"].to_pylist()) == ["learnt"] * 5 + ["llm"] * 3
    assert table["sortal_code"].to_pylist() == ["0102"] * 8
    assert sortal.export(coded) == table
    for text in ("zorblat mike", server.texts("choose")[0]):
        answer = sortal.ask(text, saved)
        assert answer.code == "0102"
        assert answer.confidence < 1


def test_rows_are_coded_again_with_the_threshold_and_the_rules_of_the_file(tmp_path, shop_model, server):
    texts = [*["zorblat"] * 9, "zorblat alfa bravo", "zorblat special", "apple chair", "stool banana", "gloves"]
    rules = pa.table({"keyword": ["special"], "code": ["03"]})
    shop_model.classify(texts, output=(coded := tmp_path / "c.parquet"), min_confidence=0.97, rules=rules)
    rows = sortal.consult(coded, shop_model, llm="m", url=server.url, budget=1).to_pylist()
    assert cells(rows[9], "code", "guess", "status", "decided") == (None, "0102", "unsure", "learnt")
    assert cells(rows[10], "code", "status", "decided") == ("03", "rule", None)


def test_a_person_overrules_and_undoes(consult, coded, shop_model, server):
    consult(budget=2)
    with closing(open_review(coded, shop_model)) as review:
        coffee, chair = sorted(review.state.decisions.values(), key=lambda decision: decision.choice.code)
        assert coffee.note == "coffee"
        card = review.card(int(review.state.entries_named([coffee])[0]))
        review.decide(Reply(card, shop.TAXONOMY.node("03")), Reviewer("first"))
        review.undo(chair.id, "first")
    rows = consult(budget=9, llm="another")
    assert cells(rows["Zorblat"], "code", "decided") == ("03", "person")
    assert consult()["quixen"]["sortal_decided"] != "llm"
    assert server.texts("describe").count("quixen") == 1


def test_an_audited_label_gives_way_only_to_a_firm_and_full_answer(tmp_path, server):
    texts = ["zorblat", "zorblat", "quixen", "fruitish", "wumpus", "apple"]
    labels = ["0201", "03", "0202", "010101", "0201", "010101"]
    audited = {"text": texts, "label": labels, "sortal_verdict": ["suspect"] * 5 + ["ok"]}
    audited |= {"sortal_wrong": [0.6] * 5 + [0.0], "sortal_suggestion": ["0299"] * 6, "sortal_label": labels}
    sortal.tables.write_table(pa.table(audited), path := tmp_path / "audited.parquet")

    def reply(body):
        answers = answers_to(body)
        for number, item in items_of(body).items():
            answers[number]["confidence"] = "low" if item["text"] == "wumpus" else "high"
        return 200, completion(answers), {}

    server.reply = reply
    table = sortal.consult(path, taxonomy=shop.TAXONOMY, llm="m", url=server.url)
    assert table["sortal_label"].to_pylist() == ["0102", "0102", *labels[2:]]
    assert table["sortal_verdict"].to_pylist() == ["replace", "replace", "ok", "suspect", "suspect", "ok"]
    assert server.texts("describe").count("zorblat") == 1


def test_a_shortlist_comes_from_the_plain_name_and_has_paths(tmp_path, server):
    names = [f"{first}{second}ium" for first in "bcdfgh" for second in ("ar", "el", "ot", "un", "ix", "yv")]
    tops = list("bcdfgh")
    tree = sortal.Taxonomy.from_rows([*tops, *names], [None] * 6 + [n[0] for n in names], [*tops, *names])
    model = sortal.train(taxonomy=tree)
    model.classify(["zorblat"], output=(coded := tmp_path / "c.csv"))
    described = {"name": "gotium", "category": "", "codes": ["invented", "celium"]}
    server.reply = lambda body: (200, completion({"1": described | {"code": "gotium"}}), {})
    assert sortal.consult(coded, model, llm="m", url=server.url)["sortal_code"].to_pylist() == ["gotium"]
    classes = items_of(server.bodies[1])["1"]["classes"]
    offered = {(top["code"], node["code"]) for top in classes for node in top.get("under", [])}
    assert {("g", "gotium"), ("c", "celium")} <= offered
    assert len(offered) < len(names)
    assert "invented" not in json.dumps(server.bodies[1])


def test_picked_texts_cover_different_items():
    texts = [f"{noun} {word}" for noun in ("hammer", "violin", "carrot") for word in ("red", "tall", "old", "fine")]
    errors = np.array([1.2] * 4 + [1.0] * 8 + [1.3])
    picked = covering(pa.array([*texts, "oddity"]), errors, errors, 3)
    assert sorted(place // 4 for place in picked) == [0, 1, 2]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"url": None}, "no default host"),
        ({"requests": "r.jsonl"}, "one way"),
        ({"url": "127.0.0.1:1"}, "base address"),
        ({"url": "http://me:secret@127.0.0.1:1/v1"}, "no password"),
        ({"budget": -1}, "at least 0"),
        ({"llm": " "}, "`llm=`"),
        ({"output": "missing/out.csv"}, "no folder"),
        ({"output": "same.csv", "save_model": "same.csv"}, "named twice"),
    ],
)
def test_bad_options_are_refused_before_anything_is_sent(consult, server, options, message):
    with pytest.raises(sortal.InputError, match=message):
        consult(**options)
    assert not server.bodies


def test_a_sample_and_a_file_without_its_model_are_refused(tmp_path, coded, shop_model, server):
    with pytest.raises(sortal.InputError, match="`model=`"):
        sortal.consult(coded, llm="m", url=server.url)
    sortal.sample(coded, n=5, output=tmp_path / "sample.csv")
    with pytest.raises(sortal.InputError, match="only a person"):
        sortal.consult(tmp_path / "sample.csv", shop_model, llm="m", url=server.url)


def test_a_query_is_consulted_with_a_named_store(tmp_path, shop_model, server):
    database, options = f"sqlite:///{tmp_path}/items.db", {"llm": "m", "url": server.url, "store": tmp_path / "s"}
    shop_model.classify(["zorblat"], output=sortal.Into(database, "coded"))
    query = sortal.Query(database, "SELECT * FROM coded")
    assert sortal.consult(query, shop_model, output=sortal.Into(database, "consulted"), **options).rows == 1
    assert sortal.consult(query, shop_model, **options)["sortal_code"].to_pylist() == ["0102"]
    assert len(server.bodies) == 2


def test_the_commands(tmp_path, coded, shop_model, server):
    shop_model.save(model := tmp_path / "shop.sortal")
    sortal.tables.write_table(shop.TAXONOMY.to_table(), tree := tmp_path / "tree.csv")
    route = ["--llm", "m", "--url", server.url]
    for line in (["consult", coded, "-m", model, "--budget", 1], ["synonyms", tree, "--language", "German"]):
        done = CliRunner().invoke(app, [*map(str, line), "-o", str(output := tmp_path / f"{line[0]}.csv"), *route])
        assert done.exit_code == 0, done.output
        assert "zorblat" in output.read_text(encoding="utf-8").lower()
    assert "German" in server.bodies[-1]["messages"][0]["content"]


def test_synonyms_make_a_catalogue_for_train(tmp_path, server):
    options = {"llm": "m", "url": server.url, "output": tmp_path / "names.csv"}
    assert sortal.synonyms(shop.TAXONOMY, budget=3, **options).summary["answered"] == 3
    assert [item["class"] for item in items_of(server.bodies[0]).values()] == ["Food", "Office", "Gloves"]
    for _ in range(2):
        sortal.synonyms(shop.TAXONOMY, **options)
    items = [item for body in server.bodies for item in items_of(body).values()]
    assert len(items) == len(shop.TAXONOMY)
    assert [item["above"] for item in items if item["class"] == "Other"] == [["Food", "Fruit"], ["Office"]]
    model = sortal.train(taxonomy=shop.TAXONOMY, catalogue=options["output"])
    assert [model.ask(text).guess for text in ("zorblat", "quixen")] == ["0102", "0202"]
