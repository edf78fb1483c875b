"""The first run after installing."""

import os
import subprocess
import sys

import pytest

from sortal.model import picking, precompiling
from sortal.scorers.sparse import explaining, scoring


def test_the_second_process_compiles_for_the_types_of_real_calls(shop_model):
    kernels = scoring._score_rows, picking.decide, picking.rank, explaining._own_and_rival, explaining._leads_by_word
    shop_model.ask("gala apple").to_json()
    real = [set(kernel.signatures) for kernel in kernels]
    precompiling.compile_scoring()
    assert all(real) and [set(kernel.signatures) for kernel in kernels] == real


@pytest.mark.slow
def test_only_a_first_run_says_that_it_is_compiling(shop_model, tmp_path):
    shop_model.save(tmp_path / "shop.sortal")
    line = [sys.executable, "-m", "sortal", "ask", "banana", "-m", tmp_path / "shop.sortal"]
    empty_cache = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "kernels")}
    first, later = (subprocess.run(line, env=empty_cache, capture_output=True, text=True, check=True) for _ in range(2))
    assert first.stderr.count("Compiling") == 1 and "Compiling" not in later.stderr
    assert first.stdout == later.stdout and "Bananas" in first.stdout
