"""Accuracy and calibration with default settings, beside the peers: `python -m benchmarks.accuracy [SET...]`.

Each peer runs on one thread, on the sets that PEERS lists for it. On the others it would take hours.
napkinXC needs `pip install napkinxc`, which `make benchmark` does.
"""

import argparse
import tempfile
from functools import partial

import numpy as np
import pyarrow.parquet as pq

import sortal
from benchmarks.common import DATA, markdown, timed
from sortal.baselines.classifiers import linear_svm
from sortal.baselines.fast_text import FastText
from sortal.baselines.text import tfidf

SETS = ("purchases", "banking77", "offers", "foods", "barcodes")


class LabelTree:
    """napkinXC's probabilistic label tree, on words and word pairs."""

    def fit(self, texts, labels):
        from napkinxc.models import PLT

        self.folder, self.features = tempfile.TemporaryDirectory(), tfidf(2, dtype=np.float32)
        self.classes, numbers = np.unique(labels, return_inverse=True)
        self.tree = PLT(self.folder.name, threads=1, seed=0)
        self.tree.fit(self.features.fit_transform(texts), numbers[:, None].tolist())
        return self

    def predict(self, texts):
        return self.classes[[best[0] for best in self.tree.predict(self.features.transform(texts), top_k=1)]]


PEERS = {
    "Linear SVM": (linear_svm, SETS[:3]),
    "fastText softmax": (partial(FastText, subwords=True), SETS[:4]),
    "fastText softmax, short": (partial(FastText, epochs=5), SETS[4:]),
    "fastText hs": (partial(FastText, "hs"), SETS[:4]),
    "napkinXC": (LabelTree, SETS),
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


def own(name):
    model, seconds = timed(trained, name, threads=1)
    found = model.evaluate(DATA / name / "test.parquet")
    levels = found["levels"] if name == "purchases" else [found]
    accuracy = " / ".join(f"{level['accuracy'] * 100:.1f}" for level in levels)
    error = found["levels"][1 if name == "purchases" else -1]["calibration_error"]
    return f"{accuracy}, {seconds:.0f} s, calibration error {error:.3f}"


def results(name, methods):
    if "Sortal" in methods:
        yield ["Sortal", own(name)]
    for title, (make, sets) in PEERS.items():
        if title in methods and name in sets:
            yield [title, peer(make, name)]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", nargs="*", default=SETS)
    parser.add_argument("--methods", nargs="+", default=["Sortal", *PEERS], choices=["Sortal", *PEERS])
    given = parser.parse_args()
    sortal.train(["warm up", "the kernels"], ["a", "b"])
    for name in given.sets:
        markdown([name, "Accuracy, %, and training time"], results(name, given.methods))
