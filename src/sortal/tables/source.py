"""A table that can be read in batches, any number of times, wherever it came from."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from itertools import accumulate, pairwise
from pathlib import Path
from typing import Any

import pyarrow as pa

from sortal.errors import InputError
from sortal.tables.cells import conformed, united
from sortal.tables.names import USUAL_NAMES, fold, key, listed
from sortal.tables.part import BATCH_ROWS, Part

Columns = str | Sequence[str] | None  # One column name, several or none.


class Source:
    """The rows of one or more files or of a frame. Made by `open_table`."""

    def __init__(
        self, parts: Sequence[Part], paths: Sequence[Path] = (), restore: Callable[[pa.Table], Any] | None = None
    ) -> None:
        self._parts = parts
        self._restore = restore
        self._renames = _shared_names(parts)
        self.paths = list(paths)
        self.name = parts[0].name + (f" and {len(parts) - 1:,} more" if len(parts) > 1 else "")
        self.dialect = parts[0].dialect
        self.headings: dict[str, str] = {}
        schemas = []
        for part, renames in zip(parts, self._renames, strict=True):
            schemas.append(pa.schema((renames[field.name], field.type) for field in part.schema))
            for own, heading in part.headings.items():
                self.headings.setdefault(renames[own], heading)
        self.schema = united(schemas)

    @cached_property
    def rows(self) -> int:
        """The exact number of rows. A text file is read through to count them."""
        return sum(part.rows for part in self._parts)

    def spans(self) -> list[slice]:
        """The rows that come from each file."""
        ends = list(accumulate(part.rows for part in self._parts))
        return [slice(start, end) for start, end in pairwise([0, *ends])]

    def batches(self, columns: Sequence[str] | None = None) -> Iterator[pa.RecordBatch]:
        """The rows in order, with all columns or the given ones. A table with no rows gives one empty batch."""
        schema = self.schema if columns is None else pa.schema(map(self.schema.field, dict.fromkeys(columns)))
        needed, empty = set(schema.names), True
        for part, renames in zip(self._parts, self._renames, strict=True):
            own = [name for name, shared in renames.items() if shared in needed] or list(renames)[:1]
            for table in part.tables(own):
                renamed = table.select(own).rename_columns([renames[name] for name in own])
                for batch in conformed(renamed, schema).to_batches(BATCH_ROWS):
                    if batch.num_rows:
                        empty = False
                        yield batch
        if empty:
            yield pa.RecordBatch.from_arrays([pa.nulls(0, kind) for kind in schema.types], schema=schema)

    def read(self, columns: Sequence[str] | None = None) -> pa.Table:
        """All rows at once."""
        return pa.Table.from_batches(list(self.batches(columns)))

    def find(self, role: str, given: str | None = None) -> str | None:
        """The column that was given, or else the one with a usual name for the role, if there is one."""
        for name in USUAL_NAMES.get(role, (role,)) if given is None else (given,):
            if (found := self._named(name, role)) is not None:
                return found
        if given is not None:
            raise self._missing(f"no column {given!r}", role if role != given or role in USUAL_NAMES else None)
        if role == "text" and len(self.schema) == 1:
            return str(self.schema.names[0])
        return None

    def first(self, names: Iterable[str]) -> str | None:
        """The first of some names or roles that the table has a column for."""
        return next(filter(None, map(self.find, names)), None)

    def column(self, role: str, given: str | None = None) -> str:
        """Like `find`, for a column that must be there."""
        found = self.find(role, given)
        if found is None:
            if role in USUAL_NAMES:
                raise self._missing(f"no {role} column", role)
            raise self._missing(f"no column {role!r}", None)
        return found

    def text_columns(self, given: str | Sequence[str] | None = None) -> list[str]:
        """The columns whose cells make up a row's text. Every file must have one of them."""
        columns = [self.column("text", name) for name in column_names(given)] or [self.column("text")]
        for part, renames in zip(self._parts, self._renames, strict=True):
            if not set(columns) & set(renames.values()):
                raise InputError(
                    f"{part.name} has no column {listed(columns)}, as the other files have. Its columns are "
                    f"{listed(part.schema.names)}. Give --text once for each name, or leave the file out."
                )
        return columns

    def where(self, row: int) -> str:
        """The place of a row, counted from zero, for a message: `items.csv, line 12`."""
        row = int(row)
        for part in self._parts[:-1]:
            if row < part.rows:
                return part.where(row)
            row -= part.rows
        return self._parts[-1].where(row)

    def give_back(self, table: pa.Table) -> Any:
        """A result as the kind of table that the user gave."""
        return self._restore(table) if self._restore else table

    def _named(self, name: str, role: str) -> str | None:
        for spelling in (str, fold, key):
            target = spelling(name)
            found = [own for own, heading in self.headings.items() if spelling(heading) == target]
            if len(found) > 1:
                raise InputError(
                    f"{self.name} has {len(found)} columns called {name!r}. Rename all but the one meant for {role}."
                )
            if found:
                return found[0]
        return name if name in self.headings else None

    def _missing(self, what: str, option: str | None) -> InputError:
        remedy = f" Name the right one with --{option}." if option else ""
        return InputError(f"{self.name} has {what}. Its columns are {listed(self.schema.names)}.{remedy}")


def column_names(given: str | Sequence[str] | None) -> list[str]:
    """One name, several or none, as a list."""
    return [given] if isinstance(given, str) else list(given or ())


def _shared_names(parts: Sequence[Part]) -> list[dict[str, str]]:
    """For each part, what its columns are called in the whole: `TEXT` in a later file joins `text` in the first."""
    first: dict[str, str] = {}
    renames = []
    for part in parts:
        own: dict[str, str] = {}
        taken = set(part.headings)
        for name in part.headings:
            shared = first.setdefault(fold(name), name)
            own[name] = name if shared in taken else shared
            taken.add(shared)
        renames.append(own)
    return renames
