"""The page of what was bought, in real browsers."""

import numpy as np
import pyarrow as pa
import pytest
from spending_example import Report, town, tree_file

only_chromium = pytest.mark.parametrize("browser", ["chromium"], indirect=True)


@pytest.fixture
def show(visit, tmp_path):
    return lambda table, *options, at="": visit(Report(tmp_path, table, *options).page.as_uri() + at)


def lines(tab, table="nodes"):
    """Each line's label, rows and amount."""
    cells = """(id) => [...document.querySelectorAll(`#${id} :is(tbody, tfoot) tr`)].map(
        (row) => [...row.cells].map((cell) => cell.innerText.trim().split("\\n")[0].trim()))"""
    return [(row[0], row[1], row[3]) for row in tab.js(cells, table) if len(row) > 1]


def test_the_keyboard_drills_from_group_to_leaf_and_back(show, tmp_path):
    tab = show(town(), "--taxonomy", tree_file(tmp_path))
    top = [("Not coded", "1", "60.00"), ("M65 Health", "5", "5,137.30"), ("M89 Food", "1", "–")]
    assert lines(tab) == [*top, ("Total", "7", "5,197.30")]
    assert "Row 5 alone is 97.3%: gloves" in tab.text("#nodes")
    tab.click("#nodes button", "Health")
    tab.press("ArrowDown", "ArrowRight")
    medicines = [("Not coded deeper", "1", "30.00"), ("MP00001 Analgésico", "2", "100.30"), ("Total", "3", "130.30")]
    assert lines(tab) == medicines
    tab.press("Enter", "ArrowLeft", "ArrowLeft")
    assert tab.js("() => document.activeElement.innerText") == "M6505 Medicines"
    tab.back()
    tab.reload()
    assert lines(tab) == medicines


def test_a_chosen_buyer_stays_when_the_split_changes_to_months(show, tmp_path):
    tab = show(town(), "--taxonomy", tree_file(tmp_path))
    tab.click("#groups button", "Office A (A)")
    assert lines(tab)[-1] == ("Total", "4", "190.10")
    tab.choose("#by", "Month")
    months = [("2025-01", "1", "100.10"), ("2025-02", "1", "30.00"), ("2025-04", "1", "–"), ("(no date)", "1", "60.00")]
    assert lines(tab, "groups") == [*months, ("Total", "4", "190.10")]
    tab.click("#groups button", "2025-02")
    assert lines(tab)[-1] == ("Total", "1", "30.00")
    assert "Buyer: Office A (A) · Month: 2025-02" in tab.text("#filter")
    tab.click("#filter button")
    tab.click("#nodes button", "Food")
    assert lines(tab, "groups") == [("2025-04", "1", "–"), ("Total", "1", "–")]


def test_a_search_is_one_step_back_and_can_be_bookmarked(show, visit, tmp_path):
    tab = show(town(), "--taxonomy", tree_file(tmp_path))
    tab.click("#nodes button", "Health")
    health, found = lines(tab), [("MP00001 Analgésico", "2", "100.30")]
    tab.type("/analgesico")
    bookmark = tab.url
    assert lines(tab) == found
    tab.back()
    assert (lines(tab), tab.js("() => document.getElementById('find').value")) == (health, "")
    assert lines(visit(bookmark)) == found


def test_a_bookmark_holds_when_the_page_is_rebuilt_with_more_rows(show):
    table = {"sortal_code": ["X", "X"], "buyer": ["A & B", "C"], "date": ["2025-03-01", "2025-04-01"], "amount": [9, 1]}
    tab = show(table)
    tab.click("#groups button", "A & B")
    tab.choose("#by", "Month")
    tab.click("#groups button", "2025-03")
    bookmark = "#" + tab.url.partition("#")[2]
    more = {"sortal_code": ["W"], "buyer": ["0"], "date": ["2024-01-01"], "amount": [50]}
    assert lines(show(pa.concat_tables(map(pa.table, (more, table))), at=bookmark))[-1] == ("Total", "1", "9.00")
    assert "names A & B, 2025-03, which this page does not list" in show(more, at=bookmark).text("#lost")


def test_all_of_72_months_are_listed_in_order(show):
    months = [f"{year}-{month:02}" for year in range(2020, 2026) for month in range(1, 13)]
    amounts = np.random.default_rng(0).integers(1, 999, 72)
    tab = show(
        {"sortal_code": ["X"] * 72, "date": [f"{month}-15" for month in months], "amount": amounts}, "--by", "month"
    )
    assert [line[0] for line in lines(tab, "groups")] == [*months, "Total"]


