"""`prices`: packs, statuses, buyers, windows, reference prices and the page."""

import numpy as np
import pyarrow as pa
import pytest
from typer.testing import CliRunner

import sortal
from sortal.cli import app
from sortal.pricing import read_packs
from sortal.pricing.quartiles import quartiles_of_others
from sortal.tables import open_table, write_table

GLOVES = "Luva de látex nº 8"
USUAL = [0.95, 1.0, 1.0, 1.05, 1.1, 0.9]


def table(*rows, usual=USUAL, **columns):
    """The usual rows for one glove, and then some (text, unit, price)."""
    texts, units, prices = zip(*[(GLOVES, "UN", price) for price in usual], *rows, strict=True)
    return pa.table({"text": texts, "unit": units, "unit_price": prices, "quantity": [10] * len(texts)} | columns)


def last(data, **options):
    return sortal.prices(data, **options).to_pylist()[-1]


@pytest.mark.parametrize(
    ("text", "unit", "base_unit", "size"),
    [
        ("Luva", "CX C/ 100", "unit", 100),
        ("Luva", "PACOTE 00000100,00 U", "unit", 100),
        ("Luva caixa com 50 unidades", "CAIXA", "unit", 50),
        ("Luva cx c/ 100", "", "unit", 100),
        ("Ovo", "Dúzia", "unit", 12),
        ("Tijolo", "MILHEIRO", "unit", 1000),
        ("Dipirona 500 mg caixa com 30", "comprimido", "unit", 1),
        ("Álcool 70% frasco 500 ml", "UN", "l", 0.5),
        ("Álcool 70%", "Frasco 1 L", "l", 1),
        ("Leite 12 x 1 l", "", "l", 12),
        ("Leite 1 litro", "CX 12", "l", 12),
        ("Arroz pacote 5 kg", "KG", "kg", 1),
        ("Arroz 5kg", "pacote", "kg", 5),
        ("Cal", "tonelada", "kg", 1000),
        ("Cabo 2,5 mm2", "ROLO C/ 100 METROS", "m", 100),
        ("Piso", "METRO QUADRADO", "m2", 1),
        ("Seringa 5 ml", "", "unit", 1),
        ("Armário c/ 2 portas", "", "unit", 1),
        ("Pedreiro", "Hora", "hora", 1),
        ("Luva", "CAIXA", None, None),
        ("Luva cx c/ 50 ou cx c/ 100", "", None, None),
    ],
)
@pytest.mark.parametrize("padded", ["{}", " {}   "])
def test_packs(text, unit, base_unit, size, padded):
    packs = read_packs(pa.array([padded.format(text)]), pa.array([padded.format(unit)]))
    assert (packs.base_units[0].as_py(), packs.sizes[0] if base_unit else None) == (base_unit, size)


@pytest.mark.parametrize(
    ("row", "status", "note"),
    [
        ((GLOVES, "UN", 1.6), "usual", None),
        (("LUVA LATEX N. 8", "UN", 5), "high", None),
        ((GLOVES, "UN", 9), "high", None),
        ((GLOVES, "UN", 0.2), "low", None),
        ((GLOVES, "CX C/ 100", 105), "usual", None),
        ((f"{GLOVES}, caixa com 100", "CX", 500), "high", None),
        ((GLOVES, "UN", 102), "unjudged", "likely a pack"),
        ((GLOVES, "UN", 12), "unjudged", "likely a pack"),
        ((GLOVES, "", 83), "unjudged", "likely a pack"),
        ((f"{GLOVES}, caixa com 70", "UN", 1), "unjudged", "likely a pack"),
        ((GLOVES, "CAIXA", 5), "unjudged", "unclear pack"),
        (("Luva de látex nº 9", "UN", 5), "unjudged", "too few comparables"),
        ((GLOVES, "UN", 0), "unjudged", "no price"),
        (("Total", "", 5), "unjudged", "no product"),
    ],
)
def test_statuses(row, status, note):
    found = last(table(row))
    assert (found["sortal_price_status"], found["sortal_price_note"]) == (status, note)


def test_a_price_is_given_per_base_unit_beside_the_median_of_the_others():
    found = last(table((GLOVES, "CX C/ 100", 500)))
    names = "sortal_base_unit", "sortal_base_price", "sortal_usual_price", "sortal_comparables"
    assert [found[name] for name in names] == ["unit", 5, 1, 6]


def test_a_small_bottle_is_not_accused_of_costing_more_by_the_litre():
    rows = [("Álcool 70% frasco 1 l", "UN", 10 * price) for price in USUAL]
    assert last(table(*rows, ("Álcool 70% frasco 100 ml", "UN", 4)))["sortal_price_note"] == "likely a pack"
    assert last(table(*rows, ("Álcool 70% frasco 500 ml", "UN", 25)))["sortal_price_status"] == "high"


def test_scattered_prices_and_the_name_of_a_family_are_not_judged():
    assert last(table((GLOVES, "UN", 70), usual=[1, 2, 4, 8, 16]))["sortal_price_note"] == "prices vary too much"
    rows = [("Luva nº 7", "", 1), *(("Luva", "", price) for price in [*USUAL, 5])]
    assert last(table(*rows))["sortal_price_note"] == "vague text"


