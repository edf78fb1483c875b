"""The command as users run it, in a process of its own."""

import hashlib
import json
import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pyarrow.parquet as pq
import pytest

import shop
from sortal.tables import open_table, write_table


def run(*arguments, status=0, **options):
    done = subprocess.run(
        [sys.executable, "-m", "sortal", *map(str, arguments)], capture_output=True, text=True, **options
    )
    assert done.returncode == status, done.stderr
    assert "Traceback" not in done.stderr
    return done


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("shop")
    write_table(shop.rows(800), folder / "rows.csv")
    write_table(shop.TAXONOMY.to_table(), folder / "tree.xlsx")
    done = run("train", "rows.csv", "--taxonomy", "tree.xlsx", "--learning-curve", "-o", "shop.sortal", cwd=folder)
    assert "Learning curve" in done.stdout
    assert done.stderr.splitlines()[-1].startswith("Held-out accuracy")
    return folder


@pytest.mark.parametrize("suffix", ["csv", "tsv", "parquet", "jsonl", "xlsx"])
def test_every_format_goes_in_and_comes_out(folder, suffix):
    rows = shop.rows(20, 2)
    write_table(rows, folder / f"in.{suffix}")
    done = run("classify", f"in.{suffix}", "-m", "shop.sortal", "-o", f"out.{suffix}", cwd=folder)
    found = open_table(folder / f"out.{suffix}").read()
    assert found["sortal_code"].to_pylist() == found["label"].to_pylist() == rows["label"].to_pylist()
    assert (done.stdout, done.stderr.splitlines()[0]) == ("", "Model: shop.sortal")


def test_ask_shows_the_path_and_gives_json(folder):
    shown = run("ask", "gala apple", "-m", "shop.sortal", cwd=folder).stdout
    assert [line.split()[1] for line in shown.splitlines()[1:4]] == ["01", "0101", "010101"]
    assert json.loads(run("ask", "chair", "--json", "-m", "shop.sortal", cwd=folder).stdout)["code"] == "0202"


def test_info_names_what_the_model_was_trained_on(folder):
    assert hashlib.sha256((folder / "rows.csv").read_bytes()).hexdigest() in run("info", folder / "shop.sortal").stdout


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("train rows.csv -o rows.csv", "also an input"),
        ("train absent.csv -o m.sortal", "absent.csv"),
        ("train rows.csv -o nowhere/m.sortal", "no folder"),
        ("train rows.csv --label buyer --taxonomy tree.xlsx -o m.sortal", "800"),
        ("ask chair -m rows.csv", "not a Sortal model"),
        ("ask chair -m shop.sortal --language fr", "--language"),
    ],
)
def test_bad_input_exits_with_two_and_leaves_nothing(folder, arguments, message):
    before = sorted(folder.iterdir())
    assert message in run(*arguments.split(), status=2, cwd=folder).stderr
    assert sorted(folder.iterdir()) == before


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_stopping_a_long_run_leaves_nothing(tmp_path, stop):
    pq.write_table(shop.rows(20_000), tmp_path / "rows.parquet")
    line = [sys.executable, "-m", "sortal", "train", "rows.parquet", "--epochs", "9999", "-o", "m.sortal"]
    with subprocess.Popen(
        line,
        cwd=tmp_path,
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        while len(list(tmp_path.iterdir())) < 2 and process.poll() is None:
            time.sleep(0.05)
        time.sleep(2)
        process.send_signal(stop)
        assert "Traceback" not in process.communicate(timeout=60)[1]
    assert (process.returncode, [file.name for file in tmp_path.iterdir()]) == (128 + stop, ["rows.parquet"])


def test_help_loads_nothing_heavy():
    done = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "sortal", "--help"], capture_output=True, text=True
    )
    loaded = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "typer" in loaded
    assert not loaded & {"numpy", "numba", "pyarrow", "fastapi", "httpx", "jinja2"}


def test_the_example_runs_on_the_built_in_model(tmp_path):
    shutil.copy(Path(__file__).parents[2] / "examples/purchases.csv", tmp_path)
    run("classify", "purchases.csv", "-o", "coded.csv", cwd=tmp_path)
    headings = [code[:4] for code in open_table(tmp_path / "coded.csv").read()["sortal_code"].fill_null("").to_pylist()]
    assert ",".join(headings) == "1704,8504,4015,8702,3924,4802,9401,7318,3004,8471,4011,1006,,"


def test_standard_output_is_utf8_whatever_the_locale():
    line = [sys.executable, "-m", "sortal", "ask", "50 μL", "--json"]
    done = subprocess.run(line, capture_output=True, env=os.environ | {"PYTHONIOENCODING": "cp1252"})
    assert json.loads(done.stdout.decode("utf-8"))["text"] == "50 μL"
