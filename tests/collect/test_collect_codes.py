"""Federal items since April 2026, whose catalogue codes are only in the price files."""

import pytest
from collect_records import item, purchase
from collect_server import Reply
from typer.testing import CliRunner

from sortal.cli import app
from sortal.collecting import CollectError

SPAN = {"since": "2026-05-01", "until": "2026-05-10"}


@pytest.fixture
def owner(server):
    owner = purchase(0, "2026-05-04")
    texts = {1: "caneta azul", 2: "Caneta esferográfica", 3: "conserto do elevador", 5: "parafuso"}
    uncoded = {"codItemCatalogo": None, "descricaodetalhada": None}
    server.world.purchases = [owner]
    server.world.items = [item(owner, number, descricaoResumida=text, **uncoded) for number, text in texts.items()]
    return owner


def publish(server, owner, name, month, codes):
    """As in the real files, only goods have `id_compra_item`, and `id_item_compra` is another number."""
    rows = [
        {"id_compra": owner["idCompra"], "id_item_compra": 7, "numero_item_compra": number}
        | {"codigo_item_catalogo": code, "nome_fornecedor": "FULANO"}
        | ({"id_compra_item": f"{owner['idCompra']}{number:05}"} if name == "material" else {})
        for number, code in codes
    ]
    server.publish(f"pesquisa_precos/2026/{month:02}/{name}_2026_{month:02}.csv.zip", rows)


def test_codes_come_from_the_price_files_of_that_month_and_later_ones(server, fetch, owner):
    publish(server, owner, "material", 5, [(1, 116), (1, 116), (5, 200), (5, 201)])
    publish(server, owner, "material", 8, [(2, 116)])
    publish(server, owner, "servico", 6, [(3, 116)])
    rows = fetch("federal", scope=SPAN)
    assert [row["label"] for row in rows] == ["MP00099", "MP00099", "SS116", None]
    assert [row["repeats_catalogue"] for row in rows] == [False, True, False, False]
    assert fetch.result.counts["Codes taken from the price files"] == fetch.result.counts["Rows with a label"] == 3
    assert len(server.asked("pesquisa_precos")) == 14 and "lack the field" not in str(fetch.result.warnings)


def test_an_id_that_two_bodies_share_gets_no_code(server, fetch, owner):
    other = purchase(1, "2026-05-04") | {"idCompra": owner["idCompra"]}
    server.world.purchases.append(other)
    server.world.items.append(item(other, 1, codItemCatalogo=None))
    publish(server, owner, "material", 5, [(1, 116), (2, 116)])
    assert [row["item_id"][-1] for row in fetch("federal", scope=SPAN) if row["label"]] == ["2"]


def test_a_run_with_no_labels_says_so(server, owner, tmp_path):
    line = f"collect federal --since 2026-05-01 --until 2026-05-10 --base-url {server.url}"
    said = CliRunner().invoke(app, [*line.split(), "-o", str(tmp_path / "out.csv")], catch_exceptions=False).stderr
    assert "Rows with a label: 0" in said and "Warning: Only 0 of the 4 rows have a label" in said
    assert "material_2026_05.csv.zip" in said


def test_a_price_file_that_fails_is_a_missing_part(server, fetch, owner):
    server.fault("material_2026_05", Reply(status=503), always=True)
    with pytest.raises(CollectError, match="the catalogue codes in pesquisa_precos/2026/05"):
        fetch("federal", scope=SPAN)


def test_earlier_items_need_no_price_file(server, fetch):
    fetch("federal")
    assert not server.asked("pesquisa_precos")