def test_one_rounding_sane_shares_and_no_talk_of_a_model(show):
    tab = show({"label": ["X"] * 5 + ["Y"], "amount": [0.025] * 5 + [100]}, "--label", "label")
    assert "100.13" in tab.text(".tiles") and lines(tab)[-1][2] == "100.13" and "100.12" not in tab.text()
    assert "model's" not in tab.text() and "Automatic" not in tab.text()
    tab = show({"sortal_code": ["X", "Y"], "sortal_status": ["coded"] * 2, "amount": [100, -94]})
    assert tab.texts("#nodes td[data-label=Share]") == ["0.0%", "51.5%", "48.5%", "100.0%"]
    assert "1,666" not in tab.text() and "Automatic codes can be wrong" in tab.text()


def test_portuguese_has_its_own_words_and_numbers_and_nothing_is_off_the_screen(show):
    names = pa.array(["Medicamentos e produtos químicos medicinais de uso hospitalar"] * len(town()))
    tab = show(town().drop_columns("sortal_name").append_column("sortal_name", names), "--language", "pt")
    assert (lines(tab)[0], lines(tab)[-1]) == (("Sem código", "1", "60,00"), ("Total", "7", "5.197,30"))
    assert "Valor homologado" in tab.text(".tiles")
    assert tab.clipped() == []


def test_users_text_stays_text(show):
    markup = '</script><!--<script><img src=x onerror="alert(1)">{x}$&'
    cells = {name: [markup + name] * 2 for name in ("text", "sortal_code", "sortal_name", "<b>{buyer}")}
    tab = show({**cells, '<i>{cost}"': [1, 9]}, "--by", "<b>{buyer}", "--amount", '<i>{cost}"')
    tab.click("#groups [data-key]")
    tab.click("#nodes [data-key]")
    assert not tab.texts("img, b, i")
    assert markup + "text" in tab.text("#nodes")
    assert markup + "sortal_name" in tab.text("#path")


@only_chromium
@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_every_colour_of_text_has_a_contrast_of_4_5(show, scheme):
    tab = show(town())
    tab.page.emulate_media(color_scheme=scheme)

    def luminance(name):
        colour = tab.js("(name) => getComputedStyle(document.body).getPropertyValue(name)", f"--{name}")[1:]
        parts = np.array(list(bytes.fromhex(colour if len(colour) == 6 else "".join(c * 2 for c in colour)))) / 255
        return np.where(parts < 0.04045, parts / 12.92, ((parts + 0.055) / 1.055) ** 2.4) @ [0.2126, 0.7152, 0.0722]

    for text in ("ink", "soft", "s0", "s1"):
        for ground in ("paper", "card", "wash"):
            darker, lighter = sorted([luminance(text), luminance(ground)])
            assert (lighter + 0.05) / (darker + 0.05) >= 4.5, (text, ground)


@only_chromium
def test_printing_lists_every_line_and_no_controls(show):
    tab = show({"sortal_code": [f"N{at}" for at in range(300)], "amount": [1] * 300})
    assert len(lines(tab)) == 102
    tab.page.pdf()
    tab.page.emulate_media(media="print")
    assert len(lines(tab)) == 302 and not tab.page.is_visible("#find")
    assert tab.js(
        "() => [...document.querySelectorAll('.scroll')].every((one) => one.scrollHeight <= one.clientHeight + 1)"
    )


@only_chromium
def test_many_nodes_and_buyers_make_a_small_page_that_still_adds_up(show, tmp_path):
    chance, count = np.random.default_rng(0), 200_000
    table = {
        "sortal_code": np.char.add("N", chance.integers(0, 24_000, count).astype(str)),
        "buyer": chance.integers(0, 5000, count),
        "date": np.datetime64("2020-01-01") + chance.integers(0, 2000, count),
        "amount": np.full(count, 0.1),
    }
    tab, total = show(table), ("Total", "200,000", "20,000.00")
    assert (tmp_path / "page.html").stat().st_size < 4 << 20
    assert (len(lines(tab)), lines(tab)[-1]) == (102, total)
    assert (lines(tab, "groups")[-2][0], lines(tab, "groups")[-1]) == ("All others (4,940)", total)
    tab.click("#nodes button", "Show more")
    assert len(lines(tab)) == 602
    tab.click("#groups button")
    buyer = lines(tab)[-1]
    tab.choose("#by", "Month")
    assert lines(tab, "groups")[-1] == buyer
    tab.click("#nodes [data-key]")
    assert "does not hold this detail" in tab.text("#groups")
