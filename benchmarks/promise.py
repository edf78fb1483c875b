"""The promise of precision and the share of money coded right, each over 200 draws of the sample.

python -m benchmarks.promise [MODEL]      MODEL is a ready model of the purchases; without it one is trained.
"""

import sys

import numpy as np
import pyarrow.parquet as pq

import sortal
from benchmarks.common import DATA, markdown
from sortal.api.model import classifier_of
from sortal.evaluation import promise, read_checked

FOLDER, DRAWS = DATA / "purchases", 200


class Remembered:
    """A model that has scored the test file once, and takes row numbers in place of texts."""

    def __init__(self, model, texts):
        self._model = classifier_of(model)
        self._ranking = self._model.by_level(texts)

    def __getattr__(self, name):
        return getattr(self._model, name)

    def by_level(self, rows):
        return type(self._ranking)(*(part[rows] for part in self._ranking))


def draws(model, test, precision, level, size):
    """For each draw that is not refused: the share of the other rows answered, the share of those at the deepest level,
    their precision, and the precision on the whole file, which is what was promised."""
    truths, remembered, everything = (
        test.nodes(model.taxonomy),
        Remembered(model, test.texts),
        np.arange(len(test.texts)),
    )
    for seed in range(DRAWS):
        rows = np.random.default_rng(seed).choice(everything, size, replace=False)
        try:
            answers = promise(remembered, test._replace(texts=rows, labels=test.labels.take(rows)), precision, level)
        except sortal.InputError:
            continue
        codes = answers(everything).codes
        right, others = model.taxonomy.contains(codes, truths), np.setdiff1d(np.flatnonzero(codes >= 0), rows)
        deepest = model.taxonomy.levels[codes[others]] == level
        yield len(others) / (len(codes) - size), deepest.mean(), right[others].mean(), right[codes >= 0].mean()


def promises(model, test):
    for precision, level, size in ((0.9, 2, 2000), (0.9, 1, 2000), (0.9, 3, 2000), (0.9, 2, 500), (0.95, 2, 2000)):
        if not (promised := list(draws(model, test, precision, level, size))):
            yield f"{precision:.0%}", level, f"{size:,}", *["–"] * 5, DRAWS
            continue
        answered, deepest, right, whole = np.array(promised).T
        low, middle, high = np.quantile(answered, [0.05, 0.5, 0.95])
        yield (
            *(f"{precision:.0%}", level, f"{size:,}", f"{middle:.1%} ({low:.1%} to {high:.1%})"),
            *(f"{np.median(deepest):.0%}", f"{np.median(right):.1%}"),
            *((whole < precision).sum(), (right < precision).sum(), DRAWS - len(whole)),
        )


def money(model, table, size):
    truth = model.evaluate(table, amount="value", level=2)["money"]["accuracy"]
    for name, amount in (("By value", "value"), ("Plain", None)):
        samples = (sortal.sample(table, size, amount=amount, seed=seed) for seed in range(DRAWS))
        found = (model.evaluate(some, amount="value", level=2, threads=1)["money"] for some in samples)
        estimates, lows, highs = np.array([(one["accuracy"], *one["interval"]) for one in found]).T
        errors, held = np.abs(estimates - truth), ((lows <= truth) & (truth <= highs)).sum()
        yield name, size, f"{truth:.1%}", f"{100 * errors.mean():.1f}", f"{100 * (highs - lows).mean():.1f}", held


def main():
    if sys.argv[1:]:
        model = sortal.load(sys.argv[1])
    else:
        inputs = {"taxonomy": FOLDER / "taxonomy.csv", "catalogue": FOLDER / "catalogue.parquet"}
        model = sortal.train(FOLDER / "train.parquet", **inputs, group="buyer")
    table = pq.read_table(FOLDER / "test.parquet")
    header = [
        "Precision",
        "Level",
        "Checked rows",
        "Other rows answered: median (5% to 95%)",
        "Of those, at that level",
    ]
    header += ["Right", f"Broken, of {DRAWS}", "Broken on the other rows", "Refused"]
    markdown(header, list(promises(model, read_checked(table))))
    header = ["Sample", "Rows", "Money right at level 2", "Mean error, points", "Width of the interval, points"]
    markdown([*header, f"Intervals that hold, of {DRAWS}"], list(money(model, table, 300)))


if __name__ == "__main__":
    main()
