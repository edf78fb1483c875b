"""`match`: how often it is right, with and without the right item in the catalogue; and its speed beside its peers.

The peers need `pip install sparse_dot_topn bm25s`. `--tuning` reports on the half that the weights were fitted to.
"""

import random
import sys
import tempfile
import zlib
from collections import Counter
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

import sortal
from benchmarks.common import DATA, command, markdown, timed
from sortal.matching import Catalogue

CATALOGUE = DATA / "purchases/catalogue.parquet"
SETS = {
    "catmat_queries": (CATALOGUE, DATA / "matching/catmat_queries.parquet"),
    "electronics": (DATA / "matching/electronics_catalogue.parquet", DATA / "matching/electronics_queries.parquet"),
}
ROWS, PEER_ROWS = 1_000_000, 2000


def real_sets(tuning):
    """Each set's catalogue, and one half of its queries with their right codes."""
    return {
        name: (
            pq.read_table(catalogue, columns=["code", "text"]),
            [
                (row["text"], set(row["item"].split("|")))
                for row in pq.read_table(queries).to_pylist()
                if (zlib.crc32(row["text"].lower().encode()) % 100 < 50) == tuning
            ],
        )
        for name, (catalogue, queries) in SETS.items()
    }


class Cosine:
    """Exact top-1 cosine of TF-IDF, by sparse_dot_topn."""

    def __init__(self, texts, **options):
        from sklearn.feature_extraction.text import TfidfVectorizer

        self.vectoriser = TfidfVectorizer(strip_accents="unicode", sublinear_tf=True, dtype=np.float32, **options)
        self.items = self.vectoriser.fit_transform(texts).T.tocsr()

    def __call__(self, texts):
        from sparse_dot_topn import sp_matmul_topn

        return sp_matmul_topn(self.vectoriser.transform(texts), self.items, 1, n_threads=2).argmax(axis=1).A1


class Bm25:
    def __init__(self, texts):
        import bm25s

        self.tokenise, self.index = bm25s.tokenize, bm25s.BM25(backend="numba")
        self.index.index(self.tokenise(texts, stopwords=None, show_progress=False), show_progress=False)

    def __call__(self, texts):
        tokens = self.tokenise(texts, stopwords=None, show_progress=False, return_ids=False)
        return self.index.retrieve(tokens, k=1, n_threads=2, show_progress=False).documents[:, 0]


WORDS = {"token_pattern": r"[^\W\d]+|\d+(?:[.,]\d+)*"}


def share(flags):
    return f"{100 * np.mean(flags):.1f}"


def calibration_error(confidences, right):
    bins = np.minimum(confidences * 10, 9).astype(int)
    return f"{np.abs(np.bincount(bins, confidences - right)).sum() / len(right):.3f}"


def matched(queries, catalogue):
    found = sortal.match([text for text, _ in queries], catalogue)
    guesses = found["sortal_item_guess"].to_pylist()
    right = np.array([guess in items for guess, (_, items) in zip(guesses, queries, strict=True)])
    return right, found["sortal_item"].is_valid().to_numpy(), found["sortal_item_confidence"].to_numpy()


def without(items, codes):
    """A catalogue without some items, and without the entries that repeat their words and quantities."""
    kept = ~np.isin(items.products, items.products[np.asarray(pc.is_in(items.codes, codes))])
    return pa.table({"code": items.codes, "text": items.texts}).filter(kept)


def accuracy(name, catalogue, queries):
    items = Catalogue.read(catalogue)
    right, sure, confidences = matched(queries, items)
    wanted = pa.array(set().union(*(codes for _, codes in queries)))
    _, still_sure, _ = matched(queries, without(items, wanted))
    options = WORDS if name == "catmat_queries" else {"analyzer": "char_wb", "ngram_range": (3, 3)}
    nearest = catalogue["code"].take(Cosine(catalogue["text"].to_pylist(), **options)([text for text, _ in queries]))
    peer = [code in codes for code, (_, codes) in zip(nearest.to_pylist(), queries, strict=True)]
    figures = map(share, (peer, right, sure, right[sure], still_sure))
    return [name, len(queries), *figures, calibration_error(confidences, right)]


def grouping(name, catalogue, queries):
    """With no catalogue: the queries and their items' texts in one table, judged by the pairs that share a key."""
    texts = dict(zip(*catalogue.to_pydict().values(), strict=True))
    rows = [(text, min(items)) for text, items in queries]
    rows += [(texts[item], item) for item in sorted({item for _, item in rows})]
    keys, items = sortal.match([text for text, _ in rows])["sortal_item"].to_pylist(), [item for _, item in rows]
    both, found, true = (
        sum(count * (count - 1) / 2 for count in Counter(values).values())
        for values in (zip(keys, items, strict=True), keys, items)
    )
    return [name, len(rows), share(both / found), share(both / true)]


def many_texts(rows):
    """Towns' texts, as they are; and the same with a word moved and a lot's number, so that nearly all differ."""
    real, draw = pq.read_table(DATA / "unlabelled/municipal_items.parquet")["text"].to_pylist(), random.Random(0)
    repeated, distinct = draw.choices(real, k=rows), []
    for text in repeated:
        words = text.split(" ")
        words.append(words.pop(draw.randrange(len(words))))
        distinct.append(f"{' '.join(words)} lote {draw.randrange(5000)}")
    return {"drawn from towns' rows": repeated, "nearly all distinct": distinct}


def speed(rows):
    """The peers match a sample, and their time for it is scaled up. Every time includes building the index."""
    items, table = pq.read_table(CATALOGUE)["text"].to_pylist(), []
    with tempfile.TemporaryDirectory() as folder:
        file, out = Path(folder, "rows.parquet"), Path(folder, "out.parquet")
        for name, texts in many_texts(rows).items():
            pq.write_table(pa.table({"text": texts}), file)
            seconds, memory = command("match", file, "--catalogue", CATALOGUE, "-o", out, "--threads", 2)
            table.append([f"Sortal, {name}", f"{seconds:.0f}", f"{memory:.2f}"])
    for name, make in (("sparse_dot_topn", lambda: Cosine(items, **WORDS)), ("bm25s", lambda: Bm25(items))):
        peer, building = timed(make)
        peer(texts[-10:])
        seconds = timed(peer, texts[:PEER_ROWS])[1]
        table.append([f"{name}, nearly all distinct", f"{building + seconds * rows / PEER_ROWS:.0f}", ""])
    markdown([f"{rows:,} rows against {len(items):,} items, two threads", "Seconds", "GB"], table)


if __name__ == "__main__":
    sets = real_sets(tuning="--tuning" in sys.argv)
    header = ["Set", "Queries", "TF-IDF right", "First guess right", "Committed", "Right when committed"]
    header += ["Committed with the items removed", "Calibration error"]
    markdown(header, [accuracy(name, *one) for name, one in sets.items()])
    header = ["With no catalogue", "Rows", "Pairs that are right", "Right pairs found"]
    markdown(header, [grouping(name, *one) for name, one in sets.items()])
    if "--tuning" not in sys.argv:
        speed(ROWS)
