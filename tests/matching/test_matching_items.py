"""`match`, with a catalogue and without one."""

import csv
import random

import pyarrow as pa
import pytest
from typer.testing import CliRunner

import sortal
from sortal.cli import app

ITEMS = {
    "267196": "DIAZEPAM, DOSAGEM 2 MG",
    "267197": "DIAZEPAM, DOSAGEM 10 MG",
    "100001": "DIAZEPAM, DIAZEPAM NOME",
    "267203": "DIPIRONA SÓDICA, DOSAGEM 500 MG",
    "267205": "DIPIRONA SÓDICA, DOSAGEM 500 MG/ML APRESENTAÇÃO SOLUÇÃO ORAL",
    "268236": "CLORETO DE SÓDIO, CONCENTRAÇÃO 0,9% SOLUÇÃO INJETÁVEL",
    "300010": "SONDA FOLEY, TAMANHO Nº 12",
    "300011": "SONDA FOLEY, TAMANHO Nº 14",
    "300020": "LUVA LÁTEX PROCEDIMENTO, TAMANHO PEQUENO",
    "300021": "LUVA LÁTEX PROCEDIMENTO, TAMANHO GRANDE",
    "300030": "CANETA ESFEROGRÁFICA, COR AZUL",
    "300040": "SUCATA DE ZINCO, SUCATA DE ZINCO NOME",
    "TV-1201": "Sony Cyber-shot DSC-W120 digital camera",
    "TV-1301": "Sony Cyber-shot DSC-W130 digital camera",
    "400001": "Cola drink 6 pack 330 ml",
    "400002": "Greek yogurt strawberry 150 g",
    "400003": "Молоко пастеризованное 900 мл",
}
CATALOGUE = pa.table({"code": list(ITEMS), "text": list(ITEMS.values())})
COLUMNS = ["sortal_item", "sortal_item_guess", "sortal_item_text", "sortal_item_confidence"]


def matched(text, catalogue=CATALOGUE):
    return sortal.match([text], catalogue).to_pylist()[0]


@pytest.mark.parametrize(
    ("text", "item"),
    [
        ("Diazepam 10mg", "267197"),
        ("diazepan 10 mg comprimido", "267197"),
        ("Dipirona sódica 0,5 g", "267203"),
        ("DIPIRONA 500MG/ML solução oral frasco 10 ml", "267205"),
        ("cloreto de sodio 9 mg/ml injetavel", "268236"),
        ("sonda foley n° 14", "300011"),
        ("Luvas de látex para procedimento tam. G", "300021"),
        ("sucata de zinco", "300040"),
        ("sony camera dscw130", "TV-1301"),
        ("cola drink 6 x 33 cl", "400001"),
        ("молоко пастеризованное 0,9 л", "400003"),
    ],
)
def test_the_item_is_found(text, item):
    assert matched(text)["sortal_item"] == item


@pytest.mark.parametrize(
    "text",
    [
        "Diazepam 5 mg",
        "Diazepam 10 mg/ml",
        "sonda foley nº 16",
        "luva látex procedimento tamanho M",
        "caneta esferográfica preta",
        "Sony Cyber-shot DSC-W150 digital camera",
        "Cola drink 12 pack 330 ml",
    ],
)
def test_an_item_that_contradicts_the_text_is_never_given(text):
    assert sortal.match([text], CATALOGUE, min_confidence=0)["sortal_item"].to_pylist() == [None]


@pytest.mark.parametrize(
    "text", ["Diazepam", "sonda foley", "Clonazepam 2 mg", "Greek yogurt peach 150 g", "trator", "", "Total", "10 mg"]
)
def test_a_vague_text_or_a_product_that_is_lacking_has_no_item(text):
    assert matched(text)["sortal_item"] is None


def test_a_number_too_large_for_a_float_is_no_quantity():
    for text in ("9" * 50 + "x1 kg", "1 kg/0," + "0" * 50 + "1 ml"):
        assert matched(text)["sortal_item"] is None


def test_a_stub_loses_to_a_real_item():
    assert matched("diazepam")["sortal_item_guess"] in ("267196", "267197")


@pytest.mark.parametrize(
    ("text", "item"),
    [
        ("Diazepam, CATMAT: 267196", "267196"),
        ("(BR0267196) DIAZEPAM", "267196"),
        ("código 267196", "267196"),
        ("camera ref. TV-1201", "TV-1201"),
        ("Diazepam 10 mg CATMAT 267196", "267197"),
        ("(ID-267196) trator agrícola", None),
    ],
)
def test_a_quoted_code_is_used_unless_the_text_contradicts_it(text, item):
    assert matched(text)["sortal_item"] == item


