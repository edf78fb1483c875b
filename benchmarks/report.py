"""`report`: how often the 95% intervals of `--checked` hold the true totals, and its time and memory."""

import argparse
import tempfile
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

import sortal
from benchmarks.common import DATA, command, markdown

PURCHASES = DATA / "purchases"
LEAST_SHARE = 0.01  # A category is large if it has this share of the money.


def totals(table, model, **options):
    lines = sortal.report(table, model, amount="value", **options).totals.to_pylist()
    return {line["code"]: line for line in lines if line["code"] and line["level"] <= 2}


def coverage(model, draws):
    """The model codes real purchases. The buyers' own labels stand in for the truth, which samples then reveal."""
    test = pq.read_table(PURCHASES / "test.parquet", columns=["text", "value", "label"])
    coded = model.classify(test)
    truth = totals(test.rename_columns(["text", "value", "sortal_code"]), model)
    uncorrected = totals(coded, model)
    whole = sum(line["subtree_amount"] for line in truth.values() if line["level"] == 1)
    large = [code for code, line in truth.items() if line["subtree_amount"] >= LEAST_SHARE * whole]
    true = np.array([truth[code]["subtree_amount"] for code in large])
    before = np.array([uncorrected.get(code, {}).get("subtree_amount", 0) for code in large])
    rows = []
    for amount, size in (("value", 100), ("value", 300), ("value", 1000), (None, 300)):
        bounds, everywhere = [], []
        for seed in range(draws):
            drawn = sortal.sample(coded, size, amount=amount, seed=seed)
            checked = drawn.drop_columns("sortal_checked").append_column("sortal_checked", drawn["label"])
            found = totals(coded, model, checked=checked)
            names = ("subtree_low", "subtree_estimate", "subtree_high")  # A category that is not listed counts as 0.
            bounds.append([[found.get(code, {}).get(name, 0) for name in names] for code in large])
            for code, line in found.items():
                real = truth.get(code, {}).get("subtree_amount", 0)
                everywhere.append(line["subtree_low"] - 0.01 <= real <= line["subtree_high"] + 0.01)
        low, estimate, high = np.moveaxis(np.array(bounds), 2, 0)
        covered = (low <= true) & (true <= high)
        shares = np.mean(everywhere), covered.mean(), covered.mean(axis=0).min(), np.median((high - low) / 2 / true)
        errors = np.mean(np.abs(before / true - 1)), np.mean(np.abs(estimate / true - 1))
        rows.append([f"{size:,} {'by value' if amount else 'plain'}", *(f"{x:.1%}" for x in (*shares, *errors))])
    print(f"{len(test):,} rows; {len(large)} large groups and classes; {draws} samples of each kind.\n")
    heads = ["Covered, all", "Large", "Worst large", "Median half-width", "Mean error, uncorrected", "Corrected"]
    markdown(["Sample", *heads], rows)


def scale(model, path, folder, sizes):
    items = pq.read_table(DATA / "unlabelled" / "municipal_items.parquet")
    coded, chance, rows = model.classify(items), np.random.default_rng(0), []
    for size in sizes:
        with pq.ParquetWriter(folder / "coded.parquet", with_groups(coded, chance).schema) as writer:
            for start in range(0, size, len(coded)):
                writer.write_table(with_groups(coded, chance)[: size - start])
        seconds, peak = command("report", folder / "coded.parquet", "-m", path, "-o", folder / "page.html")
        megabytes = (folder / "page.html").stat().st_size / 2**20
        rows.append([f"{size:,}", f"{seconds:.1f}", f"{peak:.2f}", f"{megabytes:.1f}"])
    markdown(["Coded rows", "Seconds", "Peak GB", "Page MB"], rows)


def with_groups(table, chance):
    """The rows with 200 invented buyers and two years of invented dates."""
    dates = pa.array(np.datetime64("2024-01-01") + chance.integers(0, 730, len(table)))
    return table.append_column("buyer", pa.array(chance.integers(0, 200, len(table)))).append_column("date", dates)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", help="A model of the purchases. By default one is trained.")
    parser.add_argument("--draws", type=int, default=200)
    parser.add_argument("--sizes", type=int, nargs="*", default=[100_000, 1_000_000, 10_000_000])
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        path = given.model or Path(name) / "purchases.sortal"
        if not given.model:
            inputs = {"taxonomy": PURCHASES / "taxonomy.csv", "catalogue": PURCHASES / "catalogue.parquet"}
            sortal.train(PURCHASES / "train.parquet", **inputs, group="buyer").save(path)
        if given.draws:
            coverage(sortal.load(path), given.draws)
        if given.sizes:
            scale(sortal.load(path), path, Path(name), given.sizes)
