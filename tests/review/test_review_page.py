"""The page in real browsers, by keyboard, mouse and touch, against a real server."""

import threading
import time

import pytest
import uvicorn
from review_world import CODED, COLUMNS, MARKUP, card, decide, exported, opened, read, serving, write

import sortal
from sortal.reviewing import Reply, Reviewer
from sortal.web.guard import Guard, listen
from sortal.web.review_app import review_app

only_chromium = pytest.mark.parametrize("browser", ["chromium"], indirect=True)
IDLE = "body[data-busy=false]"
LONG_NAME = (
    "Máquinas e aparelhos para trabalhar borracha ou plástico, não especificados noutras posições deste capítulo"
)


@pytest.fixture
def serve():
    """Serves a review from a thread, and gives its address."""
    running = []

    def start(review, language="en"):
        listener = listen()
        listener.listen()
        server = uvicorn.Server(uvicorn.Config(Guard(review_app(review, "first", language)), log_config=None))
        running.append((server, thread := threading.Thread(target=server.run, args=[[listener]])))
        thread.start()
        return f"http://127.0.0.1:{listener.getsockname()[1]}/"

    yield start
    for server, thread in running:
        server.should_exit = server.force_exit = True
        thread.join()


@pytest.fixture
def page_of(visit, serve):
    def open_page(review, language="en"):
        tab = visit(serve(review, language))
        tab.wait_for("#text")
        return tab

    return open_page


def press(tab, *keys):
    for key in keys:
        tab.wait_for(IDLE)
        tab.press(key)


def click(tab, css, text="", **options):
    """Not so soon after the last click that the two would count as a double one."""
    time.sleep(max(0, getattr(tab, "clicked", 0) + 0.55 - time.monotonic()))
    tab.wait_for(f"{IDLE}, dialog[open]")
    tab.click(css, text, **options)
    tab.clicked = time.monotonic()


def left(tab):
    tab.wait_for(IDLE)
    return int(tab.text("#left").split()[0])


@only_chromium
def test_a_whole_queue_by_keyboard_against_the_command(visit, coded, shop):
    with serving(coded, "-m", shop, "--reviewer", "first", "--token", "a-token-of-some-length") as (process, address):
        tab = visit(address)
        tab.wait_for("#text", "Marcador azul 2 mm")
        press(tab, "s")
        tab.wait_for("#text", "adoçante líquido")
        press(tab, "u", "Enter")
        tab.wait_for("#status", "✓ Saved for 10 rows: 12 Canetas e lápis")
        assert "adoçante líquido. 6 rows. 1: Açúcar" in tab.text("#spoken")

        press(tab, "r")
        tab.wait_for("#keyword")
        tab.type("marcador")
        tab.wait_for("#catches", "3 would change")
        tab.press("Enter")
        tab.wait_for("#left", "3 cards left")

        press(tab, "2")
        tab.wait_for("#status", "3 Alimentos")
        press(tab, "u", "/")
        tab.type("acuc")
        tab.press("Enter")
        tab.wait_for("#status", "32 Açúcar")

        press(tab, "/")
        for keys, options in (("saude", 1), (["ArrowRight"], 2)):
            tab.press(*keys)
            tab.wait("(n) => document.querySelectorAll('[role=option]').length === n", options)
        tab.press("ArrowDown", "Enter")
        tab.wait_for("#status", "22 Seringas")

        assert tab.text("#text") == MARKUP
        press(tab, "n")
        tab.wait_for("#text", "The queue is empty")
        assert len(tab.texts("img")) == 1
        press(tab, "l")
        tab.wait_for("#status", "Learnt from 4 decisions")

        press(tab, "e")
        with tab.page.expect_download() as download:
            click(tab, "[aria-label='Download: Finished table']")
        rows = read(download.value.path())
        assert rows == exported(coded, "table")
        assert [row["sortal_code"] for row in rows] == ["12"] * 10 + ["32"] * 6 + ["12"] * 3 + ["22", ""] + ["31"] * 4

        tab.press("Escape")
        press(tab, "c")
        tab.wait_for("#text", "café torrado")
        process.kill()
        process.wait()
        press(tab, "Enter")
        tab.wait_for("#error", "not confirmed")
        assert tab.text("#text") == "café torrado"


@only_chromium
def test_two_tabs_on_an_audit_in_two_languages(visit, serve, audited):
    one = visit(address := serve(opened(audited)))
    other = visit(address)
    other.wait_for("#text")
    other.page.fill("#reviewer", "second")
    click(other, "#language")
    other.wait_for("html[lang=pt-BR] #left", "2 cartões na fila")
    background = "() => getComputedStyle(document.body).backgroundColor"
    light = other.js(background)
    other.page.emulate_media(color_scheme="dark")
    assert other.js(background) != light

    press(one, "Enter")
    one.wait_for("#status", "21 Luvas")
    press(other, "k")
    other.wait_for("dialog", "Este cartão foi decidido em outra aba")
    assert [row["label"] for row in exported(audited, "corrections")] == ["21"]
    click(other, "button", "Substituir pela minha")
    other.wait_for("#status", "Salvo para 2 linhas: 31")
    press(one, "u")
    one.wait_for("#status", "had already changed")
    (row,) = exported(audited, "corrections")
    assert (row["text"], row["label"], row["given"], row["reviewer"]) == ("luva látex", "31", "31", "second")