def test_repeated_entries_are_not_rivals_and_the_lowest_code_wins():
    more = pa.table({"code": ["481032", "267197"], "text": ["DIAZEPAM, CONCENTRAÇÃO 10 MG", "Valium 10 mg"]})
    catalogue = pa.concat_tables([more, CATALOGUE])
    assert [matched(text, catalogue)["sortal_item"] for text in ("diazepam 10mg", "valium 10mg")] == ["267197"] * 2


def test_a_rows_item_depends_on_neither_other_rows_nor_threads():
    texts = [f"{text} {random.Random(n).randrange(99)}" for n in range(300) for text in ITEMS.values()]
    together = sortal.match(texts, CATALOGUE, threads=2)
    assert together[-3:].equals(sortal.match(texts[-3:], CATALOGUE[::-1], threads=1))


def test_without_a_catalogue_rows_for_one_product_share_a_key():
    products = [
        ["Dipirona 500 mg", "DIPIRONA 0,5 G, COMPRIMIDO", "dipirona, dosagem: 500mg"],
        ["Dipirona 500 mg/ml"],
        ["Dipirona"],
        ["Dipirona 500 mg + cafeína 65 mg"],
        ["Sony Cyber-shot DSC-W120 digital camera", "sony cyber-shot camera dscw120"],
        ["Sony Cyber-shot DSC-W130 digital camera"],
        ["Greek yogurt peach 150 g"],
        ["Greek yogurt strawberry 150 g"],
    ]
    texts = [text for product in products for text in product]
    keys = dict(zip(texts, sortal.match(texts)["sortal_item"].to_pylist(), strict=True))
    assert [len({keys[text] for text in product}) for product in products] == [1] * len(products)
    assert len(set(keys.values())) == len(products)
    assert sortal.match(texts[::-1])["sortal_item"].to_pylist() == list(keys.values())[::-1]
    assert sortal.match(["", "--"])["sortal_item"].to_pylist() == [None, None]


@pytest.mark.parametrize("catalogue", [None, CATALOGUE])
def test_a_table_with_no_rows(catalogue):
    assert sortal.match(pa.table({"text": pa.array([], pa.string())}), catalogue).column_names == ["text", *COLUMNS]


def test_classify_gives_the_same_columns_and_each_keeps_the_others(shop_model):
    texts = ["Diazepam 10mg", "chair", ""]
    alone = sortal.match(texts, CATALOGUE)
    assert shop_model.classify(texts, catalogue=CATALOGUE).select(COLUMNS).equals(alone.select(COLUMNS))
    coded = shop_model.classify(alone)
    assert coded.select(alone.column_names).equals(alone)
    assert sortal.match(coded, CATALOGUE).select(coded.column_names).equals(coded)


def test_the_command(tmp_path):
    (tmp_path / "rows.csv").write_text("Nº;Descrição\n01;Diazepam 10mg\n02;trator\n", encoding="cp1252")
    (tmp_path / "items.csv").write_text("SKU,Name\n007,Diazepam 10 mg\n008,Diazepam 5 mg\n,no code\n")
    arguments = ["match", tmp_path / "rows.csv", "--catalogue", tmp_path / "items.csv", "-o", tmp_path / "out.csv"]
    result = CliRunner().invoke(app, list(map(str, arguments)))
    assert "Matched 1 rows (50.0%)" in result.output
    with (tmp_path / "out.csv").open(encoding="utf-8-sig") as file:
        assert [(row["Nº"], row["sortal_item"]) for row in csv.DictReader(file, delimiter=";")] == [
            ("01", "007"),
            ("02", ""),
        ]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"catalogue": CATALOGUE, "min_confidence": 80}, "from 0 to 1"),
        ({"catalogue": CATALOGUE[:0]}, "no row"),
        ({"catalogue": pa.table({"a": [1], "b": [2]})}, "catalogue_text="),
        ({"catalogue": CATALOGUE, "catalogue_code": "sku"}, "no column 'sku'"),
        ({"catalogue_code": "sku"}, "Give that too"),
    ],
)
def test_bad_options_are_refused(options, message):
    with pytest.raises(sortal.InputError, match=message):
        sortal.match(["chair"], **options)
