import json
import sqlite3
from contextlib import closing
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal

import pyarrow as pa
import pytest
from typer.testing import CliRunner

import shop
import sortal
from sortal import InputError, Into, Query
from sortal.cli import app
from sortal.tables import open_output, open_table, write_table
from sortal.tables.databases import sqlite
from sortal.tables.databases.connection import connected

ITEMS = pa.table(
    {
        "id": ["007", "010", None],
        "text": ["gala apple", "cadeira d'água", None],
        'odd "name"; --': [1, None, 2**60],
        "amount": [1.125, None, 30.0],
    }
)


def read(url, sql):
    return open_table(Query(url, sql)).read()


def run(*line):
    result = CliRunner().invoke(app, list(map(str, line)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result


@pytest.fixture
def model(shop_model, tmp_path):
    shop_model.save(tmp_path / "m.sortal")
    return tmp_path / "m.sortal"


def test_rows_nulls_zeros_and_names_survive_the_command(url, model, shop_model):
    write_table(ITEMS, Into(url, "items"))
    run("classify", url, "--query", "SELECT * FROM items", "-m", model, "-o", url, "--into", 'x"; DROP TABLE items; --')
    assert read(url, 'SELECT * FROM "x""; DROP TABLE items; --"').to_pylist() == shop_model.classify(ITEMS).to_pylist()
    assert read(url, "SELECT * FROM items").to_pylist() == ITEMS.to_pylist()


def test_types_survive(url):
    cells = {
        "price": Decimal("1234567890123456789.125"),
        "day": date(2025, 1, 15),
        "at": datetime(2025, 1, 15, 8, 30, 1, 5),
        "zoned": datetime(2025, 1, 15, 8, 30, tzinfo=UTC),
        "time": time(8, 30),
        "paid": True,
        "bytes": b"\0\xff",
    }
    write_table(pa.Table.from_pylist([cells, dict.fromkeys(cells)]), Into(url, "t"))
    first, second = read(url, "SELECT * FROM t").to_pylist()
    if url.startswith("sqlite"):  # It has no exact decimals and no dates.
        cells = {name: cell if isinstance(cell, bool | bytes) else str(cell) for name, cell in cells.items()}
        cells["zoned"] = "2025-01-15 08:30:00Z"
    assert (first, second) == (cells, dict.fromkeys(cells))


def test_a_table_is_replaced_only_when_asked_and_only_by_a_whole_result(url):
    write_table(ITEMS, Into(url, "t"))
    with pytest.raises(InputError, match="already the table 't'"):
        write_table(ITEMS[:1], Into(url, "t"))
    for name in ("t", "new"):
        with pytest.raises(KeyboardInterrupt), open_output(Into(url, name, replace=True)) as writer:
            writer.write(ITEMS[:1])
            raise KeyboardInterrupt
    assert len(read(url, "SELECT * FROM t")) == 3
    with pytest.raises(InputError, match="new"):
        read(url, "SELECT * FROM new")
    write_table(ITEMS[:1], Into(url, "t", replace=True))
    assert len(read(url, "SELECT * FROM t")) == 1


def test_a_query_changes_nothing_and_may_find_nothing(url, shop_model):
    write_table(ITEMS, Into(url, "t"))
    with pytest.raises(InputError):
        read(url, "DELETE FROM t RETURNING *")
    assert len(read(url, "SELECT * FROM t")) == 3
    assert shop_model.classify(Query(url, "SELECT * FROM t WHERE 1 = 0"), output=Into(url, "none")).rows == 0
    assert "sortal_code" in read(url, "SELECT * FROM none").column_names


def test_the_other_commands_take_a_database(model, tmp_path):
    url = f"sqlite:///{tmp_path}/shop.db"
    write_table(shop.rows(300).append_column("amount", [[2.5] * 300]), Into(url, "rows"))
    rows, coded = [url, "--query", "SELECT * FROM rows"], [url, "--query", "SELECT * FROM coded"]
    run("train", *rows, "-o", tmp_path / "own.sortal")
    assert json.loads(run("evaluate", *rows, "-m", model, "--json").stdout)["accuracy"] > 0.95
    for command, table, *more in (
        ("classify", "coded", "-m", model),
        ("audit", "a"),
        ("cluster", "c"),
        ("sample", "s", "-n", 300),
    ):
        run(command, *rows, "-o", url, "--into", table, *more)
        assert len(read(url, f"SELECT * FROM {table}")) == 300
    run("report", *coded, "-o", tmp_path / "page.html", "--totals", url, "--into", "totals")
    assert read(url, "SELECT sum(amount) AS total FROM totals")["total"].to_pylist() == [750]
    moved = run("diff", url, *coded, "--query", "SELECT * FROM coded LIMIT 200", "--json")
    assert json.loads(moved.stdout)["gone"]["rows"] == 100


@pytest.mark.parametrize(
    ("line", "message"),
    [
        (["sqlite:///a.db", "-o", "o.csv"], "which rows to read"),
        (["a.csv", "--query", "SELECT 1", "-o", "o.csv"], "give its URL"),
        (["a.csv", "-o", "sqlite:///a.db"], "--into coded"),
        (["a.csv", "-o", "o.csv", "--into", "t"], "--into coded"),
        (["sqlite:///absent.db", "--query", "SELECT 1", "-o", "o.csv"], "no database 'absent.db'"),
        (["mysql://me:hunter2@127.0.0.1/shop", "--query", "SELECT 1", "-o", "o.csv"], r"me:\*\*\*@.* not a database"),
        (["a.csv", "-o", "o.csv", "--rules", "postgresql://me:hunter2@127.0.0.1/shop"], r"me:\*\*\*@"),
    ],
)
def test_a_half_named_database_is_explained(line, message, model, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(InputError, match=message):
        run("classify", *line, "-m", model)
    assert list(tmp_path.iterdir()) == [model]


def test_a_column_of_sqlite_may_change_type_late(tmp_path, monkeypatch):
    monkeypatch.setattr(sqlite, "_PIECE_ROWS", 2)
    with closing(sqlite3.connect(tmp_path / "a.db")) as database, database:
        database.execute("CREATE TABLE t (late, price, code)")
        database.executemany("INSERT INTO t VALUES (?, ?, ?)", [(None, 1, 7), (None, 2, 8), ("x", 2.5, "09")])
    found = read(f"sqlite:///{tmp_path}/a.db", "SELECT * FROM t").to_pydict()
    assert found == {"late": [None, None, "x"], "price": [1, 2, 2.5], "code": ["7", "8", "09"]}


def test_postgresql_types_and_schemas(postgresql_url):
    uuid = "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"
    sql = f"""SELECT 1.125::numeric AS price, '{uuid}'::uuid AS id, '{{"a": 1}}'::jsonb AS more, 'NaN'::numeric AS n"""
    row = read(postgresql_url, sql).to_pylist()[0]
    assert (row["price"], row["id"], row["more"], str(row["n"])) == (Decimal("1.125"), uuid, '{"a": 1}', "nan")
    with pytest.raises(InputError, match='"address"::text'):
        read(postgresql_url, "SELECT '127.0.0.1'::inet AS address")
    with connected(postgresql_url, writable=True) as connection:
        connection.execute("CREATE SCHEMA sales")
        connection.commit()
    table = pa.table({"n": pa.array([200], pa.uint8()), "took": [timedelta(hours=2)], "blank": pa.nulls(1)})
    write_table(table, Into(postgresql_url, "sales.items"))
    found = read(postgresql_url, "SELECT n, took::text, blank FROM sales.items").to_pylist()
    assert found == [{"n": 200, "took": "02:00:00", "blank": None}]
    with pytest.raises(InputError, match="63 bytes"):
        write_table(table, Into(postgresql_url, "é" * 32))


def test_a_password_reaches_no_message_model_or_page(postgresql_url, tmp_path):
    write_table(shop.rows(200).append_column("amount", [[2.5] * 200]), Into(postgresql_url, "rows"))
    rows, model = [postgresql_url, "--query", "SELECT * FROM rows"], tmp_path / "m.sortal"
    said = run("train", *rows, "-o", model).output
    said += run("classify", *rows, "-m", model, "-o", postgresql_url, "--into", "coded").output
    said += run("report", *rows, "-m", model, "-o", tmp_path / "spent.html").output
    said += run("evaluate", *rows, "-m", model, "--report", tmp_path / "accuracy.html").output
    assert "sortal:***@127.0.0.1" in said and "s3cret" not in said
    assert not any(b"s3cret" in file.read_bytes() for file in tmp_path.iterdir())
    wrong = (postgresql_url.replace("%3A", mark) for mark in ("-", "%zz", "@"))
    for url in (*wrong, postgresql_url + "&password=s3cret"):
        with pytest.raises(InputError) as raised:
            sortal.train(Query(url, "SELECT * FROM absent"))
        assert "s3cret" not in f"{raised.value} {raised.value.__cause__} {Query(url, '')!r}"
