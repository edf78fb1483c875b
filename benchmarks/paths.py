"""The options of `classify`, `train` and a first run, as whole commands on two threads.

"Plain" is `classify` from Parquet to Parquet, on 500,000 distinct towns' rows with the `purchases` model.
`--release FOLDER` also times another version, such as 0.1.0, from the folder that holds its package.
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from benchmarks.common import DATA, command, markdown

ROWS = 500_000
PURCHASES = DATA / "purchases"
TRAIN = "train", PURCHASES / "train.parquet", "--taxonomy", PURCHASES / "taxonomy.csv"


def towns(rows):
    """Towns' rows, drawn at random. Each text ends in its row's number, so that no two are equal."""
    table = pq.read_table(DATA / "unlabelled/municipal_items.parquet")
    table = table.take(np.random.default_rng(0).integers(len(table), size=rows))
    numbered = pc.binary_join_element_wise(table["text"].cast(pa.string()), pa.arange(0, rows).cast(pa.string()), " ")
    return table.set_column(0, "text", numbered)


def fastest(*arguments, times=2, **variables):
    return min(command(*arguments, **variables)[0] for _ in range(times))


def training_and_plain(folder, model, **variables):
    """Seconds to train the model, and to classify with it. Both are run small first, so that nothing is compiled."""
    small, catalogue = folder / "small.sortal", ("--catalogue", PURCHASES / "catalogue.parquet")
    command(
        "train", DATA / "offers/train.parquet", "--taxonomy", DATA / "offers/taxonomy.csv", "-o", small, **variables
    )
    trained = command(*TRAIN, *catalogue, "-o", model, **variables)[0]
    out = model.with_suffix(".parquet")
    return trained, fastest("classify", folder / "distinct.parquet", "-m", model, "-o", out, times=3, **variables)


def options(folder, model, plain):
    cases = {
        "`--explain`": ("distinct.parquet", "out.parquet", "--explain"),
        "`--top 3`": ("distinct.parquet", "out.parquet", "--top", 3),
        "To XLSX": ("distinct.parquet", "out.xlsx"),
        "Each text ten times": ("repeated.parquet", "out.parquet"),
        "One row": ("one.parquet", "out.parquet"),
    }
    for title, (given, out, *more) in cases.items():
        seconds = fastest("classify", folder / given, "-m", model, "-o", folder / out, *more)
        yield [title, f"{seconds:.1f} s", f"{seconds / plain:.2f}x plain"]


def first_ask(folder):
    """With the built-in model ready, as a wheel brings it, and nothing compiled."""
    later = fastest("ask", "jelly beans", times=3)
    first = command("ask", "jelly beans", NUMBA_CACHE_DIR=folder / "kernels")[0]
    return ["The first `ask`", f"{first:.1f} s", f"{first / later:.1f}x a later one, of {later:.1f} s"]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--release", type=Path)
    release = parser.parse_args().release
    with tempfile.TemporaryDirectory() as scratch:
        folder, table = Path(scratch), towns(ROWS)
        repeated = table.take(np.random.default_rng(0).permutation(ROWS) // 10)
        for name, rows in {"distinct": table, "repeated": repeated, "one": table[:1]}.items():
            pq.write_table(rows, folder / f"{name}.parquet")
        own = training_and_plain(folder, folder / "own.sortal")
        lines = [[title, f"{seconds:.1f} s", ""] for title, seconds in zip(("`train`", "Plain"), own, strict=True)]
        if release:
            other = training_and_plain(folder, folder / "other.sortal", PYTHONPATH=release)
            for line, ours, theirs in zip(lines, own, other, strict=True):
                line[2] = f"{theirs / ours:.2f}x as fast as the release, which takes {theirs:.1f} s"
        lines += [*options(folder, folder / "own.sortal", own[1]), first_ask(folder)]
    markdown(["Path", "Time", "Ratio"], lines)
