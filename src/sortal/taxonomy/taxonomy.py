"""`Taxonomy`: a tree of codes, with everything that the rest of Sortal asks of one."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cache, cached_property, partial
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from sortal.errors import InputError
from sortal.tables import ReadOptions, codes_of
from sortal.taxonomy import examples
from sortal.taxonomy.arrays import Arrays, is_filled, pack_strings, unpack_shape, unpack_strings
from sortal.taxonomy.labels import LabelResolver, unmatched_error
from sortal.taxonomy.lookup import LabelLookup
from sortal.taxonomy.lost_letters import with_lost_letters
from sortal.taxonomy.readers import read_rows
from sortal.taxonomy.residuals import default_leaves, with_paths
from sortal.taxonomy.rows import NodeRows, arrange, concatenate
from sortal.taxonomy.schemes import Scheme, index, scheme_of
from sortal.taxonomy.schemes.hs import hs_file, hs_rows
from sortal.taxonomy.tree import Nodes, Tree, strings


class TreeChanges(NamedTuple):
    """The codes by which one edition of a taxonomy differs from an earlier one. `moved` have another parent."""

    added: list[str]
    retired: list[str]
    moved: list[str]


class Taxonomy(Tree):
    """An immutable tree of coded, named nodes. Make one with `read`, `hs`, `flat` or `from_rows`."""

    @staticmethod
    def read(source: Any, options: ReadOptions = ReadOptions(), beside: Sequence[Any] = ()) -> "Taxonomy":  # noqa: B008
        """Read "hs", a file, a data frame, or a list of files to merge. A `Taxonomy` comes back as it is.

        `beside` holds the other inputs that share these options. If one is a workbook, `options.sheet` is meant
        for it, and the taxonomy's own sheet can be named after the file, as in "tree.xlsx#Main".
        """
        if isinstance(source, Taxonomy):
            return source
        if isinstance(source, str) and source == "hs":
            return Taxonomy.hs()
        rows = read_rows(source, options, beside)
        return Taxonomy(*arrange(replace(rows, names=with_lost_letters(rows.names))))

    @staticmethod
    @cache
    def hs() -> "Taxonomy":
        """The Harmonized System, 2022 edition: chapters, headings and subheadings."""
        return Taxonomy(*arrange(hs_rows()))

    @staticmethod
    def flat(labels: Iterable[str] | pa.Array) -> "Taxonomy":
        """One level, in which each distinct label is both a code and a name."""
        return Taxonomy(*arrange(NodeRows.of(_distinct(labels))))

    @staticmethod
    def from_rows(codes: Any, parents: Any, names: Any) -> "Taxonomy":
        """A tree from three lists or arrays, in any order. A top-level node's parent is empty or None."""
        return Taxonomy(*arrange(NodeRows.of(codes, parents, names)))

    @staticmethod
    def from_arrays(arrays: Arrays) -> "Taxonomy":
        """The tree that `to_arrays` stored, checked and sharing the arrays' memory."""
        codes, parents = unpack_shape(arrays)
        names, synonyms, titles = (unpack_strings(name, arrays, len(codes)) for name in ("names", "synonyms", "titles"))
        taxonomy = Taxonomy(codes, names, parents, synonyms)
        taxonomy._titles = titles
        return taxonomy

    def to_arrays(self) -> dict[str, NDArray[Any]]:
        """The tree as one-dimensional arrays of int32 and uint8."""
        arrays: dict[str, NDArray[Any]] = {"parents": self.parents}
        texts = {"codes": self.codes, "names": self.names, "synonyms": self.synonyms, "titles": self._titles}
        for name, values in texts.items():
            arrays |= pack_strings(name, values)
        return arrays

    def to_table(self) -> pa.Table:
        """Columns `code`, `parent` (null at the top) and `name`, in node order."""
        return pa.table({"code": self.codes, "parent": self.parent_codes(), "name": self.names})

    def with_labels(self, labels: Iterable[str] | pa.Array) -> "Taxonomy":
        """A copy with a top-level node for each label that is not yet a code. Node numbers may change."""
        distinct = _distinct(labels)
        new = distinct.filter(pc.invert(pc.is_in(distinct, self.codes)))
        return Taxonomy(*arrange(concatenate([NodeRows.of_tree(self), NodeRows.of(new)]))) if len(new) else self

    def changes_from(self, old: "Taxonomy") -> TreeChanges:
        """What was added, retired and moved since an earlier edition."""
        before = pc.index_in(self.codes, value_set=old.codes)
        moved = pc.not_equal(self.parent_codes().fill_null(""), old.parent_codes().fill_null("").take(before))
        return TreeChanges(
            added=self.codes.filter(before.is_null()).to_pylist(),
            retired=old.codes.filter(pc.invert(pc.is_in(old.codes, self.codes))).to_pylist(),
            moved=self.codes.filter(moved).to_pylist(),
        )

    def names_in(self, language: str | None) -> pa.Array:
        """The names to show. One that says nothing alone, such as "Outros", comes after its path."""
        return self._portuguese_names_with_paths if _is_portuguese(language) else self._names_with_paths

    def own_names_in(self, language: str | None) -> pa.Array:
        """The names without paths: for "pt", short Portuguese ones where there are any."""
        return self._portuguese_names if _is_portuguese(language) else self.names

    def resolve(self, labels: pa.Array) -> Nodes:
        """The node of each label in a whole column, or -1. For a column that comes in batches, use `resolver`."""
        return self.resolver(labels)(labels)

    def resolver(self, distinct_labels: pa.Array) -> Callable[[pa.Array], Nodes]:
        """A `resolve` that reads every batch in the one way that the whole column's labels settle."""
        return LabelResolver(self._lookup, self.scheme, distinct_labels)

    def unmatched_error(self, counts: Mapping[str, int], where: str) -> InputError:
        """The error to raise for labels that match no node, given the number of rows that has each."""
        return unmatched_error(self, self._lookup, counts, where)

    def examples(self) -> pa.Table:
        """Training texts: columns `text`, `node` and `kind`, which is "name", "synonym" or "index"."""
        return examples.examples(self, self.scheme)

    def everyday_names(self) -> pa.Table:
        """The synonyms and index entries among the examples: columns `text` and `node`."""
        return pa.concat_tables([examples.synonyms(self), examples.indexed(self.scheme)]).combine_chunks()

    def outside(self) -> list[str]:
        """Texts that must get no code: those that name nothing and, for a tariff, services."""
        return self.scheme.outside()

    def descriptions(self) -> pa.Table:
        """Realistic labelled lines to calibrate on: columns `text` and `node`. Only a tariff has any."""
        return examples.descriptions(self.scheme)

    @staticmethod
    def data_digest() -> str:
        """A fingerprint of the shipped data, which changes whenever a model built from it would."""
        return index.digest(str(hs_file().stat().st_size))

    @cached_property
    def scheme(self) -> Scheme:
        """What is particular to the official classification that the codes follow, if they follow one."""
        return scheme_of(self)

    @cached_property
    def default_leaves(self) -> Nodes:
        """For each node, the leaf to guess when a text says no more: the residual "Other", or else the first."""
        return default_leaves(self)

    @cached_property
    def _names_with_paths(self) -> pa.Array:
        return with_paths(self, self.names)

    @cached_property
    def _portuguese_names_with_paths(self) -> pa.Array:
        return with_paths(self, self._portuguese_names)

    @cached_property
    def _titles(self) -> pa.Array:
        return strings(self.scheme.portuguese_titles())

    @cached_property
    def _portuguese_names(self) -> pa.Array:
        return pc.if_else(is_filled(self._titles), self._titles, self.names)

    @cached_property
    def _lookup(self) -> LabelLookup:
        return LabelLookup(self, self.scheme, partial(self.own_names_in, "pt"))


def _is_portuguese(language: str | None) -> bool:
    return (language or "").lower().startswith("pt")


def _distinct(labels: Iterable[str] | pa.Array) -> pa.Array:
    is_arrow = isinstance(labels, pa.Array | pa.ChunkedArray)
    return codes_of(labels if is_arrow else strings(list(labels))).unique().drop_null()
