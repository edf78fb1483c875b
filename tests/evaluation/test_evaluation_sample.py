import numpy as np
import pyarrow as pa
import pytest

import sortal
from sortal import InputError
from sortal.evaluation import sampling
from sortal.tables import open_table


def drawn(table, size, amount=None, seed=0):
    return sortal.sample(table, size, amount=amount, seed=seed)


def test_a_plain_sample_is_seeded_unordered_and_points_at_its_rows():
    table = pa.table({"text": pa.array(np.arange(200_000).astype(str)).dictionary_encode()})
    some = drawn(table, 400)
    rows = some["sortal_row"].to_numpy()
    assert some["text"].to_pylist() == [str(row - 1) for row in rows] and len(set(rows)) == 400
    assert set(some["sortal_weight"].to_pylist()) == {500} and some["sortal_checked"].null_count == 400
    assert 85_000 < rows[:200].mean() < 115_000
    assert some.equals(drawn(table, 400)) and not some.equals(drawn(table, 400, seed=1))


@pytest.mark.parametrize("amount", [None, "value"])
def test_a_sample_larger_than_the_table_is_all_of_it(bought, amount):
    some = drawn(bought[:9], 50, amount)
    assert sorted(some["sortal_row"].to_pylist()) == list(range(1, 10))
    assert set(some["sortal_weight"].to_pylist()) == {1}


def test_by_value_the_largest_are_certain_and_weights_restore_the_totals(monkeypatch):
    monkeypatch.setattr(sampling, "_CHUNK", 700)
    values = np.random.default_rng(0).lognormal(5, 2, 3000)
    values[:300], values[300:320] = np.nan, -values[300:320]
    sizes, table, totals = np.nan_to_num(np.abs(values)), pa.table({"value": values}), []
    for seed in range(150):
        some = drawn(table, 200, "value", seed)
        rows, weights = some["sortal_row"].to_numpy() - 1, some["sortal_weight"].to_numpy()
        assert len(set(rows)) == 200 and set(np.argsort(-sizes)[:20]) <= set(rows[weights == 1])
        totals.append((weights.sum(), weights @ sizes[rows], weights @ (rows < 300)))
    assert np.mean(totals, axis=0) / [3000, sizes.sum(), 300] == pytest.approx(1, abs=0.12)
    assert np.array(totals)[:, 1] == pytest.approx(sizes.sum(), rel=0.06)


def test_an_audit_is_drawn_by_verdict():
    counts = {"ok": 9000, "suspect": 900, "replace": 12}
    some = drawn({"sortal_verdict": np.repeat(list(counts), list(counts.values())).tolist()}, 200)
    groups = some.group_by("sortal_verdict").aggregate([("sortal_weight", "sum"), ("sortal_row", "count")]).to_pylist()
    assert {group["sortal_verdict"]: round(group["sortal_weight_sum"]) for group in groups} == counts
    sizes = {group["sortal_verdict"]: group["sortal_row_count"] for group in groups}
    assert sum(sizes.values()) == 200 and sizes["replace"] == 12 and sizes["suspect"] > 60


def test_a_sample_of_a_sample_still_speaks_of_the_source(bought):
    some = drawn(drawn(bought, 600), 60)
    assert set(some["sortal_weight"].to_pylist()) == {100}
    assert some["text"].equals(bought["text"].take(some["sortal_row"].to_numpy() - 1))


def test_a_sample_goes_to_a_file_or_comes_back_as_the_frame_that_was_given(bought, tmp_path):
    written = sortal.sample(bought, 20, output=tmp_path / "sample.parquet")
    assert (written.rows, written.summary["population"]) == (20, 6000)
    assert (
        sortal.sample(bought.to_pandas(), 20)["text"].tolist() == open_table(written.output).read()["text"].to_pylist()
    )


@pytest.mark.parametrize("amount", [None, "value"])
def test_totals_are_not_drawn(amount):
    table = {"text": ["pen", "Subtotal", "Total do lote", "ink", "tape", "Total geral"], "value": [1, 1, 1, 2, 3, 6]}
    some = drawn(table, 6, amount).sort_by("sortal_row").select(["text", "sortal_row", "sortal_weight"])
    assert [tuple(row.values()) for row in some.to_pylist()] == [("pen", 1, 1), ("ink", 4, 1), ("tape", 5, 1)]


def test_bad_input(bought):
    with pytest.raises(InputError, match="no rows"):
        drawn(bought[:0], 5)
    with pytest.raises(InputError, match="no rows"):
        drawn(bought[:0], 5, "value")
    with pytest.raises(InputError, match="holds no amounts"):
        drawn({"value": [0, None]}, 1, "value")
    with pytest.raises(InputError, match="not a number"):
        drawn(bought, 5, "text")
