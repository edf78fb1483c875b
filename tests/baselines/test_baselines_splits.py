import numpy as np
import pyarrow as pa
import pytest

from sortal.baselines.reading import CompareOptions, read_splits
from sortal.errors import InputError


def texts(table):
    return set(table["text"].to_pylist())


def test_one_file_is_split_70_15_15_with_copies_on_one_side(goods):
    validation, test, _ = read_splits([goods(1000)], CompareOptions())
    parts = validation.task.rows, validation.scored_rows, test.scored_rows
    assert [len(part) for part in parts] == [700, 150, 150]
    assert sum(len(texts(part)) for part in parts) == len(texts(goods(1000)))
    assert len(test.task.rows) == 850


def test_a_test_file_chooses_no_setting(goods):
    other = pa.table({"text": ["pear", "saw"], "label": ["F1", "new"]})
    for job in ("labels", "no-labels", "cluster"):
        validation, test, _ = read_splits([goods(), other], CompareOptions(job))
        assert texts(test.scored_rows) == {"pear", "saw"}
        assert not texts(validation.scored_rows) & texts(other)


def test_groups_stay_together(goods):
    rows = goods().append_column("buyer", pa.array(np.arange(200) // 10))
    validation, test, _ = read_splits([rows], CompareOptions(group="buyer"))
    groups = [
        set(part["group"].to_pylist()) for part in (validation.task.rows, validation.scored_rows, test.scored_rows)
    ]
    assert list(map(len, groups)) == [14, 3, 3]


@pytest.mark.parametrize("job", ["no-labels", "cluster", "audit"])
def test_methods_never_see_the_truth(job, goods):
    validation, test, _ = read_splits([goods()], CompareOptions(job))
    assert test.task.rows.column_names == ["text", "node"]
    assert (test.task.nodes == -1).all() != (job == "audit")
    assert not set(validation.column("row")) & set(test.column("row"))


def test_errors_are_planted_on_siblings(goods, tree):
    validation, test, planted = read_splits([goods()], CompareOptions("audit", tree))
    given, truth = (np.concatenate([validation.column(name), test.column(name)]) for name in ("node", "truth"))
    assert planted == (given != truth).sum() == 20
    assert (tree.parents[given] == tree.parents[truth]).all()


def test_only_checked_rows_are_scored_but_all_are_audited(goods):
    checked = pa.array([*goods(100)["label"].to_pylist(), *[None] * 100])
    validation, test, planted = read_splits([goods().append_column("sortal_checked", checked)], CompareOptions())
    assert (test.task.job, planted, len(test.task.rows)) == ("audit", 0, 200)
    assert (len(validation.scored_rows), len(test.scored_rows)) == (15, 85)


def test_the_job_is_inferred(goods):
    bare = goods().select(["text"])
    assert read_splits([goods(), goods(40, 1)], CompareOptions()).test.task.job == "labels"
    assert read_splits([bare, goods(40, 1)], CompareOptions()).test.task.job == "no-labels"
    validation, test, _ = read_splits([bare], CompareOptions(k=3))
    assert (test.task.job, validation, len(test.scored_rows)) == ("cluster", None, 200)


def test_scoring_stops_at_the_deepest_label(goods, tree):
    coarse = goods().set_column(1, "label", pa.array(["F", "F", "T", "T"] * 50))
    assert read_splits([coarse], CompareOptions(taxonomy=tree)).test.task.level == 1


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        (lambda rows: rows[:0], {}, "has no rows"),
        (lambda rows: rows[:5], {}, "at least 20"),
        (lambda rows: rows.select(["text"]), {}, "no label column"),
        (lambda rows: rows.set_column(1, "label", pa.array([""] * 200)), {}, "is empty"),
        (lambda rows: rows.set_column(1, "label", pa.array(["a"] * 200)), {}, "one class"),
        (lambda rows: rows.set_column(0, "text", pa.array(["same"] * 200)), {}, "cannot be split"),
        (lambda rows: rows.select(["label"]), {}, "has no text column"),
        (None, {"job": "sort"}, "`job=` is one of"),
        (None, {"job": "labels", "k": 3}, "`k=` belongs to `job=cluster`"),
        (None, {"k": 999}, "distinct texts"),
        (None, {"label": "kind"}, "no column 'kind'"),
        (None, {"truth": "right"}, "no column 'right'"),
        (None, {"truth": "label"}, "`truth=` needs"),
        (None, {"job": "audit", "plant": 10}, "`plant=` is a share"),
        (None, {"level": 0}, "no level 0"),
    ],
)
def test_bad_input(change, options, message, goods):
    with pytest.raises(InputError, match=message):
        read_splits([change(goods()) if change else goods()], CompareOptions(**options))
