"""Purchases run on Compras.gov.br, from its API or its bulk files."""

from collections.abc import Iterator
from datetime import date, timedelta
from functools import partial

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from sortal.collecting.bulk import bulk_file
from sortal.collecting.client import Query
from sortal.collecting.duplicates import TENDER_FIELDS
from sortal.collecting.fields import Field, checksum, code, day, flag, free_text, identifier, number, stacked
from sortal.collecting.items import first_of_each, joined_key, with_values
from sortal.collecting.paging import PagedList, read_list
from sortal.collecting.price_files import PriceFiles, item_ids
from sortal.collecting.run import Run
from sortal.collecting.scope import Scope
from sortal.collecting.services import COMPRAS

# The second names are those of the yearly files of 2024.
ITEM = {
    "purchase_id": Field("idCompra", identifier),
    "item_id": Field("idCompraItem", identifier),
    "number": Field("numeroItemCompra numeroItem", code, optional=True),
    "cnpj": Field("orgaoEntidadeCnpj", identifier, optional=True),
    "unit_code": Field("unidadeOrgaoCodigoUnidade", identifier, optional=True),
    "date": Field("dataInclusaoPncp dataInclusao", day),
    "updated": Field("dataAtualizacaoPncp dataAtualizacao", optional=True),
    "text": Field("descricaodetalhada", free_text),
    "summary": Field("descricaoResumida descricao", free_text, optional=True),
    "kind": Field("materialOuServico"),
    "catalogue_code": Field("codItemCatalogo", code),
    "quantity": Field("quantidade", number),
    "unit": Field("unidadeMedida"),
    "estimated_unit_price": Field("valorUnitarioEstimado", number),
    "estimated_value": Field("valorTotal", number, optional=True),
    "awarded_value": Field("valorTotalResultado", number, optional=True),
    "supplier": Field("codFornecedor", checksum, optional=True),
    "status": Field("situacaoCompraItemNome", optional=True),
}
PURCHASE = {
    "purchase_id": Field("idCompra", identifier),
    "pncp_id": Field("numeroControlePNCP", optional=True),
    "cnpj": Field("orgaoEntidadeCnpj", identifier),
    "unit_code": Field("unidadeOrgaoCodigoUnidade", identifier),
    "buyer_name": Field("orgaoEntidadeRazaoSocial", optional=True),
    "buyer_unit": Field("unidadeOrgaoNomeUnidade", optional=True),
    "sphere": Field("orgaoEntidadeEsferaId"),
    "branch": Field("orgaoEntidadePoderId", optional=True),
    "state": Field("unidadeOrgaoUfSigla"),
    "municipality": Field("unidadeOrgaoMunicipioNome"),
    "municipality_code": Field("unidadeOrgaoCodigoIbge", identifier),
    "price_registration": Field("srp", flag, optional=True),
    "modality": Field("modalidadeNome", optional=True),
    "purchase_status": Field("situacaoCompraNomePncp situacaoCompraNome", optional=True),
    "deleted": Field("contratacaoExcluida", flag, optional=True),
    **TENDER_FIELDS,
}

_MODULE = "/modulo-contratacoes/"
_USUAL_MODALITIES = {3, 5, 6, 7}  # Concorrência, pregão, dispensa and inexigibilidade; PNCP numbers them otherwise.
_API_DAYS = 15
_FILE_DAYS = 31
_REQUESTS_PER_DAY = 18  # September 2026 had 242,000 items and 26,000 purchases, and a page holds 500.
_LAG = timedelta(35)


def from_api(run: Run, scope: Scope) -> Iterator[pa.Table]:
    """Items with their purchases, a fortnight at a time."""
    prices, days = PriceFiles(run), len(list(scope.windows(1)))
    remark = "Unsteady paging can make that five times as many. For long spans `source=monthly` is quicker."
    run.forecast(f"Items of {days:,} days", COMPRAS, _REQUESTS_PER_DAY * days, remark)
    if scope.until > date.today() - _LAG:
        run.result.warnings.add("Compras.gov.br's API runs about a month behind, so the latest items may be absent.")
    for first, last in scope.windows(_API_DAYS):
        items = read_list(run, item_list(first, last)).filter(within(first, last))
        if len(items):
            yield _rows(run, scope, items, _purchases_of(run, items, first, last), prices)


def item_list(first: date, last: date) -> PagedList:
    """The items that were published in these days."""
    path = _MODULE + "2_consultarItensContratacoes_PNCP_14133"
    query = date_range("dataInclusaoPncpInicial", "dataInclusaoPncpFinal", first, last)
    identity = ("purchase_id", "item_id", "number", "cnpj", "supplier", "updated")
    return PagedList(f"the items of {first} to {last}", path, query, ITEM, identity)


def from_files(run: Run, scope: Scope, monthly: bool) -> Iterator[pa.Table]:
    """Items with their purchases, a month at a time, so that a year need not fit in memory."""
    item_files, purchase_tables, prices, files = [], [], PriceFiles(run), _files(scope, monthly)
    size = "some 30 MB for a month" if monthly else "up to 4 GB for a year"
    run.options.say(f"Downloading {2 * len(files):,} files, {size}. The time depends on your connection.")
    for period, (purchases_path, items_path) in files.items():
        hint = "" if monthly else " (if the yearly files are gone, try `source=monthly`)"
        with run.noting_failure(f"the files of {period}{hint}"):
            purchase_tables.append(run.upgraded(pq.read_table(bulk_file(run, purchases_path, PURCHASE)), PURCHASE))
            item_files.append(bulk_file(run, items_path, ITEM))
    purchases = stacked(purchase_tables[::-1], PURCHASE)
    for file in item_files:
        undated = pq.read_table(file, columns=["date"])["date"].null_count
        run.result.counts["Rows of the files left out for lack of a date"] += undated
    for first, last in scope.windows(_FILE_DAYS):
        items = stacked([pq.read_table(file, filters=within(first, last)) for file in item_files], ITEM)
        if len(items):
            yield _rows(run, scope, items, purchases, prices)


