import importlib
import os
import subprocess
import sys
from pathlib import Path

import numba
import pytest

from sortal.core import kernel

EVERY_KERNEL = """
import pyarrow as pa, shop, sortal
from sortal.core.hashing import byte_keys
from sortal.scorers.sparse import hyperparameters, layout, trainer
trainer._ROWS_FOR_MINIBATCHES = 0
layout._MOST_BRANCHES = 9  # So that the small tree has all three layers.
texts = ["", "...", "x", "cadiera", "FIXAÇ ÃO", "电缆", "apple " * 99, "a" * 999, "zzqx 12", "gloves paper"]
rows = pa.concat_tables([shop.rows(300), pa.table({"text": texts, "label": ["02"] * 10, "buyer": [""] * 10})])
rules = {"keyword": ["gloves paper", "zzqx"], "code": ["0101|03", "01"]}
for hyperparameters.SMALL in (hyperparameters.SMALL, hyperparameters.LARGE):
    model = sortal.train(rows, taxonomy=shop.TAXONOMY, rules=rules)
    model = sortal.train(["new thing", ""], ["0203", "03"], base=model)
    found = model.classify(texts, top=4, explain=True, catalogue=rows)
    assert found["sortal_status"][0].as_py() == "unknown" and len(model.classify([])) == 0
assert len(set(byte_keys(pa.array(texts)))) == len(texts)
"""


@pytest.mark.slow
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
    assert numba.extending.is_jitted(double)
    assert double(21) == 42


PACKAGE = {
    "constants": "OFFSET = 1\nSCALES = (10, 20)",
    "fields": "from collections import namedtuple\nPair = namedtuple('Pair', 'left right')",
    "callee": "from sortal.core import step\nfrom .constants import SCALES\n"
    "@step\ndef scaled(x):\n    return SCALES[0] * x",
    "caller": "from sortal.core import kernel\nfrom .callee import scaled\nfrom .constants import OFFSET\n"
    "from .fields import Pair\n@kernel\ndef run(x):\n    return scaled(Pair(x, 0).left) + OFFSET",
}


@pytest.mark.parametrize(
    ("module", "old", "new", "expected"),
    [
        ("constants", "OFFSET = 1", "OFFSET = 2", 32),
        ("constants", "(10,", "(50,", 151),
        ("callee", "* x", "+ x", 14),
        ("fields", "left right", "right left", 1),
    ],
)
def test_cached_code_is_reused_until_something_in_it_changes(tmp_path, monkeypatch, module, old, new, expected):
    (tmp_path / "edited").mkdir()
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)

    def result_and_cache_hits(sources):
        for name, source in sources.items():
            (tmp_path / "edited" / f"{name}.py").write_text(source)
        run = importlib.import_module("edited.caller").run
        found = run(3), sum(run.stats.cache_hits.values())
        for name in ("edited", *(f"edited.{name}" for name in sources)):
            del sys.modules[name]
        return found

    assert result_and_cache_hits(PACKAGE) == (31, 0)
    assert result_and_cache_hits(PACKAGE) == (31, 1)
    assert result_and_cache_hits(PACKAGE | {module: PACKAGE[module].replace(old, new)}) == (expected, 0)
