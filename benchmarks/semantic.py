"""What an encoder adds, with node names alone and with labels: python -m benchmarks.semantic [--encoder NAME] [SET...]

Encoding is slow, so each figure is for a seeded sample of the test rows, and labelled models learn from a sample too.
"""

import argparse

import numpy as np
import pyarrow.parquet as pq

import sortal
from benchmarks.common import DATA, markdown
from sortal.api.model import classifier_of

SETS = ("banking77", "offers", "foods")


def sample(name, part, rows):
    table = pq.read_table(DATA / name / f"{part}.parquet", columns=["text", "label"])
    return table.take(np.random.default_rng(0).permutation(len(table))[:rows])


def taxonomy_of(name):
    path = DATA / name / "taxonomy.csv"
    if path.exists():
        return sortal.Taxonomy.read(path)
    return sortal.Taxonomy.flat(pq.read_table(DATA / name / "train.parquet", columns=["label"])["label"])


def with_encoder(model, encoder):
    return sortal.Model(classifier_of(model, encoder=encoder))


def scores(model, test):
    """Accuracy of the exact label and the calibration error of the deepest level, in points."""
    report = model.evaluate(test)
    return 100 * report["accuracy"], 100 * report["levels"][-1]["calibration_error"]


def line(name, how, plain, helped, test):
    (before, error_before), (after, error_after) = scores(plain, test), scores(helped, test)
    figures = f"{before:.1f}", f"{after:.1f}", f"{after - before:+.1f}", f"{error_before:.1f}", f"{error_after:.1f}"
    return [name, how, *figures]


def lines(name, encoder, test_rows, train_rows):
    tree, test = taxonomy_of(name), sample(name, "test", test_rows)
    named = sortal.train(taxonomy=tree)
    yield line(name, "names only", named, with_encoder(named, encoder), test)
    if train_rows:
        rows = sample(name, "train", train_rows)
        plain, labels = sortal.train(rows, taxonomy=tree), f"{len(rows):,} labels"
        yield line(name, f"{labels}, classify --encoder", plain, with_encoder(plain, encoder), test)
        yield line(name, f"{labels}, train --encoder", plain, sortal.train(rows, taxonomy=tree, encoder=encoder), test)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", nargs="*", default=SETS)
    parser.add_argument("--encoder", default="default")
    parser.add_argument("--test-rows", type=int, default=1500)
    parser.add_argument("--train-rows", type=int, default=2000, help="0 measures names only")
    given = parser.parse_args()
    print(f"Encoder: {given.encoder}; {given.test_rows:,} random test rows of each set.\n")
    header = ["Set", "Learnt from", "Words, %", "With the encoder, %", "Gain", "Calibration error, words", "With it"]
    found = [row for name in given.sets for row in lines(name, given.encoder, given.test_rows, given.train_rows)]
    markdown(header, found)


if __name__ == "__main__":
    main()
