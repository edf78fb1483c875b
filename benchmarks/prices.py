"""`prices` on towns' items: what it can judge, the planted prices that it finds, and its real `high` rows as read."""

import csv
import tempfile
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

import sortal
from benchmarks.common import DATA, OWN_DATA, command, markdown

ITEMS = DATA / "unlabelled/municipal_items.parquet"
SEEDS = range(5)


def statuses(table):
    return sortal.prices(table)["sortal_price_status"].to_numpy(zero_copy_only=False)


def planted_found(table, judged, seed):
    """Multiply the price of 1% of the judged rows by five. Whether each is then `high`."""
    rows = np.random.default_rng(seed).choice(judged, len(judged) // 100, replace=False)
    prices = table["unit_price"].to_numpy().copy()
    prices[rows] *= 5
    return statuses(table.drop_columns("unit_price").append_column("unit_price", pa.array(prices)))[rows] == "high"


if __name__ == "__main__":
    table = pq.read_table(ITEMS)
    real, money = statuses(table), np.nan_to_num(table["unit_price"].to_numpy() * table["quantity"].to_numpy())
    judged = np.flatnonzero(real != "unjudged")
    found = np.concatenate([planted_found(table, judged, seed) for seed in SEEDS])
    with (OWN_DATA / "prices_reading.csv").open() as file:
        read = [row["verdict"] for row in csv.DictReader(file) if real[int(row["row"])] == "high"]
    with tempfile.TemporaryDirectory() as folder:
        seconds, memory = command(
            "prices", ITEMS, "-o", Path(folder, "out.parquet"), "--report", Path(folder, "a.html")
        )
    markdown(
        [f"{len(table):,} towns' items", ""],
        [
            ["Rows judged", f"{len(judged) / len(table):.1%}"],
            ["Money judged", f"{money[judged].sum() / money.sum():.1%}"],
            ["High rows", (real == "high").sum()],
            [f"Fivefold prices found, of {len(found)} planted in {len(SEEDS)} runs", f"{found.mean():.1%}"],
            ["High rows read (model-labelled)", len(read)],
            *(
                [f"Of those, {verdict}", read.count(verdict)]
                for verdict in ("same", "converted", "unclear", "different")
            ),
            ["Seconds, with the page", f"{seconds:.1f}"],
            ["GB", f"{memory:.2f}"],
        ],
    )
