import csv
import json
import subprocess
import sys

import pytest
from audit_goods import goods, spoiled
from typer.testing import CliRunner

from sortal import InputError
from sortal.cli import app

TEXTS, TRUE = goods()
GIVEN = [label.replace("c0", "<b>c0") for label in spoiled(TRUE)]


@pytest.fixture(autouse=True)
def items(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    lines = [f"{row:05};{text};{label}\n" for row, (text, label) in enumerate(zip(TEXTS, GIVEN, strict=True))]
    (tmp_path / "items.csv").write_text("id;descrição;código\n" + "".join(lines), encoding="cp1252")


def run(*arguments):
    return CliRunner().invoke(app, ["audit", "items.csv", *arguments], catch_exceptions=False)


def read(path):
    with path.open(encoding="utf-8-sig") as file:
        return list(csv.DictReader(file, delimiter=";"))


def test_rows_summary_and_page(tmp_path):
    summary = json.loads(run("-o", "out.csv", "--json", "--report", "page.html", "--language", "en").stdout)
    rows, page = read(tmp_path / "out.csv"), (tmp_path / "page.html").read_text(encoding="utf-8")
    added = ["verdict", "wrong", "suggestion", "suggestion_name", "suggestion_confidence", "label", "reason"]
    assert list(rows[0]) == ["id", "descrição", "código", *(f"sortal_{name}" for name in added)]
    assert [(row["id"], row["código"]) for row in rows] == [(f"{n:05}", label) for n, label in enumerate(GIVEN)]
    assert summary["verdicts"]["replace"] == sum(row["sortal_verdict"] == "replace" for row in rows) > 80
    assert sum(summary["verdicts"].values()) == summary["rows"] == len(TEXTS)
    assert "a lower bound" in page
    assert "&lt;b&gt;c0" in page
    assert "<b>" not in page


def test_only_flagged_rows_in_portuguese(tmp_path):
    result = run("-o", "out.csv", "--only-flagged", "--language", "pt", "--report", "page.html", "--fail-above", "20%")
    rows = read(tmp_path / "out.csv")
    assert result.exit_code == 0
    assert "lower bound" in result.stderr
    assert 80 < len(rows) < 160
    assert all(int(row["sortal_row"]) == int(row["id"]) + 1 for row in rows)
    assert "textos assim são da classe sugerida" in {row["sortal_reason"].partition(":")[0] for row in rows}
    assert "Taxa de erro" in (tmp_path / "page.html").read_text(encoding="utf-8")


def test_a_high_error_rate_fails_the_process_and_still_writes(tmp_path):
    line = [sys.executable, "-m", "sortal", "audit", "items.csv", "-o", "out.csv", "--fail-above", "0.02"]
    done = subprocess.run(line, capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (1, "")
    assert "above the limit" in done.stderr
    assert len(read(tmp_path / "out.csv")) == len(TEXTS)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["-o", "items.csv"], "also an input"),
        (["-o", "map.csv", "--map", "map.csv"], "also an input"),
        (["-o", "out.csv", "--report", "page.txt"], "web page"),
        (["-o", "out.csv", "--fail-above", "5"], "share of the rows"),
        (["-o", "-", "--json"], "standard output"),
        (["-o", "out.csv", "--taxonomy", "hs"], "no node"),
    ],
)
def test_bad_usage_is_refused_and_leaves_no_file(tmp_path, arguments, cause):
    (tmp_path / "map.csv").write_text("from,to\nc1,c2\n")
    with pytest.raises(InputError, match=cause):
        run(*arguments)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["items.csv", "map.csv"]
