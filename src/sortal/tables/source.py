"""A table that can be read in batches, any number of times, wherever it came from."""

import logging
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from itertools import accumulate, pairwise
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from sortal.errors import InputError
from sortal.tables.cells import conformed, is_text, strings_of, united
from sortal.tables.decimals import SharedMarks
from sortal.tables.names import fold, is_number, key, listed
from sortal.tables.part import BATCH_ROWS, Part
from sortal.tables.roles import LAST_RESORTS, NUMBER_ROLES, USUAL_NAMES, fitting, has_role, meanings

Columns = str | Sequence[str] | None  # One column name, several or none.
_SAMPLE_ROWS = 1000
_log = logging.getLogger("sortal")


class Source:
    """The rows of one or more files or of a frame. Made by `open_table`."""

    def __init__(
        self, parts: Sequence[Part], paths: Sequence[Path] = (), restore: Callable[[pa.Table], Any] | None = None
    ) -> None:
        self._parts = parts
        self._restore = restore
        self._renames = _shared_names(parts)
        self._marks = SharedMarks(parts, self._renames)
        self._said: set[str] = set()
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

    @property
    def is_workbook(self) -> bool:
        """Whether any of the rows come from a spreadsheet's own format."""
        return any(part.is_sheet for part in self._parts)

    @property
    def knows_rows(self) -> bool:
        """Whether `rows` can be had without reading the table through."""
        return all(part.knows_rows for part in self._parts)

    def spans(self) -> list[slice]:
        """The rows that come from each file."""
        ends = list(accumulate(part.rows for part in self._parts))
        return [slice(start, end) for start, end in pairwise([0, *ends])]

    def own_names(self, column: str) -> list[tuple[Part, str | None]]:
        """Each file, and what it calls a column, or None if it lacks it."""
        return [
            (part, next((own for own, shared in renames.items() if shared == column), None))
            for part, renames in zip(self._parts, self._renames, strict=True)
        ]

    @cached_property
    def stored_values(self) -> dict[str, dict[str, Any]]:
        """For each column of mixed types from a sheet, the number, date or boolean behind each of its texts."""
        stored: dict[str, dict[str, Any]] = {}
        for part, renames in zip(self._parts, self._renames, strict=True):
            for own, values in part.stored_values.items():
                stored.setdefault(renames[own], {}).update(values)
        return stored

    def batches(self, columns: Sequence[str] | None = None) -> Iterator[pa.RecordBatch]:
        """The rows in order, with all columns or the given ones. A table with no rows gives one empty batch."""
        schema = self.schema if columns is None else pa.schema(map(self.schema.field, dict.fromkeys(columns)))
        needed, empty = set(schema.names), True
        for part, renames in zip(self._parts, self._renames, strict=True):
            own = [name for name, shared in renames.items() if shared in needed] or list(renames)[:1]
            for table in part.tables(own):
                cells = [self._shared_cells(part, name, renames[name], table.column(name)) for name in own]
                renamed = pa.Table.from_arrays(cells, [renames[name] for name in own])
                for batch in conformed(renamed, schema).to_batches(BATCH_ROWS):
                    if batch.num_rows:
                        empty = False
                        yield batch
        self.say_passed_over()
        if empty:
            yield pa.RecordBatch.from_arrays([pa.nulls(0, kind) for kind in schema.types], schema=schema)

    def read(self, columns: Sequence[str] | None = None) -> pa.Table:
        """All rows at once."""
        return pa.Table.from_batches(list(self.batches(columns)))

    def find(self, role: str, given: str | None = None) -> str | None:
        """The column that was given, or else the likeliest for the role, if there is one.

        The roles are the keys of `USUAL_NAMES`. Any other word is looked for as a column's name.
        """
        if given is None:
            is_lone = role == "text" and len(self.schema) == 1 and not has_role(self.schema.names[0], *NUMBER_ROLES)
            return next(self._candidates(role), self.schema.names[0] if is_lone else None)
        if (found := self._named(given, role) or self._otherwise_named(given)) is None:
            raise self._missing(f"no column {given!r}", role if role != given or role in USUAL_NAMES else None)
        return found

    def candidates(self, role: str) -> list[str]:
        """Every column whose heading suits the role, likeliest first."""
        return list(dict.fromkeys(self._candidates(role)))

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

    def text_columns(self, given: Columns = None, label: str | None = None) -> list[str]:
        """The columns whose cells make up a row's text. Every file must have one, and `label` is never among them."""
        columns = [self.column("text", name) for name in column_names(given)] or [self._usual_text(label)]
        if label in columns:
            raise InputError(
                f"The column {label!r} of {self.name} cannot be both the text and the label. "
                "Name the descriptions with `text=` and the codes with `label=`."
            )
        for part, renames in zip(self._parts, self._renames, strict=True):
            if not set(columns) & set(renames.values()):
                raise InputError(
                    f"{part.name} has no column {listed(columns)}, as the other files have. Its columns are "
                    f"{listed(part.schema.names)}. Give each name with `text=`, or leave the file out."
                )
        self.say_columns(text=columns, label=label)
        return columns

    def say_columns(self, **roles: Columns) -> None:
        """Log which columns the run took, as in `say_columns(amount="Valor")`. Each role is said once."""
        new = {role: column_names(names) for role, names in roles.items() if names and role not in self._said}
        self._said.update(new)
        if new and (self.paths or len(self.schema) > 1):
            taken = (f"{listed(names)} as the {role.replace('_', ' ')}" for role, names in new.items())
            _log.info(f"{self.name}: took {', '.join(taken)}.")

    def say_passed_over(self) -> None:
        """Log, once, how many lines were no rows and why. A text file knows this only after it has been read."""
        passed = sum((part.passed_over for part in self._parts), Counter[str]())
        if passed and "passed over" not in self._said:
            self._said.add("passed over")
            reasons = ", ".join(f"{count:,} {reason}" for reason, count in passed.items())
            _log.info(f"{self.name}: passed over {passed.total():,} line{'s' * (passed.total() > 1)} ({reasons}).")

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

    def _shared_cells(self, part: Part, own: str, shared: str, cells: pa.ChunkedArray) -> Any:
        joins_text = len(self._parts) > 1 and is_text(self.schema.field(shared).type)
        return self._marks.rewritten(part, own, shared, cells) if joins_text else cells

    def _candidates(self, role: str) -> Iterator[str]:
        yield from filter(None, (self._named(name, role) for name in USUAL_NAMES.get(role, (role,))))
        yield from fitting(role, self.headings)
        yield from filter(None, (self._named(name, role) for name in LAST_RESORTS.get(role, ())))

    def _usual_text(self, label: str | None) -> str:
        """The column that is headed like a text, or else the only one that holds words and has no other role."""
        if (found := self.find("text")) not in (None, label):
            return str(found)
        others = (*NUMBER_ROLES, "label", "unit", "buyer", "supplier", "date")
        free = [name for name in self.headings if name != label and not name.startswith("sortal_")]
        free = [name for name in free if not has_role(name, *others) and "code" not in meanings(name)]
        sample = next(self.batches(free)).slice(0, _SAMPLE_ROWS) if free else None
        wordy = [name for name in free if sample and _holds_words(sample.column(name))]
        # A number among the headings means that the first row is an item, which must not be lost as a header.
        if len(wordy) != 1 or any(map(is_number, self.headings.values())):
            raise self._missing("no text column", "text")
        return wordy[0]

    def _named(self, name: str, role: str) -> str | None:
        for spelling in (str, fold, key):
            target = spelling(name)
            found = [own for own, heading in self.headings.items() if spelling(heading) == target]
            if len(found) > 1 and role not in ("unit", "buyer", "supplier", "date"):
                raise InputError(
                    f"{self.name} has {len(found)} columns called {name!r}. Rename all but the one meant for {role}."
                )
            if found:
                return found[0]
        return name if name in self.headings else None

    def _otherwise_named(self, name: str) -> str | None:
        """The only column that has this name in one row of a two-row header."""
        found = {
            renames[own]
            for part, renames in zip(self._parts, self._renames, strict=True)
            for own, others in part.other_names.items()
            if key(name) in map(key, others)
        }
        return found.pop() if len(found) == 1 else None

    def _missing(self, what: str, option: str | None) -> InputError:
        remedy = f" Name the right one with `{option.replace('-', '_')}=`." if option else ""
        return InputError(f"{self.name} has {what}. Its columns are {listed(self.schema.names)}.{remedy}")


def column_names(given: str | Sequence[str] | None) -> list[str]:
    """One name, several or none, as a list."""
    return [given] if isinstance(given, str) else list(given or ())


def _holds_words(column: pa.Array) -> bool:
    """Whether most filled cells have a word of three letters or more. `SKU12` is no word."""
    cells = strings_of(column)
    words = pc.match_substring_regex(cells, r"(?:^|[^\pL\d])\pL{3,}(?:$|[^\pL\d])").true_count
    return not pa.types.is_boolean(column.type) and bool(2 * words > pc.match_substring_regex(cells, r"\S").true_count)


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
