"""Text as shops and town halls write it: markup, numbering, damaged words, doses and later clauses."""

import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import sortal
from sortal.core import cleaned, folding_table, split_words
from sortal.scorers.sparse.clauses import main_clause_lengths

GOODS = {
    "shower": ["body wash", "shower gel"],
    "hair": ["hair conditioner", "shampoo"],
    "tools": ["claw hammer", "screwdriver", "spanner 19mm", "generic"],
    "medicine": ["aspirin 100mg", "ibuprofen 400mg", "generic"],
    "phones": ["mobile phone", "phone"],
    "cases": ["case", "sleeve"],
    "coffee": ["café moído"],
}


@pytest.fixture(scope="module")
def model():
    entries = [(text, label) for label, texts in GOODS.items() for text in texts]
    return sortal.train(catalogue=pa.table(list(zip(*entries, strict=True)), ["text", "label"]))


@pytest.mark.parametrize(
    "written",
    [
        "Lote 12 - Café moído",
        "LOTE IV– Café moído",
        "Lot no. 3: Café moído",
        "Item 4.2 Café moído",
        "Cota exclusiva 5 - (3096998) - Café moído",
        "[COTA RESERVADA ME/EPP] - Café moído",
        "Ampla concorrência - Café moído",
        "(ID-116227) Café moído",
        "Art. 5: Café moído",
        "Cód. 8841 - Café moído",
        "25385-Café moído",
        "2.4 - 40282 - Café moído",
        "55\tCafé moído",
        '<p class="a">Caf&eacute;<br/>mo&#237;do</p>',
        "&lt;b&gt;Caf&amp;eacute;&lt;/b&gt; moído",
        "<style>p {color: red}</style>Item 1 - Café moído<span style='x",
        "Café moído".encode().decode("cp1252"),
        "Café moído".encode().decode("latin-1").encode().decode("latin-1"),
    ],
)
def test_markup_and_numbering_change_no_answer(model, written):
    assert cleaned(written).split() == cleaned(pa.array(["x", written]))[1].as_py().split() == ["Café", "moído"]
    dirty, clean = model.ask(written), model.ask("Café moído")
    assert (dirty.code, dirty.confidence, dirty.words) == ("coffee", clean.confidence, clean.words)


@pytest.mark.parametrize(
    "text",
    [
        "Lote 8",
        "Lote de terreno",
        "Linha 10 para pipa",
        "LINHA - 100% ALGODAO",
        "POS 58 printer",
        "Grupo gerador 50 kVA",
        "925 sterling silver ring",
        "3-way valve",
        "2,4-D herbicida",
        "10 - 20 mm washers",
        "Cotton buds",
        "Page markers 5 colours",
        "pressure <5 bar, size >2",
        "R&D kit; salt&pepper",
        "“MAÇÃ” e LÃ – 40 G, CÂMARA",
    ],
)
def test_what_describes_the_goods_is_kept(text):
    assert cleaned(text) == text


@settings(derandomize=True, max_examples=200, deadline=None, database=None)
@given(st.lists(st.sampled_from([*"<>&;Ãâ§€\x81 -(1a🙂", "Lote ", "<p>", "&amp;"]), max_size=9).map("".join))
def test_one_text_is_cleaned_as_a_batch_is(text):
    assert cleaned(pa.array(["Lote 1 - pen", text, ""]).slice(1)).to_pylist() == [cleaned(text), ""]


def test_training_ignores_numbering():
    texts = [f"Lote {n} - {name}" for n, name in enumerate(["caneta", "martelo"] * 5)]
    numbered, plain = (
        sortal.train(some, ["office", "tools"] * 5) for some in (texts, [text.split(" - ")[1] for text in texts])
    )
    assert numbered.ask("caneta").confidence == plain.ask("caneta").confidence
    assert numbered.ask("martelo").code == "tools"


@pytest.mark.parametrize("text", ["Page 1 of 3", "PÁGINA 2/10", "pág. 7"])
def test_a_page_number_is_no_item(model, text):
    assert model.ask(text).status == "unknown"


@pytest.mark.parametrize(
    ("text", "label"),
    [
        ("bdy wsh", "shower"),
        ("shmpo", "hair"),
        ("cndtn", "hair"),
        ("scrwdrvr", "tools"),
        ("screwdri", "tools"),
        ("gelshower", "shower"),
        ("generic 75mg", "medicine"),
        ("generic 75mm", "tools"),
        ("sleeve for mobile phone", "cases"),
        ("phone with sleeve", "phones"),
        ("sleeve; mobile phone", "cases"),
    ],
)
def test_damaged_words_units_and_clauses_are_read(model, text, label):
    assert model.ask(text).guess == label


def test_the_main_clause_ends_at_a_semicolon_or_an_opener():
    texts = pa.array(["fixação 电缆; x", "capa dura para livro; x", ";; pen; x", "for men: razor; x", "red pen", ""])
    lengths = main_clause_lengths(texts, split_words(texts, folding_table()), folding_table())
    assert lengths.tolist() == [3, 2, 1, 3, 40, 40]
