import os
import subprocess
import sys
from pathlib import Path

import numba

from sortal.core import kernel

EVERY_KERNEL = """
import pyarrow as pa, shop, sortal
from sortal.scorers.sparse import layout, recipe
layout._MOST_BRANCHES = 9  # So that the small tree has all three layers.
texts = ["", "...", "x", "cadiera", "FIXAÇ ÃO", "电缆", "apple " * 99, "a" * 999, "zzqx 12", "gloves paper"]
rows = pa.concat_tables([shop.rows(300), pa.table({"text": texts, "label": ["02"] * 10, "buyer": [""] * 10})])
rules = {"keyword": ["gloves paper", "zzqx"], "code": ["0101|03", "01"]}
for recipe.SMALL in (recipe.SMALL, recipe.LARGE):
    model = sortal.train(rows, taxonomy=shop.TAXONOMY, rules=rules)
    model = sortal.train(["new thing", ""], ["0203", "03"], base=model)
    found = model.classify(texts, top=4, explain=True, catalogue=rows)
    assert found["sortal_status"][0].as_py() == "unknown" and len(model.classify([])) == 0
"""


def test_no_kernel_reads_out_of_bounds(tmp_path):
    checked = os.environ | {"NUMBA_BOUNDSCHECK": "1", "NUMBA_CACHE_DIR": str(tmp_path)}
    done = subprocess.run(
        [sys.executable, "-c", EVERY_KERNEL], cwd=Path(__file__).parents[1], env=checked, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr


def test_a_kernel_compiles_where_it_cannot_be_cached():
    scope = {}
    exec("def double(x):\n    return 2 * x", scope)  # Numba finds no folder for a function that has no file.
    double = kernel(scope["double"])
    assert isinstance(double, numba.core.dispatcher.Dispatcher)
    assert double(21) == 42
