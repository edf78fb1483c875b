import csv
import subprocess
import sys
from collections import defaultdict

import pytest
from typer.testing import CliRunner

import sortal
from sortal import InputError
from sortal.cli import app

OURS = """code,parent,name
A,,Pantry
A1,A,Apples
A2,A,Cheddar cheese
A3,A,Zzyzx
B,,Office
B1,B,Pencils
B2,B,Printer paper
C,,Qwxq
"""
THEIRS = """code,parent,name
01,,Food
0101,01,Apples and pears
0102,01,Cheese and butter
02,,Stationery
0201,02,Pens and pencils
0202,02,Paper
"""


@pytest.fixture
def files(tmp_path):
    (tmp_path / "ours.csv").write_text(OURS)
    (tmp_path / "theirs.csv").write_text(THEIRS)
    return tmp_path / "ours.csv", tmp_path / "theirs.csv"


@pytest.fixture(scope="module")
def target():
    names = {"0101": "apples pears", "0102": "cheese butter", "0201": "pens pencils", "0202": "printer paper"}
    rows = [
        (f"{word} {first}{second}x", code)
        for code, name in names.items()
        for word in name.split()
        for first in "bcdfgh"
        for second in "aeiou"
    ]
    tree = sortal.Taxonomy.from_rows(*map(list, zip(*csv.reader(THEIRS.splitlines()[1:]), strict=True)))
    return sortal.train(*map(list, zip(*rows, strict=True)), taxonomy=tree)


def matches(table):
    found = defaultdict(dict)
    for row in table.to_pylist():
        found[row["from_code"]][row["to_code"]] = row["share"]
    return found


def best(table):
    return {code: next(iter(shares)) for code, shares in matches(table).items()}


def test_every_node_is_mapped_by_its_name(files):
    found = best(sortal.crosswalk(*files))
    assert list(found) == ["A", "A1", "A2", "A3", "B", "B1", "B2", "C"]
    assert [found[code] for code in ("A1", "A2", "B1", "B2", "C")] == ["0101", "0102", "0201", "0202", None]


def test_shares_fall_and_add_up_to_at_most_one(files, target):
    table = sortal.crosswalk(files[0], target, top=4)
    for shares in (list(found.values()) for found in matches(table).values() if None not in found):
        assert shares == sorted(shares, reverse=True) and 0 < sum(shares) <= 1
    assert table["rank"].to_pylist()[:2] == [1, 2]
    assert len(sortal.crosswalk(files[0], target, top=1)) == 8


def test_a_parent_is_split_among_its_leaves_and_an_unknown_leaf_follows_it(files, target):
    found = matches(sortal.crosswalk(files[0], target))
    assert set(list(found["B"])[:2]) == {"0201", "0202"}
    assert found["B"]["0201"] == pytest.approx(found["B"]["0202"], abs=0.1)
    assert set(list(found["A3"])[:2]) == {"0101", "0102"}
    assert max(found["A3"].values()) < found["A1"]["0101"]


def test_the_level_is_the_targets(files, target):
    assert best(sortal.crosswalk(files[0], target, level=1)) == {
        **dict.fromkeys(["A", "A1", "A2", "A3"], "01"),
        **dict.fromkeys(["B", "B1", "B2"], "02"),
        "C": None,
    }


def test_examples_give_the_shares(files, target):
    catalogue = {"text": ["pens", "blue pens", "red pens", "butter"], "label": ["C"] * 4}
    shares = matches(sortal.crosswalk(files[0], target, catalogue=catalogue))["C"]
    assert list(shares)[:2] == ["0201", "0102"]
    assert 2 < shares["0201"] / shares["0102"] < 4


def test_either_side_may_be_a_model_file_of_any_name(files, target, tmp_path):
    target.save(tmp_path / "theirs.bin")
    sortal.train(taxonomy=files[0]).save(tmp_path / "ours.bin")
    assert sortal.crosswalk(tmp_path / "ours.bin", tmp_path / "theirs.bin").equals(sortal.crosswalk(files[0], target))


def test_the_harmonized_system_can_be_mapped_and_threads_change_nothing(target):
    one, two = (sortal.crosswalk("hs", target, threads=threads) for threads in (1, 2))
    assert one.equals(two) and best(one)["0406"] == "0102"


@pytest.mark.parametrize(
    ("options", "message"),
    [({"top": 0}, "`top=`"), ({"level": 0}, "no level 0"), ({"catalogue": {"text": ["a"], "label": ["Z9"]}}, "Z9")],
)
def test_bad_options_are_named(files, target, options, message):
    with pytest.raises(InputError, match=message):
        sortal.crosswalk(files[0], target, **options)


def test_codes_with_no_names_need_a_catalogue(target):
    with pytest.raises(InputError, match="`catalogue=`"):
        sortal.crosswalk(sortal.Taxonomy.flat(["1", "2"]), target)


def test_the_output_never_replaces_an_input(files):
    with pytest.raises(InputError, match="also an input"):
        CliRunner().invoke(app, ["crosswalk", *map(str, files), "-o", str(files[1])], catch_exceptions=False)
    assert files[1].read_text() == THEIRS


def test_the_command(files):
    done = subprocess.run(
        [sys.executable, "-m", "sortal", "crosswalk", *files, "-o", "-"], capture_output=True, text=True
    )
    first = {row["from_code"]: row["to_code"] for row in csv.DictReader(done.stdout.splitlines()) if row["rank"] == "1"}
    assert first["A2"] == "0102" and "Nodes: 8." in done.stderr
