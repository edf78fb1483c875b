import shlex
from collections import Counter
from decimal import Decimal
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from spending_example import NODES, Report, town, tree_file
from typer.testing import CliRunner

import sortal
from sortal.cli import app
from sortal.errors import InputError
from sortal.tables import open_table, write_table

AMOUNTS = {"M65": 7, "M6505": 30, "MP00001": 100.3, "M6515": 5000, "M89": 0, "M8920": 0}
OTHERS = {"uncoded": 60, "cancelled": 500, "sale": 900, "repeated": 1}


@pytest.mark.parametrize("suffix", [".parquet", ".csv", ".xlsx", ".jsonl"])
def test_collected_columns_need_no_options(tmp_path, suffix):
    report = Report(tmp_path, town(), "--taxonomy", tree_file(tmp_path), suffix=suffix)
    assert report.column("amount") == AMOUNTS | OTHERS
    assert sum(report.column("rows").values()) == len(town())
    assert report.column("subtree_amount")["M65"] == 5137.3
    assert report.column("subtree_missing_amounts")["M89"] == 1
    assert [report.column("line")[code] for code in ("M65", "M6515")] == ["not_coded_deeper", "leaf"]
    for said in ("Awarded value", "5,197.30", "6,598.30", "dominate the total (1 row; 5,000.00", "(1 row; 30.00"):
        assert said in report.text


def test_the_guides_line_writes_a_page_and_its_totals(tmp_path, monkeypatch):
    guide = (Path(__file__).resolve().parents[2] / "docs" / "town-guide.md").read_text("utf-8")
    monkeypatch.chdir(tmp_path)
    write_table(town(), "town.xlsx")
    sortal.train(taxonomy=tree_file(tmp_path)).save("brazil.sortal")
    line = next(line for line in guide.splitlines() if line.startswith("sortal report"))
    assert CliRunner().invoke(app, shlex.split(line)[1:], catch_exceptions=False).exit_code == 0
    assert "5,197.30" in Path("town.html").read_text("utf-8").replace("5.197,30", "5,197.30")
    assert sum(map(Decimal, open_table("town-totals.csv").read()["amount"].to_pylist())) == Decimal("6598.3")


def test_options_choose_the_measure_and_what_counts(tmp_path):
    report = Report(tmp_path, town(), "--amount", "estimated_value", "--keep-cancelled", "--id", "item_id")
    assert "Estimated value" in report.text
    assert (report.column("amount")["M8920"], report.column("rows")["repeated"]) == (30, 2)
    assert "cancelled" not in report.column("rows")


def test_estimates_are_taken_only_where_nothing_is_awarded(tmp_path):
    unawarded = town().drop_columns("awarded_value").append_column("awarded_value", pa.nulls(11, pa.float64()))
    assert set(Report(tmp_path, unawarded).column("measure").values()) == {"estimated_value"}


def test_quantity_times_price_as_a_brazilian_spreadsheet_has_them(tmp_path):
    lines = [
        "Compras de 2025",
        "",
        "Descrição;Qtd;Valor Unitário;sortal_code",
        "a;2;R$ 1.000,10;X",
        "b;3;0,1;X",
        "c;;5;Y",
    ]
    (tmp_path / "in.csv").write_text("\r\n".join(lines), "cp1252")
    report = Report(tmp_path, tmp_path / "in.csv")
    assert (report.column("amount"), report.column("missing_amounts")) == ({"X": 2000.5, "Y": 0}, {"X": 0, "Y": 1})
    assert "does not say whether" in report.text
    assert "not spending" in Report(tmp_path, tmp_path / "in.csv", "--amount", "Valor Unitário").text


def test_a_sheets_own_total_is_not_added_again_after_classify(tmp_path):
    table = {"text": ["bread", "milk", "Total"], "amount": [5, 7, 12], "sortal_code": ["X", "X", None]}
    report = Report(tmp_path, {**table, "sortal_status": ["coded", "coded", "unsure"]}, suffix=".csv")
    assert report.column("amount") == {"X": 12, "total_row": 12}


def test_a_bare_id_is_a_repeat_only_in_a_whole_copy(tmp_path):
    table = {"id": ["1", "1", "1", None, None], "amount": [5, 5, 7, 1, 1], "sortal_code": ["X"] * 5}
    report = Report(tmp_path, table)
    assert report.column("amount") == {"X": 14, "repeated": 5}
    assert "share their id" in report.text
    assert Report(tmp_path, table, "--id", "id").column("amount") == {"X": 9, "repeated": 10}


def test_the_buyers_code_takes_the_place_of_the_models(tmp_path):
    report = Report(tmp_path, town(), "--taxonomy", tree_file(tmp_path), "--label", "label")
    assert [report.column("amount")[code] for code in ("M65", "M6515", "M8920")] == [0, 5007, 60]
    with pytest.raises(InputError, match="no node"):
        Report(tmp_path, town(), "--taxonomy", tree_file(tmp_path), "--label", "status")


def test_without_a_tree_the_files_own_names_are_listed(tmp_path):
    report = Report(tmp_path, town())
    assert report.column("name")["M6515"] == "Gloves"
    assert report.column("line")["M65"] == "not_coded_deeper"
    assert set(report.column("parent").values()) == {None}
    assert "listed flat" in report.text


def test_the_hs_is_recognised_by_its_names_and_not_by_its_numbers(tmp_path):
    hs = sortal.Taxonomy.hs()
    table = {"sortal_code": ["90111"], "sortal_name": [hs.names[hs.node("090111")].as_py()]}
    assert Report(tmp_path, table).column("subtree_rows") == {"09": 1, "0901": 1, "090111": 1}
    assert Report(tmp_path, {"sortal_code": ["8920"], "sortal_name": ["Bread"]}).column("name") == {"8920": "Bread"}
    assert Report(tmp_path, {"sortal_code": ["0901"], "sortal_name": ["0901"]}).column("name") == {"0901": "0901"}


