import json
import shutil
import subprocess
import sys
from pathlib import Path

import pyarrow as pa
import pytest
from evaluation_shop import cut, word_of

from sortal import InputError
from sortal.api.model import classifier_of
from sortal.messages import number, percent
from sortal.reporting.charts import Axis, bar_chart, line_chart
from sortal.tables import open_table, write_table


@pytest.mark.parametrize("suffix", ["csv", "xlsx"])
def test_sample_check_and_promise(run, shop, bought, suffix):
    write_table(bought.select(["text"]), "rows.parquet")
    run("sample", "rows.parquet", "-n", 900, "-o", f"sample.{suffix}")
    promising = (
        "classify",
        "rows.parquet",
        "-m",
        classifier_of(shop).name,
        "-o",
        "coded.parquet",
        "--precision",
        0.9,
        "--checked",
    )
    with pytest.raises(InputError, match="has not been checked"):
        run(*promising, f"sample.{suffix}")
    some = open_table(f"sample.{suffix}").read()
    truths = cut(bought, 2)["label"].take(some["sortal_row"].cast(pa.int64()).to_numpy() - 1).to_pylist()
    write_table(some.set_column(3, "sortal_checked", pa.array(truths[:800] + [None] * 100)), f"checked.{suffix}")
    said, coded = run(*promising, f"checked.{suffix}").stderr, open_table("coded.parquet").read()
    same = shop.classify("rows.parquet", precision=0.9, checked=f"checked.{suffix}")
    assert coded["sortal_code"].to_pylist() == same["sortal_code"].to_pylist()
    by_class = sum(len(code or "") == 2 for code in coded["sortal_code"].to_pylist())
    for words in (
        "at least 90%",
        "800 checked",
        "100 unchecked",
        "checked to level 2",
        f"{by_class / 6000:.1%} at level 2",
    ):
        assert words in said


def test_classify_counts_statuses_and_drops_stale_columns(run, shop):
    write_table(pa.table({"text": [f"{word_of('A1')} {word_of('A1x')}", ""], "sortal_note": ["a", "b"]}), "rows.csv")
    write_table(pa.table({"keyword": [word_of("A1")], "code": ["A1"]}), "rules.csv")
    write_table(pa.table({"text": ["other", word_of("A1x")], "label": ["A1y", "A1x"]}), "items.csv")
    more = "--top", 3, "--explain", "--rules", "rules.csv", "--catalogue", "items.csv"
    said = run("classify", "rows.csv", "-m", classifier_of(shop).name, "-o", "first.csv", *more).stderr
    assert "rule 1 (50.0%), unknown 1 (50.0%)" in said and "Answered 50.0% of the rows: 50.0% at level 2." in said
    assert open_table("first.csv").read()["sortal_item_text"][0].as_py() == word_of("A1x")
    run("classify", "first.csv", "-m", classifier_of(shop).name, "-o", "second.csv", "--top", 2)
    second = open_table("second.csv").schema.names
    assert second == shop.classify("first.csv", top=2).column_names
    items = {"sortal_item", "sortal_item_guess", "sortal_item_text", "sortal_item_confidence"}  # They need no model.
    assert set(second) == set(shop.classify("rows.csv", top=2).column_names) | items


def test_classify_takes_a_table_of_no_rows(run, shop):
    Path("rows.csv").write_text("text\n")
    assert "Wrote 0 rows" in run("classify", "rows.csv", "-m", classifier_of(shop).name, "-o", "coded.csv").stderr


def test_no_output_replaces_an_input(run, shop, bought):
    write_table(bought, "rows.csv")
    for name in ("checked.csv", "rows.html"):
        shutil.copy("rows.csv", name)
    for arguments in (
        (
            "classify",
            "rows.csv",
            "-m",
            classifier_of(shop).name,
            "--precision",
            0.9,
            "--checked",
            "checked.csv",
            "-o",
            "checked.csv",
        ),
        ("classify", "rows.csv", "-m", classifier_of(shop).name, "--catalogue", "checked.csv", "-o", "checked.csv"),
        ("evaluate", "rows.html", "-m", classifier_of(shop).name, "--report", "rows.html"),
        ("sample", "rows.csv", "-n", 5, "-o", "rows.csv"),
    ):
        with pytest.raises(InputError, match="also an input"):
            run(*arguments)


def test_evaluate_as_a_process(shop, bought, tmp_path):
    write_table(bought, path := tmp_path / "rows.csv")
    line = [sys.executable, "-m", "sortal", "evaluate", path, "-m", classifier_of(shop).name, "--json"]
    done = subprocess.run([*line, "--amount", "value"], capture_output=True, text=True, check=True)
    assert json.loads(done.stdout) == shop.evaluate(path, amount="value")
    failed = subprocess.run([*line, "--label", "text"], capture_output=True, text=True)
    assert (failed.returncode, failed.stdout) == (2, "") and "Traceback" not in failed.stderr


def test_charts_and_numbers_take_odd_values():
    assert 'width="0.0"' in bar_chart("t", [('"><b>' * 99, 0)]) and "<b>" not in bar_chart("<b>", [('"><b>', 1)])
    assert 'points=""' in line_chart("t", {"empty": []}, Axis("x", 1, 1), Axis("y")) and "<figure" in bar_chart("t", [])
    assert (number(1234.5, 2, "pt"), percent(0.1234), percent(None)) == ("1.234,50", "12.3%", "–")
