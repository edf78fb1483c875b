"""The page, in headless Chromium."""

import shutil

import numpy as np
import pytest
from spending_example import Report, town, tree_file

playwright = pytest.importorskip("playwright.sync_api")
FLAGS = ["--disable-gpu", "--disable-quic", "--disable-background-networking"]


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("there is no chromium on PATH")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=chromium, args=FLAGS)


@pytest.fixture
def visit(browser, tmp_path):
    """Opens a report, and fails on any script error, breach of the content policy or further request."""
    page, faults = browser.new_page(), []
    page.on("pageerror", lambda error: faults.append(error))
    page.on("console", lambda message: faults.append(message.text))
    page.on("request", lambda request: "page.html" in request.url or faults.append(request.url))

    def show(table, *options):
        page.goto(Report(tmp_path, table, *options).page.as_uri())
        return page

    yield show
    page.close()
    assert not faults


def lines(page, table="nodes"):
    """Each line's label, rows and last figure before the share."""
    cells = "rows => rows.map(row => [...row.cells].map(cell => cell.innerText.split('\\n')[0].trim()))"
    return [(row[0], row[1], row[-2]) for row in page.locator(f"#{table} tr").evaluate_all(cells)[1:] if len(row) > 1]


def test_the_keyboard_drills_from_group_to_leaf_and_back(visit, tmp_path):
    page = visit(town(), "--taxonomy", tree_file(tmp_path))
    top = [("Not coded", "1", "60.00"), ("M65 Health", "5", "5,137.30"), ("M89 Food", "1", "–")]
    assert lines(page) == [*top, ("Total", "7", "5,197.30")]
    assert "Row 5 alone is 97.3%: gloves" in page.inner_text("#nodes")
    page.get_by_role("button", name="Health").focus()
    for key in ("Enter", "ArrowDown", "ArrowRight"):
        page.keyboard.press(key)
    medicines = [("Not coded deeper", "1", "30.00"), ("MP00001 Analgésico", "2", "100.30"), ("Total", "3", "130.30")]
    assert lines(page) == medicines
    for key in ("ArrowRight", "ArrowLeft", "ArrowLeft"):
        page.keyboard.press(key)
    assert page.inner_text(":focus") == "M6505 Medicines"
    page.go_back()
    page.reload()
    assert lines(page) == medicines


def test_a_buyer_filters_the_tree_and_a_node_filters_the_buyers(visit, tmp_path):
    page = visit(town(), "--taxonomy", tree_file(tmp_path))
    page.get_by_role("button", name="Office A (A)").click()
    assert lines(page)[-1] == ("Total", "4", "190.10")
    page.keyboard.press("/")
    page.keyboard.type("analgesico")
    page.keyboard.press("Enter")
    page.keyboard.press("Enter")
    buyers = [("Office A (A)", "1", "100.10"), ("Office B (B)", "1", "0.20"), ("Total", "2", "100.30")]
    assert lines(page, "groups") == buyers
    page.select_option("#by", label="Month")
    assert [line[0] for line in lines(page, "groups")] == ["2025-01", "2025-02", "Total"]
    assert lines(page)[-1] == ("Total", "2", "100.30")


def test_portuguese_has_its_own_words_and_numbers(visit):
    page = visit(town(), "--language", "pt")
    assert (lines(page)[0], lines(page)[-1]) == (("Sem código", "1", "60,00"), ("Total", "7", "5.197,30"))
    assert "Valor homologado" in page.inner_text(".tiles")


def test_users_text_stays_text(visit):
    markup = '</script><!--<script><img src=x onerror="alert(1)">{x}$&'
    cells = {name: [markup + name] * 2 for name in ("text", "sortal_code", "sortal_name", "<b>{buyer}")}
    page = visit({**cells, "<i>{cost}": [1, 9]}, "--by", "<b>{buyer}", "--amount", "<i>{cost}")
    page.click("#groups [data-key]")
    page.click("#nodes [data-key]")
    assert not page.locator("img, b, i").count()
    assert markup + "text" in page.inner_text("#nodes")
    assert markup + "sortal_name" in page.inner_text("#path")


def test_many_nodes_and_buyers_make_a_small_page_that_still_adds_up(visit, tmp_path):
    chance, count = np.random.default_rng(0), 200_000
    table = {
        "sortal_code": np.char.add("N", chance.integers(0, 24_000, count).astype(str)),
        "buyer": chance.integers(0, 5000, count),
        "amount": np.full(count, 0.1),
    }
    page, total = visit(table), ("Total", "200,000", "20,000.00")
    assert (tmp_path / "page.html").stat().st_size < 4 << 20
    assert (len(lines(page)), lines(page)[-1]) == (102, total)
    assert (lines(page, "groups")[-2][0], lines(page, "groups")[-1]) == ("All others (4,940)", total)
    page.get_by_role("button", name="Show more").click()
    assert len(lines(page)) == 602