def _files(scope: Scope, monthly: bool) -> dict[str, list[str]]:
    """The file of purchases and the file of items for each year or month."""
    days = [first for first, _ in scope.windows(1)]
    if monthly:
        names = ("compra", "compra_item")
        return {f"{d:%Y-%m}": [f"pncp/{d:%Y/%m}/{name}_{d:%Y_%m}.csv.zip" for name in names] for d in days}
    views = ("VW_FT_PNCP_COMPRA", "VW_FT_PNCP_COMPRA_ITEM")
    return {f"{d:%Y}": [f"anual/{d:%Y}/comprasGOV-anual-{view}-{d:%Y}.csv" for view in views] for d in days}


def date_range(start: str, end: str, first: date, last: date) -> Query:
    """A day more than is wanted, since the service leaves the final day out."""
    return {start: str(first), end: str(last + timedelta(1))}


def within(first: date, last: date) -> pc.Expression:
    """The filter for rows of these days."""
    return (pc.field("date") >= first) & (pc.field("date") <= last)


def _purchases_of(run: Run, items: pa.Table, first: date, last: date) -> pa.Table:
    """The purchases published in the same days, and one by one those that got an item later."""
    wanted = set(items["purchase_id"].unique().drop_null().to_pylist())
    modalities = _USUAL_MODALITIES | {int(key[6:8]) for key in wanted if len(key) == 17 and key.isdigit()}
    dates = date_range("dataPublicacaoPncpInicial", "dataPublicacaoPncpFinal", first, last)
    tables, gaps = [], len(run.result.missing)
    for modality in sorted(modalities):
        query = {**dates, "codigoModalidade": modality}
        tables.append(_purchases(run, f"the buyers of {first} to {last}", "1_consultarContratacoes_PNCP_14133", query))
    if len(run.result.missing) == gaps:
        others = wanted - set(stacked(tables, PURCHASE)["purchase_id"].to_pylist())
        run.forecast("Purchases that got an item later", COMPRAS, len(others))
        tables += run.each("Earlier purchases", partial(_purchase, run), sorted(others))
    return stacked(tables, PURCHASE)


def _purchase(run: Run, key: str) -> pa.Table:
    query = {"tipo": "idCompra", "codigo": key}
    return _purchases(run, f"the buyer of purchase {key}", "1.1_consultarContratacoes_PNCP_14133_Id", query)


def _purchases(run: Run, what: str, endpoint: str, query: Query) -> pa.Table:
    return read_list(run, PagedList(what, _MODULE + endpoint, query, PURCHASE, ("purchase_id", "pncp_id")))


def _rows(run: Run, scope: Scope, items: pa.Table, purchases: pa.Table, prices: PriceFiles) -> pa.Table:
    """One row for each item, with its purchase's columns. Two bodies can share a purchase id, so the CNPJ decides."""
    items = _one_row_each(items)
    purchases = purchases.take(pc.sort_indices(purchases["deleted"].fill_null(False)))
    rows = pc.coalesce(
        pc.index_in(joined_key(items, "purchase_id", "cnpj"), joined_key(purchases, "purchase_id", "cnpj")),
        pc.index_in(items["purchase_id"], purchases["purchase_id"], skip_nulls=True),
    )
    run.result.counts["Items with no purchase on record (no sphere or place, so no filter matches)"] += rows.null_count
    own = purchases.take(rows)
    columns = {name: own[name] for name in own.column_names if name != "purchase_id"}
    columns |= {name: pc.coalesce(items[name], own[name]) for name in ("cnpj", "unit_code")}
    columns["purchase_status"] = pc.if_else(own["deleted"].fill_null(False), "Excluída", own["purchase_status"])
    columns["text"] = pc.coalesce(items["text"], items["summary"])
    columns["untyped"] = items["text"].is_null()
    items = scope.select(with_values(items, columns | {"shares_id": _is_repeated(items["item_id"])}))
    return prices.with_codes(items).sort_by([("date", "ascending"), ("item_id", "ascending")])


def _is_repeated(ids: pa.ChunkedArray) -> pa.ChunkedArray:
    counts = pc.value_counts(ids)
    return pc.is_in(ids, counts.field("values").filter(pc.greater(counts.field("counts"), 1)))


def _one_row_each(items: pa.Table) -> pa.Table:
    """The source has a row for each revision and supplier of an item. Each supplier's latest award counts once."""
    items = with_values(items, {"item_id": pc.coalesce(item_ids(items), joined_key(items, "purchase_id", "text"))})
    awards = first_of_each(items.sort_by([("updated", "descending")]), "item_id", "cnpj", "supplier")
    awards = with_values(awards, {"key": joined_key(awards, "item_id", "cnpj")})
    sums = awards.group_by("key", use_threads=False).aggregate([("awarded_value", "sum")])
    items = first_of_each(awards, "key")
    awarded = sums["awarded_value_sum"].take(pc.index_in(items["key"], sums["key"]))
    return with_values(items, {"awarded_value": pc.round(awarded, 4)})