def test_a_double_click_acts_once(page_of, coded, shop):
    tab = page_of(opened(coded, shop))
    for css, cards, pause in (("#actions .primary", 4, 0.06), (".suggestion", 3, 0.2), ("#undo", 4, 0.12)):
        click(tab, css, times=2, pause=pause)
        time.sleep(0.2)
        assert left(tab) == cards


@only_chromium
def test_a_held_key_acts_once(page_of, coded, shop):
    tab = page_of(opened(coded, shop))

    def hold(key):
        for _ in range(4):
            tab.page.keyboard.down(key)
            time.sleep(0.1)
        tab.page.keyboard.up(key)
        return left(tab)

    assert hold("Enter") == 4
    tab.page.get_by_role("button", name="No code fits").focus()
    assert hold("Enter") == 3
    press(tab, "/")
    tab.type("acuc")
    assert [hold("Enter"), hold("u")] == [2, 3]


def test_names_are_whole_buttons_are_in_reach_and_each_card_opens_at_its_top(page_of, tmp_path):
    further = [f"sortal_{part}_{place}" for place in (2, 3, 4) for part in ("code", "name", "confidence")]
    others = [cell for code in "234" for cell in (code, f"{LONG_NAME}, tipo {code}", 0.1)]
    rows = [(f"{word} de borracha " * 9, 1, "", LONG_NAME * 2, 0.4, "unsure", "1", *others) for word in ("tubo", "fio")]
    tab = page_of(opened(write(tmp_path / "c.csv", (*COLUMNS, *further), rows)), "pt")
    tab.js("() => scrollTo(0, document.body.scrollHeight)")
    click(tab, "#actions .primary")
    tab.wait_for("#status", LONG_NAME * 2)
    assert tab.js("() => scrollY") == 0
    covered = """() => [...document.querySelectorAll("#actions button, #undo")].filter((one) => {
        const { x, y, width, height } = one.getBoundingClientRect();
        return [y + 3, y + height - 3].some((at) => !one.contains(document.elementFromPoint(x + width / 2, at)));
    }).map((one) => one.innerText)"""
    cut = "() => [...document.querySelectorAll('.node > *')].some((one) => one.scrollHeight > one.offsetHeight + 2)"
    assert (tab.js(covered), tab.clipped(), tab.js(cut)) == ([], [], False)
    click(tab, "#actions button", "Buscar")
    tab.wait_for("[role=option]", "tipo 4")
    assert (tab.clipped(), tab.js(cut)) == ([], False)


def test_refusals_names_and_reasons_are_in_portuguese(page_of, in_sets, sampled, shop, tmp_path):
    tab = page_of(opened(in_sets, shop), "pt")
    assert tab.text("#reason") == "a classe sugerida condiz melhor com o texto"
    click(tab, "#learn")
    tab.wait_for("#error", "Ainda não há com o que aprender")

    tab = page_of(opened(sampled, shop), "pt")
    click(tab, "[data-do=export]")
    click(tab, "[aria-label='Baixar: Amostra conferida']")
    tab.wait_for("dialog", "O primeiro cartão da amostra ainda está em aberto")

    tree = sortal.Taxonomy.hs()
    english, portuguese = (tree.names_in(language)[tree.node("0901")].as_py() for language in ("en", "pt"))
    review = opened(
        write(tmp_path / "hs.csv", COLUMNS, [("coffee", 1, "", english, 0.4, "unsure", "0901")]), taxonomy=tree
    )
    tab = page_of(review, "pt")
    click(tab, "#actions .primary")
    tab.wait_for("#status", f"0901 {portuguese}")
    assert english != portuguese and english not in tab.text()


def test_an_early_decision_is_found_and_changed_after_a_restart(page_of, tmp_path, shop):
    words = ["açafrão", *(a + b for a in ("gi", "bo", "ca", "du", "fe", "la") for b in ("z", "r", "m", "l", "s", "x"))]
    review = opened(path := write(tmp_path / "c.csv", COLUMNS, [(word, *CODED[0][1:]) for word in words]), shop)
    cards = sorted(review.next_cards(99), key=lambda card: card.text)
    review.decide_all([Reply(card, review.codebook.tree.node("12")) for card in cards], Reviewer("first"))
    tab = page_of(opened(path, shop))
    click(tab, "#history")
    click(tab, "#records button", "Show more")
    tab.wait_for("#records", "açafrão")
    click(tab, "#past")
    tab.type("acaf")
    tab.wait("() => document.querySelectorAll('#records li').length === 1")
    click(tab, "#records button", "Change")
    tab.wait_for("#card .notice", "Decided by first")
    click(tab, "#actions button", "No code fits")
    tab.wait_for("#status", "no code")
    assert [row["sortal_code"] for row in exported(path, "table")] == [""] + ["12"] * 36