def test_one_tender_does_not_set_the_usual_price():
    data = table(*[(GLOVES, "UN", 5)] * 20, buyer=[*"abcdef", *["São Paulo", "SAO PAULO"] * 10])
    assert sortal.prices(data)["sortal_price_status"].to_pylist() == ["usual"] * 6 + ["high"] * 20
    assert last(data)["sortal_comparables"] == 6
    assert last(table((GLOVES, "UN", 5), buyer=[*"aaaaaab"]))["sortal_price_note"] == "too few comparables"


def test_cancelled_rows_are_not_compared_with():
    assert last(table((GLOVES, "UN", 5), status=["Cancelado"] * 3 + ["ok"] * 4))["sortal_comparables"] == 3


def test_a_window_of_dates():
    data = table(*[(GLOVES, "UN", 4)] * 5, date=["15/01/2020"] * 6 + ["20/12/2024"] * 4 + ["2025-02-01"])
    assert (last(data, window=2)["sortal_usual_price"], last(data, window=1)["sortal_comparables"]) == (4, 0)
    assert last(data)["sortal_comparables"] == 10


def test_reference_prices_by_text_or_by_code():
    data = table((GLOVES, "UN", 1), usual=[])
    found = last(data, reference=pa.table({"text": ["luva latex nº 8"], "unit": ["cx 100"], "price": [20]}))
    assert (found["sortal_usual_price"], found["sortal_price_status"]) == (0.2, "high")
    catalogue = pa.table({"code": ["7", "8"], "text": ["LUVA LÁTEX, TAMANHO 7", "LUVA LÁTEX, TAMANHO 8"]})
    found = last(data, catalogue=catalogue, reference=pa.table({"code": ["7", "8"], "price": [0.1, 0.9]}))
    assert (found["sortal_item"], found["sortal_usual_price"], found["sortal_price_status"]) == ("8", 0.9, "usual")


def test_quartiles_agree_with_leaving_each_buyer_out_in_turn():
    draw = np.random.default_rng(0)
    groups, buyers, values = draw.integers(30, size=200), draw.integers(6, size=200), draw.random(200)
    found = quartiles_of_others(groups, buyers, values)
    for row in range(200):
        others = (groups == groups[row]) & (buyers != buyers[row])
        medians = [np.median(values[others & (buyers == buyer)]) for buyer in set(buyers[others])]
        expected = np.quantile(medians or [np.nan], [0.25, 0.5, 0.75])
        np.testing.assert_allclose([part[row] for part in found], [len(medians), *expected])


def test_the_command_takes_amounts_and_keeps_other_results(tmp_path, shop_model):
    data = table((GLOVES, "UN", 5)).rename_columns({"unit_price": "Valor total"})
    write_table(coded := shop_model.classify(data), tmp_path / "in.parquet")
    said = CliRunner().invoke(app, ["prices", str(tmp_path / "in.parquet"), "-o", str(tmp_path / "out.parquet")]).output
    assert "usual 6, high 1" in said and "4.00 above" in said
    found = open_table(tmp_path / "out.parquet").read()
    assert found.select(coded.column_names).to_pylist() == coded.to_pylist()
    assert found["sortal_base_price"][6].as_py() == 0.5


def test_no_rows_and_no_prices(tmp_path):
    assert len(sortal.prices(table()[:0], report=tmp_path / "none.html")) == 0
    assert last(table(usual=[0.0, None]))["sortal_price_status"] == "unjudged"


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        ([GLOVES], {}, "unit_price="),
        (table(), {"window": 3}, "no date column"),
        (table(), {"min_comparables": 0}, "1 or more"),
        (table(), {"reference": [GLOVES]}, "need a column `price`"),
        (table(), {"report": "page.csv"}, "html"),
    ],
)
def test_bad_input_is_refused(data, options, message):
    with pytest.raises(sortal.InputError, match=message):
        sortal.prices(data, **options)


@pytest.mark.parametrize(("language", "lead"), [("en", "a lead, not a finding"), ("pt", "um indício")])
def test_the_page_lists_rows_by_money_and_opens_on_their_comparables(tmp_path, visit, language, lead):
    buyers = [*"abcdef", "<script>alert(1)</script>", "g", "h"]
    data = table(
        (GLOVES, "UN", 4), (GLOVES, "CX 100", 600), (GLOVES, "UN", 104), usual=USUAL * 2, buyer=[*"uvwxyz", *buyers]
    )
    sortal.prices(data, report=tmp_path / "page.html", language=language)
    tab = visit((tmp_path / "page.html").as_uri())
    assert lead in tab.text(".note")
    first, second = tab.texts("#high summary")
    assert "CX 100" in first and "<script>alert(1)</script>" in second and len(tab.texts("#packs summary")) == 1
    tab.click("#high summary", "<script>")
    tab.wait_for("details[open] svg")
    assert len(tab.texts("details[open] tbody tr")) == 1 + 13
    assert tab.js("() => document.querySelectorAll('details[open] circle').length") == 1 + 13
    assert tab.clipped() == []


def test_report_points_out_an_absurd_price(shop_model):
    lime = [
        ("Cal hidratada saco 20 kg", "", 22),
        ("Cal viva", "", 17),
        ("CAL para pintura", "", 9),
        ("Cal virgem", "", 12),
    ]

    def cautions(price):
        said = sortal.report(table(*lime, ("CAL HIDRATADA, saco de 20 kg", "", price)), shop_model).summary["cautions"]
        return [caution for caution in said if "unit price of" in caution]

    assert "Row 11" in cautions(38_000)[0] and "380,000.00" in cautions(38_000)[0]
    assert cautions(60) == []
