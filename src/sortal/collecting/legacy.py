"""Federal tenders under the former law, 8.666, whose texts are more often the buyer's own."""

from collections.abc import Iterator
from functools import partial

import pyarrow as pa
import pyarrow.compute as pc

from sortal.collecting.compras import date_range, within
from sortal.collecting.fields import Field, code, day, free_text, identifier, number
from sortal.collecting.items import SCHEMA, first_of_each, with_purchases, with_values
from sortal.collecting.paging import PagedList, read_list
from sortal.collecting.run import Run
from sortal.collecting.scope import Scope
from sortal.collecting.services import COMPRAS

TENDER = {
    "purchase_id": Field("id_compra", identifier),
    "date": Field("data_publicacao", day),
    "modality": Field("nome_modalidade", optional=True),
    "purchase_status": Field("situacao_aviso", optional=True),
}
ITEM = {
    "item_id": Field("idCompraItem", identifier),
    "unit_code": Field("uasg", identifier),
    "buyer_unit": Field("nomeUasg", optional=True),
    "text": Field("descricaoItem", free_text),
    "material": Field("codigoItemMaterial", code),
    "material_name": Field("nomeMaterial"),
    "service": Field("codigoItemServico", code),
    "service_name": Field("nomeServico"),
    "quantity": Field("quantidade", number),
    "unit": Field("unidade"),
    "estimated_value": Field("valorEstimado", number),
}


def from_api(run: Run, scope: Scope) -> Iterator[pa.Table]:
    """Items with their tenders, a month at a time. The list of items has no dates, so each tender is asked for."""
    for first, last in scope.windows(31):
        query = date_range("data_publicacao_inicial", "data_publicacao_final", first, last)
        path = "/modulo-legado/1_consultarLicitacao"
        tenders = read_list(run, PagedList(f"the tenders of {first} to {last}", path, query, TENDER, ["purchase_id"]))
        tenders = first_of_each(tenders.filter(within(first, last)), "purchase_id")
        run.forecast(f"Items of {len(tenders):,} tenders", COMPRAS, len(tenders))
        lists = run.each(f"Items from {first}", partial(_items, run), tenders["purchase_id"].to_pylist())
        if any(map(len, lists)):
            yield _rows(with_purchases(run, lists, tenders))


def _items(run: Run, tender: str) -> pa.Table:
    path, query = "/modulo-legado/2.1_consultarItemLicitacao_Id", {"id_compra": tender}
    items = read_list(run, PagedList(f"the items of tender {tender}", path, query, ITEM, ["item_id"]))
    return first_of_each(items, "item_id", "text").sort_by("item_id")


def _rows(items: pa.Table) -> pa.Table:
    """Where the buyer typed nothing, the catalogue's text stands in, and is marked as such."""
    absent = {field.name: pa.nulls(len(items), field.type) for field in SCHEMA if field.name not in items.column_names}
    columns = {
        "cnpj": pa.nulls(len(items), pa.string()),
        "unit_code": pc.utf8_lpad(items["unit_code"], 6, "0"),
        "kind": pc.if_else(items["material"].is_valid(), "M", pc.if_else(items["service"].is_valid(), "S", None)),
        "catalogue_code": pc.coalesce(items["material"], items["service"]),
        "text": pc.coalesce(items["text"], items["material_name"], items["service_name"]),
        "untyped": items["text"].is_null(),
    }
    return with_values(items, absent | columns)
