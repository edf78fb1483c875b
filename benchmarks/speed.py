"""Speed beside fastText (hierarchical softmax, bigrams, 5 epochs) on `barcodes`, in one run, at one thread and at two.

fastText is given its text already cleaned, shuffled and written out. Sortal's times include all of its own work.
"""

import tempfile
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq

import sortal
from benchmarks.common import DATA, command, markdown, timed
from sortal.baselines.fast_text import FastText
from sortal.baselines.text import cleaned

FOLDER = DATA / "barcodes"
FILES, TAXONOMY = sorted(FOLDER.glob("train*.parquet")), FOLDER / "taxonomy.csv"


def fastest(work, *arguments, **options):
    return min(timed(work, *arguments, **options)[1] for _ in range(3))


def peer(train, test, threads, scratch):
    model = FastText("hs", epochs=5, threads=threads)
    path = model.write(train["text"].to_pylist(), np.array(train["label"].to_pylist()), scratch / "rows.txt")
    seconds, lines = timed(model.fit_file, path)[1], cleaned(test["text"].to_pylist())
    model.model_.save_model(str(scratch / "fasttext.bin"))
    return {
        "accuracy": (model.predict_cleaned(lines) == np.array(test["label"].to_pylist())).mean(),
        "train": seconds,
        "rate": len(lines) / fastest(model.model_.predict, lines),
        "size": (scratch / "fasttext.bin").stat().st_size,
    }


def own(train, test, threads, scratch):
    path, common = scratch / "barcodes.sortal", ("--threads", threads)
    quick, quick_seconds = timed(sortal.train, train, taxonomy=TAXONOMY, epochs=1, threads=threads)
    seconds, _ = command("train", *FILES, "--taxonomy", TAXONOMY, "-o", path, *common)
    model = sortal.load(path)
    return {
        "quick accuracy": quick.evaluate(test)["accuracy"],
        "quick": quick_seconds,
        "accuracy": model.evaluate(test)["accuracy"],
        "train": seconds,
        "rate": len(test) / fastest(model.classify, test, threads=threads),
        "file rate": len(train) / command("classify", *FILES, "-m", path, "-o", scratch / "out.parquet", *common)[0],
        "size": path.stat().st_size,
    }


def lines(ours, theirs):
    trained = f"{theirs['accuracy']:.1%}, {theirs['train']:.1f} s"
    for title, accuracy, seconds in (
        ("Train, `--epochs 1`, in memory", "quick accuracy", "quick"),
        ("Default `train`, whole command", "accuracy", "train"),
    ):
        yield [
            title,
            f"{ours[accuracy]:.1%}, {ours[seconds]:.1f} s",
            trained,
            f"{theirs['train'] / ours[seconds]:.1f}x",
        ]
    for title, rate in (("`Model.classify` in memory", "rate"), ("`classify`, Parquet to Parquet", "file rate")):
        yield [
            title,
            f"{ours[rate]:,.0f} rows/s",
            f"{theirs['rate']:,.0f} rows/s",
            f"{ours[rate] / theirs['rate']:.1f}x",
        ]
    yield [
        "Model file",
        *(f"{one['size'] / 1e6:,.0f} MB" for one in (ours, theirs)),
        f"{theirs['size'] / ours['size']:.1f}x",
    ]


if __name__ == "__main__":
    train, test = pq.read_table(FILES), pq.read_table(FOLDER / "test.parquet")
    test = test.take(np.random.default_rng(0).permutation(len(test))).combine_chunks()
    sortal.train(test[:500]).classify(test[:5])
    results = {}
    for threads in (1, 2):
        with tempfile.TemporaryDirectory() as scratch:
            results[threads] = own(train, test, threads, Path(scratch))
            theirs = peer(train, test, threads, Path(scratch))
        markdown([f"Threads: {threads}", "Sortal", "fastText", "Ratio"], lines(results[threads], theirs))
    one, two = results.values()
    gains = f"classify {two['rate'] / one['rate']:.2f}x, train {one['train'] / two['train']:.2f}x"
    print(f"Two threads against one: {gains}.\n")
