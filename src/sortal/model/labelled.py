"""Tables of texts and labels, read as examples for the learner."""

import re
import zlib
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from itertools import compress
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sortal.core import Array
from sortal.errors import InputError
from sortal.scorers.sparse import Examples
from sortal.tables import ReadOptions, codes_of, column_names, open_table, texts_of
from sortal.tables.totals import has_words, total_cells
from sortal.taxonomy import Taxonomy

_OLD_COLUMNS, _NEW_COLUMNS = ("from", "old", "de", "antigo"), ("to", "new", "para", "novo")


class LabelMap:
    """Merges or renames classes: a table with the columns `from` and `to`, or of just two columns.

    Given a tree, the labels under a merged class follow it, unless they have lines of their own.
    """

    def __init__(self, data: Any, options: ReadOptions = ReadOptions(), tree: Taxonomy | None = None) -> None:  # noqa: B008
        if isinstance(data, dict) and all(isinstance(new, str | int) for new in data.values()):
            data = {"from": list(map(str, data)), "to": list(map(str, data.values()))}
        source = open_table(data, (*_OLD_COLUMNS, *_NEW_COLUMNS), ReadOptions(encoding=options.encoding))
        named = [source.first(names) for names in (_OLD_COLUMNS, _NEW_COLUMNS)]
        if not all(named) and len(source.schema) != 2:
            raise InputError(f"{source.name} needs the columns 'from' and 'to': the old label and the new one.")
        table, pairs = source.read(), dict[str, str]()
        columns = (codes_of(table[name]).to_pylist() for name in (named if all(named) else source.schema.names))
        for row, (old, new) in enumerate(zip(*columns, strict=True)):
            if (old is None) != (new is None) or (old and pairs.setdefault(old, new) != new):
                raise InputError(f"{source.where(row)}: give each old label exactly one new one.")
        self.name, self.pairs = source.name, pairs
        self._old, self._new = pa.array(list(pairs), pa.string()), pa.array(list(pairs.values()), pa.string())
        self._tree, self._followed = tree, self._lines_followed(tree) if tree else None

    def __call__(self, codes: pa.Array) -> pa.Array:
        """The codes, each mapped once."""
        lines = pc.index_in(codes, value_set=self._old)
        if self._tree and self._followed is not None:
            encoded = codes.dictionary_encode()
            followed = self._followed[self._tree.resolve(encoded.dictionary)]
            lines = pc.coalesce(lines, pa.array(followed, mask=followed < 0).take(encoded.indices))
        return pc.coalesce(self._new.take(lines), codes)

    def _lines_followed(self, tree: Taxonomy) -> Array | None:
        """For each node, the line of its nearest merged ancestor, or -1. None if no merged class has children."""
        old, followed = tree.resolve(self._old), np.full(len(tree) + 1, -1, np.int32)
        leaves_its_place = (old >= 0) & ~tree.contains(old, tree.resolve(self._new))
        for line in sorted(np.flatnonzero(leaves_its_place), key=old.__getitem__):  # A parent before its children.
            followed[old[line] + 1 : tree.ends[old[line]]] = line
        return followed if followed.max() >= 0 else None

    def check_spelling(self, labels: set[str]) -> None:
        """Refuse an old label that fits a table's only as a number, as when a spreadsheet saves `0401` as `401`."""
        unmapped = {int(label): label for label in labels - self.pairs.keys() if re.fullmatch(r"\d{1,18}", label)}
        for old in sorted(self.pairs.keys() - labels):
            if (number := re.fullmatch(r"([1-9]\d{0,17})(\.0+)?", old)) and (own := unmapped.get(int(number[1]))):
                raise InputError(
                    f"{self.name} has the old label {old!r}, where the table has {own!r}. Write it as the table does, "
                    "in a column formatted as text."
                )


