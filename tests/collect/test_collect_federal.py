import json
from dataclasses import replace
from datetime import date

import pytest
from collect_records import PEN, item, purchase, snake, tender
from collect_server import THROTTLED, Reply

import sortal
from sortal.collecting import CollectError, labels
from sortal.errors import InputError

YEARLY = "anual/2025/comprasGOV-anual-VW_FT_PNCP_COMPRA"


def publish(server, purchases=f"{YEARLY}-2025.csv", items=f"{YEARLY}_ITEM-2025.csv", delimiter=",", **renamed):
    world = server.world
    server.publish(purchases, [snake(record) for record in world.purchases], delimiter)
    server.publish(items, [snake(record, **renamed) for record in world.items], delimiter)
    server.publish("catalogo_cnbs/catmat.csv", world.materials)
    server.publish("catalogo_cnbs/catser.csv", world.services)


def test_a_row_has_its_item_purchase_and_label(fetch):
    rows = fetch("federal")
    assert len(rows) == 30
    assert rows[1] == {
        "item_id": "0700000590001202500002",
        "purchase_id": "07000005900012025",
        "pncp_id": "00000000000001-1-000001/2025",
        "date": date(2025, 3, 1),
        "text": "caneta azul ponta fina",
        "label": "MP00099",
        "repeats_catalogue": False,
        "kind": "M",
        "catalogue_code": "116",
        "quantity": 10.0,
        "unit": "Unidade",
        "estimated_unit_price": 2.5,
        "estimated_value": 25.0,
        "awarded_value": 12.0,
        "status": "Homologado",
        "price_registration": True,
        "purchase_status": "Divulgada no PNCP",
        "modality": "Pregão - Eletrônico",
        "buyer": "00000000000001-070000",
        "buyer_name": "ÓRGÃO 0",
        "buyer_unit": "UNIDADE 0",
        "sphere": "M",
        "branch": "E",
        "state": "SP",
        "municipality": "SÃO EXEMPLO",
        "municipality_code": "3599901",
        "duplicate_tender": False,
    }
    assert [row["label"] for row in rows[:6]] == ["MP00099", "MP00099", "SS116", "SS3557", None, None]
    assert [row["repeats_catalogue"] for row in rows[:6]] == [True, False, False, True, False, False]
    assert fetch.result.counts["Codes that are not in the catalogue"] == 5
    assert not fetch.result.warnings


def test_both_dates_count_and_windows_neither_lose_nor_repeat(server, fetch):
    days = [date.fromordinal(date(2024, 12, 20).toordinal() + n) for n in range(40)]
    server.world.purchases = [purchase(n, day) for n, day in enumerate(days)]
    server.world.items = [item(owner, 2) for owner in server.world.purchases]
    assert [row["date"] for row in fetch("federal", scope={"since": days[1], "until": days[-2]})] == days[1:-1]


def test_the_district_is_told_from_federal_bodies_in_it(fetch):
    assert {row["sphere"] for row in fetch("federal", scope={"uf": "df"})} == {"D", "F"}
    assert [row["sphere"] for row in fetch("federal", scope={"spheres": ["district"]})] == ["D"] * 6


def test_an_item_added_later_finds_its_purchase(server, fetch):
    server.world.purchases[0]["dataPublicacaoPncp"] = "2024-11-01T07:00:00"
    del server.world.purchases[1]
    server.world.purchases[1]["contratacaoExcluida"] = True
    rows = fetch("federal")
    assert [row["sphere"] for row in rows[::6]] == ["M", None, "E", "D", "F"]
    assert (rows[6]["buyer"], rows[12]["purchase_status"]) == ("00000000000002-070001", "Excluída")


def test_each_suppliers_latest_award_counts_once(server, fetch):
    owner, other = server.world.purchases[:2]
    other["idCompra"] = owner["idCompra"]
    server.world.items = [
        item(owner, 2),
        item(owner, 2),
        item(owner, 2, codFornecedor="00000000000191"),
        item(owner, 2, valorTotalResultado=500.0, dataAtualizacaoPncp="2025-03-02T10:00:00"),
        item(other, 2, valorTotalResultado=None),
        item(owner, 3, idCompraItem=None),
    ]
    rows = [(row["item_id"][-1], row["buyer_name"], row["awarded_value"]) for row in fetch("federal")]
    assert rows == [("2", "ÓRGÃO 0", 24.0), ("3", "ÓRGÃO 0", 12.0), ("2", "ÓRGÃO 1", None)]


def test_many_codes_fetch_the_catalogue_once(server, fetch, monkeypatch):
    expected = fetch("federal")
    assert {request.query["codigoItem"] for request in server.asked("codigoItem=")} == {"116", "999999"}
    server.ignores_filters = True
    assert fetch("federal") == expected
    server.requests.clear()
    monkeypatch.setattr(labels, "MAX_LOOK_UPS", 1)
    assert fetch("federal") == expected
    assert (len(server.asked("ItemMaterial")), len(server.asked("codigoItem="))) == (1, 0)


@pytest.mark.parametrize("delimiter", [",", ";"])
def test_yearly_files_match_the_api(server, fetch, delimiter):
    server.world.items.append(item(purchase(0, "2025-07-01"), 9))
    server.world.items[1]["descricaodetalhada"] = 'tubo 3/4"; soldável,\nmarrom'
    publish(server, delimiter=delimiter, descricao_resumida="descricao", data_inclusao_pncp="data_inclusao")
    assert fetch("federal", source="yearly") == fetch("federal")


