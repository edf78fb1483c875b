"""`sortal cluster` beside k-means++ on TF-IDF: agreement with the true classes, time and memory."""

import tempfile
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from sklearn.metrics import adjusted_mutual_info_score

from benchmarks.common import DATA, command, markdown, timed
from sortal.baselines.grouping import k_means
from sortal.clustering import find_clusters

K = 300
SETS = [("purchases", "class", K), ("foods", "label", K), ("offers", "label", K), ("banking77", "label", 77)]


def distinct(path, label):
    """Each distinct text, with the class of its first row."""
    rows = pq.read_table(path).group_by("text", use_threads=False).aggregate([(label, "first")])
    return rows["text"], rows[f"{label}_first"].combine_chunks().dictionary_encode().indices.to_numpy()


def agreement():
    rows = []
    for name, label, k in SETS:
        texts, classes = distinct(DATA / name / "test.parquet", label)
        ours, free = find_clusters(texts, k), find_clusters(texts)
        groupings = k_means(texts.to_pylist(), k), ours.labels, free.labels
        peer, given, chosen = (f"{adjusted_mutual_info_score(classes, labels):.3f}" for labels in groupings)
        rows.append([name, f"{len(texts):,}", k, peer, given, f"{ours.left_out / len(texts):.1%}", chosen, len(free)])
    print("Adjusted mutual information with the class. The rows that are left out count as one group.\n")
    markdown(
        ["Test set", "Distinct texts", "k", "k-means++", "Sortal", "Left out", "Sortal, no k", "Its clusters"], rows
    )


def drawn(paths, rows):
    """Distinct texts, at random."""
    texts = pa.concat_tables(pq.read_table(DATA / path, columns=["text"]) for path in paths)["text"].unique()
    return texts.take(np.random.default_rng(0).permutation(len(texts))[:rows])


def speed():
    texts = drawn(["foods/train.parquet"], 100_000)
    find_clusters(texts[:1000], K)  # Loads the compiled code.
    ours, peer = timed(find_clusters, texts, K, threads=1)[1], timed(k_means, texts.to_pylist(), K)[1]
    print(f"Time from texts to clusters on foods, k = {K}. Sortal has one thread, and also names them.\n")
    row = [f"{len(texts):,}", f"{peer:.1f} s", f"{ours:.1f} s", f"{peer / ours:.0f}x"]
    markdown(["Distinct texts", "k-means++", "Sortal", "Ratio"], [row])


def scale():
    texts, rows = drawn([f"barcodes/train-{part}.parquet" for part in range(3)], 1_000_000), []
    with tempfile.TemporaryDirectory() as folder:
        given, result = Path(folder, "items.parquet"), Path(folder, "clustered.parquet")
        pq.write_table(pa.table({"text": texts}), given)
        for options in (["-k", K], []):
            seconds, peak = command("cluster", given, "-o", result, *options)
            rows.append([f"{len(texts):,}", K if options else "not given", f"{seconds:.1f} s", f"{peak:.2f} GB"])
    print("The whole command, on barcodes.\n")
    markdown(["Distinct texts", "k", "Time", "Peak memory"], rows)


if __name__ == "__main__":
    agreement()
    speed()
    scale()
