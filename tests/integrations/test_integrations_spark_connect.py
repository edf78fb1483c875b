"""Spark Connect, against a real server on the loopback address. The client is a process of its own."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
from spark_cluster import PATIENCE, connect_server

SCRIPT = """
import datetime, sys
import pyarrow as pa
from pyspark.sql import SparkSession
import shop, sortal
from sortal.integrations import spark

session = SparkSession.builder.remote(sys.argv[1]).getOrCreate()
assert "connect" in type(session).__module__

rows = shop.rows(400).append_column("id", [range(400)])
rows = rows.append_column("at", [[datetime.datetime(2020, 1, 2, tzinfo=datetime.UTC)] * 400])
frame = session.createDataFrame(rows)
model = spark.train(frame, taxonomy=shop.TAXONOMY)
assert spark.evaluate(frame, model)["accuracy"] == model.evaluate(rows)["accuracy"] > 0.95
assert spark.classify(frame, model).toArrow().sort_by("id").to_pylist() == model.classify(rows).to_pylist()
assert spark.audit(frame).toArrow().sort_by("id").to_pylist() == sortal.audit(rows).to_pylist()
session.stop()
print("the same as one machine")
"""


@pytest.mark.slow
def test_every_function_gives_the_results_of_one_machine(tmp_path):
    paths = os.pathsep.join([str(Path(__file__).parents[1]), *filter(None, [os.environ.get("PYTHONPATH")])])
    with connect_server(tmp_path, paths) as url:
        line, environment = [sys.executable, "-c", SCRIPT, url], os.environ | {"PYTHONPATH": paths}
        done = subprocess.run(line, cwd=tmp_path, env=environment, capture_output=True, text=True, timeout=2 * PATIENCE)
    assert "the same as one machine" in done.stdout, done.stderr[-4000:]
