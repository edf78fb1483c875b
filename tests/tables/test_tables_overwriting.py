"""An output replaces nobody's work, and a folder's rows count once although outputs lie in it."""

import os
import sqlite3
from contextlib import closing

import openpyxl
import pyarrow as pa
import pytest
from typer.testing import CliRunner

from sortal.cli import app
from sortal.errors import InputError
from sortal.tables import open_table, with_columns, write_table

SUFFIXES = [".csv", ".tsv", ".xlsx", ".parquet", ".jsonl", ".csv.gz"]
ITEMS = "text;label;amount\ncaneta azul;96;1,50\n=papel;48;20,00\ncadeira;94;300,00\ncaneta preta;96;4,00\n"


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "d").mkdir()
    (tmp_path / "d/items.csv").write_text(ITEMS)
    return tmp_path


def run(line):
    return CliRunner().invoke(app, line.split(), catch_exceptions=False)


def refused(line, path, cause):
    before, files = path.read_bytes(), set(path.parent.iterdir())
    with pytest.raises(InputError, match=cause):
        run(line)
    assert (path.read_bytes(), set(path.parent.iterdir())) == (before, files)


def resave(path, **columns):
    """Change or add columns as a person would."""
    table = open_table(path).read()
    names = list(dict.fromkeys([*table.column_names, *columns]))
    path.unlink()
    write_table(with_columns(table, {name: pa.array(cells) for name, cells in columns.items()}).select(names), path)


def test_a_file_of_another_kind_is_kept(here):
    run("train d/items.csv -o m.sortal")
    with closing(sqlite3.connect("store")) as store:
        store.execute("CREATE TABLE decisions (text)")
    (here / "mine.html").write_text("<html>\n<p>Mine</p>\n</html>")
    (here / "notes.txt").write_text("Mine")
    for name in ("table.csv", "table.html", "table.sortal"):
        (here / name).write_text(ITEMS)
    for name in ("store.csv", "store.html", "m.html", "m.csv"):
        (here / name).write_bytes((here / ("store" if "store" in name else "m.sortal")).read_bytes())
    for name in ("table.csv", "table.sortal", "store", "notes.txt", "mine.html"):
        refused(f"train d/items.csv -o {name}", here / name, "Will not overwrite")
    for name in ("store.html", "m.html", "table.html", "mine.html"):
        refused(f"report d/items.csv -o {name}", here / name, "Will not overwrite")
    for name in ("store.csv", "m.csv"):
        refused(f"classify d/items.csv -o {name}", here / name, "this output is a table")


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_a_table_that_sortal_did_not_write_is_kept(here, suffix):
    write_table(pa.table({"text": ["mine", "too"], "label": ["1", "2"]}), path := here / f"mine{suffix}")
    refused(f"classify d/items.csv -o {path.name}", path, "this command did not write")
    refused(f"report d/items.csv -o r.html --totals {path.name}", path, "this command did not write")


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_a_filled_sample_is_kept(here, suffix):
    path, draw = here / f"check{suffix}", f"sample d/items.csv -n 3 -o check{suffix}"
    run(draw), run(draw)
    resave(path, sortal_checked=[None, "96", None])
    refused(draw, path, "filled in sortal_checked in 1 of")
    refused(f"classify d/items.csv -o {path.name}", path, "filled in sortal_checked")


def test_a_filled_sample_of_a_reviewed_table_is_kept(here):
    resave(here / "d/items.csv", sortal_decided=["person"] * 4)
    run(draw := "sample d/items.csv -n 2 -o check.csv")
    resave(here / "check.csv", sortal_checked=["96", "48"])
    refused(draw, here / "check.csv", "filled in sortal_checked in 2 of")


def test_a_coded_sample_can_be_coded_again_but_not_put_over_another_persons(here):
    for name, codes in (("ana.csv", ["96", "48"]), ("bia.csv", ["96", "94"])):
        run(f"sample d/items.csv -n 2 -o {name}")
        resave(here / name, sortal_checked=codes)
    run("classify ana.csv -o coded.csv")
    resave(here / "ana.csv", sortal_checked=["96", "49"])
    run("classify ana.csv -o coded.csv")
    assert open_table("coded.csv").read()["sortal_checked"].to_pylist() == ["96", "49"]
    refused("classify ana.csv -o bia.csv", here / "bia.csv", "filled in")


def test_what_a_person_added_to_an_output_is_kept(here):
    run("classify d/items.csv -o c.csv"), run("classify d/items.csv -o c.xlsx"), run("classify d/items.csv -o f.csv")
    resave(here / "c.csv", note=["ask Ana", None, None, None])
    refused("classify d/items.csv -o c.csv", here / "c.csv", "added the columns 'note'")
    resave(here / "f.csv", sortal_decided=["person", None, None, None])
    refused("classify d/items.csv -o f.csv", here / "f.csv", "a person's decisions")
    book = openpyxl.load_workbook("c.xlsx")
    book.create_sheet("Summary")
    book.save("c.xlsx")
    refused("classify d/items.csv -o c.xlsx", here / "c.xlsx", "several sheets")


def test_commands_run_again_also_with_other_options(here):
    (here / "empty.csv").touch()
    (here / "tree.csv").write_text("code,parent,name\nA,,caneta\nB,,cadeira\n")
    for line, more in {
        "train d/items.csv -o m.model": "--seed 1",
        "classify d/items.csv -o empty.csv": "--top 3",
        "report d/items.csv -o r.html": "--by label",
        "crosswalk tree.csv m.model -o x.xlsx": "--top 1",
    }.items():
        assert [run(again).exit_code for again in (line, f"{line} {more}", line)] == [0, 0, 0]


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_outputs_in_an_input_folder_are_passed_over(here, suffix):
    (here / "d/more.csv").write_text('amount,text,buyer\n"1,007.25",mesa,Town\n')
    run(f"classify d -o d/coded{suffix}")
    run("sample d -n 2 -o d/check.csv")
    for _ in range(2):
        assert "1,332.75" in run("report d -o d/r.html").stderr
    assert f"Passed over d/coded{suffix}" in run(f"classify d -o d/coded{suffix}").stderr
    assert open_table(f"d/coded{suffix}").rows == open_table("d").rows == 5


def test_an_output_is_still_known_after_its_source_was_edited(here):
    run("classify d -o d/coded.csv")
    os.utime("d/coded.csv", (0, 0))
    (here / "d/items.csv").write_text(ITEMS.replace("300,00", "30,00"))
    run("classify d -o d/coded.csv")
    assert open_table("d").read()["amount"].to_pylist() == ["1,50", "20,00", "30,00", "4,00"]


def test_outputs_of_files_that_lie_elsewhere_are_read(here):
    (here / "feb.csv").write_text(ITEMS.replace(",00", ",10"))
    (here / "out").mkdir()
    run("classify feb.csv -o d/feb.csv")
    assert open_table("d").rows == 8
    run("classify d/items.csv -o out/jan.csv"), run("classify feb.csv -o out/feb.xlsx")
    run("sample out/jan.csv -n 2 -o out/check.csv"), run("report out -o out/r.html")
    assert [path.name for path in open_table("out").paths] == ["feb.xlsx", "jan.csv"]


def test_an_output_that_is_partly_of_the_folder_is_refused(here):
    (here / "feb.csv").write_text("text;amount\nmesa;7,00\n")
    run("classify d/items.csv feb.csv -o d/both.csv")
    with pytest.raises(InputError, match="would count some twice"):
        open_table("d")
