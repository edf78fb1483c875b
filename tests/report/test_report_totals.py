"""Totals, subtotals and footers are not items."""

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import sortal
from sortal.tables import open_table
from sortal.tables.subtotals import find_totals
from sortal.tables.totals import is_total, total_cells, total_rows

TOTALS = (  # noqa: SIM905
    "Total|TOTAL:|  total  |Totais|*** TOTAL GERAL ***|Total (R$)|Grand Total|Sub-total|SUB TOTAL|Subtotal Saúde|"
    "Valor total|VALOR TOTAL DO LOTE 3|Preço total|Valor global|Total sem BDI|Total do BDI|"
    "Total da Secretaria de Saúde|Total for January|Total janeiro/2025|Total Lote II|Total a pagar|"
    "Total excl. VAT|Total due|Soma|Somatório|Sum|Soma dos itens|A transportar|Transporte da folha anterior|"
    "Balance carried forward|Brought forward|Page 1 of 3|Página 2/3|Pág. 2|Folha 1 de 3|Printed on 2 Jan|"
    "Emitido em 02/01/2025 às 10:15|Relatório gerado em 3 de maio|Assinatura do responsável|Signature: ________|"
    "Assinado digitalmente por Fulano|Fim do relatório|T O T A L|Tot. Geral|Totalização|Total Credor|Valor do lote 2|"
    "Balance due|TOTAL GERAL (trinta e cinco reais)|(2 rows affected)|12 registro(s) encontrado(s)"
).split("|")
ITEMS = (  # noqa: SIM905
    "Total station|Estação total|Colgate Total 12|Proteínas totais|Óleo Total Quartz|Total Quartz 5W30|"
    "soma de verificação|Somatropina|TOTAL 0% GREEK YOGURT|Total de 100 resmas de papel A4|Subtotal gastrectomy|"
    "Transporte|Transporte de alunos|Assinatura de jornais|Signature pizza|Impresso em papel couché|Folha A4|"
    "Página impressa A4|Printed on cotton|Fonte 12 V|Totalizador de vazão|BDI (27.86%)|"
    "Totem|T o t a l g i r l|Tater tots|Valor do frete|2 registros de gaveta|Media|"
).split("|")


def sheet(lines):
    """The rows that `find_totals` sets aside, which the lines mark with a star, and the totals that do not add up."""
    heading, *rows = (line.strip() for line in lines.strip().splitlines())
    table = pa.Table.from_pylist(
        [dict(zip(heading.split(";"), row.lstrip("*").split(";"), strict=True)) for row in rows]
    )
    amounts = np.array([float(cell or "nan") for cell in table["amount"].to_pylist()])
    found = find_totals(open_table(table), ["text"], amounts)
    assert found.rows.tolist() == [at for at, row in enumerate(rows) if row.startswith("*")]
    return [tuple(mismatch) for mismatch in found.mismatches]


def test_a_label_is_told_from_an_item_alone_and_among_many():
    assert [text for text in TOTALS + ITEMS if is_total(text)] == TOTALS
    assert pa.array(TOTALS + ITEMS).filter(total_cells(pa.array(TOTALS + ITEMS))).to_pylist() == TOTALS


def test_the_word_may_stand_in_any_column_but_a_brand_is_no_total():
    rows = [("TOTAL", "", ""), ("", None, "Total geral"), ("Subtotal", "Lote 1", ""), ("7", "Óleo 5W30", "Total")]
    table = pa.table(dict(zip(("item", "text", "brand"), map(list, zip(*rows, strict=True)), strict=True)))
    assert total_rows(table, ["text"]).tolist() == [True, True, True, False]


