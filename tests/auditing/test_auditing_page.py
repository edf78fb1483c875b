"""The audit's page, in real browsers."""

import pytest
from audit_goods import tenders

import sortal

only_chromium = pytest.mark.parametrize("browser", ["chromium"], indirect=True)


@pytest.fixture(scope="module")
def pages(tmp_path_factory):
    """The English page with no checked rows, and the Portuguese one with them."""
    folder, (rows, true) = tmp_path_factory.mktemp("audit"), tenders()
    checked = rows.append_column("sortal_checked", [true]).take(list(range(0, len(rows), 4)))
    summary = sortal.audit(rows, report=folder / "en.html", summary=True)[1]
    sortal.audit(rows, report=folder / "pt.html", checked=checked, language="pt")
    return (folder / "en.html").as_uri(), (folder / "pt.html").as_uri(), summary


def cells(tab, section):
    script = "(id) => [...document.querySelectorAll(`#${id} tbody tr`)].map((r) => [...r.cells].map((c) => c.innerText.trim()))"  # noqa: E501
    return tab.js(script, section)


@only_chromium
def test_a_class_with_no_judged_row_has_a_dash(pages, visit):
    lines = {line[0]: line for line in cells(visit(pages[0]), "classes")}
    assert lines["single"][1:] == ["1", "0", "0", "1", "–"]
    assert lines["c1"][-1] == "0.0%"


@only_chromium
def test_only_one_measure_is_called_the_error_rate(pages, visit):
    tab, verdicts = visit(pages[0]), pages[2]["verdicts"]
    assert "Error rate" in tab.text("#rates")
    assert "Error rate" not in tab.text("#classes")
    columns = list(zip(*cells(tab, "classes"), strict=True))
    assert [sum(map(int, column)) for column in columns[2:4]] == [verdicts["replace"], verdicts["suspect"]]


@only_chromium
def test_the_portuguese_page_has_both_rates_and_no_english_verdict(pages, visit):
    tab = visit(pages[1])
    assert tab.texts("#rates .tile span") == ["Taxa de erro", "Taxa de erro após as correções"]
    assert tab.texts("#verdicts .tile span") == ["Corrigidas", "Suspeitas", "Não julgadas", "Aprovadas"]
    assert not {"replace", "suspect", "unjudged", "ok", "rows"} & set(tab.text().lower().split())


def test_a_bad_batch_shows_its_money_and_nothing_lies_off_the_screen(pages, visit):
    tab = visit(pages[1])
    assert "<b>careless" in tab.text("#batches")
    assert "625,00" in tab.text("#batches")
    assert tab.clipped() == []
