"""Accuracy and calibration with default settings, beside the peers: `python -m benchmarks.accuracy [SET...]`.

The peers train for hours on the larger sets, so each runs only where PEERS lists it; `--all-peers` runs the rest.
"""

import sys
from functools import partial

import numpy as np
import pyarrow.parquet as pq

import sortal
from benchmarks.common import DATA, markdown, timed
from sortal.baselines.classifiers import linear_svm
from sortal.baselines.fast_text import FastText

SETS = ("purchases", "banking77", "offers", "foods", "barcodes")
PEERS = {
    "Linear SVM": (linear_svm, ("banking77", "offers")),
    "fastText softmax": (partial(FastText, subwords=True), ("banking77", "offers")),
    "fastText hs": (partial(FastText, "hs"), ("purchases", "banking77", "offers", "foods")),
}


def trained(name, **options):
    """The default model of a set, with the taxonomy and the catalogue that it comes with."""
    folder = DATA / name
    given = {"taxonomy": folder / "taxonomy.csv", "catalogue": folder / "catalogue.parquet"}
    given = {option: path for option, path in given.items() if path.exists()}
    group = "buyer" if name == "purchases" else None
    return sortal.train(sorted(folder.glob("train*.parquet")), **given, group=group, **options)


def peer(make, name):
    """A peer's accuracy and training time. On purchases it learns classes, which it does better than leaves."""
    label = "class" if name == "purchases" else "label"
    train, test = (pq.read_table(sorted((DATA / name).glob(f"{part}*.parquet"))) for part in ("train", "test"))
    model, seconds = timed(make().fit, train["text"].to_pylist(), np.array(train[label].to_pylist()))
    right = model.predict(test["text"].to_pylist()) == np.array(test[label].to_pylist())
    return f"{right.mean() * 100:.1f}, {seconds:.0f} s"


def row(name, all_peers):
    model, seconds = timed(trained, name, threads=1)
    found = model.evaluate(DATA / name / "test.parquet")
    levels = found["levels"] if name == "purchases" else [found]
    accuracy = " / ".join(f"{level['accuracy'] * 100:.1f}" for level in levels)
    error = found["levels"][1 if name == "purchases" else -1]["calibration_error"]
    peers = [peer(make, name) if all_peers or name in sets else "not run" for make, sets in PEERS.values()]
    return [name, f"**{accuracy}**, {seconds:.0f} s", f"{error:.3f}", *peers]


if __name__ == "__main__":
    sortal.train(["warm up", "the kernels"], ["a", "b"])
    names = [name for name in sys.argv[1:] if name in SETS] or SETS
    markdown(["Set", "Sortal", "Calibration error", *PEERS], [row(name, "--all-peers" in sys.argv) for name in names])
