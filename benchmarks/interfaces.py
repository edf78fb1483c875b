"""Classifying one row, a thousand and a million through each interface, with a large tree and with flat labels."""

import statistics
import tempfile
from pathlib import Path

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

from benchmarks.accuracy import trained
from benchmarks.common import DATA, command, markdown, timed
from sortal.tables import write_table

SIZES = (1, 1_000, 1_000_000)
TEXTS = {"purchases": "unlabelled/municipal_items.parquet", "foods": "foods/test.parquet"}


def median(times, work, *arguments, **options):
    return statistics.median(timed(work, *arguments, **options)[1] for _ in range(times))


def shown(seconds):
    return f"{seconds:.2f} s" if seconds > 0.1 else f"{seconds * 1e3:.2f} ms"


def interfaces(model, path, tables):
    kinds = {"list": lambda t: t["text"].to_pylist(), "pandas": pa.Table.to_pandas, "Polars": pl.from_arrow}
    for kind, convert in kinds.items():
        yield [
            f"Python, {kind}",
            *(shown(median(1 if len(t) > 1000 else 21, model.classify, convert(t))) for t in tables),
        ]
    for suffix in ("parquet", "csv", "jsonl", "xlsx"):
        given, out, times = path.with_name(f"in.{suffix}"), path.with_name(f"out.{suffix}"), []
        for table in tables:
            write_table(table, given)
            times.append(shown(command("classify", given, "-m", path, "-o", out)[0]))
        yield [f"Command, {suffix}", *times]


def details(model, path, table):
    texts = table["text"][:5000].to_pylist()
    words = sorted(
        {word for text in table["text"][:60_000].to_pylist() for word in text.lower().split() if word.isalpha()}
    )
    keywords = [" ".join(np.random.default_rng(n).choice(words[n % 7 :: 7], 1 + n % 2)) for n in range(10_000)]
    ruled = model.with_rules({"keyword": keywords, "code": [model.taxonomy.codes[-1].as_py()] * len(keywords)})
    plain, with_rules = (median(3, one.classify, table[:200_000], threads=1) for one in (model, ruled))
    return [
        f"{statistics.median(timed(model.ask, text)[1] for text in texts) * 1e6:.0f} µs",
        shown(statistics.median(command("ask", texts[0], "-m", path)[0] for _ in range(3))),
        f"{200_000 / plain:,.0f}",
        f"{with_rules / plain:.2f}x",
    ]


if __name__ == "__main__":
    small = []
    for name, file in TEXTS.items():
        texts = pq.read_table(DATA / file, columns=["text"])
        tables = [texts.take(np.random.default_rng(0).integers(len(texts), size=size)) for size in SIZES]
        with tempfile.TemporaryDirectory() as scratch:
            model, path = trained(name), Path(scratch, "model.sortal")
            model.save(path)
            markdown([name, *(f"{size:,} rows" for size in SIZES)], list(interfaces(model, path, tables)))
            small.append([name, *details(model, path, tables[-1])])
    markdown(["Model", "`Model.ask`", "`sortal ask`", "Rows/s on one core", "Time with 10,000 rules"], small)
    command("ask", "warm up")
    print(
        f"`sortal ask` on `hs`: {shown(command('ask', 'jelly beans')[0])}. `--help`: {shown(command('--help')[0])}.\n"
    )
