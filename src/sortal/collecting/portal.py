"""Purchases of every level and branch of government, from the national portal, PNCP."""

from collections.abc import Iterator
from datetime import date
from functools import partial
from urllib.parse import quote

import pyarrow as pa
import pyarrow.compute as pc

from sortal.collecting.client import PNCP, Unavailable
from sortal.collecting.fields import Field, code, day, flag, free_text, from_records, identifier, number, stacked
from sortal.collecting.items import first_of_each, joined_key, with_purchases, with_values
from sortal.collecting.paging import PagedList, read_list
from sortal.collecting.run import Run
from sortal.collecting.scope import Scope

PURCHASE = {
    "purchase_id": Field("numeroControlePNCP"),
    "year": Field("anoCompra", code),
    "sequence": Field("sequencialCompra", code),
    "date": Field("dataPublicacaoPncp", day),
    "cnpj": Field("orgaoEntidade.cnpj", identifier),
    "unit_code": Field("unidadeOrgao.codigoUnidade", identifier, optional=True),
    "buyer_name": Field("orgaoEntidade.razaoSocial", optional=True),
    "buyer_unit": Field("unidadeOrgao.nomeUnidade", optional=True),
    "sphere": Field("orgaoEntidade.esferaId"),
    "branch": Field("orgaoEntidade.poderId", optional=True),
    "state": Field("unidadeOrgao.ufSigla"),
    "municipality": Field("unidadeOrgao.municipioNome"),
    "municipality_code": Field("unidadeOrgao.codigoIbge", identifier),
    "price_registration": Field("srp", flag, optional=True),
    "modality": Field("modalidadeNome", optional=True),
    "purchase_status": Field("situacaoCompraNome", optional=True),
}
ITEM = {
    "number": Field("numeroItem", identifier),
    "text": Field("descricao", free_text),
    "kind": Field("materialOuServico"),
    "catalogue": Field("catalogo.id catalogo", code, optional=True),
    "catalogue_code": Field("catalogoCodigoItem", code, optional=True),
    "quantity": Field("quantidade", number),
    "unit": Field("unidadeMedida"),
    "estimated_unit_price": Field("valorUnitarioEstimado", number),
    "estimated_value": Field("valorTotal", number, optional=True),
    "status": Field("situacaoCompraItemNome", optional=True),
    "awarded": Field("temResultado", flag, optional=True),
}
AWARD = {
    "value": Field("valorTotalHomologado", number),
    "situation": Field("situacaoCompraItemResultadoId", code, optional=True),
}

MODALITIES = range(1, 20)
_LAST_IN_THE_MANUAL = 13
_FEDERAL_CATALOGUE = "1"  # Under any other, the code is the buyer's own.
_CANCELLED = "2"


def from_api(run: Run, scope: Scope, awards: bool) -> Iterator[pa.Table]:
    """Items with their purchases: a year at a time for one town, or else a month."""
    for first, last in scope.windows(364 if scope.municipality_code else 31):
        lists = run.each(f"Purchases from {first}", partial(_purchases, run, scope, first, last), MODALITIES)
        purchases = scope.select(first_of_each(stacked(lists, PURCHASE), "purchase_id"))
        dated = (pc.field("date") >= scope.since) & (pc.field("date") <= scope.until)
        purchases = purchases.filter(dated | pc.field("date").is_null())
        purchases = purchases.sort_by([("date", "ascending"), ("purchase_id", "ascending")])
        records = purchases.select(["purchase_id", "cnpj", "year", "sequence"]).to_pylist()
        lists = run.each(f"Items from {first}", partial(_items, run), records)
        if any(map(len, lists)):
            yield _rows(run, with_purchases(run, lists, purchases), awards)


def _purchases(run: Run, scope: Scope, first: date, last: date, modality: int) -> pa.Table:
    query: dict[str, str | int] = {
        "dataInicial": f"{first:%Y%m%d}",
        "dataFinal": f"{last:%Y%m%d}",
        "codigoModalidadeContratacao": modality,
    }
    query |= {
        name: given for name, given in (("uf", scope.uf), ("codigoMunicipioIbge", scope.municipality_code)) if given
    }
    path = "/api/consulta/v1/contratacoes/publicacao"
    what = f"the purchases of {first} to {last} in modality {modality}"
    may_be_unknown = modality > _LAST_IN_THE_MANUAL
    return read_list(run, PagedList(what, path, query, PURCHASE, ["purchase_id"], PNCP, "data", 50, may_be_unknown))


def _items_path(record: dict[str, str]) -> str:
    cnpj, year, sequence = (quote(str(record[name]), safe="") for name in ("cnpj", "year", "sequence"))
    return f"/api/pncp/v1/orgaos/{cnpj}/compras/{year}/{sequence}/itens"


def _items(run: Run, purchase: dict[str, str]) -> pa.Table:
    path, what = _items_path(purchase), f"the items of purchase {purchase['purchase_id']}"
    if (items := run.state.get(run.client.url(PNCP, path))) is None:
        items = read_list(run, PagedList(what, path, {}, ITEM, ["number"], PNCP, None, total=_item_count(run, path)))
    items = first_of_each(items, "number")
    return items.take(pc.sort_indices(pc.utf8_lpad(items["number"], 12)))


def _item_count(run: Run, path: str) -> int | None:
    """Pages of items carry no total. Without this count they are read twice over."""
    try:
        count = run.client.json(run.client.url(PNCP, f"{path}/quantidade"), retries=0)
    except Unavailable:
        return None
    return count if isinstance(count, int) and count > 0 else None


def _rows(run: Run, items: pa.Table, awards: bool) -> pa.Table:
    items = with_values(items, {"item_id": joined_key(items, "purchase_id", "number")})
    asked = pc.and_(items["awarded"].fill_null(False), awards).combine_chunks()
    records = items.filter(asked).select(["item_id", "cnpj", "year", "sequence", "number"]).to_pylist()
    values = pa.array(run.each("Awards", partial(_awarded_value, run), records), pa.float64())
    columns = {
        "pncp_id": items["purchase_id"],
        "untyped": pa.repeat(False, len(items)),
        "catalogue_code": pc.if_else(pc.equal(items["catalogue"], _FEDERAL_CATALOGUE), items["catalogue_code"], None),
        "awarded_value": pc.replace_with_mask(pa.nulls(len(items), pa.float64()), asked, values),
    }
    return with_values(items, columns)


def _awarded_value(run: Run, item: dict[str, str]) -> float | None:
    """The sum of an item's results, less those that were cancelled."""
    url = run.client.url(PNCP, f"{_items_path(item)}/{quote(str(item['number']), safe='')}/resultados")

    def fetch() -> pa.Table:
        # The item is said to have a result, so an empty reply is believed only the second time.
        results = run.client.json(url, may_be_empty=True) or run.client.json(url, may_be_empty=True)
        return from_records(results or [], AWARD, url, run.result.warnings)

    with run.noting_failure(
        f"the awarded value of item {item['item_id']} (`awards=False` does without)", may_be_withdrawn=True
    ):
        results = run.state.once(url, fetch)
        standing = results.filter(pc.not_equal(results["situation"].fill_null(""), _CANCELLED))
        total: float | None = pc.round(pc.sum(standing["value"]), 4).as_py()
        return total
    return None
