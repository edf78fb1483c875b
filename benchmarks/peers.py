"""`sortal compare` on the shared sets: `python -m benchmarks.peers [CASE...] [--time-limit S] [--search-limit S]`.

A case is named like `offers:labels`; `offers` or `labels` alone picks all of its cases.
"""

import argparse

import sortal
from benchmarks.common import DATA, markdown
from sortal.reporting.compare.page import ComparisonView

BOTH, TRAIN, TEST = ("train", "test"), ("train",), ("test",)
FAST = ("sgd-modified-huber", "svm", "fasttext")
OFFERS = {"taxonomy": DATA / "offers" / "taxonomy.csv"}
# With thousands of leaves, the other methods fit in memory only at the level of classes.
PURCHASES = {"taxonomy": DATA / "purchases" / "taxonomy.csv", "level": 2}
CATALOGUE = {"catalogue": DATA / "purchases" / "catalogue.parquet"}

# Set, job, files, options, and the methods to run if not all.
CASES = [
    ("banking77", "labels", BOTH, {}, ()),
    ("offers", "labels", BOTH, OFFERS, ()),
    ("purchases", "labels", BOTH, PURCHASES | CATALOGUE | {"group": "buyer"}, FAST),
    ("foods", "labels", BOTH, {}, FAST),
    ("banking77", "no-labels", BOTH, {}, ()),
    ("offers", "no-labels", BOTH, OFFERS, ()),
    ("purchases", "no-labels", BOTH, PURCHASES | CATALOGUE, ()),
    ("banking77", "audit", TRAIN, {}, ()),
    ("offers", "audit", TRAIN, OFFERS, ()),
    ("noisy_news", "audit", ("rows",), {}, ()),
    ("banking77", "cluster", TEST, {}, ()),
    ("offers", "cluster", TEST, OFFERS, ()),
    ("purchases", "cluster", TEST, PURCHASES | {"k": 300}, ()),
]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*")
    parser.add_argument("--time-limit", type=float, default=900)
    parser.add_argument("--search-limit", type=float, default=900)
    parser.add_argument("--memory", default="12GB")
    parser.add_argument("--methods", nargs="+", help="in place of each case's own")
    given = parser.parse_args()
    limits = {"time_limit": given.time_limit, "search_limit": given.search_limit, "memory": given.memory}
    for name, job, files, options, methods in CASES:
        if given.cases and not {name, job, f"{name}:{job}"} & set(given.cases):
            continue
        paths = [DATA / name / f"{file}.parquet" for file in files]
        view = ComparisonView(sortal.compare(*paths, job=job, methods=given.methods or methods, **limits, **options))
        print(f"### {name}: {job}\n\n{view.conditions()}\n")
        headings, rows = view.table()
        settings = [view.setting(result["setting"]) for result in view.summary["methods"]]
        markdown([*headings, "Setting"], [[*row, setting] for row, setting in zip(rows, settings, strict=True)])
        print("".join(f"- {note}\n" for note in view.notes()), flush=True)


if __name__ == "__main__":
    main()
