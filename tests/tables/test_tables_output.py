"""Outputs keep the user's cells, stay text in a spreadsheet, and appear whole or not at all."""

import datetime
import decimal
import gc
import gzip
import json
import signal
import subprocess
import sys
import tempfile
import time

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from sortal.errors import InputError
from sortal.tables import open_output, open_table, with_columns, write_table

SUFFIXES = [".csv", ".tsv", ".xlsx", ".parquet", ".jsonl", ".csv.gz"]
FORMULAS = ["=1+1", "+SUM(A1)", "-2+3", "@cmd", "\t=1", " =1"]
HARMLESS = ["-5", "-1.299,99", "+55", "-", "a=b", "<r>&</r>", "{=1}"]
RESULTS = {
    "sortal_name": pa.array(["Pão; doce", None]).dictionary_encode(),
    "sortal_confidence": pa.array([0.93, None], pa.float32()),
}


@pytest.mark.parametrize(("encoding", "written"), [("cp1252", "utf-8-sig"), ("utf-16", "utf-16")])
def test_a_csv_comes_back_in_its_dialect(tmp_path, encoding, written):
    (tmp_path / "in.csv").write_bytes("text;;n;n\r\nAçúcar;x;1,5;01\r\nCafé;;;\r\n".encode(encoding))
    source = open_table(tmp_path / "in.csv")
    write_table(with_columns(source.read(), RESULTS), tmp_path / "out.csv", source)
    lines = 'text;;n;n;sortal_name;sortal_confidence\r\nAçúcar;x;1,5;01;"Pão; doce";0,930000\r\nCafé;;;;;\r\n'
    assert (tmp_path / "out.csv").read_bytes() == lines.encode(written)


def test_standard_output_has_no_byte_order_mark(capsysbinary):
    write_table(pa.table({"text": ["pão", ""]}), "-")
    assert capsysbinary.readouterr().out == 'text\npão\n""\n'.encode()


def test_formulas_are_escaped_once_and_counted(tmp_path):
    table = pa.table({"=head": FORMULAS + HARMLESS})
    assert write_table(table, tmp_path / "a.csv").escaped == len(FORMULAS) + 1
    again = open_table(tmp_path / "a.csv").read()
    assert again.to_pydict() == {"'=head": ["'" + cell for cell in FORMULAS] + HARMLESS}
    assert write_table(again, tmp_path / "b.csv").escaped == 0
    assert (tmp_path / "a.csv").read_bytes() == (tmp_path / "b.csv").read_bytes()
    assert write_table(table, tmp_path / "c.csv", exact=True).escaped == 0
    assert open_table(tmp_path / "c.csv").read().equals(table)


def test_a_sheet_stores_text_as_text(tmp_path):
    texts = [*FORMULAS, *HARMLESS, "0101"]
    write_table(pa.table({"text": texts, "key": [2**60] * len(texts)}), tmp_path / "a.xlsx")
    rows = list(openpyxl.load_workbook(tmp_path / "a.xlsx").active.iter_rows(min_row=2))
    assert [(text.value, text.data_type, key.value) for text, key in rows] == [(t, "s", str(2**60)) for t in texts]


def test_parquet_has_plain_results_and_the_users_own_types(tmp_path):
    own = pa.table(
        {
            "kind": pa.array(["a", "b"]).dictionary_encode(),
            "at": pa.array([0, None], pa.timestamp("ms", "America/Sao_Paulo")),
            "tags": [["a"], None],
        }
    )
    with open_output(tmp_path / "a.parquet", open_table(own)) as writer:
        writer.write(with_columns(own, RESULTS))
        writer.write(with_columns(own, {**RESULTS, "sortal_name": pa.array(["x", "y"]).dictionary_encode()}))
    table = pq.read_table(tmp_path / "a.parquet")
    assert table.schema.types == [*own.schema.types, pa.string(), pa.float32()]
    assert table["sortal_name"].to_pylist() == ["Pão; doce", None, "x", "y"]
    assert writer.rows == 4


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_every_type_can_be_written(tmp_path, suffix):
    columns = {
        "text": pa.array(["a", "b"], pa.string_view()),
        "day": [datetime.date(2024, 1, 15), None],
        "at": pa.array([datetime.datetime(2024, 1, 15, 9, 30), None], pa.timestamp("ns")),
        "nested": [{"a": [1]}, None],
        "empty": [{}, None],
        "price": [decimal.Decimal("1.50"), None],
        "odd": [float("nan"), float("inf")],
        "flag": [True, None],
        "nothing": [None, None],
        "none known": pa.array([None, None], pa.string()).dictionary_encode(),
        "bytes": [b"\xff", None],
    }
    write_table(pa.table({**columns, **RESULTS}), tmp_path / f"a{suffix}")
    first, second = open_table(tmp_path / f"a{suffix}").read().to_pylist()
    assert (str(first["day"]), str(first["at"]), float(first["price"])) == ("2024-01-15", "2024-01-15 09:30:00", 1.5)
    assert first["nested"] in ({"a": [1]}, json.dumps({"a": [1]}))
    assert float(first["sortal_confidence"]) == pytest.approx(0.93)
    assert (first["sortal_name"], second["sortal_name"] or None) == ("Pão; doce", None)


TYPED = {
    "time": datetime.time(8, 30),
    "duration": datetime.timedelta(hours=26, seconds=1),
    "flag": True,
    "code": "04011010",
    "small": 1.23456789e-12,
    "sum": 0.1 + 0.2,
    "sortal_base_price": 0.00000012,
}


