"""Spark, with two one-core workers on this machine, beside the command on two threads. The rows are synthetic.

`python -m benchmarks.spark [ROWS]`
"""

import sys
import tempfile
import time
from pathlib import Path

import polars as pl

import sortal
from benchmarks.common import DATA, command, markdown, timed
from benchmarks.scale import flags
from benchmarks.synthetic import Recombiner
from sortal.core import Progress
from sortal.integrations import spark
from tests.integrations.spark_cluster import standalone

WORKERS, CORES, BILLION = 2, 100, 10**9
AUDIT_MEMORY, SMALL_MEMORY = "500MB", "64MB"  # Small, so that sampling is measured too.
TEST = DATA / "barcodes/test.parquet"


class DriverClock(Progress):
    """The driver's own work starts with the first stage that it reports."""

    def __init__(self):
        self.began, self.drawing = time.perf_counter(), None

    def begin(self, stage, rows=None):
        self.drawing = self.drawing or time.perf_counter() - self.began


def accuracy(model):
    return f"{sortal.load(model).evaluate(TEST)['accuracy']:.1%}"


def on_one_machine(folder):
    """Each job's seconds, and how good its result is."""
    rows, model, out, two = folder / "rows", folder / "model.sortal", folder / "out.parquet", ("--threads", WORKERS)
    return {
        "train": (command("train", rows, "-o", model, *two)[0], f"{accuracy(model)} on the real test rows"),
        "classify": (command("classify", rows, "-m", model, "-o", folder / "coded.parquet", *two)[0], ""),
        "evaluate": (command("evaluate", rows, "-m", model, *two)[0], ""),
        "audit": (command("audit", rows, "-o", out, "--memory", AUDIT_MEMORY, *two)[0], flags(pl.scan_parquet(out))),
    }


def write(frame, path):
    frame.write.parquet(str(path), mode="overwrite")


def scoring(frame, folder):
    model = folder / "model.sortal"
    return {
        "classify": timed(lambda: write(spark.classify(frame, model), folder / "coded"))[1],
        "evaluate": timed(spark.evaluate, frame, model)[1],
    }


def on_spark(session, folder, rows):
    """Each job's seconds and result; and each pass's fixed and whole seconds."""
    frame, few = (session.read.parquet(str(folder / name)) for name in ("rows", "few"))
    scoring(few, folder)  # Starts the Python workers.
    fixed, whole = scoring(few, folder), scoring(frame, folder)
    ours, theirs = (pl.read_parquet(folder / name).sort(pl.all()) for name in ("coded/*.parquet", "coded.parquet"))
    is_same = ours.equals(theirs.cast(ours.schema).sort(pl.all()))
    jobs = {"classify": (whole["classify"], "the same rows" if is_same else "OTHER ROWS")}
    jobs["evaluate"] = whole["evaluate"], ""
    model, seconds = timed(spark.train, frame)
    jobs["train"] = seconds, accuracy(model)
    small = spark.train(frame, memory=SMALL_MEMORY, progress=(training := DriverClock()))
    print(f"With memory={SMALL_MEMORY}, {small.info['sampled_rows']:,} of {rows:,} rows give {accuracy(small)}.\n")
    judged, fitting = timed(spark.audit, frame, memory=AUDIT_MEMORY, progress=(auditing := DriverClock()))
    judging = timed(write, judged, folder / "judged")[1]
    jobs["audit"] = fitting + judging, flags(pl.scan_parquet(folder / "judged/*.parquet"))
    passes = {job: (fixed[job], whole[job]) for job in fixed}
    passes["train: count and draw"] = 0, training.drawing
    return jobs, passes | {"audit: count and draw": (0, auditing.drawing), "audit: judge": (0, judging)}


def projection(name, fixed, whole, rows):
    """The rate is of the whole pass, fixed cost and all, so it errs on the slow side."""
    rate = rows / WORKERS / whole
    hours = BILLION / rate / 3600
    return [name, f"{fixed:.1f} s" if fixed else "", f"{rate:,.0f}", f"{hours:.1f}", f"{hours * 60 / CORES:.1f} min"]


def main(rows, folder):
    for name, count in (("rows", rows), ("few", 2_000)):
        (folder / name).mkdir()
        for part in range(WORKERS):
            Recombiner(part).write(folder / name / f"{part}.parquet", count // WORKERS, wrong=0.02)
    alone = on_one_machine(folder)
    (folder / "spark").mkdir()
    began = time.perf_counter()
    with standalone(folder / "spark", heap="1g", java="-XX:+UseSerialGC") as cluster:
        print(f"{rows:,} rows. The cluster starts in {time.perf_counter() - began:.0f} s, which is not counted.\n")
        jobs, passes = on_spark(cluster.session, folder, rows)
    markdown(
        ["Job", "Command", "Spark", "Times as long", "Command's result", "Spark's result"],
        [
            [job, f"{own:.1f} s", f"{jobs[job][0]:.1f} s", f"{jobs[job][0] / own:.1f}", result, jobs[job][1]]
            for job, (own, result) in alone.items()
        ],
    )
    markdown(
        ["Pass", "Fixed cost S", "Rows/s per core R", "Core-hours for a billion rows", f"On {CORES} cores"],
        [projection(name, *seconds, rows) for name, seconds in passes.items()],
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(int(sys.argv[1]) if sys.argv[1:] else 2_000_000, Path(scratch))
