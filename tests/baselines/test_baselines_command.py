import csv
import json
import multiprocessing
import os
import subprocess
import sys
import time
from functools import partial
from itertools import chain

import pytest
from typer.testing import CliRunner

import sortal
from sortal.baselines import comparing, methods
from sortal.baselines.isolation import ProcessResult, isolated
from sortal.cli import app
from sortal.errors import InputError
from sortal.reporting.compare.page import comparison_page, comparison_text
from sortal.tables import open_table, write_table


@pytest.fixture
def rows(goods, tree, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_table(goods(), "rows.csv")
    write_table(tree.to_table(), "tree.csv")


def compare(*arguments):
    return CliRunner().invoke(app, ["compare", *arguments], catch_exceptions=False)


def here(work, given, *_limits):
    return ProcessResult("done", list(work(*given))[1:])


def test_the_whole_command(rows, tmp_path):
    line = "compare rows.csv --methods svm --json --report page.html --predictions kept.csv --language en"
    done = subprocess.run([sys.executable, "-m", "sortal", *line.split()], capture_output=True, text=True, check=True)
    summary = json.loads(done.stdout)
    ours, svm = summary["methods"]
    assert (summary["job"], summary["rows"], ours["accuracy"], svm["accuracy"], svm["gap"]) == ("labels", 30, 1, 1, 0)
    assert (svm["search"], len(svm["trials"]), svm["setting"]) == ("done", 3, {"c": 0.5})
    assert all(result["seconds"] > 0 and result["peak_memory"] > 2**24 for result in (ours, svm))
    given, cache = (list(csv.DictReader((tmp_path / f).open(encoding="utf-8-sig"))) for f in ("rows.csv", "kept.csv"))
    assert len(cache) == 30
    assert all(row["sortal"] == row["svm"] == given[int(row["sortal_row"]) - 1]["label"] for row in cache)
    assert "Linear SVM on words and characters" in (tmp_path / "page.html").read_text(encoding="utf-8")

    stopped = {"method": "forest", "status": "time limit", "search": "memory limit", "message": "", "peak_memory": None}
    summary["methods"].append(stopped | {"setting": {}, "trials": []})
    assert "forest hit the time limit: 300 s." in comparison_text(summary)
    page = comparison_page(summary, ["<b>.csv"], "pt")
    assert "atingiu o limite de tempo" in page
    assert "100,0%" in page
    assert "<b>" not in page


@pytest.mark.parametrize(
    ("arguments", "columns", "shown"),
    [
        ("--job audit --methods cleanlab", ["true_label", "sortal_flagged", "sortal_score", "sortal_label"], "ROC"),
        ("-k 4 --methods k-means++", ["sortal", "k-means++"], "AMI"),
        ("--job no-labels --taxonomy tree.csv --methods tfidf,embedding", ["sortal", "tfidf"], "Against Sortal"),
    ],
)
def test_the_other_jobs_print_and_keep_their_answers(arguments, columns, shown, rows, tmp_path, monkeypatch):
    monkeypatch.setattr(comparing, "isolated", here)  # Only to spare the start of a process for each method.
    outputs = "--search-limit 0 --report page.html --predictions kept.csv --language en"
    result = compare("rows.csv", *arguments.split(), *outputs.split())
    assert "scored on 170. Each method has its default setting." in result.stdout
    assert shown in result.stdout
    assert shown in (tmp_path / "page.html").read_text(encoding="utf-8")
    assert open_table("kept.csv").schema.names[3 : 3 + len(columns)] == columns


def test_the_library_compares_tables_in_memory(goods, monkeypatch):
    monkeypatch.setattr(comparing, "isolated", here)
    found = sortal.compare(goods(), goods(40, 1), methods="svm", search_limit=0)
    assert [(result["method"], result["accuracy"]) for result in found["methods"]] == [("sortal", 1), ("svm", 1)]
    assert found.predictions["svm"].to_pylist() == goods(40, 1)["label"].to_pylist()
    assert "Against Sortal" in str(found)


def test_the_rows_may_come_from_a_query(goods, tmp_path, monkeypatch):
    monkeypatch.setattr(comparing, "isolated", here)
    url = f"sqlite:///{tmp_path / 'shop.db'}"
    write_table(goods(), sortal.Into(url, "goods"))
    result = compare(url, "--query", "SELECT * FROM goods", "--methods", "svm", "--search-limit", "0", "--json")
    assert [method["accuracy"] for method in json.loads(result.stdout)["methods"]] == [1, 1]


def steps(*works):
    """Work for another process, from built-in functions alone: each is applied to a list as its turn comes."""
    return partial(chain, [None], *(map(work, values) for work, values in works))


def test_a_time_limit_keeps_what_was_done():
    outcome = isolated(steps((abs, [-1]), (time.sleep, [600])), (), 1, 1 << 32)
    assert (outcome.status, outcome.items, multiprocessing.active_children()) == ("time limit", [1], [])


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux shows another process's memory")
def test_a_memory_limit_and_a_peak_that_is_the_childs_own():
    ballast = b"x" * (300 << 20)
    assert isolated(steps(), (), 60, 200 << 20).status == "done"
    assert isolated(steps((b"x".__mul__, [len(ballast)])), (), 60, 200 << 20).status == "memory limit"


def test_failures_are_reported():
    assert isolated(steps((int, ["many"])), (), 60, 1 << 32).message.startswith("invalid literal")
    crashed = isolated(steps((os._exit, [7])), (), 60, 1 << 32)
    assert (crashed.status, crashed.message) == ("failed", "Its process ended with status 7.")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--methods svn", "Choose among sortal, sgd-hinge"),
        ("--methods cleanlab", "another `job=`"),
        ("--time-limit 0", "number of seconds"),
        ("--predictions rows.csv", "never replaces"),
        ("--predictions -", "name of a file"),
        ("--report page.txt", "html"),
        ("--job no-labels --vectors missing.txt", "Cannot read word vectors"),
        ("rows.csv", "same file"),
    ],
)
def test_bad_usage_is_refused_before_any_work(arguments, message, rows, tmp_path):
    with pytest.raises(InputError, match=message):
        compare("rows.csv", *arguments.split())
    assert {path.name for path in tmp_path.iterdir()} == {"rows.csv", "tree.csv"}


def test_a_missing_extra(rows, monkeypatch):
    monkeypatch.setitem(sys.modules, "fasttext", None)
    with pytest.raises(InputError, match="extra 'compare'"):
        compare("rows.csv")


def test_the_manual_names_every_method_and_option(request):
    manual = (request.config.rootpath / "docs" / "compare.md").read_text(encoding="utf-8")
    for method in chain(*methods.METHODS.values()):
        assert all(f"`{name}`" in manual for name in (method.name, *method.options))
