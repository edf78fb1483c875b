"""A million rows in and out of each database, beside Parquet: python -m benchmarks.databases [POSTGRESQL_URL]"""

import sys
import tempfile
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq

import sortal
from benchmarks.common import DATA, command, markdown
from sortal.tables import write_table

ROWS = 1_000_000


def main():
    items = pq.read_table(DATA / "unlabelled" / "municipal_items.parquet")
    items = items.take(np.arange(ROWS) % len(items))
    with tempfile.TemporaryDirectory() as folder:
        write_table(items, parquet := Path(folder, "items.parquet"))
        command("ask", "warm up")
        plain = command("classify", parquet, "-o", Path(folder, "coded.parquet"))[0]
        lines = [["Parquet", f"{plain:.1f}", ""]]
        for url in (f"sqlite:///{folder}/items.db", f"duckdb:///{folder}/items.duckdb", *sys.argv[1:]):
            write_table(items, sortal.Into(url, "benchmark_items", replace=True))
            line = url, "--query", "SELECT * FROM benchmark_items", "-o", url, "--into", "benchmark_coded", "--replace"
            seconds = command("classify", *line)[0]
            lines.append([url.partition(":")[0], f"{seconds:.1f}", f"{seconds / plain:.1f}x"])
    markdown(["In and out", "Seconds", "Beside Parquet"], lines)


if __name__ == "__main__":
    main()
