import signal
import sqlite3
import subprocess
import sys
import threading
from contextlib import closing
from dataclasses import replace
from inspect import signature

import pyarrow.parquet as pq
import pytest
from collect_server import Reply
from typer.testing import CliRunner

from sortal import collect
from sortal.cli import app
from sortal.cli import collect as shell
from sortal.errors import InputError

SPAN = ["--since", "2025-03-01", "--until", "2025-03-10"]


@pytest.fixture
def start(server):
    processes = []
    server.limits.clear()  # Another process keeps real time.

    def start(*arguments):
        command = [sys.executable, "-m", "sortal", "collect", *map(str, arguments)]
        command += ["--base-url", server.url, "--pace", "0", "--retries", "1"]
        processes.append(subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, encoding="utf-8"))
        return processes[-1]

    yield start
    for process in processes:
        process.kill()
        process.communicate()


@pytest.mark.parametrize(
    ("source", "place", "done", "stop"),
    [
        ("federal", "2_consultarItens.*pagina=4&", "2_consultarItens.*pagina=[12]&", signal.SIGKILL),
        ("pncp", r"2025/1/itens\?pagina=2&", "publicacao", signal.SIGKILL),
        ("pncp", "2025/6/itens/1/resultados", r"publicacao|itens\?", signal.SIGINT),
    ],
)
def test_a_stopped_run_resumes_without_losing_or_repeating(server, fetch, start, source, place, done, stop):
    expected = fetch(source)
    fetch.output.write_bytes(b"an earlier file")
    reached, released = threading.Event(), threading.Event()
    server.largest = 7
    server.fault(place, lambda reply: (reached.set(), released.wait(60), reply)[-1])
    process = start(source, *SPAN, "-o", fetch.output)
    assert reached.wait(60)
    with pytest.raises(InputError, match="Another run is using"):
        fetch(source)
    process.send_signal(stop)
    messages = process.communicate(timeout=30)[1]
    released.set()
    assert process.returncode in (-signal.SIGKILL, 130) and "Traceback" not in messages
    assert sorted(fetch.output.parent.iterdir()) == [fetch.output, fetch.state]
    assert fetch.output.read_bytes() == b"an earlier file"

    server.requests.clear()
    process = start(source, *SPAN, "-o", fetch.output)
    data, messages = process.communicate()
    assert (process.returncode, data) == (0, "")
    assert "Resuming" in messages and "Wrote 30 rows" in messages
    assert pq.read_table(fetch.output).to_pylist() == expected
    assert not server.asked(done)
    assert not fetch.state.exists()


def test_a_failure_exits_with_1_and_says_what_is_missing(server, start, tmp_path):
    server.fault("2025/3/itens", lambda reply: replace(reply, status=404), always=True)
    process = start("pncp", *SPAN, "-o", tmp_path / "out.csv")
    messages = process.communicate()[1]
    assert process.returncode == 1 and "Traceback" not in messages
    assert "the items of purchase 00000000000003-1-000003/2025" in messages and "28 rows" in messages


def test_a_collection_goes_into_a_database_and_resumes(server, tmp_path, monkeypatch):
    def run(*arguments):
        line = ["collect", *arguments, "-o", "sqlite:///shop.db", "--base-url", server.url]
        return CliRunner().invoke(app, line, catch_exceptions=False).exit_code

    monkeypatch.chdir(tmp_path)
    server.fault("2_consultarItens", *[Reply(status=500)] * 7)
    assert run("federal", *SPAN, "--into", "bought") == 1 and (tmp_path / "bought.collecting").is_dir()
    assert run("federal", *SPAN, "--into", "bought") == run("catmat", "--into", "goods") == 0
    with closing(sqlite3.connect("shop.db")) as database:
        assert database.execute("SELECT count(*), min(purchase_id) FROM bought").fetchone() == (30, "07000005900012025")
        assert database.execute("SELECT count(*) FROM goods").fetchone() == (7,)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["goods-items.parquet", "shop.db"]
    server.requests.clear()
    with pytest.raises(InputError, match="There is already"):
        run("catser", "--into", "goods")
    assert not server.requests


def test_a_formula_stays_text(fetch, tmp_path):
    result = collect.federal(tmp_path / "out.csv", collect.Scope.of(*SPAN[1::2]), options=fetch.options)
    assert (tmp_path / "out.csv").read_text("utf-8-sig").count("'=parafuso") == 5
    assert result.counts["Cells escaped so as not to run as formulas"] == 5


@pytest.fixture
def unfinished(server, fetch):
    server.fault("2025/3/itens", Reply(status=404), always=True)
    with pytest.raises(collect.CollectError):
        fetch("pncp")
    server.faults.clear()


def test_the_progress_of_another_collection_is_kept_unless_told(fetch, unfinished):
    with pytest.raises(InputError, match="another collection"):
        fetch("pncp", scope={"uf": "DF"})
    assert len(fetch("pncp", {"restart": True}, {"uf": "DF"})) == 8


def test_newer_or_damaged_progress_is_refused(fetch, unfinished):
    with closing(sqlite3.connect(fetch.state / "state.sqlite")) as database:
        database.execute("PRAGMA user_version = 3")
    with pytest.raises(InputError, match="newer Sortal"):
        fetch("pncp")
    (fetch.state / "state.sqlite").write_bytes(b"not a database" * 100)
    with pytest.raises(InputError, match="delete it to start again"):
        fetch("pncp")


def test_bad_usage_is_refused_before_any_request(server, fetch, tmp_path):
    (table := tmp_path / "items.csv").write_text("code,text,label\n116,CANETA,MP00099\n")
    (other := tmp_path / "other.csv").write_text("text,label\ncaneta,MP00099\n")
    (tmp_path / "taken.csv.collecting").write_text("mine")
    for output, arguments, message in [
        ("out.doc", {}, "Cannot tell the format"),
        ("absent/out.csv", {}, "no folder"),
        ("taken.csv", {}, "is in the way"),
        ("items.csv", {"catalogue": table}, "also an input"),
        ("out.csv", {"catalogue": other}, "needs one column 'code'"),
        ("out.csv", {"source": "weekly"}, "no source"),
        ("out.csv", {"options": replace(fetch.options, pace=-1)}, "`pace=`"),
        ("out.csv", {"options": replace(fetch.options, base_url=server.url.removeprefix("http://"))}, "not a web"),
    ]:
        with pytest.raises(InputError, match=message):
            collect.federal(tmp_path / output, collect.Scope.of(*SPAN[1::2]), **{"options": fetch.options} | arguments)
    assert not server.requests


def test_the_command_and_the_library_have_the_same_defaults():
    defaults = {name: one.default for name, one in signature(shell.ncm).parameters.items() if name != "output"}
    assert collect.Options(**defaults) == collect.Options()


def test_the_shell_imports_nothing_heavy():
    code = "import sys, sortal.cli.collect; sys.exit(bool({'numpy', 'pyarrow', 'httpx'} & set(sys.modules)))"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
