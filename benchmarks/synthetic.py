"""Large synthetic inputs, made from `barcodes` by a seeded recombining of words within a class."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from benchmarks.common import DATA

_BATCH = 500_000
_NEW_WORDS = 0.1  # The share of rows that end in a made-up article number, so that the vocabulary keeps growing.


class Recombiner:
    """A new text is the first half of one real text and the second half of another of the same class."""

    def __init__(self, seed=0):
        real = pq.read_table(sorted((DATA / "barcodes").glob("train*.parquet")), columns=["text", "label"]).sort_by(
            "label"
        )
        encoded = real["label"].combine_chunks().cast(pa.string()).dictionary_encode()
        self.labels, self.sizes = encoded.dictionary, np.bincount(encoded.indices)
        self._starts, self._random = np.cumsum(self.sizes) - self.sizes, np.random.default_rng(seed)
        words = pc.utf8_split_whitespace(real["text"].combine_chunks().cast(pa.string()))
        bounds = words.offsets.to_numpy()
        halves = np.append(np.column_stack([bounds[:-1], (bounds[:-1] + bounds[1:] + 1) // 2]), bounds[-1])
        self._halves = pc.binary_join(pa.ListArray.from_arrays(halves.astype(np.int32), words.values), " ")

    def texts(self, classes):
        random, count = self._random, len(classes)
        first, second = self._starts[classes] + random.integers(self.sizes[classes], size=(2, count))
        numbers = pa.array(random.integers(10**8, size=count), mask=random.random(count) > _NEW_WORDS).cast(pa.string())
        return pc.binary_join_element_wise(
            self._halves.take(2 * first), self._halves.take(2 * second + 1), numbers, " ", null_handling="skip"
        )

    def write(self, path, rows, shares=None, wrong=0.0):
        """Write `text` and `label`, and `truth` if some are wrong. Classes come in `shares`, or their real ones."""
        shares = self.sizes / self.sizes.sum() if shares is None else shares
        schema = pa.schema((name, pa.string()) for name in ("text", "label", "truth")[: 3 if wrong else 2])
        with pq.ParquetWriter(path, schema) as writer:
            for start in range(0, rows, _BATCH):
                truths, others = self._random.choice(len(shares), (2, min(_BATCH, rows - start)), p=shares)
                given = np.where(self._random.random(len(truths)) < wrong, others, truths)
                columns = self.texts(truths), self.labels.take(given), self.labels.take(truths)
                writer.write_table(pa.table(columns[: len(schema)], schema=schema))
        return path

    def skewed(self, classes=120, rows=30_000_000, largest=4_000_000, smallest=1_000):
        """Shares for the commonest classes that fall from `largest` to `smallest` in so many rows."""
        curves = [
            largest * (smallest / largest) ** np.linspace(0, 1, classes) ** power for power in np.linspace(0.3, 2, 500)
        ]
        sizes, shares = min(curves, key=lambda curve: abs(curve.sum() - rows)), np.zeros(len(self.sizes))
        shares[np.argsort(-self.sizes)[:classes]] = sizes / sizes.sum()
        return shares
