"""Purchases of every level and branch of government, from the national portal, PNCP."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import date
from functools import partial
from urllib.parse import quote

import pyarrow as pa
import pyarrow.compute as pc

from sortal.collecting.client import Unavailable
from sortal.collecting.duplicates import TENDER_FIELDS
from sortal.collecting.fields import (
    Field,
    checksum,
    code,
    day,
    flag,
    free_text,
    from_records,
    identifier,
    number,
    stacked,
)
from sortal.collecting.items import first_of_each, joined_key, with_purchases, with_values
from sortal.collecting.paging import PagedList, read_list
from sortal.collecting.run import Run
from sortal.collecting.scope import Scope
from sortal.collecting.services import PNCP_DETAILS, PNCP_SEARCH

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
    "platform": Field("usuarioNome", checksum, optional=True),
    **TENDER_FIELDS,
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

MODALITY = {"id": Field("id", code)}
MODALITIES_PATH = "/api/pncp/v1/modalidades"

_KNOWN_MODALITIES = range(1, 21)
_LAST_IN_THE_MANUAL = 13
_FEDERAL_CATALOGUE = "1"  # Under any other, the code is the buyer's own.
_CANCELLED = "2"


def from_api(run: Run, scope: Scope, awards: bool) -> Iterator[pa.Table]:
    """Items with their purchases: a year at a time for one town, or else a month.

    All purchases are listed first, so that the time for their items can be told.
    """
    windows, modalities = list(scope.windows(364 if scope.municipality_code else 31)), _modalities(run)
    remark = "Each further 50 purchases add one. The time for their items is told next."
    # A modality with no purchase, as most are, is asked for twice.
    run.forecast("Listing the purchases", PNCP_SEARCH, 2 * len(windows) * len(modalities), remark)
    listed = [_purchases(run, scope, first, last, modalities) for first, last in windows]
    count, remark = sum(map(len, listed)), "Each awarded item adds one." if awards else ""
    run.forecast(f"Items of {count:,} purchases", PNCP_DETAILS, 2 * count, remark)
    for (first, _), purchases in zip(windows, listed, strict=True):
        records = purchases.select(["purchase_id", "cnpj", "year", "sequence"]).to_pylist()
        lists = run.each(f"Items from {first}", partial(_items, run), records)
        if any(map(len, lists)):
            yield _rows(run, with_purchases(run, lists, purchases), awards)


def _modalities(run: Run) -> list[int]:
    """The search takes one modality at a time, and PNCP adds new ones. Retired ones still have their old purchases."""
    url = run.client.url(PNCP_DETAILS, MODALITIES_PATH)
    try:
        ids = from_records(run.client.json(PNCP_DETAILS, url) or [], MODALITY, url, run.result.warnings)["id"]
    except Unavailable:
        ids = pa.array([], pa.string())
    if listed := sorted({int(number) for number in ids.drop_null().to_pylist() if number.isdigit()}):
        return listed
    run.result.warnings.add("PNCP did not list its modalities, so 1 to 20 were asked for. A newer one would be missed.")
    return list(_KNOWN_MODALITIES)


def _purchases(run: Run, scope: Scope, first: date, last: date, modalities: list[int]) -> pa.Table:
    paged = [purchase_list(scope, first, last, modality) for modality in modalities]
    lists = run.each(f"Purchases from {first}", partial(read_list, run), paged)
    purchases = scope.select(first_of_each(stacked(lists, PURCHASE), "purchase_id"))
    dated = (pc.field("date") >= scope.since) & (pc.field("date") <= scope.until)
    return purchases.filter(dated | pc.field("date").is_null()).sort_by(
        [("date", "ascending"), ("purchase_id", "ascending")]
    )


def purchase_list(scope: Scope, first: date, last: date, modality: int) -> PagedList:
    """The purchases of one modality that were published in these days."""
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
    return PagedList(what, path, query, PURCHASE, ["purchase_id"], PNCP_SEARCH, "data", 50, may_be_unknown)


def _items_path(record: dict[str, str]) -> str:
    cnpj, year, sequence = (quote(str(record[name]), safe="") for name in ("cnpj", "year", "sequence"))
    return f"/api/pncp/v1/orgaos/{cnpj}/compras/{year}/{sequence}/itens"


def item_list(purchase: dict[str, str]) -> PagedList:
    """The items of one purchase."""
    what = f"the items of purchase {purchase['purchase_id']}"
    return PagedList(what, _items_path(purchase), {}, ITEM, ["number"], PNCP_DETAILS, records=None)


def _items(run: Run, purchase: dict[str, str]) -> pa.Table:
    paged = item_list(purchase)
    if (items := run.state.get(run.client.url(PNCP_DETAILS, paged.path))) is None:
        items = read_list(run, replace(paged, total=_item_count(run, paged.path)))
    items = first_of_each(items, "number")
    return items.take(pc.sort_indices(pc.utf8_lpad(items["number"], 12)))


def _item_count(run: Run, path: str) -> int | None:
    """Pages of items carry no total. Without this count they are read twice over."""
    try:
        count = run.client.json(PNCP_DETAILS, run.client.url(PNCP_DETAILS, f"{path}/quantidade"), retries=0)
    except Unavailable:
        return None
    return count if isinstance(count, int) and count > 0 else None


def _rows(run: Run, items: pa.Table, awards: bool) -> pa.Table:
    items = with_values(items, {"item_id": joined_key(items, "purchase_id", "number")})
    asked = pc.and_(items["awarded"].fill_null(False), awards).combine_chunks()
    records = items.filter(asked).select(["item_id", "cnpj", "year", "sequence", "number"]).to_pylist()
    run.forecast("Awarded values", PNCP_DETAILS, len(records), "`awards=False` does without them.")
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
    url = run.client.url(PNCP_DETAILS, f"{_items_path(item)}/{quote(str(item['number']), safe='')}/resultados")

    def fetch() -> pa.Table:
        # The item is said to have a result, so an empty reply is believed only the second time.
        results = run.client.json(PNCP_DETAILS, url) or run.client.json(PNCP_DETAILS, url)
        return from_records(results or [], AWARD, url, run.result.warnings)

    with run.noting_failure(
        f"the awarded value of item {item['item_id']} (`awards=False` does without)", may_be_withdrawn=True
    ):
        results = run.state.once(url, fetch)
        standing = results.filter(pc.not_equal(results["situation"].fill_null(""), _CANCELLED))
        total: float | None = pc.round(pc.sum(standing["value"]), 4).as_py()
        return total
    return None
