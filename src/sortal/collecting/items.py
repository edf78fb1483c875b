"""The table of purchase items, which is the same for every source."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sortal.collecting.labels import Labeller
from sortal.collecting.privacy import MASK
from sortal.collecting.run import Run

_TYPES = {
    "date": pa.date32(),
    **dict.fromkeys(["repeats_catalogue", "price_registration"], pa.bool_()),
    **dict.fromkeys(["quantity", "estimated_unit_price", "estimated_value", "awarded_value"], pa.float64()),
}
_COLUMNS = (
    "item_id purchase_id pncp_id date text label repeats_catalogue kind catalogue_code quantity unit "
    "estimated_unit_price estimated_value awarded_value status price_registration purchase_status modality "
    "buyer buyer_name buyer_unit sphere branch state municipality municipality_code"
)
SCHEMA = pa.schema((name, _TYPES.get(name, pa.string())) for name in _COLUMNS.split())


def with_values(table: pa.Table, columns: Mapping[str, pa.Array]) -> pa.Table:
    """The table with these columns added or replaced."""
    return pa.table(dict(zip(table.column_names, table.columns, strict=True)) | dict(columns))


def joined_key(table: pa.Table, *columns: str) -> pa.Array:
    """Several columns as one key."""
    parts = (table[name].combine_chunks().cast(pa.string()).fill_null("") for name in columns)
    return pc.binary_join_element_wise(*parts, "-")


def first_of_each(table: pa.Table, *columns: str) -> pa.Table:
    """The first row of each key, in the table's order."""
    keys = joined_key(table, *columns)
    return table.filter(pc.index_in(keys, value_set=keys).to_numpy() == np.arange(len(keys)))


def with_purchases(run: Run, lists: Sequence[pa.Table], purchases: pa.Table) -> pa.Table:
    """A list of items for each purchase, as one table with the purchases' columns."""
    sizes = [len(items) for items in lists]
    run.result.counts["Purchases that gave no items"] += sizes.count(0)
    own = purchases.take(np.repeat(np.arange(len(sizes)), sizes))
    return with_values(pa.concat_tables(lists).combine_chunks(), dict(zip(own.column_names, own.columns, strict=True)))


def output_rows(run: Run, labeller: Labeller, tables: Iterable[pa.Table]) -> Iterator[pa.Table]:
    """Items that are joined to their purchases, as rows of the output. One that came before is left out."""
    seen = pa.array([], pa.string())
    for table in tables:
        keys = joined_key(table, "item_id", "cnpj")
        table = table.filter(pc.invert(pc.is_in(keys, seen)))
        seen = pa.concat_arrays([seen, keys])
        table = with_values(table, {**labeller.columns(table), **_estimates(table)})
        for remark, rows in {
            "Rows with a label": table["label"].is_valid(),
            "Texts that only repeat the catalogue": table["repeats_catalogue"],
            "Codes that are not in the catalogue": pc.and_(
                table["catalogue_code"].is_valid(), table["label"].is_null()
            ),
            "Texts with personal data masked": pc.match_substring(table["text"], MASK),
        }.items():
            run.result.counts[remark] += pc.sum(rows).as_py() or 0
        yield with_values(table, {"buyer": pc.utf8_trim(joined_key(table, "cnpj", "unit_code"), "-")})


def _estimates(table: pa.Table) -> dict[str, pa.Array]:
    """A confidential budget is published as zero, which is no price."""
    price, total = (
        pc.if_else(pc.equal(table[name], 0), None, table[name]) for name in ("estimated_unit_price", "estimated_value")
    )
    product = pc.round(pc.multiply(price, table["quantity"]), 4)
    return {"estimated_unit_price": price, "estimated_value": pc.coalesce(total, product)}
