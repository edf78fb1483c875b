"""CATMAT to HS and NCM headings, on 200 random leaves that are model-labelled: python -m benchmarks.crosswalk"""

import csv
from collections import defaultdict

import numpy as np

import sortal
from benchmarks.common import DATA, OWN_DATA, markdown

HEADING_LEVEL = 2


def true_headings():
    """By CATMAT code. Leaves whose name settles no heading are left out."""
    with (OWN_DATA / "crosswalk_labels.csv").open() as file:
        return {row["code"]: row["label"] for row in csv.DictReader(file) if row["label"]}


def figures(table, truths):
    matches = defaultdict(list)
    for row in table.drop_null().to_pylist():
        matches[row["from_code"]].append((row["to_code"].replace(".", ""), row["share"]))
    firsts = [(matches[code] or [("", 0)])[0] for code in truths]
    pairs = list(zip(firsts, truths.values(), strict=True))
    right, shares = np.array([found == truth for (found, _), truth in pairs]), np.array([s for _, s in firsts])
    chapter = np.mean([found[:2] == truth[:2] for (found, _), truth in pairs])
    among = np.mean([truth in dict(matches[code]) for code, truth in truths.items()])
    clear = shares >= 0.5
    return [f"{100 * x:.1f}" for x in (chapter, right.mean(), among, shares.mean(), clear.mean(), right[clear].mean())]


def main():
    truths, catmat = true_headings(), sortal.Taxonomy.read(DATA / "purchases" / "taxonomy.csv")
    targets = {"hs": sortal.load("hs"), "NCM": sortal.train(taxonomy=DATA / "official" / "ncm.json.gz")}
    catalogues = {"names": None, "names and catalogue": DATA / "purchases" / "catalogue.parquet"}
    rows = [
        [name, kind, *figures(sortal.crosswalk(catmat, target, catalogue=catalogue, level=HEADING_LEVEL), truths)]
        for name, target in targets.items()
        for kind, catalogue in catalogues.items()
    ]
    print(f"{len(truths)} of the 200 leaves have a heading. All figures are percentages.\n")
    header = ["To", "From", "Chapter", "Heading", "In the first 3", "Mean first share", "Share ≥ 0.5", "Right of those"]
    markdown(header, rows)


if __name__ == "__main__":
    main()
