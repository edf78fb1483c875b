import pickle
from functools import reduce
from operator import add

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
from audit_goods import column, flagged, goods, spoiled, table

import sortal
from sortal.auditing import Audit
from sortal.model.label_errors import Sample

TEXTS, TRUE = goods()
ROWS = table(TEXTS * 2, spoiled(TRUE * 2), buyer=[f"b{row % 40}" for row in range(2 * len(TEXTS))])


def test_order_batches_and_threads_change_nothing():
    found, summary = sortal.audit(ROWS, group="buyer", threads=1, summary=True)
    order = np.random.default_rng(0).permutation(len(ROWS))
    shuffled = pa.Table.from_batches(ROWS.take(order).to_batches(97))
    again = sortal.audit(shuffled, group="buyer", threads=3, summary=True)
    assert again[0].equals(found.take(order))
    assert again[1] == summary


def test_a_pickled_auditor_judges_any_batch_alike_and_its_tallies_add_up():
    job = Audit(ROWS, rules={"keyword": [TEXTS[0]], "code": ["c1"]}, label_map={"c7": "c6"})
    whole, tally = job.auditor.judge(ROWS.to_batches()[0])
    batches, tallies = zip(*map(pickle.loads(pickle.dumps(job.auditor)).judge, ROWS.to_batches(333)), strict=True)
    assert pa.Table.from_batches(batches).equals(pa.table(whole))
    total = reduce(add, reversed(tallies))
    assert (total.verdicts == tally.verdicts).all()
    assert total.lower_bound == tally.lower_bound


def test_a_bounded_sample_is_the_same_however_it_is_merged_and_keeps_small_classes():
    texts, labels = goods((3000, 1000, 20))
    texts, nodes = pa.array(texts * 2, pa.large_string()), np.array([int(label[1]) for label in labels * 2], np.int32)
    parts = [Sample.of(texts[at : at + 201], nodes[at : at + 201], None, 0) for at in range(0, len(nodes), 201)]
    whole = Sample.merged([Sample.of(texts, nodes, None, 0)], 400, 3)
    halves = [Sample.merged(parts[start::2], 400, 3) for start in (1, 0)]
    for sample in (Sample.merged(parts, 400, 3), Sample.merged(halves, 400, 3)):
        assert sample.table.equals(whole.table)
        assert sample.share == whole.share
    assert len(whole) <= 400
    assert (whole["node"] == 2).sum() == 20
    assert set(whole["copies"]) == {2}


def test_a_table_beyond_the_memory_budget_is_judged_in_full_down_to_its_smallest_class():
    texts, true = goods((25_000, 10_000, 4_000, 1_000, 60))
    given = spoiled(true, 0.02)
    found, summary = sortal.audit(texts, given, memory="64MB", summary=True)
    wrong, smallest = np.array(given) != true, (np.array(given) == "c4") | (np.array(true) == "c4")
    assert summary["sampled_share"] < 0.4
    assert summary["rows"] == len(texts)
    assert (flagged(found) == wrong)[smallest].mean() > 0.97
    assert (column(found, "label") != true).mean() < 0.003


def test_the_kind_of_table_comes_back():
    frame = pd.DataFrame(ROWS.to_pydict(), index=range(5, 5 + len(ROWS)))
    assert sortal.audit(frame).index.equals(frame.index)
    only = sortal.audit(pl.from_arrow(ROWS), only_flagged=True)
    assert isinstance(only, pl.DataFrame)
    assert set(only["sortal_verdict"]) <= {"suspect", "replace"}
    assert only["text"].to_list() == ROWS["text"].take(only["sortal_row"].to_numpy() - 1).to_pylist()


def test_a_frame_and_its_labels_may_be_given_apart_and_streamed_to_a_file(tmp_path):
    written = sortal.audit(pd.DataFrame({"item": TEXTS}), pd.Series(spoiled(TRUE)), output=tmp_path / "out.parquet")
    verdicts = pl.read_parquet(tmp_path / "out.parquet")["sortal_verdict"]
    assert written.rows == len(verdicts) == len(TEXTS)
    assert written.summary["verdicts"]["replace"] == (verdicts == "replace").sum() > 80


def test_the_columns_of_classify_are_kept():
    coded = table(TEXTS, TRUE, sortal_name=TRUE, sortal_confidence=[0.5] * len(TRUE))
    assert sortal.audit(coded).select(coded.column_names).equals(coded)
