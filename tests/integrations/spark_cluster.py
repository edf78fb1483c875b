"""A real standalone Spark cluster on the loopback address: a master, two workers and a session."""

import os
import signal
import socket
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import NamedTuple
from unittest import mock

import pyspark
from pyspark import SparkContext
from pyspark.sql import SparkSession

HOST = "127.0.0.1"
PATIENCE = 300  # Seconds.
_QUICK_START = "-XX:+UseSerialGC -XX:TieredStopAtLevel=1"


class Cluster(NamedTuple):
    session: SparkSession
    workers: list[subprocess.Popen]


def kill(process):
    """End a daemon that `standalone` started, with its executor, as if its machine had failed."""
    if process.returncode is None:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


def wait_for(condition, what):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        if time.monotonic() > deadline:
            raise TimeoutError(f"Waited in vain for {what}.")
        time.sleep(0.1)


@contextmanager
def standalone(folder, heap="512m", java=_QUICK_START, settings=None):
    """Each worker has one core. Everything is stopped on the way out, and all files go under `folder`."""
    with ExitStack() as stack:
        stack.enter_context(mock.patch.dict(os.environ, _environment(folder, java)))
        port = _free_port()
        url = f"spark://{HOST}:{port}"
        _start(stack, folder / "master.log", "master.Master", "--port", port)
        wait_for(lambda: "ALIVE" in (folder / "master.log").read_text(), "the master")
        sizes = "--cores", 1, "--memory", heap
        workers = [
            _start(stack, folder / f"{name}.log", "worker.Worker", *sizes, "--work-dir", folder / name, url)
            for name in ("first", "second")
        ]
        stack.callback(_stop_driver)
        session = SparkSession.builder.master(url).config(map=_settings(folder, heap, java) | (settings or {}))
        session = session.getOrCreate()
        stack.callback(session.stop)
        tracker = session.sparkContext._jsc.sc().statusTracker()
        wait_for(lambda: len(tracker.getExecutorInfos()) == 3, "the driver and two executors")
        yield Cluster(session, workers)


@contextmanager
def connect_server(folder, python_path):
    """The URL of a Spark Connect server with one core."""
    environment, port, log = _environment(folder, _QUICK_START), _free_port(), folder / "connect.log"
    settings = _settings(folder, "1g", _QUICK_START) | {"spark.log.level": "INFO", "spark.sql.shuffle.partitions": "1"}
    settings |= {"spark.connect.grpc.binding.address": HOST, "spark.connect.grpc.binding.port": port}
    line = [Path(environment["SPARK_HOME"], "bin", "spark-submit"), "--master", "local[1]"]
    line += [part for name, value in settings.items() for part in ("--conf", f"{name}={value}")]
    line += ["--class", "org.apache.spark.sql.connect.service.SparkConnectServer"]
    with log.open("w") as output:
        environment = os.environ | environment | {"PYTHONPATH": python_path, "SPARK_DAEMON_MEMORY": "1g"}
        server = subprocess.Popen(
            line, stdout=output, stderr=output, cwd=folder, env=environment, start_new_session=True
        )
    try:
        wait_for(lambda: server.poll() is not None or "Connect server started" in log.read_text(), "the server")
        assert server.poll() is None, log.read_text()
        yield f"sc://{HOST}:{port}"
    finally:
        kill(server)


def _environment(folder, java):
    return {
        "SPARK_HOME": str(Path(pyspark.__file__).parent),
        "SPARK_LOCAL_IP": HOST,
        "SPARK_LOCAL_HOSTNAME": HOST,
        "SPARK_LOCAL_DIRS": str(folder),
        "SPARK_DAEMON_MEMORY": "256m",
        "SPARK_DAEMON_JAVA_OPTS": f"{java} -Dspark.master.rest.enabled=false -Dspark.ui.killEnabled=false",
        "PYSPARK_PYTHON": sys.executable,
        "OMP_NUM_THREADS": "1",
    }


def _settings(folder, heap, java):
    return {
        "spark.driver.host": HOST,
        "spark.driver.bindAddress": HOST,
        "spark.driver.memory": heap,
        "spark.driver.extraJavaOptions": java,
        "spark.executor.memory": heap,
        "spark.executor.extraJavaOptions": java,
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.log.level": "ERROR",
        "spark.sql.shuffle.partitions": "2",
        "spark.sql.warehouse.dir": str(folder / "warehouse"),
        "spark.shuffle.io.maxRetries": "0",
        "spark.network.timeout": f"{PATIENCE}s",
    }


def _start(stack, log, daemon, *arguments):
    launcher = Path(os.environ["SPARK_HOME"], "bin", "spark-class")
    line = [launcher, f"org.apache.spark.deploy.{daemon}", "--host", HOST, "--webui-port", 0, *arguments]
    with log.open("w") as output:
        process = subprocess.Popen(list(map(str, line)), stdout=output, stderr=output, start_new_session=True)
    stack.callback(kill, process)
    return process


def _stop_driver():
    """Stopping a session leaves its Java process running."""
    if gateway := SparkContext._gateway:
        gateway.shutdown()
        gateway.proc.kill()
        gateway.proc.wait()
        SparkContext._gateway = SparkContext._jvm = None


def _free_port():
    with socket.socket() as probe:
        probe.bind((HOST, 0))
        return probe.getsockname()[1]
