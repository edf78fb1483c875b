import numpy as np
import pyarrow as pa
import pytest

from sortal import InputError
from sortal.evaluation import sample, sampling
from sortal.tables import open_table


def drawn(table, size, amount=None, seed=0):
    return sample(open_table(table), size, amount, seed).table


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


def test_bad_input(bought):
    with pytest.raises(InputError, match="no rows"):
        drawn(bought[:0], 5)
    with pytest.raises(InputError, match="no rows"):
        drawn(bought[:0], 5, "value")
    with pytest.raises(InputError, match="holds no amounts"):
        drawn({"value": [0, None]}, 1, "value")
    with pytest.raises(InputError, match="not a number"):
        drawn(bought, 5, "text")