class Labelled:
    """A table with a text and a label. Rows with no label are passed over."""

    def __init__(
        self,
        data: Any,
        text: str | Sequence[str] | None = None,
        label: str | None = None,
        group: str | None = None,
        options: ReadOptions = ReadOptions(),  # noqa: B008
        label_map: LabelMap | None = None,
    ) -> None:
        texts = column_names(text)
        self.source = open_table(data, [*(texts or ["text"]), label or "label"], options)
        self.label = self.source.column("label", label)
        self.text = self.source.text_columns(texts, self.label)
        self.group = self.source.column("group", group) if group else None
        self._map = label_map

    @classmethod
    def catalogue(
        cls,
        data: Any,
        text: str | Sequence[str] | None,
        label: str | None,
        options: ReadOptions,
        label_map: LabelMap | None = None,
    ) -> "Labelled":
        """A catalogue, whose columns have their usual names, or else those given for the labelled rows."""
        texts = column_names(text)
        source = open_table(
            data, ["text", "label", *texts, *filter(None, [label])], ReadOptions(encoding=options.encoding)
        )
        return cls(
            source, None if source.find("text") else texts, None if source.find("label") else label, label_map=label_map
        )

    @cached_property
    def counts(self) -> Counter[str | None]:
        """The rows that have each label, and under None those that have none."""
        counts: Counter[str | None] = Counter()
        written: set[str] = set()
        found = (batch.column(0) for batch in self.source.batches([self.label]))
        for tally in (pc.value_counts(c.dictionary_decode() if pa.types.is_dictionary(c.type) else c) for c in found):
            for label, rows in zip(self._codes(tally.field(0)).to_pylist(), tally.field(1).to_pylist(), strict=True):
                counts[label] += rows
            written.update(codes_of(tally.field(0)).drop_null().to_pylist() if self._map else ())
        if self._map:
            self._map.check_spelling(written)
        for word in self._total_words([label for label in counts if label]):
            counts[None] += counts.pop(word)
        return counts

    @property
    def labels(self) -> list[str]:
        return [label for label in self.counts if label is not None]

    @property
    def rows(self) -> int:
        """The rows that have a label."""
        return self.counts.total() - self.counts[None]

    def resolver(self, taxonomy: Taxonomy, strict: bool = True) -> Callable[[pa.RecordBatch], Array]:
        """Gives the nodes of a batch's labels, or -1. If `strict`, labels that match no node stop the run here."""
        labels = pa.array(self.labels, pa.string())
        resolve = taxonomy.resolver(labels)
        unmatched = {
            label: self.counts[label] for label, node in zip(self.labels, resolve(labels), strict=True) if node < 0
        }
        if unmatched and strict:
            raise taxonomy.unmatched_error(unmatched, self.source.name)

        def nodes_of(batch: pa.RecordBatch) -> Array:
            encoded = pc.dictionary_encode(batch.column(self.label))
            nodes = np.append(resolve(self._codes(encoded.dictionary)), np.int32(-1))
            found: Array = nodes[encoded.indices.cast(pa.int32()).fill_null(-1).to_numpy()]
            return found

        return nodes_of

    def examples(self, taxonomy: Taxonomy, held_share: float = 0.0, checked: bool = True) -> Iterator[Examples]:
        """The labelled rows in batches. A label that matches no node stops the run here, before any is read.

        `checked=False` skips the check that texts are valid UTF-8, which the tokeniser does not need.
        """
        nodes_of = self.resolver(taxonomy)

        def examples_of(batch: pa.RecordBatch) -> Examples:
            nodes = nodes_of(batch)
            if (nodes < 0).any():
                batch, nodes = batch.filter(pa.array(nodes >= 0)), nodes[nodes >= 0]
            groups = group_keys(batch.column(self.group)) if self.group else None
            return Examples(texts_of(batch, self.text, checked), nodes, 1.0, held_share, groups)

        return map(examples_of, self.source.batches([*self.text, self.label, *filter(None, [self.group])]))

    def read(self, taxonomy: Taxonomy) -> tuple[pa.Array, Array]:
        """All the labelled texts, and their nodes."""
        batches = list(self.examples(taxonomy))
        return pa.concat_arrays([batch.texts for batch in batches]), np.concatenate([batch.nodes for batch in batches])

    def _total_words(self, labels: list[str]) -> set[str]:
        """Labels such as `Total` that only rows with no description have. They are no class."""
        words = set(compress(labels, total_cells(pa.array(labels, pa.string()))))
        for batch in self.source.batches([*self.text, self.label]) if words else ():
            described = has_words(texts_of(batch, self.text, checked=False))
            words -= set(self._codes(batch.column(self.label).filter(described)).unique().to_pylist())
        return words

    def _codes(self, labels: pa.Array) -> pa.Array:
        return self._map(codes_of(labels)) if self._map else codes_of(labels)


def with_labels(texts: Any, labels: Sequence[Any] | None, text: str | Sequence[str] | None = None) -> Any:
    """A table of texts and their labels, where these are given apart."""
    if labels is None:
        return texts
    source, column = open_table(texts), texts_of(open_table(list(labels)).read(), ["text"])
    if source.rows != len(column):
        raise InputError(f"There are {source.rows:,} texts and {len(column):,} labels. Give one label for each text.")
    return source.read().select(source.text_columns(text)).append_column("label", column)


def group_keys(groups: pa.Array) -> Array:
    """A hash of each row's group, or 0 for a row that has none."""
    encoded = codes_of(groups).dictionary_encode()
    keys = np.array([*(zlib.crc32(name.encode()) + 1 for name in encoded.dictionary.to_pylist()), 0], np.uint64)
    found: Array = keys[encoded.indices.fill_null(-1).to_numpy()]
    return found
