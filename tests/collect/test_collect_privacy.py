import sqlite3
from contextlib import closing

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest
from collect_records import SUPPLIER, SUPPLIER_CPF
from collect_server import Reply

from sortal.collecting.privacy import MASK, without_persons


@pytest.mark.parametrize(
    ("text", "masked"),
    [
        ("diárias 111.222.333-44 em março", "diárias * em março"),
        ("Locação de imóvel; Fulano de Tal, inscrito no CPF nº 11122233344, centro", "Locação de imóvel; *, centro"),
        ("cpf: 11122233344", "*"),
        ("cadeira de rodas para o paciente José Fulano, tamanho 44", "cadeira de rodas para o paciente *, tamanho 44"),
        ("INSCRIÇÃO DE MARIA FULANA DA SILVA NO CURSO", "INSCRIÇÃO DE * NO CURSO"),
        ("aluguel da casa do Sr. Fulano de Tal", "aluguel da casa do Sr. *"),
        ("falar com fulano@example.org ou (11) 90000-0000", "falar com * ou *"),
    ],
)
def test_persons_are_masked(text, masked):
    assert without_persons(pa.array([text]))[0].as_py() == masked.replace("*", MASK)


def test_goods_are_left_alone():
    texts = [
        "MONITOR PARA PACIENTE ADULTO E PEDIÁTRICO",
        "biscoito tipo maria, pacote de 400 g",
        "certificado digital e-CPF A3, validade de 36 meses",
        "peça 78912345678, código 1234.5678, 5V@2.5A",
        "banana prata, entrega em 10 dias",
    ]
    assert without_persons(pa.array(texts)).to_pylist() == texts


def test_few_real_descriptions_are_touched(shared):
    texts = pq.read_table(shared / "purchases/test.parquet")["text"].combine_chunks()
    assert pc.not_equal(without_persons(texts), texts).true_count < 0.005 * len(texts)


@pytest.mark.parametrize("source", ["federal", "pncp"])
def test_neither_the_output_nor_the_progress_holds_a_person(server, fetch, source):
    text = f"aluguel; {SUPPLIER}, CPF {SUPPLIER_CPF}"
    server.world.items[0]["descricaodetalhada"] = text
    next(iter(server.world.portal_items.values()))[0]["descricao"] = text
    server.fault("codigoItem=", Reply(status=500), always=True)
    kept = str(fetch(source, {"allow_missing": True}))
    with closing(sqlite3.connect(fetch.state / "state.sqlite")) as database:
        for (saved,) in database.execute("SELECT arrow FROM steps"):
            kept += str(pa.ipc.open_stream(saved).read_all().to_pylist())
    assert kept.count(f"aluguel; {MASK}") >= 2
    assert SUPPLIER not in kept and SUPPLIER_CPF not in kept
