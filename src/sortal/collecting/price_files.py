"""Catalogue codes for federal items that have none, from the monthly files of the price survey.

Compras.gov.br stopped giving an item's code in April 2026. Its price survey, `pesquisa_precos/`, still has the code of
every item that was bought. Those files go by the month of the purchase, which is often later than the item's own.
"""

from datetime import date

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from sortal.collecting.bulk import bulk_file
from sortal.collecting.client import Unavailable
from sortal.collecting.fields import Field, changed_error, code, identifier
from sortal.collecting.items import joined_key, with_values
from sortal.collecting.run import Run

CODES_STOPPED = date(2026, 4, 1)
LATER_MONTHS = 6  # For how long after its publication an item is looked for.
# The file of services has no `id_compra_item`. Its `id_item_compra` is another number.
PRICE = {
    "code": Field("codigo_item_catalogo", code),
    "item_id": Field("id_compra_item", identifier, optional=True),
    "purchase_id": Field("id_compra", identifier, optional=True),
    "number": Field("numero_item_compra", code, optional=True),
}
_FILE_NAMES = {"M": "material", "S": "servico"}
_ID_DIGITS = 22


def item_ids(table: pa.Table) -> pa.ChunkedArray:
    """Each row's `item_id`, or else what that is made of: the purchase's id and the item's number in five digits."""
    built = pc.binary_join_element_wise(table["purchase_id"], pc.utf8_lpad(table["number"], 5, "0"), "")
    return pc.coalesce(table["item_id"], built)


class PriceFiles:
    """Fetches each month's file when an item first needs it."""

    def __init__(self, run: Run) -> None:
        self._run = run
        self._months: dict[str, pa.Table | None] = {}

    def with_codes(self, items: pa.Table) -> pa.Table:
        """The items, with the codes that they lacked where a price file has them."""
        uncoded = items["catalogue_code"].is_null()
        if items["catalogue_code"].null_count < len(items):  # Earlier items without a code never had one.
            uncoded = pc.and_(uncoded, pc.greater_equal(items["date"], CODES_STOPPED))
        # Two bodies can share an id, and a price file does not say which of them it means.
        uncoded = pc.and_not(uncoded, items["shares_id"])
        ids = pc.utf8_lpad(items["item_id"], _ID_DIGITS, "0")
        found = pa.nulls(len(items), pa.string())
        for kind, name in _FILE_NAMES.items():
            wanted = pc.and_(uncoded, pc.equal(joined_key(items, "kind"), kind))
            if (known := self._codes(name, items["date"].filter(wanted))) is not None:
                found = pc.if_else(wanted, known["code"].take(pc.index_in(ids, known["item_id"])), found)
        self._run.result.counts["Codes taken from the price files"] += len(found) - found.null_count
        # The summary of an item that is published without its code is the buyer's text, not the catalogue's name.
        untyped = pc.and_(items["untyped"], found.is_null())
        return with_values(items, {"catalogue_code": pc.coalesce(items["catalogue_code"], found), "untyped": untyped})

    def _codes(self, name: str, dates: pa.ChunkedArray) -> pa.Table | None:
        """The `item_id` and `code` of what was bought in the months of these dates and after, if it has one code."""
        if not len(dates):
            return None
        days = pc.min(dates).as_py(), pc.max(dates).as_py(), date.today()
        first, last, today = (day.year * 12 + day.month - 1 for day in days)
        months = (divmod(month, 12) for month in range(first, min(last + LATER_MONTHS, today) + 1))
        tables = [table for year, month in months if (table := self._month(name, year, month + 1)) is not None]
        if not tables:
            return None
        codes = pa.concat_tables(tables).group_by("item_id").aggregate([("code", "min"), ("code", "max")])
        codes = codes.filter(pc.field("code_min") == pc.field("code_max"))
        return pa.table({"item_id": codes["item_id"], "code": codes["code_min"]})

    def _month(self, name: str, year: int, month: int) -> pa.Table | None:
        path = f"pesquisa_precos/{year}/{month:02}/{name}_{year}_{month:02}.csv.zip"
        if path not in self._months:
            self._months[path] = None
            with self._run.noting_failure(f"the catalogue codes in {path}"):
                self._months[path] = self._read(path)
        return self._months[path]

    def _read(self, path: str) -> pa.Table | None:
        try:
            rows = pq.read_table(bulk_file(self._run, path, PRICE, warn=False))
        except Unavailable as error:
            if error.status != 404:
                raise
            self._run.result.warnings.add(f"{path} is not published, so what was bought then has no label.")
            return None
        ids = pc.utf8_lpad(item_ids(rows), _ID_DIGITS, "0")
        if ids.null_count == len(ids) > 0:
            raise changed_error(path, "it has neither 'id_compra_item' nor 'id_compra' with 'numero_item_compra'")
        return pa.table({"item_id": ids, "code": rows["code"]}).drop_null()
