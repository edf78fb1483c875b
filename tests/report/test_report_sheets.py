"""Sheets as users keep them give the right total, directly and after other commands."""

from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest
from spending_example import town, tree_file

import sortal
from sortal.reporting.spending.dates import month_of, without_time
from sortal.reporting.spending.set_aside import is_cancelled
from sortal.tables import fold, open_table, subtotals, write_table

SHEETS = Path(__file__).parent / "sheets"


@pytest.fixture(scope="module")
def model():
    return sortal.train(["milk", "pen", "alvenaria", "total"] * 20, ["M", "P", "A", "T"] * 20)


@pytest.mark.parametrize(
    ("files", "counted", "totals"),
    [
        ("subtotals.csv", 50, 3),
        ("footer.csv", 30, 2),
        ("total_cancelled.csv", 15, 1),
        ("budget_footer.xlsx", 1000, 3),
        ("budget_two_row_header.xlsx", 1000, 2),
        ("jan.csv feb.csv", 50, 2),
        ("br.csv float.parquet", 3703.625, 0),
        ("partial.csv", 51, 0),
        ("quantity_thousands.csv", 1506.8, 0),
        ("awarded_heading.csv", 8.9, 0),
    ],
)
@pytest.mark.parametrize("classified", [None, "coded.csv", "coded.xlsx"])
def test_only_the_items_are_counted(model, tmp_path, files, counted, totals, classified):
    data = [SHEETS / name for name in files.split()]
    if classified:
        model.classify(data, output=tmp_path / classified, min_confidence=0)
        data = tmp_path / classified
        guesses = open_table(data).read()["sortal_guess"].to_pylist()
        assert not {"A", "T"} & set(guesses)  # Only a section row and the totals have these words.
    summary = sortal.report(data, model).summary
    assert (summary["counted"]["amount"], summary["set_aside"]["total_row"]["rows"]) == (counted, totals)
    assert summary["totals_that_disagree"] == []


def test_a_folder_that_holds_its_own_coded_copy_is_counted_once(model, tmp_path):
    (tmp_path / "jan.csv").write_bytes((SHEETS / "jan.csv").read_bytes())
    model.classify(tmp_path, output=tmp_path / "coded.csv")
    for _ in range(2):
        assert sortal.report(tmp_path, model, output=tmp_path / "page.html").summary["counted"]["amount"] == 30


def test_a_total_that_disagrees_is_named_on_the_page_and_in_the_result(model):
    report = sortal.report({"text": ["milk", "pen", "TOTAL"], "amount": [10, 20, 35]}, model)
    assert report.summary["totals_that_disagree"] == [{"where": "the table, row 3", "stated": 35, "items": 30}]
    assert "it says 35.00, and they add up to 30.00" in report.html


def test_an_unlabelled_sum_may_leave_out_the_cancelled_rows(model):
    table = {"text": ["milk", "pen", "pen", ""], "amount": [10, 7, 5, 15], "status": ["ok", "cancelled", "ok", ""]}
    assert sortal.report(table, model).summary["counted"] == {"rows": 2, "amount": 15}


def test_totals_are_checked_across_windows(monkeypatch):
    monkeypatch.setattr(subtotals, "_WINDOW_ROWS", 7)
    texts = (["pen"] * 4 + ["Subtotal"]) * 9 + ["Total"]
    table = pa.table({"text": texts, "amount": [1, 2, 3, 4, 10] * 8 + [1, 2, 3, 4, 11, 90], "sortal_code": ["X"] * 46})
    summary = sortal.report(pa.Table.from_batches(table.to_batches(3))).summary
    assert summary["counted"]["amount"] == 90
    assert summary["totals_that_disagree"] == [{"where": "the table, row 45", "stated": 11, "items": 10}]


