"""The page, in headless Chromium, against the real command."""

import shutil
import time

import pytest
from review_world import MARKUP, exported, read, serving

playwright = pytest.importorskip("playwright.sync_api")
expect = playwright.expect
FLAGS = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("there is no chromium on PATH")
    with playwright.sync_playwright() as driver:
        expect.set_options(timeout=30_000)
        yield driver.chromium.launch(executable_path=chromium, args=FLAGS)


@pytest.fixture
def visit(browser):
    """Opens tabs, and fails on any script error, breach of the content policy or request to another server."""
    context, faults = browser.new_context(), []

    def open_tab(address):
        page = context.new_page()
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", lambda message: "Content Security" in message.text and faults.append(message.text))
        page.on("request", lambda request: address.partition("?")[0] not in request.url and faults.append(request.url))
        page.goto(address)
        expect(page.locator("#text")).to_be_visible()
        return page

    yield open_tab
    context.close()
    assert faults == []


def press(page, *keys):
    for key in keys:
        page.wait_for_selector("body[data-busy=false]")
        page.keyboard.press(key)


def test_a_whole_queue_by_keyboard(visit, coded, shop):
    with serving(coded, "-m", shop, "--reviewer", "first") as (process, address):
        page = visit(address)
        heading, status = page.locator("#text"), page.locator("#status")
        expect(heading).to_have_text("Marcador azul 2 mm")
        press(page, "s")
        expect(heading).to_have_text("adoçante líquido")
        press(page, "u", "Enter")
        expect(status).to_have_text("✓ Saved for 10 rows: 12 Canetas e lápis")
        expect(page.locator("#spoken")).to_contain_text("adoçante líquido. 6 rows. 1: Açúcar")

        press(page, "r")
        page.get_by_role("textbox", name="Keyword or phrase").fill("marcador")
        expect(page.locator("#catches")).to_contain_text("Catches 13 rows3 would change")
        expect(page.get_by_role("button", name="Save the rule")).to_be_enabled()
        page.keyboard.press("Enter")
        expect(page.locator("#left")).to_have_text("3 cards left")

        press(page, "2")
        expect(status).to_contain_text("3 Alimentos")
        press(page, "u", "/")
        page.keyboard.type("acuc")
        page.keyboard.press("Enter")
        expect(status).to_contain_text("32 Açúcar")

        press(page, "/")
        page.keyboard.type("saude")
        expect(page.get_by_role("option")).to_have_count(1)
        page.keyboard.press("ArrowRight")
        expect(page.get_by_role("option")).to_have_count(2)
        page.keyboard.press("ArrowDown")
        page.keyboard.press("Enter")
        expect(status).to_contain_text("22 Seringas")

        expect(heading).to_have_text(MARKUP)
        press(page, "n")
        expect(heading).to_have_text("The queue is empty")
        assert page.locator("img").count() == 1
        press(page, "l")
        expect(status).to_contain_text("Learnt from 4 decisions")

        press(page, "e")
        with page.expect_download() as download:
            page.get_by_role("button", name="Download: Finished table").click()
        rows = read(download.value.path())
        assert rows == exported(coded, "table")
        assert [row["sortal_code"] for row in rows] == ["12"] * 10 + ["32"] * 6 + ["12"] * 3 + ["22", ""] + ["31"] * 4

        page.keyboard.press("Escape")
        press(page, "c")
        expect(heading).to_have_text("café torrado")
        process.kill()
        process.wait()
        press(page, "Enter")
        expect(page.get_by_role("alert")).to_contain_text("not confirmed")
        expect(heading).to_have_text("café torrado")


def test_two_tabs_on_an_audit_in_two_languages(visit, audited):
    with serving(audited, "--reviewer", "first", "--token", "a-token-of-some-length") as (_, address):
        one = visit(address)
        other = visit(address.partition("?")[0])
        other.get_by_role("textbox", name="Reviewer").fill("second")
        other.get_by_role("button", name="Português").click()
        expect(other.locator("#left")).to_have_text("2 cartões na fila")
        expect(other.locator("html")).to_have_attribute("lang", "pt-BR")
        light = other.evaluate("getComputedStyle(document.body).backgroundColor")
        other.emulate_media(color_scheme="dark")
        expect(other.locator("body")).not_to_have_css("background-color", light)

        press(one, "Enter")
        expect(one.locator("#status")).to_contain_text("21 Luvas")
        press(other, "k")
        expect(other.get_by_role("dialog", name="Este cartão foi decidido em outra aba")).to_contain_text("first")
        assert [row["label"] for row in exported(audited, "corrections")] == ["21"]
        other.get_by_role("button", name="Substituir pela minha").click()
        expect(other.locator("#status")).to_contain_text("Salvo para 2 linhas: 31")
        press(one, "u")
        expect(one.locator("#status")).to_contain_text("changed in another tab")
    (row,) = exported(audited, "corrections")
    assert (row["text"], row["label"], row["given"], row["reviewer"]) == ("luva látex", "31", "31", "second")


@pytest.mark.parametrize("pause", [60, 200])
def test_a_double_click_acts_once(visit, coded, shop, pause):
    with serving(coded, "-m", shop) as (_, address):
        page = visit(address)
        devtools = page.context.new_cdp_session(page)

        def click_twice(target, left):
            """As two single clicks, which is how some touch screens report a double tap."""
            box, began = target.bounding_box(), time.time()
            for moment in (began, began + pause / 1000):
                for kind in ("mousePressed", "mouseReleased"):
                    click = {"type": kind, "x": box["x"] + 9, "y": box["y"] + 9, "button": "left", "clickCount": 1}
                    devtools.send("Input.dispatchMouseEvent", click | {"timestamp": moment})
                page.wait_for_selector("body[data-busy=false]")
            page.wait_for_timeout(600)
            assert page.locator("#left").inner_text() == f"{left} cards left"

        click_twice(page.get_by_role("button", name="Accept"), 4)
        click_twice(page.locator(".suggestion").first, 3)
        click_twice(page.locator("#undo"), 4)


def test_a_held_key_acts_once(visit, coded, shop):
    with serving(coded, "-m", shop) as (_, address):
        page = visit(address)

        def hold(key, left):
            for _ in range(4):
                page.keyboard.down(key)
                page.wait_for_timeout(100)
            page.keyboard.up(key)
            page.wait_for_selector("body[data-busy=false]")
            assert page.locator("#left").inner_text() == f"{left} cards left"

        hold("Enter", 4)
        page.get_by_role("button", name="No code fits").focus()
        hold("Enter", 3)
        press(page, "/")
        page.keyboard.type("acuc")
        hold("Enter", 2)
        hold("u", 3)
