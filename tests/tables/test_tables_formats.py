"""Workbooks, JSON Lines, Parquet, frames and streams."""

import datetime
import subprocess
import sys

import duckdb
import openpyxl
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import xlsxwriter

from sortal.errors import InputError
from sortal.tables import ReadOptions, decoding, numbers_of, open_table, sheet_names, texts_of, with_columns

CODES = {"sortal_code": pa.array(["01", None]).dictionary_encode()}


def workbook(path, **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


def test_a_sheet_keeps_its_types_under_titles(tmp_path, caplog):
    day = datetime.date(2024, 1, 15)
    rows = [[], [None, "Compras"], [], [None, "text", "label", "n", "price", "day", "note", "blank"]]
    rows += [[None, "NA", "0101", 3, 1.5, day, "NA"], [], [None, "ink", 101, 4, 2, day, 7]]
    source = open_table(workbook(tmp_path / "a.xlsx", items=rows), ["text"])
    assert source.read().to_pydict() == {
        "text": ["NA", "ink"],
        "label": ["0101", "101"],
        "n": [3, 4],
        "price": [1.5, 2.0],
        "day": [day, day],
        "note": ["NA", "7"],
        "blank": [None, None],
    }
    assert source.where(1).endswith("a.xlsx, row 7")
    assert not [record for record in caplog.records if record.levelname != "INFO"]


def test_a_sheet_keeps_times_durations_booleans_and_padded_codes(tmp_path):
    start, hours = datetime.time(8, 30), datetime.timedelta(hours=26)
    path = workbook(tmp_path / "a.xlsx", notes=[["Read me"]], items=[["text", "ncm", "cpf", "start", "hours", "paid"]])
    book = openpyxl.load_workbook(path)
    book["items"].append(["milk", 4011010, 1234567890, start, hours, True])
    book["items"]["B2"].number_format, book["items"]["C2"].number_format = "00000000", r'000"."000\.000\-00'
    book.save(path)
    table = open_table(path, ["text"]).read()
    assert list(table.to_pylist()[0].values()) == ["milk", "04011010", "012.345.678-90", start, hours, True]
    assert texts_of(table, ["start", "hours"]).to_pylist() == ["08:30:00 26:00:00"]


def test_a_mixed_column_loses_nothing_and_its_numbers_are_not_read_again(tmp_path):
    rows = [["text", "amount", "note"], ["milk", 1.125, True], ["pen", "2,50", 1.2345678912e-05], ["ink", "1.500", "x"]]
    source = open_table(workbook(tmp_path / "a.xlsx", items=rows), ["text"])
    assert numbers_of(source, "amount").tolist() == [1.125, 2.5, 1500]
    assert source.read()["note"].to_pylist() == ["TRUE", "0.000012345678912", "x"]
    assert source.stored_values["note"] == {"TRUE": True, "0.000012345678912": 1.2345678912e-05}
    records = [{"amount": 1.125}, {"amount": "2,50"}]
    assert numbers_of(open_table(records), "amount").tolist() == [1.125, 2.5]
    assert numbers_of(open_table({"amount": [1.125, "n/a"]}), "amount")[0] == 1.125


def test_a_header_of_two_rows_is_joined_and_passed_over_where_repeated(tmp_path):
    header = [["Item", "Descrição", "Total com BDI", None, None], [None, None, "M. O.", "MAT.", "Total"]]
    rows = [["Orçamento"], *header, [1, "Cimento", 100, 300, 400], *header, [2, "Tinta", 50, 150, 200]]
    source = open_table(workbook(tmp_path / "a.xlsx", items=rows), ["text"])
    assert source.schema.names[2:] == ["Total com BDI M. O.", "Total com BDI MAT.", "Total com BDI"]
    assert source.find("amount") == source.find("amount", "Total") == "Total com BDI"
    assert source.read()["Total com BDI"].to_pylist() == [400, 200]
    assert source.where(1).endswith("row 7")


def test_polars_integers_of_128_bits_come_back():
    frame = pl.DataFrame({"text": ["pen"], "key": pl.Series([2**100], dtype=pl.Int128)})
    source = open_table(frame)
    assert source.give_back(source.read()).equals(frame)
    with pytest.raises(InputError, match="cast it to text"):
        open_table(frame.with_columns(pl.concat_list("key")))


def test_choosing_a_sheet(tmp_path):
    path = workbook(tmp_path / "a.xlsx", notes=[["Read me"]], março=[["text"], ["pen"]])
    assert open_table(path, ["text"]).read().to_pydict() == {"text": ["pen"]}
    path = workbook(path, março=[["text"], ["pen"]], abril=[["text"], ["ink"]], empty=[])
    assert sheet_names(path) == ["março", "abril"]
    assert open_table(path, ["text"], ReadOptions(sheet="MARCO")).read().to_pydict() == {"text": ["pen"]}
    for sheet, cause in [(None, "Choose one with `sheet=`"), ("maio", "Its sheets are 'março'"), ("empty", "is empty")]:
        with pytest.raises(InputError, match=cause):
            open_table(path, ["text"], ReadOptions(sheet=sheet))


def test_a_stray_cell_in_the_far_corner_is_refused(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "a.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write("A1", "text")
        sheet.write("DZ1048576", "x")
    with pytest.raises(InputError, match="stray cells"):
        open_table(tmp_path / "a.xlsx")


@pytest.mark.parametrize("block", [7, 1 << 20])
def test_json_lines_keep_dates_late_keys_and_mixed_types(tmp_path, monkeypatch, block):
    monkeypatch.setattr(decoding, "BLOCK_BYTES", block)
    path = tmp_path / "a.jsonl"
    path.write_text('{"day": "2024-01-15", "label": 101}\n\n{"day": "2024-01-16", "label": "0101", "tags": ["a"]}')
    source = open_table(path)
    assert source.read().to_pydict() == {
        "day": ["2024-01-15", "2024-01-16"],
        "label": ["101", "0101"],
        "tags": [None, ["a"]],
    }
    assert source.where(1) == f"{path}, line 3"


@pytest.mark.parametrize("line", ['{"text": "cut', "[1]", "null", "pen"])
def test_a_bad_json_line_is_named(tmp_path, line):
    (tmp_path / "a.jsonl").write_text('{"text": "pen"}\n' + line)
    with pytest.raises(InputError, match=r"line 2: .* is not a whole JSON object"):
        open_table(tmp_path / "a.jsonl")


def test_parquet_comes_in_bounded_batches_and_damage_is_named(tmp_path):
    path = tmp_path / "a.parquet"
    pq.write_table(pa.table({"n": range(70_000), "a.b": range(70_000)}), path)
    assert [batch.shape for batch in open_table(path).batches(["a.b"])] == [(65_536, 1), (4_464, 1)]
    path.write_bytes(path.read_bytes()[:-20])
    with pytest.raises(InputError, match="damaged, cut short"):
        open_table(path)


def test_pandas_keeps_its_index_and_types():
    columns = {
        "text": ["pen", 7],
        3: pd.array([1, None], "Int8"),
        "kind": pd.Categorical(["a", "b"]),
        "odd": [1j, pd.NA],
    }
    frame = pd.DataFrame(columns, index=pd.Index([5, 5], name="id"))
    source = open_table(frame)
    assert texts_of(source.read(), ["text"]).to_pylist() == ["pen", "7"]
    result = source.give_back(with_columns(source.read(), CODES))
    pd.testing.assert_frame_equal(result.drop(columns="sortal_code"), frame)
    assert result["sortal_code"].fillna("").tolist() == ["01", ""]
    assert source.give_back(source.read().take([1, 0]))["text"].tolist() == ["7", "pen"]


def test_polars_keeps_its_types():
    frame = pl.DataFrame({"text": ["pen", None], "kind": pl.Series(["a", "b"], dtype=pl.Enum(["b", "a"]))})
    source = open_table(frame)
    result = source.give_back(with_columns(source.read(), CODES))
    assert result.schema == {**frame.schema, "sortal_code": pl.String}
    assert result.rows() == [("pen", "a", "01"), (None, "b", None)]


@pytest.mark.parametrize("kind", [list, tuple, pd.Series, pl.Series, pa.array, lambda x: pa.chunked_array([x])])
def test_a_column_of_texts(kind):
    source = open_table(kind(["pen", None]))
    assert texts_of(source.read(), source.text_columns()).to_pylist() == ["pen", ""]


def test_no_rows_give_one_empty_batch():
    assert [batch.to_pydict() for batch in open_table([]).batches()] == [{"text": []}]


def test_a_database_table_through_duckdb_can_be_read_twice(tmp_path):
    with duckdb.connect(tmp_path / "purchases.duckdb") as database:
        database.sql("CREATE TABLE items AS SELECT range AS id, 'pen' AS text FROM range(70000)")
        source = open_table(database.sql("SELECT id, text FROM items"))
    assert source.read().equals(source.read())
    assert source.rows == len(source.read()) == 70_000


def test_other_objects_are_refused():
    with pytest.raises(InputError, match="from a set"):
        open_table({"pen"})


def test_files_are_read_and_written_without_pandas_or_polars(tmp_path):
    (tmp_path / "0.csv").write_text('text;valor\n"=pão; 1";1,5\n;\n', encoding="utf-8")
    script = """
import sys
from sortal.tables import *
for a, b in [("0.csv", "1.csv"), ("1.csv", "2.parquet"), ("2.parquet", "3.jsonl"), ("3.jsonl", "4.xlsx")]:
    source = open_table(a, ["text"])
    texts_of(source.read(), ["text", "valor"]), codes_of(source.read()["text"]), numbers_of(source, "valor")
    write_table(source.read(), b, source)
print({"pandas", "polars"} & set(sys.modules))
"""
    run = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True, check=True)
    assert run.stdout.strip() == "set()"
