"""The first pass of training: texts are tokenised once, and shuffled into buckets that spill to disk."""

from collections.abc import Iterable, Iterator
from tempfile import SpooledTemporaryFile
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from sortal.core.cleaning import cleaned
from sortal.core.compiled import Array, kernel
from sortal.core.folds import assign_folds, held_keys
from sortal.core.key_table import KeyTable
from sortal.core.ragged import starts_of, take_lists
from sortal.core.threads import in_order
from sortal.core.tokeniser import Words, duplicate_keys, folding_table, split_words, uniform

_BUCKET_ROWS = 1 << 17
_MOST_HELD_TEXTS = 20_000
_BYTES_PER_WORD = 600  # Of the memory budget, for each distinct word with its subwords, bigrams and weights.
ROW = np.dtype(
    [("node", np.int32), ("weight", np.float32), ("length", np.int16), ("fold", np.int8), ("source", np.int8)]
)
Handle = Array | tuple[int, int, np.dtype[Any]]  # An array in memory, or its offset, length and type in a file.


class Examples(NamedTuple):
    """A batch of texts with their nodes. Node -1 is for texts that must get no code."""

    texts: pa.Array
    nodes: Array
    weight: float | Array = 1.0
    held_share: float = 0.0  # The share of these rows in each fold that can be held out.
    groups: Array | None = None  # Keys of rows that are held out together. Without them, near duplicates are.
    source: int = 0  # 0 for real rows; 1 and up for each other source, such as a catalogue; -1 for no source.


class SpillStore:
    """Keeps arrays in memory up to a number of bytes, and the rest in an anonymous temporary file."""

    def __init__(self, in_memory: int) -> None:
        self._room = in_memory
        self._file = SpooledTemporaryFile(1)  # noqa: SIM115 - closed by close()

    def put(self, array: Array) -> Handle:
        if array.nbytes <= self._room:
            self._room -= array.nbytes
            return array
        offset = self._file.seek(0, 2)
        self._file.write(array.view(np.uint8).data)
        return offset, len(array), array.dtype

    def get(self, handle: Handle) -> Array:
        if not isinstance(handle, tuple):
            return handle
        array = np.empty(handle[1], handle[2])
        self._file.seek(handle[0])
        self._file.readinto(array.view(np.uint8).data)
        return array

    def close(self) -> None:
        self._file.close()


class Corpus:
    """Rows of word ids. The order of the input does not matter: a seeded draw sends each row to its bucket."""

    def __init__(self, expected_rows: int, folds: int, seed: int, memory: int) -> None:
        self.rows = self.length = 0  # `length` counts words.
        self.real_rows = self.real_length = 0  # The same, of source 0.
        self.table = KeyTable()
        self.counts = np.zeros(0, np.int32)
        self._expected, self._folds, self.seed = max(expected_rows, 1), folds, seed
        self._most_words = memory // _BYTES_PER_WORD
        self._spill = SpillStore(memory // 32)
        self._buckets: list[list[tuple[Handle, Handle]]] = [[] for _ in range(-(-self._expected // _BUCKET_ROWS))]
        self._new_words: list[Words] = [split_words("", folding_table())]
        self._held: list[pa.Table] = []

    def read(self, batches: Iterable[Examples], threads: int | None) -> None:
        for words, rows, held in in_order(self._tokenise, batches, threads):
            self._add(words, rows)
            if held is not None:
                self._held.append(held)

    def vocabulary(self) -> Words:
        """The distinct words, in the order of their ids."""
        parts = self._new_words
        lengths = np.concatenate([np.diff(part.letter_starts) for part in parts])
        fields = zip(*((part.hashes, part.shapes, part.letters) for part in parts), strict=True)
        hashes, shapes, letters = map(np.concatenate, fields)
        return Words(np.array([0, len(hashes)]), hashes, shapes, starts_of(lengths), letters)

    def held_texts(self, fold: int) -> tuple[pa.Array, Array]:
        """The texts and nodes of a fold, or a random sample of them."""
        if not self._held:
            return pa.array([], pa.large_string()), np.empty(0, np.int32)
        held = pa.concat_tables(self._held)
        rows = np.flatnonzero(held["fold"].to_numpy() == fold)
        held = held.take(np.random.default_rng(self.seed).permutation(rows)[:_MOST_HELD_TEXTS])
        return held["text"].combine_chunks(), held["node"].to_numpy().astype(np.int32)

    def drain(self) -> Iterator[tuple[Array, Array]]:
        """Each bucket's rows and word ids. This empties the corpus."""
        try:
            while self._buckets:
                if handles := self._buckets.pop():
                    rows, ids = (
                        np.concatenate([self._spill.get(t) for t in part]) for part in zip(*handles, strict=True)
                    )
                    yield rows, ids
        finally:
            self._spill.close()

    def _tokenise(self, examples: Examples) -> tuple[Words, Array, pa.Table | None]:
        words = split_words(cleaned(examples.texts), folding_table())
        rows = np.zeros(len(examples.nodes), ROW)
        rows["node"], rows["weight"], rows["length"] = examples.nodes, examples.weight, np.diff(words.row_starts)
        rows["source"] = examples.source
        if not examples.held_share:
            return words, rows, None
        keys = held_keys(duplicate_keys(words), examples.groups)
        folds = assign_folds(keys, self._folds, self.seed, examples.held_share)
        held = np.flatnonzero((folds > 0) & (rows["length"] > 0))
        rows["fold"][held] = folds[held]
        columns = {"text": examples.texts.take(held).cast(pa.large_string())}
        return words, rows, pa.table(columns | {name: rows[name][held] for name in ("node", "fold")})

    def _add(self, words: Words, rows: Array) -> None:
        # The vocabulary's limit rises with the rows read, so that a sorted file's last classes get words too.
        read = min(1.0, 0.1 + (self.rows + len(rows)) / self._expected)
        ids, fresh = self.table.add(words.hashes, int(self._most_words * read))
        real = rows["length"][rows["source"] == 0]
        self.real_rows, self.real_length = self.real_rows + len(real), self.real_length + int(real.sum())
        self._new_words.append(words.take(fresh))
        self.counts = add_counts(self.counts, ids, self.table.size)
        buckets = (uniform(np.arange(self.rows, self.rows + len(rows)), self.seed + 1) * len(self._buckets)).astype(
            np.uint16
        )
        order = np.argsort(buckets, kind="stable")
        starts, ids = take_lists(words.row_starts, ids, order)
        self.rows, self.length, rows = self.rows + len(rows), self.length + len(ids), rows.take(order)
        bounds = starts_of(np.bincount(buckets, minlength=len(self._buckets)))
        for bucket, first, end in zip(self._buckets, bounds[:-1], bounds[1:], strict=True):
            if end > first:
                bucket.append((self._spill.put(rows[first:end]), self._spill.put(ids[starts[first] : starts[end]])))


def add_counts(counts: Array, ids: Array, size: int) -> Array:
    """The counts with these ids added, grown to hold at least `size`."""
    if size > len(counts):
        counts = np.concatenate([counts, np.zeros(2 * size - len(counts), np.int32)])
    _count(counts, ids)
    return counts


@kernel
def _count(counts: Array, ids: Array) -> None:
    for i in range(len(ids)):
        if ids[i] >= 0:
            counts[ids[i]] += 1