def test_a_language_models_decisions_are_inspected_and_undone(page_of, coded, shop):
    review = opened(coded, shop)
    decide(review, "12")
    review.decide(Reply(review.next_cards(1)[0], 0, note="a liquid sweetener"), Reviewer("small-model", "llm"))
    tab = page_of(review)
    assert tab.text("#done") == "10 rows decided · 6 by a language model"
    click(tab, "#history")
    tab.wait_for("#records", "Marcador")
    tab.choose("#who", "A language model")
    tab.wait("() => document.querySelectorAll('#records li').length === 1")
    assert "a liquid sweetener" in tab.text("#records") and "the language model small-model" in tab.text("#records")
    click(tab, "#records button", "Undo")
    tab.wait_for("#text", "adoçante líquido")
    assert tab.text("#done") == "10 rows decided"


def test_undo_withdraws_the_last_step_of_any_kind_and_names_it(page_of, coded, shop):
    review = opened(coded, shop)
    review.add_rule("papel", review.codebook.tree.node("11"), "first")
    tab = page_of(review)
    press(tab, "x", "Enter", "l", "s")
    tab.wait_for("#status", "Skipped")
    click(tab, "#rules button")
    tab.wait_for("#status", "Removed the rule")
    for said, holds in {
        "Restored the rule “papel”.": lambda: len(review.state.rules) == 1,
        "Undid the skip.": lambda: review.state.learnt_id == 1,
        "Undid the learning.": lambda: (review.state.learnt_id, len(review.state.decisions)) == (0, 1),
        "Undid “Marcador azul 2 mm” → 12 Canetas e lápis.": lambda: card(review)["rows"] == 7,
        "Undid the split": lambda: card(review)["rows"] == 10,
    }.items():
        click(tab, "#undo")
        tab.wait_for("#status", said)
        assert holds(), said


def test_typing_and_then_acting_at_once_works(page_of, coded, shop):
    tab = page_of(opened(coded, shop))
    click(tab, "#reviewer")
    tab.js("() => document.activeElement.select()")
    tab.type("second")
    click(tab, "#actions .primary")
    tab.wait_for("#status", "Saved for 10 rows")
    click(tab, "#rule")
    tab.wait_for("#keyword")
    tab.press(*"permanente", "Enter")
    tab.wait_for("#status", "Saved the rule “permanente”")
    rows = exported(coded, "table")
    assert [(row["sortal_decided"], row["sortal_reviewer"]) for row in rows[0:17:16]] == [
        ("person", "second"),
        ("rule", "second"),
    ]


def test_a_lost_reply_brings_no_conflict_with_oneself(page_of, coded, shop):
    tab = page_of(opened(coded, shop))
    lose_a_reply = """() => {
        const send = window.fetch;
        window.fetch = (...call) => (window.fetch = send).apply(window, call).then(() => Promise.reject());
    }"""
    for retry, saved in (("Accept", "10 rows: 12"), ("No code fits", "6 rows: no code")):
        tab.js(lose_a_reply)
        click(tab, "#actions button", "Accept")
        tab.wait_for("#error", "not confirmed")
        click(tab, "#actions button", retry)
        tab.wait_for("#status", saved)
    assert [row["label"] for row in exported(coded, "corrections")] == ["12", "12", ""]


def test_a_pair_a_batch_and_a_merge_in_bulk(page_of, in_sets, shop):
    tab = page_of(opened(in_sets, shop))
    assert "north" in tab.text(".cells") and "café torrado" in tab.text(".similar")
    click(tab, ".choices .link", "Decide 49 rows like this")
    click(tab, ".example", "café luva")
    click(tab, ".choices .link", "Show others")
    tab.wait("() => document.querySelectorAll('.example').length === 2")
    assert tab.clipped() == []
    click(tab, "#actions button", "Accept for 9 rows")
    tab.wait_for("#status", "Saved in bulk for 9 rows: 31 Café → 21 Luvas")
    assert tab.text("#text") == "Batch: south / 11"
    click(tab, "#actions button", "Keep label")
    tab.wait_for("#text", "café luva")
    assert sum(row["sortal_decided"] == "bulk" for row in exported(in_sets, "table")) == 13
    for rows in (4, 9):
        click(tab, "#undo")
        tab.wait_for("#status", f"Undid the bulk decision on {rows} rows")
    click(tab, "#actions button", "Merge")
    click(tab, "dialog .primary")
    tab.wait_for("#status", "50 rows: merged 31 Café into 21 Luvas")
