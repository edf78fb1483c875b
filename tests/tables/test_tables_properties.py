"""Seeded properties of the reader and the writer, against Python's own csv module."""

import contextlib
import csv
import io
from unittest import mock

import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sortal.errors import InputError
from sortal.tables import decoding, open_table, write_table

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=100)
cells = st.text(st.sampled_from("ab ç€漢😀,;|\t\"'\r\n=-\\\0\ufeff"), max_size=6)
rows = st.lists(st.tuples(cells, cells).filter(any), max_size=8)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("properties")


def read(path, block=1 << 20):
    with mock.patch.object(decoding, "BLOCK_BYTES", block):
        return [tuple(row.values()) for row in open_table(path, ["text", "label"]).read().to_pylist()]


def table_of(rows):
    return pa.table({name: pa.array([row[i] for row in rows], pa.string()) for i, name in enumerate(["text", "label"])})


@seeded
@given(rows, st.sampled_from(",;\t|"), st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]), st.integers(3, 40))
def test_any_csv_reads_back_whatever_the_block_size(folder, rows, delimiter, encoding, block):
    with (folder / "a.csv").open("w", newline="", encoding=encoding) as file:
        csv.writer(file, delimiter=delimiter).writerows([("text", "label"), *rows])
    assert read(folder / "a.csv", block) == rows


@seeded
@given(rows.filter(len), st.sampled_from([".csv", ".tsv", ".jsonl", ".parquet"]))
def test_what_is_written_reads_back(folder, rows, suffix):
    write_table(table_of(rows), folder / f"b{suffix}", exact=True)
    assert read(folder / f"b{suffix}") == rows


@seeded
@given(rows)
def test_escaping_only_adds_an_apostrophe(folder, rows):
    writer = write_table(table_of(rows), folder / "c.csv")
    _, *written = csv.reader(io.StringIO((folder / "c.csv").read_bytes().decode("utf-8-sig"), newline=""), strict=True)
    pairs = [pair for both in zip(rows, written, strict=True) for pair in zip(*both, strict=True)]
    assert all(after in (before, "'" + before) and not after.startswith("=") for before, after in pairs)
    assert writer.escaped == sum(before != after for before, after in pairs)


@seeded
@given(st.text('a,"\n', max_size=20), st.integers(1, 9))
def test_any_quoting_gives_a_message_or_the_same_rows_at_any_block_size(folder, body, block):
    (folder / "d.csv").write_bytes(f"text,label\n{body}".encode())
    results = []
    for size in (block, 1 << 20):
        with contextlib.suppress(InputError):
            results.append(read(folder / "d.csv", size))
    assert results == results[:1] * 2


@seeded
@given(st.sampled_from([b"", b"text,label\n", b'{"', b"PK\x03\x04", b"\x1f\x8b", b"\xff\xfe"]), st.binary(max_size=40))
def test_any_bytes_give_valid_rows_or_a_message(folder, start, rest):
    (folder / "e.csv").write_bytes(start + rest)
    with contextlib.suppress(InputError):
        open_table(folder / "e.csv").read().validate(full=True)