def test_typed_cells_are_written_as_they_were(tmp_path):
    table = pa.Table.from_pylist([TYPED | {"sortal_confidence_2": 0.12345678}])
    for suffix in (".csv", ".xlsx", ".parquet", ".jsonl"):
        write_table(table, tmp_path / f"a{suffix}")
    assert pq.read_table(tmp_path / "a.parquet").equals(table)
    assert list(openpyxl.load_workbook(tmp_path / "a.xlsx").active.values)[1] == (*TYPED.values(), 0.123457)
    spelt = {"time": "08:30:00", "duration": "26:00:01", "sortal_confidence_2": 0.12345678}
    assert json.loads((tmp_path / "a.jsonl").read_text()) == TYPED | spelt
    line = "08:30:00,26:00:01,true,04011010,1.23456789e-12,0.30000000000000004,1.2e-7,0.123457"
    assert (tmp_path / "a.csv").read_text().splitlines()[1] == line


def test_a_sheets_column_of_mixed_types_comes_back(tmp_path):
    values = ["mixed", "n/a", 1.125, True, datetime.time(8, 30), datetime.timedelta(hours=2), 7]
    book = openpyxl.Workbook()
    for value in values:
        book.active.append(["text", value] if value == "mixed" else ["pen", value])
    book.save(tmp_path / "in.xlsx")
    source = open_table(tmp_path / "in.xlsx")
    write_table(source.read(), tmp_path / "out.xlsx", source)
    written = [value for _, value in openpyxl.load_workbook(tmp_path / "out.xlsx").active.values]
    assert [(value, type(value)) for value in written] == [(value, type(value)) for value in values]


@pytest.mark.parametrize("suffix", [".csv", ".xlsx", ".parquet"])
def test_no_rows_still_give_a_header(tmp_path, suffix):
    write_table(pa.table({"text": ["a", "b"], **RESULTS}).slice(0, 0), tmp_path / f"a{suffix}")
    assert open_table(tmp_path / f"a{suffix}").read().to_pydict() == {name: [] for name in ["text", *RESULTS]}


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("in.csv", "also an input"),
        ("link.csv", "also an input"),
        ("out.doc", "Cannot tell the format"),
        ("absent/out.csv", "no folder"),
        ("out.xlsx", "A sheet holds 1,048,575 rows"),
    ],
)
def test_refusals_come_before_the_work(tmp_path, name, cause):
    (tmp_path / "in.csv").write_text("text\n" + "a\n" * 1_048_576)
    (tmp_path / "link.csv").symlink_to("in.csv")
    with pytest.raises(InputError, match=cause), open_output(tmp_path / name, open_table(tmp_path / "in.csv")):
        pytest.fail("the work started")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["in.csv", "link.csv"]


def test_a_cell_too_long_for_a_sheet_is_not_cut(tmp_path):
    with pytest.raises(InputError, match="40,000 characters in the column 'text'"):
        write_table(pa.table({"text": ["a" * 40_000]}), tmp_path / "a.xlsx")


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_an_error_leaves_the_earlier_file(tmp_path, suffix):
    path = tmp_path / f"a{suffix}"
    path.write_text("earlier")
    with pytest.raises(KeyboardInterrupt), open_output(path) as writer:
        writer.write(pa.table(RESULTS))
        raise KeyboardInterrupt
    assert [file.read_text() for file in tmp_path.iterdir()] == ["earlier"]


posix = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals and limits")


@pytest.fixture
def temporary(tmp_path, monkeypatch):
    (tmp_path / "tmp").mkdir()
    monkeypatch.setenv("TMPDIR", str(tmp_path / "tmp"))
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "tmp"))


@posix
@pytest.mark.filterwarnings("error::pytest.PytestUnraisableExceptionWarning")
@pytest.mark.parametrize("suffix", SUFFIXES)
def test_a_full_disk_at_any_moment_gives_a_message_and_leaves_nothing(tmp_path, temporary, suffix):
    import resource

    (path := tmp_path / f"a{suffix}").write_text("earlier")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    for rows, room in [(1, 10), (2000, 10), (2000, 3000), *[(1, 300), (1, 2000)] * (suffix == ".xlsx")]:
        table = pa.table({"text": [str(row / 7) * 2 for row in range(1, rows + 1)]})
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, limits[1]))
        try:
            with pytest.raises(InputError, match=f"Cannot write .*a{suffix}.* room"):
                write_table(table, path)
            gc.collect()
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        assert {file.name for file in tmp_path.rglob("*")} == {"tmp", path.name}
        assert path.read_text() == "earlier"


@posix
@pytest.mark.parametrize("name", ["SIGHUP", "SIGKILL"])
def test_a_signal_leaves_the_earlier_file(tmp_path, temporary, name):
    (tmp_path / "in.csv.gz").write_bytes(gzip.compress(b"text\n" + b"pen\n" * 300_000))
    (tmp_path / "a.xlsx").write_text("earlier")
    command = [sys.executable, "-m", "sortal", "classify", "in.csv.gz", "-o", "a.xlsx"]
    with subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.PIPE, text=True) as run:
        while run.poll() is None and not any(tmp_path.glob(".a*part*")):
            time.sleep(0.02)
        run.send_signal(signal.Signals[name])
        assert "Traceback" not in run.communicate()[1]
    assert (tmp_path / "a.xlsx").read_text() == "earlier"
    if name == "SIGHUP":
        assert run.returncode == 128 + signal.SIGHUP
        assert {file.name for file in tmp_path.rglob("*")} == {"tmp", "in.csv.gz", "a.xlsx"}
