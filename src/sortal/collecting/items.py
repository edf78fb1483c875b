"""The table of purchase items, which is the same for every source."""

from collections.abc import Mapping, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sortal.collecting.run import Run

_TYPES = {
    "date": pa.date32(),
    **dict.fromkeys(["repeats_catalogue", "price_registration", "duplicate_tender"], pa.bool_()),
    **dict.fromkeys(["quantity", "estimated_unit_price", "estimated_value", "awarded_value"], pa.float64()),
}
_COLUMNS = (
    "item_id purchase_id pncp_id date text label repeats_catalogue kind catalogue_code quantity unit "
    "estimated_unit_price estimated_value awarded_value status price_registration purchase_status modality "
    "buyer buyer_name buyer_unit sphere branch state municipality municipality_code duplicate_tender"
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
