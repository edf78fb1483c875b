"""What moved between two runs."""

import json
from collections import Counter

import numpy as np
import pyarrow as pa
import pytest
from spending_example import NODES, tree_file
from typer.testing import CliRunner

import sortal
from sortal.cli import app
from sortal.tables import write_table


def run(*rows, columns="text amount sortal_code"):
    return pa.Table.from_pylist([dict(zip(columns.split(), row, strict=True)) for row in rows])


OLD = run(
    ("<b>pill", 10.5, "M6515"),
    ("rolls", 2.0, None),
    ("glove", 4.0, "M6515"),
    ("bun", 1.0, "M8920"),
    ("Total", 17.5, None),
)
NEW = run(
    ("glove", 4.0, "M6515"),
    ("cake", 8.0, "M8920"),
    ("rolls", 2.0, "M8920"),
    ("<b>pill", 10.5, "M6505"),
    ("Total", 24.5, None),
)


def moves(found):
    return [
        (move["from"]["code"], move["to"]["code"] or move["to"]["line"], move["rows"], move["amount"])
        for move in found["moves"]
    ]


@pytest.mark.parametrize("suffix", [".csv", ".xlsx"])
def test_the_command_finds_moves_and_new_and_gone_rows_across_formats(tmp_path, suffix):
    write_table(OLD, tmp_path / f"old{suffix}")
    write_table(NEW, tmp_path / "new.parquet")
    line = ["diff", str(tmp_path / f"old{suffix}"), str(tmp_path / "new.parquet")]
    found = json.loads(CliRunner().invoke(app, [*line, "--json"], catch_exceptions=False).stdout)
    assert moves(found) == [("M6515", "M6505", 1, 10.5), (None, "M8920", 1, 2)]
    assert found["moves"][0]["examples"] == [{"row": 4, "text": "<b>pill", "amount": 10.5}]
    assert [found[kind]["examples"][0]["text"] for kind in ("added", "gone")] == ["cake", "bun"]
    assert [found[kind]["amount"] for kind in ("old", "unchanged", "added", "gone", "new")] == [17.5, 4, 8, 1, 24.5]
    assert "Not coded  M8920  rolls" in CliRunner().invoke(app, line).stdout


def test_a_level_hides_moves_inside_a_node(tmp_path):
    assert moves(sortal.diff(OLD, NEW, taxonomy=tree_file(tmp_path), level=1)) == [(None, "M89", 1, 2)]
    with pytest.raises(sortal.InputError, match="needs the tree"):
        sortal.diff(OLD, NEW, level=1)


def test_equal_rows_in_another_order_have_not_moved():
    found = sortal.diff(run(("pen", 1, "A"), ("pen", 1, "B")), run(("pen", 1, "B"), ("pen", 1, "A"), ("pen", 1, "A")))
    assert (found["moves"], found["unchanged"]["rows"], found["added"]["rows"]) == ([], 2, 1)


def test_a_table_that_a_spreadsheet_has_saved_again_still_pairs():
    old = run(("pen", 1, "2025-01-15", "A"), ("ink", 2, "2025-01-16", "A"), columns="text amount date sortal_code")
    new = run(("pen", 1, "15/01/2025", "A"), ("ink", 2, "16/01/2025", "B"), columns="Text AMOUNT Date SORTAL_CODE")
    found = sortal.diff(old, new)
    assert (moves(found), found["matched_by"]) == ([("A", "B", 1, 2)], ["Text"])


def test_an_id_follows_a_row_whose_cells_change():
    columns = "id text amount status sortal_code"
    old = run((1, "pen", 5, "ok", "A"), (2, "ink", 3, "ok", "A"), (3, "tea", 1, "ok", "B"), columns=columns)
    new = run((1, "pen", 7, "ok", "A"), (2, "ink", 3, "cancelled", "A"), (3, "jam", 1, "ok", "B"), columns=columns)
    found = sortal.diff(old, new)
    assert (moves(found), found["repriced"]) == ([("A", "cancelled", 1, 3)], {"rows": 1, "amount": 2})
    assert (found["gone"]["rows"], sortal.diff(old, new, ids="id")["gone"]["rows"]) == (1, 0)


def test_random_changes_are_all_found_and_every_category_adds_up():
    chance, count = np.random.default_rng(0), 3000
    before, amounts = chance.choice(list(NODES), count), chance.integers(-50, 10**6, count) / 100
    after = np.where(chance.random(count) < 0.2, chance.choice(list(NODES), count), before)
    table = {"text": [f"item {at}" for at in range(count)], "amount": amounts}
    old, new = pa.table(table | {"sortal_code": before})[:2800], pa.table(table | {"sortal_code": after})[100:]
    found = sortal.diff(old, new.take(chance.permutation(len(new))))
    expected = Counter(pair for pair in zip(before[100:2800], after[100:2800], strict=True) if pair[0] != pair[1])
    assert {(source, target): rows for source, target, rows, _ in moves(found)} == expected
    reported = {line["code"]: line["amount"] for line in sortal.report(new).totals.to_pylist()}
    for category in found["categories"]:
        flows = [category[name]["amount"] for name in ("old", "gone", "moved_out", "moved_in", "added")]
        assert np.dot(flows, [1, -1, -1, 1, 1]) == pytest.approx(reported[category["code"]], abs=1e-6)


def test_tables_with_no_rows_no_money_or_no_codes():
    assert sortal.diff(OLD[:0], NEW)["added"]["rows"] == sortal.diff(NEW, OLD[:0])["gone"]["rows"] == 4
    assert sortal.diff(OLD.drop_columns("amount"), NEW)["moved"] == {"rows": 2, "amount": None}
    with pytest.raises(sortal.InputError, match="Classify it first"):
        sortal.diff(OLD.drop_columns("sortal_code"), NEW)


def test_the_page_in_portuguese(visit, tmp_path):
    sortal.diff(OLD, NEW, report=tmp_path / "page.html", language="pt", taxonomy=tree_file(tmp_path))
    tab = visit((tmp_path / "page.html").as_uri())
    assert tab.texts("#moves td")[:5] == ["M6515 Gloves", "M6505 Medicines", "Linha 4: <b>pill", "1", "10,50"]
    assert tab.texts("#categories td")[:8] == ["M6505 Medicines", "0 → 1", "–", "–", "–", "10,50", "–", "10,50"]
    assert not tab.texts("b") and tab.clipped() == []
