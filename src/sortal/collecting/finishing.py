"""The last step of every source: its items get their labels and marks, and are counted for the summary."""

from collections.abc import Iterable, Iterator

import pyarrow as pa
import pyarrow.compute as pc

from sortal.collecting.duplicates import DuplicateTenders
from sortal.collecting.items import joined_key, with_values
from sortal.collecting.labels import Labeller
from sortal.collecting.privacy import MASK
from sortal.collecting.run import Run

LABELLED = "Rows with a label"


def output_rows(run: Run, labeller: Labeller, tables: Iterable[pa.Table]) -> Iterator[pa.Table]:
    """Items that are joined to their purchases, as rows of the output. One that came before is left out."""
    seen, duplicates = pa.array([], pa.string()), DuplicateTenders()
    for table in tables:
        keys = joined_key(table, "item_id", "cnpj")
        table = table.filter(pc.invert(pc.is_in(keys, seen)))
        seen = pa.concat_arrays([seen, keys])
        table = with_values(
            table, {**labeller.columns(table), **_estimates(table), "duplicate_tender": duplicates.mark(table)}
        )
        for remark, rows in {
            LABELLED: table["label"].is_valid(),
            "Texts that only repeat the catalogue": table["repeats_catalogue"],
            "Codes that are not in the catalogue": pc.and_(
                table["catalogue_code"].is_valid(), table["label"].is_null()
            ),
            "Rows of tenders that were published twice (see duplicate_tender)": table["duplicate_tender"],
            "Rows of bodies that are filed under no sphere (N)": pc.equal(table["sphere"], "N"),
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