def test_an_unrelated_tree_is_refused(tmp_path):
    renamed = {code: (parent, f"Other {code}") for code, (parent, _) in NODES.items()}
    for tree in ("hs", tree_file(tmp_path, renamed)):
        with pytest.raises(InputError, match="coded in another taxonomy"):
            Report(tmp_path, town(), "--taxonomy", tree)
    assert not list(tmp_path.glob("*page*"))


def test_a_retired_code_is_still_counted(tmp_path):
    fewer = {code: node for code, node in NODES.items() if code != "MP00001"}
    report = Report(tmp_path, town(), "--taxonomy", tree_file(tmp_path, fewer))
    assert (report.column("amount")["MP00001"], report.column("parent")["MP00001"]) == (100.3, None)
    assert "stand alone" in report.text


def test_a_file_without_codes_is_classified_on_the_way(tmp_path):
    model = sortal.train(["bread", "rubber gloves"] * 20, ["M8920", "M6515"] * 20, taxonomy=tree_file(tmp_path))
    model.save(tmp_path / "tiny.sortal")
    table = pa.table({"text": ["bread", "gloves", "zzz", "bread"], "amount": [1, 2, 4, 8]})
    report = Report(tmp_path, table, "-m", tmp_path / "tiny.sortal")
    assert report.totals == Report(tmp_path, model.classify(table), "-m", tmp_path / "tiny.sortal").totals
    assert (report.column("subtree_amount")["M89"], report.column("amount")["uncoded"]) == (9, 4)
    assert "tiny.sortal" in report.text
    assert str(tmp_path) not in report.text


def test_totals_are_exact_in_every_group_across_batches(tmp_path):
    chance, count = np.random.default_rng(0), 150_000
    codes, buyers = chance.choice([*NODES, ""], count), chance.integers(0, 300, count)
    units = chance.integers(-(10**6), 10**9, count)
    table = {"sortal_code": codes, "buyer": buyers, "amount": units / 10**4}
    report = Report(tmp_path, table, "--by", "buyer", "--taxonomy", tree_file(tmp_path))
    expected = Counter()
    for buyer, code, amount in zip(buyers.tolist(), codes.tolist(), units.tolist(), strict=True):
        expected[str(buyer), code or None] += amount
    assert {(row["buyer"], row["code"]): Decimal(str(row["amount"])) * 10**4 for row in report.totals} == expected
    assert f"{Decimal(int(units.sum())) / 10**4:,.2f}" in report.text


@pytest.mark.parametrize(
    ("dates", "by", "periods"),
    [
        (["2025-03-31 10:00:00", "2025-04-01", None], "quarter", ["2025-Q1", "2025-Q2", None]),
        (["01/02/2025", "13/03/2025"], "period", ["2025-02", "2025-03"]),
        (["01/02/2025", "03/13/2025"], "date:month", ["2025-01", "2025-03"]),
        (["01/02/2024", "03/04/2025"], "ano", ["2024", "2025"]),
    ],
)
def test_periods(tmp_path, dates, by, periods):
    report = Report(tmp_path, {"date": dates, "sortal_code": ["X"] * len(dates)}, "--by", by)
    assert [next(iter(row.values())) for row in report.totals] == periods


@pytest.mark.parametrize(
    ("columns", "options", "cause"),
    [
        ({"date": ["01/02/2025"]}, ["--by", "month"], "day or the month first"),
        ({"date": ["soon"]}, ["--by", "month"], "'soon' in the column 'date' is not a date"),
        ({}, ["--by", "month"], "no column called date"),
        ({}, ["--by", "town"], "no column 'town'"),
        ({}, ["--amount", "cost"], "no column 'cost'"),
        ({"amount": ["ten"]}, [], "not a number"),
        ({"amount": [1e30]}, [], "too large"),
        ({"quantity": [1]}, ["--quantity", "quantity"], "`unit_price=`"),
        ({}, ["--measure", "guessed"], "estimated, awarded or paid"),
    ],
)
def test_bad_input_names_its_cause(tmp_path, columns, options, cause):
    with pytest.raises(InputError, match=cause):
        Report(tmp_path, {"sortal_code": ["X"], **columns}, *options)


def test_an_output_never_replaces_an_input(tmp_path):
    for given in (tmp_path / "items.parquet", tree_file(tmp_path)):
        with pytest.raises(InputError, match="also an input"):
            Report(tmp_path, town(), "--taxonomy", tmp_path / "tree.csv", "--totals", given)


def test_no_rows_and_no_codes(tmp_path):
    assert Report(tmp_path, town().slice(0, 0), "--amount", "awarded_value", "--by", "buyer").totals == []
    assert Report(tmp_path, {"sortal_code": ["", ""], "amount": [1, 2]}).column("amount") == {"uncoded": 3}


@pytest.mark.slow
def test_real_municipal_items_add_up(tmp_path, shared, purchases_model):
    path = shared / "unlabelled" / "municipal_items.parquet"
    report, table = Report(tmp_path, path, "-m", purchases_model), pq.read_table(path)
    amounts = table["quantity"].to_numpy() * table["unit_price"].to_numpy()
    assert sum(row["amount"] for row in report.totals) == pytest.approx(np.nansum(amounts), abs=0.005)
    assert sum(row["missing_amounts"] for row in report.totals) == np.isnan(amounts).sum()
    assert sum(row["subtree_rows"] for row in report.totals if row["parent"] is None) == len(table)
