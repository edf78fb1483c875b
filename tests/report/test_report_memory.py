import subprocess
import sys

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

PEAK = "import sys, pyarrow, sortal; sortal.report(sys.argv[1]); print(pyarrow.default_memory_pool().max_memory())"


def peak_for(path, pieces, rows=70_000):
    texts = [f"{'bolt' if row < 100 else 'nut'} {row} {'of steel ' * 30}" for row in range(rows)]
    numbers = {"quantity": np.full(rows, 2), "unit_price": np.arange(rows, 0, -1)}
    piece = pa.table({"text": texts, "sortal_code": ["a"] * rows} | numbers)
    pq.write_table(pa.concat_tables([piece] * pieces), path, row_group_size=rows)
    return int(subprocess.run([sys.executable, "-c", PEAK, path], capture_output=True, check=True).stdout)


@pytest.mark.slow
def test_a_report_holds_no_more_of_a_longer_table(tmp_path):
    assert peak_for(tmp_path / "long.parquet", 20) < 1.5 * peak_for(tmp_path / "short.parquet", 4)
