"""One cluster serves every test. The last test kills one of its workers."""

import datetime
import re
import shutil
import time
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from reviewed_audit import assert_agrees, review_an_audit
from spark_cluster import PATIENCE, kill, standalone, wait_for

import shop
import sortal
from sortal import InputError
from sortal.integrations import spark
from sortal.integrations.spark.training import kept_shares

pytestmark = pytest.mark.slow


@pytest.fixture(scope="session")
def cluster(tmp_path_factory):
    if not shutil.which("java"):
        pytest.skip("Spark needs Java")
    small_batches = {"spark.sql.execution.arrow.maxRecordsPerBatch": "700"}
    with standalone(tmp_path_factory.mktemp("spark"), settings=small_batches) as running:
        yield running


@pytest.fixture
def spread(cluster, tmp_path_factory):
    """A table as a DataFrame of several partitions."""

    def frame_of(table, parts=2):
        folder, size = tmp_path_factory.mktemp("rows"), -(-len(table) // parts)
        for part in range(parts):
            pq.write_table(table.slice(part * size, size), folder / f"{part}.parquet")
        return cluster.session.read.parquet(str(folder))

    return frame_of


def numbered(table):
    return table.append_column("id", pa.array(range(len(table))))


def rows_of(result):
    return (result if isinstance(result, pa.Table) else result.toArrow()).sort_by("id").to_pylist()


def with_wrong_labels(table, every):
    labels, codes = table["label"].to_pylist(), list(shop.NOUNS)
    for row in range(0, len(labels), every):
        labels[row] = codes[(codes.index(labels[row]) + 1 + row // every % 7) % len(codes)]
    return table.set_column(1, "label", pa.array(labels))


def rounded(value):
    if isinstance(value, dict):
        return {key: rounded(item) for key, item in value.items() if key != "file"}
    if isinstance(value, list):
        return list(map(rounded, value))
    return pytest.approx(value) if isinstance(value, float) else value


def test_classifying_gives_the_answers_of_one_machine_and_keeps_every_column(spread, shop_model):
    texts = [None, "", "zzzz", "MAÇÃ 🍎", *shop.rows(2000, seed=1)["text"].to_pylist()]
    others = {"a.b `c`": [1], "price": Decimal("1.50"), "day": datetime.date(2020, 1, 2), "sortal_code": 5}
    columns = {"Descrição": texts, "sortal_name_9": texts} | {
        name: [cell] * len(texts) for name, cell in others.items()
    }
    table = numbered(pa.table(columns))
    options = {"top": 2, "explain": True, "rules": {"keyword": ["stool"], "code": ["0203"]}}
    result, expected = spark.classify(spread(table), shop_model, **options), shop_model.classify(table, **options)
    assert result.columns == expected.column_names
    assert rows_of(result) == rows_of(expected)


def test_promises_catalogues_and_spark_s_own_types_pass_through(spread, shop_model):
    table = numbered(shop.rows(50, seed=7))
    odd = "timestamp'2020-01-02 03:04:05' t", "null n", "map('k', id) m", "named_struct('a', id) s", "1 twin", "2 twin"
    frame = spread(table).selectExpr("*", *odd)
    options = {"precision": 0.9, "checked": shop.rows(300, seed=8), "catalogue": shop.rows(40, seed=9)}
    result, expected = spark.classify(frame, shop_model, **options), shop_model.classify(table, **options)
    assert result.dtypes[: len(frame.columns)] == frame.dtypes
    added = [tuple(row.values()) for row in expected.drop_columns(table.column_names).to_pylist()]
    given = sorted(frame.collect(), key=lambda row: row.id)
    assert sorted(map(tuple, result.collect()), key=lambda row: row[3]) == [
        (*own, *new) for own, new in zip(given, added, strict=True)
    ]


def test_an_encoder_scores_on_the_executors(spread):
    texts, labels = ["apples", "pears", "boots", "sandals"], ["1", "1", "2", "2"]
    model = sortal.train(texts, labels, encoder="sentence-transformers/all-MiniLM-L6-v2")
    table = numbered(pa.table({"text": ["ripe fruit", "shoes"]}))
    rows = rows_of(spark.classify(spread(table, 1), model))
    assert rows == rows_of(model.classify(table)) and [row["sortal_guess"] for row in rows] == ["1", "2"]


def test_a_checked_sample_is_evaluated_with_its_weights(spread, shop_model):
    truths = shop.rows(60, seed=7)
    table = truths.append_column("sortal_checked", with_wrong_labels(truths, 2)["label"])
    table = table.append_column("sortal_weight", pa.array([1.0, 3.0] * 30))
    assert spark.evaluate(spread(table), shop_model)["accuracy"] == pytest.approx(0.75)


def test_evaluating_gives_the_figures_of_one_machine(spread, shop_model, monkeypatch):
    monkeypatch.setattr(spark.frame, "_ROWS_PER_MERGE", 1000)  # So that tallies are merged in two rounds.
    table = with_wrong_labels(shop.rows(3000, seed=2), 9)
    labels = [None, " ", "77", *table["label"].to_pylist()[3:]]
    table = table.set_column(1, "label", pa.array(labels)).append_column("paid", pa.array(np.arange(3000.0) - 9))
    table = table.append_column("repeats_catalogue", pa.array(np.arange(3000) % 50 == 7))
    found = spark.evaluate(spread(table), shop_model, amount="paid")
    assert rounded(shop_model.evaluate(table, amount="paid")) == {key: found[key] for key in found if key != "file"}
    assert found["left_out"] == {"unlabelled": 2, "repeats_catalogue": 60}


def test_training_is_as_accurate_on_real_rows(spread, shared):
    rows, test = pq.read_table(shared / "banking77/train.parquet"), shared / "banking77/test.parquet"
    rows = rows.filter(np.arange(len(rows)) % 2 == 0)
    model = spark.train(spread(rows))
    assert model.info["rows"] == model.info["sampled_rows"] == len(rows)
    assert model.evaluate(test)["accuracy"] > sortal.train(rows).evaluate(test)["accuracy"] - 0.01


def test_a_large_table_is_sampled_and_keeps_its_smallest_class(spread, monkeypatch):
    monkeypatch.setattr(spark.training, "_BYTES_PER_ENTRY", (64 << 20) // 1000)
    staplers = pa.table({"text": ["grampeador azul", "grampeador mesa"], "label": ["0203"] * 2, "buyer": ["b1", None]})
    copies = pa.table({"text": ["apple"] * 5000, "label": ["010101"] * 5000, "buyer": ["b2"] * 5000})
    table = pa.concat_tables([shop.rows(8000), staplers, copies])
    model = spark.train(spread(table), taxonomy=shop.TAXONOMY, group="buyer", memory="64MB")
    assert model.info["rows"] == len(table) and 800 < model.info["sampled_rows"] < 1200
    assert model.evaluate(shop.rows(500, seed=3))["accuracy"] > 0.99
    assert shop.codes(model, ["grampeador"], min_confidence=0) == ["0203"]


def test_the_shares_fill_the_room_and_spare_small_classes():
    sizes = np.array([10**9, 10**6, 900, 1])
    kept = sizes * kept_shares(sizes, 100_000)
    assert kept.sum() == pytest.approx(100_000) and kept[2:].tolist() == [900, 1] and kept[1] > 100_000 / 16
    assert kept_shares(sizes, 10**10).tolist() == [1] * 4


def test_auditing_gives_the_verdicts_of_one_machine_also_from_a_sample(spread, monkeypatch):
    for module in (sortal.auditing.job, spark.auditing):
        monkeypatch.setattr(module, "BYTES_PER_ENTRY", (64 << 20) // 2000)
    truths = shop.rows(4000, seed=4)
    table = numbered(with_wrong_labels(truths, 20))
    checked = table.slice(0, 200).append_column("sortal_checked", truths["label"][:200])
    options = {"taxonomy": shop.TAXONOMY, "checked": checked, "memory": "64MB", "summary": True}
    (result, summary), expected = spark.audit(spread(table), **options), sortal.audit(table, **options)
    rows = rows_of(result)
    assert (rows, summary) == (rows_of(expected[0]), expected[1]) and summary["sampled_share"] < 0.5
    flagged = np.array([row["sortal_verdict"] in ("suspect", "replace") for row in rows])
    assert flagged[::20].mean() > 0.9 and flagged[::20].sum() / flagged.sum() > 0.9


def test_decisions_apply_as_in_the_finished_table(spread, tmp_path):
    table, finished, corrections = review_an_audit(tmp_path)
    assert_agrees(spark.audit(spread(table), taxonomy=shop.TAXONOMY, decisions=corrections).toArrow(), finished)


def test_bad_input_is_refused_on_the_driver(spread, shop_model):
    frame = spread(shop.rows(20))
    with pytest.raises(InputError, match="batch DataFrame"):
        spark.classify(shop.rows(2), shop_model)
    with pytest.raises(InputError, match="Its columns are 'text', 'label', 'buyer'"):
        spark.classify(frame, shop_model, text="item")
    with pytest.raises(InputError, match="probability from 0 to 1"):
        spark.classify(frame, shop_model, min_confidence=80)
    with pytest.raises(InputError, match="Cast it to a number"):
        spark.evaluate(frame, shop_model, amount="buyer")
    with pytest.raises(InputError, match="no labelled rows"):
        spark.audit(frame.limit(0))
    with pytest.raises(InputError, match="b1"):
        spark.train(frame, label="buyer", taxonomy=shop.TAXONOMY)
    assert spark.classify(frame.limit(0), shop_model).count() == 0


def test_the_guide_runs(cluster, tmp_path, monkeypatch):
    page = (Path(__file__).parents[2] / "docs/spark.md").read_text(encoding="utf-8")
    code = re.findall(r"```python\n(.*?)```", page, re.DOTALL)[0].replace('"data/', f'"{tmp_path}/')
    for name, table in {"train": with_wrong_labels(shop.rows(400), 40), "test": shop.rows(100, seed=5)}.items():
        pq.write_table(table, tmp_path / f"{name}.parquet")
    monkeypatch.chdir(tmp_path)
    names = {}
    exec(code, names)
    assert names["figures"]["accuracy"] > 0.9 and len(pq.read_table(tmp_path / "coded")) == 100
    assert 7 <= len(pq.read_table(tmp_path / "flagged")) <= 20


def test_the_answers_are_the_same_when_a_worker_is_killed_part_way(cluster, spread, shop_model, tmp_path):
    table, seconds = numbered(shop.rows(6000, seed=6)), PATIENCE

    def held_up(batches):
        """Every task stops after its first classified batch, until the worker is dead."""
        from pyspark import TaskContext

        task, deadline = TaskContext.get(), time.monotonic() + seconds
        for batch in batches:
            yield batch
            (tmp_path / f"task-{task.partitionId()}-{task.attemptNumber()}").touch()
            while not (tmp_path / "killed").exists() and time.monotonic() < deadline:
                time.sleep(0.05)

    result = spark.classify(spread(table), shop_model)
    with ThreadPoolExecutor(1) as pool:
        rows = pool.submit(rows_of, result.mapInArrow(held_up, result.schema))
        try:
            wait_for(lambda: rows.done() or len(list(tmp_path.glob("task-*"))) == 2, "a task on each worker")
            kill(cluster.workers[0])
        finally:
            (tmp_path / "killed").touch()
        assert rows.result(PATIENCE) == rows_of(shop_model.classify(table))
    assert list(tmp_path.glob("task-*-1")), "no task was run again"