@pytest.mark.parametrize(
    "lines",
    [
        "text;amount\nmilk;10\npen;20\nTotal station;30",
        "text;amount\nmilk;10\npen;20\n*;30",
        "text;amount\nmilk;10\n;10\npen;20",
        "text;amount\n*Total;30\nmilk;10\npen;20",
        "text;amount\nmilk;10\ntea;20\n*Total Food;30\npen;5\n*Office Total;5\n*Total;35",
        "text;amount\nmilk;10\ntea;20\n*A transportar;30\n*Página 1 de 2;\n*Transporte;30\npen;5\n*Total;35",
        "text;amount\nmilk;10\nFood;\ntea;20\nrice;1\n*Subtotal;21\n*Total;31",
        "text;amount\nmilk;10\n*Fonte: Prefeitura;\n*Itu, 2 de maio de 2025;\n*_______;\n*Maria Lima;\n*Prefeita;",
        "text;amount\nFonte: chaveada;10\nAssinatura;20\npen;",
        "dept;text;amount\nA;milk;10\nA;tea;20\n*A Total;;30\nB;pen;5\n*Total;all three;35",
        "n;text;amount\n*1;WORKS;9\n*1.1;Walls;7\n1.1.1;brick;3\n1.1.2;sand;4\n1.2;door;2\n*2.0;PAINT;4\n2.1;paint;4",
        "n;text;amount\n1;kit;9\n1.1;brick;\n1.2;sand;\n2;paint;4",
        "text;quantity;amount\n*WALLS;;7\nbrick;1;3\nsand;2;4\n*PAINT;;4\npaint;1;4",
        "text;quantity;amount\nfee;;7\nbrick;1;7\nsand;2;4\nfreight;;4\npaint;1;5",
        "text;amount\nbrick;1000\n*Total sem BDI;800\n*Total do BDI;200\n*Total geral;1000",
        "text;amount\nmilk;10\ntea;20\npen;4\n*Total Prefeitura de Itu;34",
        "text;amount\nmilk;10\ntea;20\n*Total;30\n*Média;15\n*Máximo;20",
        "text;amount\nmilk;10\nMedia;20\n*Total;30",
        "dept;text;amount\nA;milk;10\nA;tea;20\n*A Resultado;;30\nB;pen;5\n*B Resultado;;5\n*Total Resultado;;35",
        "text;quantity;amount\nmilk;1;10\ntea;1;20\n*2 registros;;30",
        "text;quantity;amount\nmilk;1;10\ntea;1;20\npen;2;4\n*Importa o presente orçamento em;;34",
        "text;quantity;amount\nbrick;1;10\nsand;1;20\nlabour;;30",
    ],
)
def test_sheets_as_people_lay_them_out_add_up(lines):
    assert sheet(lines) == []


def test_a_total_that_disagrees_with_its_items_is_named():
    assert sheet("text;amount\nmilk;10\npen;20\n*Total;20") == [(2, 20, 30)]
    assert sheet("text;amount\nmilk;10\n*Subtotal;10\npen;20\n*Subtotal;20\n*Total;31") == [(4, 31, 30)]
    assert sheet("n;text;amount\n*1;A;3\n1.1;brick;3\n*2;B;5\n2.1;paint;4") == [(2, 5, 4)]


def test_no_real_description_is_taken_for_a_total(shared):
    for name in ("unlabelled/municipal_items", "purchases/test", "foods/test", "offers/test", "customs/parcels"):
        assert not total_rows(pq.read_table(shared / f"{name}.parquet"), ["text"]).any()


def test_classify_gives_them_no_code_in_small_and_large_tables():
    model = sortal.train(["total station", "milk", "walls"] * 20, ["T", "M", "W"] * 20)
    table = pa.table(
        {"n": ["1", "1.1", "1.2", ""], "text": ["walls", "milk", "total station", "Total"], "amount": [3, 1, 2, 3]}
    )
    assert model.classify(table)["sortal_code"].to_pylist() == [None, "M", "T", None]
    large = model.classify(pa.concat_tables([table.slice(1)] * 4000).combine_chunks(), min_confidence=0)
    assert large["sortal_guess"].to_pylist() == ["M", "T", None] * 4000
    sections = model.classify(pa.concat_tables([table.slice(0, 3)] * 4000).combine_chunks(), min_confidence=0)
    assert sections["sortal_guess"].to_pylist() == [None, "M", "T"] * 4000


@pytest.mark.parametrize(
    ("earlier", "kept"),
    [
        ("status words code_2 item item_text decided reviewer", ""),
        ("status verdict suggestion_name decided", "verdict suggestion_name decided"),
        ("item item_guess item_text cluster_name", "item item_guess item_text cluster_name"),
        ("verdict name confidence", "verdict suggestion_name suggestion_confidence"),
    ],
)
def test_classify_replaces_its_own_columns_and_keeps_those_of_other_commands(shop_model, earlier, kept):
    table = pa.table({"text": ["milk"]} | {f"sortal_{name}": ["x"] for name in earlier.split()})
    names = shop_model.classify(table).column_names
    assert names[1 : names.index("sortal_code")] == [f"sortal_{name}" for name in kept.split()]