def test_only_a_wholly_cancelled_status_is_cancelled():
    wholly = (
        "Cancelado|Item cancelado|Anulado/Revogado/Cancelado|Cancelado - não pago|Licitação deserta|"
        "VOID|Payment failed|"
        "100% cancelado|3 of 3 cancelled|Cancelado em 3 de maio de 2025"
    )
    others = (
        "Parcialmente cancelado|Cancelado em parte|Não foi cancelado|Não-cancelado|Paid after failed attempt|"
        "Uncancelled|Not yet cancelled|Saldo anulado|Cancelled, reinstated|Cancelamento solicitado|To be cancelled|"
        "1 of 3 cancelled|Cancelado 50%|Failed, retried and paid"
    )
    assert [status for status in f"{wholly}|{others}".split("|") if is_cancelled(fold(status))] == wholly.split("|")


def test_a_tender_that_was_published_twice_is_counted_once():
    report = sortal.report(
        {"sortal_code": ["X"] * 3, "amount": [1, 2, 4], "duplicate_tender": ["false", "VERDADEIRO", ""]}
    )
    assert report.totals.select(["line", "amount"]).to_pydict() == {
        "line": ["leaf", "published_twice"],
        "amount": [5, 2],
    }


@pytest.mark.parametrize(
    "written",
    [
        *("15/03/25", "15.3.2025", "15/03/2025 às 10:30", "2025-03-15T23:10:00-03:00", "20250315", "202503", "03/2025"),
        *("11 Mar 2025", "11-MAR-25", "March 11th, 2025", "11 de março de 2025", "mar/25", "2025-Mar-11"),
        *("45731", "45731.75", "45731,5", "15/03/2025 9:05 PM"),
    ],
)
def test_dates_as_people_write_them(written):
    assert month_of(without_time(pa.array([written]))[0].as_py(), day_first=True) == (2025, 3)


@pytest.mark.parametrize("by", ["month", None])
def test_a_cell_that_is_no_date_has_no_month_and_the_split_stays(by):
    report = sortal.report({"sortal_code": ["X"] * 3, "data": ["15/01/25", "n/a", "02/03/25"]}, by=by)
    assert "something other than a date" in report.summary["cautions"][0]
    assert '"values":["2025-01","2025-03",""]' in report.html


def test_a_split_that_cannot_be_made_is_explained():
    report = sortal.report({"sortal_code": ["X"] * 2, "date": ["01/02/2025", "03/04/2025"]})
    assert "There is no split by month: “01/02/2025”" in report.html


@pytest.mark.parametrize("name", ["sortal_name", "sortal_suggestion_name"], ids=["released", "current"])
@pytest.mark.parametrize("coded_first", [False, True])
def test_an_audits_repaired_labels_are_added_up_in_the_models_tree(tmp_path, name, coded_first):
    model = sortal.train(["bread", "gloves"] * 20, ["M8920", "M6515"] * 20, taxonomy=tree_file(tmp_path))
    table = {"text": ["bread"] * 3, "label": ["M6515", "M6505", "M6505"], "amount": [1, 2, 4]}
    table |= {"sortal_code": ["M8920"] * 3, "sortal_status": ["coded"] * 3} if coded_first else {}
    table |= {
        "sortal_verdict": ["ok", "suspect", "replace"],
        name: ["Bread"] * 3,
        "sortal_label": ["M6515", "M6505", "M8920"],
    }
    write_table(pa.table(table), tmp_path / "audited.csv")
    report = sortal.report(tmp_path / "audited.csv", model)
    amounts = {row["code"]: row["subtree_amount"] for row in report.totals.to_pylist()}
    assert amounts == {"M65": 3, "M6505": 2, "M6515": 1, "M89": 4, "M8920": 4}
    assert {coder: part["amount"] for coder, part in report.summary["coded_by"].items()} == {"given": 3, "repaired": 4}


def test_the_function_writes_nothing_unless_asked(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    report = sortal.report(town().to_pandas(), by="buyer", language="pt")
    assert np.isclose(sum(report.totals["amount"].to_pylist()), report.summary["input"]["amount"])
    assert "O que foi comprado" in report.html and not list(tmp_path.iterdir())
