"""Spark Connect, against a real server on the loopback address. It runs in a process of its own, beside any cluster."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

SCRIPT = """
import datetime, os, socket
import pyarrow as pa
from pyspark.sql import SparkSession
import shop, sortal
from sortal.integrations import spark

with socket.socket() as probe:
    probe.bind(("127.0.0.1", 0))
    port = probe.getsockname()[1]
settings = {"spark.connect.grpc.binding.port": port, "spark.connect.grpc.binding.address": "127.0.0.1"}
settings |= {"spark.ui.enabled": "false", "spark.sql.shuffle.partitions": 1}
settings |= {"spark.plugins": "org.apache.spark.sql.connect.SparkConnectPlugin"}
server = SparkSession.builder.master("local[1]").config(map=settings).getOrCreate()
os.environ["SPARK_CONNECT_MODE_ENABLED"] = "1"  # From here on this process is a client.
session = SparkSession.Builder().remote(f"sc://127.0.0.1:{port}").getOrCreate()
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
    environment = {"PYTHONPATH": paths, "PYSPARK_PYTHON": sys.executable, "SPARK_LOCAL_IP": "127.0.0.1"}
    line, environment = [sys.executable, "-c", SCRIPT], os.environ | environment
    done = subprocess.run(line, cwd=tmp_path, env=environment, capture_output=True, text=True, timeout=600)
    assert "the same as one machine" in done.stdout, done.stderr[-4000:]