def test_monthly_files_match_the_api(server, fetch):
    publish(server, "pncp/2025/03/compra_2025_03.csv.zip", "pncp/2025/03/compra_item_2025_03.csv.zip", ";")
    assert fetch("federal", source="monthly") == fetch("federal")
    with pytest.raises(CollectError, match=r"the files of 2025 .*`source=monthly`.*status 404"):
        fetch("federal", source="yearly")


def test_a_download_goes_on_from_where_it_broke(server, fetch):
    publish(server)
    server.fault("_ITEM-", Reply(THROTTLED), *[lambda reply: replace(reply, cut=500)] * 5)
    assert fetch("federal", source="yearly") == fetch("federal")
    ranges = [request.headers.get("Range") for request in server.asked("_ITEM-")]
    assert ranges == [None, None, *(f"bytes={500 * n}-" for n in range(1, 6))]


def test_a_file_that_was_replaced_is_not_spliced(server, fetch):
    def replaced(reply):
        server.world.items[0]["descricaodetalhada"] = "corrigido"
        publish(server)
        return replace(reply, cut=900)

    publish(server)
    server.fault("_ITEM-", replaced)
    assert fetch("federal", source="yearly") == fetch("federal")


def test_a_catalogue_as_a_spreadsheet_saves_it(fetch, tmp_path):
    (path := tmp_path / "items.csv").write_text(f" Code ;TEXT;Label\r\n116.0;{PEN};MP00099\r\n", "cp1252")
    assert fetch("federal", catalogue=path) == fetch("federal")


def test_a_renamed_column_is_named(server, fetch):
    publish(server, cod_item_catalogo="catalogo")
    with pytest.raises(CollectError, match=r"_ITEM-2025\.csv has changed: the field 'codItemCatalogo' is absent"):
        fetch("federal", source="yearly")


def test_tenders_under_the_former_law(fetch):
    span = {"since": "2018-05-02", "until": "2018-05-02"}
    typed, untyped = fetch("federal", scope=span, source="legacy")
    assert (typed["text"], typed["label"], typed["repeats_catalogue"]) == ("caneta azul", "MP00099", False)
    assert (typed["buyer"], typed["estimated_value"], typed["date"]) == ("070000", 25.0, date(2018, 5, 2))
    assert (untyped["text"], untyped["repeats_catalogue"]) == ("CANETA ESFEROGRÁFICA, MATERIAL", True)
    assert fetch.result.counts["Purchases that gave no items"] == 1
    with pytest.raises(InputError, match="no place or sphere"):
        fetch("federal", scope=span | {"uf": "DF"}, source="legacy")


def test_years_that_a_source_lacks_are_named(fetch):
    assert fetch("federal", scope={"since": "2019-01-01", "until": "2021-01-05"}) == []
    assert "starts in 2021" in str(fetch.result.warnings)


def test_the_real_legacy_reply(server, fetch, shared):
    items = json.loads((shared / "api_samples/legado_itens_licitacao.json").read_text("utf-8"))["resultado"]
    server.world.tenders, server.world.tender_items = [tender(items[0]["idCompra"])], items
    server.world.services[0]["codigoServico"] = 5860
    row = fetch("federal", scope={"since": "2018-05-01", "until": "2018-05-31"}, source="legacy")[2]
    assert (row["label"], row["buyer"], row["estimated_value"]) == ("SS5860", "155848", 63969.72)
    assert row["text"].startswith("Fornecimento parcelado") and not row["repeats_catalogue"]


def test_the_real_replies(server, fetch, shared):
    items, purchases = (
        json.loads((shared / f"api_samples/{name}_14133.json").read_text("utf-8"))["resultado"]
        for name in ("itens", "contratacoes")
    )
    server.world.items = items
    server.world.purchases = [purchases[0] | {"idCompra": items[0]["idCompra"]}]
    span = {"since": "2023-07-03", "until": "2023-07-03"}
    entry = items[0]["descricaodetalhada"].replace("COR ", "COR: ").replace("SOBMEDIDA", "SOB MEDIDA")
    server.world.materials[0] |= {"codigoItem": 458679, "descricaoItem": entry}
    rows = fetch("federal", scope=span)
    assert len(rows) == 5
    assert (rows[1]["estimated_value"], rows[1]["awarded_value"], rows[1]["state"]) == (51664.0, 23520.0, "MS")
    assert all(row["label"].startswith("MP") and row["repeats_catalogue"] for row in rows)
    assert not fetch.result.warnings


def test_report_counts_a_tender_that_was_published_twice_once(server, fetch):
    first, copy = server.world.purchases[:2]
    copy |= {name: first[name] for name in ("orgaoEntidadeCnpj", "objetoCompra", "valorTotalEstimado")}
    server.world.items = [item(first, 2), item(copy, 2)]
    assert [row["duplicate_tender"] for row in fetch("federal")] == [False, True]
    totals = sortal.report(fetch.output, label="label", amount="awarded_value").totals.to_pylist()
    assert {row["line"]: row["amount"] for row in totals} == {"leaf": 12, "published_twice": 12}
