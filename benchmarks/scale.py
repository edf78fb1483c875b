"""Time and peak memory of whole commands on synthetic inputs of up to 30 million rows. Needs about 10 GB of disk."""

import sys
import tempfile
from pathlib import Path

import polars as pl

import sortal
from benchmarks.common import DATA, command, markdown
from benchmarks.synthetic import Recombiner

HEADER = ["Job", "Time", "Peak memory", ""]


def line(job, *runs, note=""):
    print(job, runs, note, file=sys.stderr)
    return [job, f"{sum(seconds for seconds, _ in runs):.0f} s", f"{max(memory for _, memory in runs):.2f} GB", note]


def training_and_classifying(maker, folder):
    model, test = folder / "model.sortal", DATA / "barcodes/test.parquet"

    def train(path, *options):
        return command("train", path, "--taxonomy", DATA / "barcodes/taxonomy.csv", "-o", model, *options)

    def accuracy():
        return f"{sortal.load(model).evaluate(test)['accuracy']:.1%} on the real test rows"

    files = {millions: maker.write(folder / f"{millions}.parquet", millions * 10**6) for millions in (3, 5, 30)}
    yield line("Train on 3M rows", train(files[3]), note=accuracy())
    yield line("Train on 5M rows with `--memory 1GB`", train(files[5], "--memory", "1GB"), note=accuracy())
    yield line(
        "Train on 5M rows, and evaluate", train(files[5]), command("evaluate", test, "-m", model), note=accuracy()
    )
    pl.scan_parquet(files[30]).sink_csv(folder / "30.csv")
    for name in ("3.parquet", "30.parquet", "30.csv"):
        millions, kind = name.split(".")
        yield line(
            f"Classify {millions}M rows, {kind} to {kind}",
            command("classify", folder / name, "-m", model, "-o", folder / f"out.{kind}"),
        )
    yield line("Train on 30M rows", train(files[30]), note=accuracy())


def flags(rows):
    wrong, flagged = pl.col("label") != pl.col("truth"), pl.col("sortal_verdict").is_in(["suspect", "replace"])
    found, flags, errors = rows.select(a=(wrong & flagged).sum(), b=flagged.sum(), c=wrong.sum()).collect().row(0)
    return f"precision {found / max(flags, 1):.2f}, recall {found / max(errors, 1):.2f}"


def auditing(maker, folder):
    for millions in (3, 30):
        path = maker.write(folder / "noisy.parquet", millions * 10**6, maker.skewed(), wrong=0.021)
        run, rows = command("audit", path, "-o", folder / "out.parquet"), pl.scan_parquet(folder / "out.parquet")
        smallest = rows.group_by("truth").len().bottom_k(20, by="len").collect()["truth"].to_list()
        small = rows.filter(pl.col("label").is_in(smallest) | pl.col("truth").is_in(smallest))
        yield line(
            f"Audit {millions}M rows, 120 classes, 2% wrong",
            run,
            note=f"{flags(rows)}; 20 smallest classes: {flags(small)}",
        )


if __name__ == "__main__":
    jobs = {"train": training_and_classifying, "audit": auditing}
    for name in sys.argv[1:] or jobs:
        with tempfile.TemporaryDirectory() as scratch:
            markdown(HEADER, list(jobs[name](Recombiner(), Path(scratch))))
