"""Finds the same row in two runs, whatever the order of the rows and the format of the files."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from sortal.core import Array
from sortal.errors import InputError
from sortal.reporting.columns import row_hashes
from sortal.reporting.spending.rows import Spending
from sortal.tables import Source
from sortal.tables.cells import decoded, is_text
from sortal.tables.names import key

_MIXER = np.int64(-0x61C8864680B583EB)  # An odd number with well-mixed bits, to join a hash and a number.


class CodedRun(NamedTuple):
    """The items of one run: their row numbers, and for each its category, money in units, and coder."""

    spending: Spending
    numbers: Array
    categories: Array
    units: Array
    coders: Array


class Pairs(NamedTuple):
    """Positions in the old run and in the new of the rows that both have, and the columns that identified them."""

    old: Array
    new: Array
    columns: list[str]


def pair_rows(old: CodedRun, new: CodedRun) -> Pairs:
    """Rows are the same if all their own cells are equal, or else if their ids are. Equal rows pair in order."""
    runs, ids = (old, new), new.spending.scan.repeats.ids
    if ids and not all(map(old.spending.source.find, ids)):
        ids = []
    shared = _comparable_columns(old.spending, new.spending)
    if not (ids or shared):
        raise InputError("The two tables share no column by which to tell their rows apart. Name one with `ids=`.")
    keys = []
    if not new.spending.request.ids:
        keys.append([_hashes(run, shared) * _MIXER + run.units for run in runs])
    if ids:
        keys.append([_hashes(run, ids) for run in runs])
    elif (loose_id := new.spending.scan.repeats.loose_id) in shared:
        # Such an id may be a product's, or a line number. It names a row only with the text, and if it is unique.
        with_text = [str(loose_id), *(name for name in new.spending.request.text if name in shared)]
        hashes = [_hashes(run, with_text) for run in runs]
        if all(len(np.unique(some)) == len(some) for some in hashes):
            keys, ids = [*keys, hashes], with_text

    pairs = Pairs(*_paired(runs, keys), ids or shared)
    text = [name for name in new.spending.request.text if name in shared]
    fewer_rows = min(len(old.numbers), len(new.numbers))
    if text and not new.spending.request.ids and 2 * len(pairs.old) < fewer_rows:
        # A spreadsheet may have rewritten a whole column, such as the dates. Then pair by text and money.
        by_text = Pairs(*_paired(runs, [*keys, [_hashes(run, text) * _MIXER + run.units for run in runs]]), text)
        return by_text if 2 * (len(by_text.old) - len(pairs.old)) > fewer_rows else pairs
    return pairs


def _paired(runs: tuple[CodedRun, CodedRun], keys: list[list[Array]]) -> tuple[Array, Array]:
    """Pair rows by the first key, then those that are left by the next. Each key has an array for each run."""
    free = [np.arange(len(run.numbers)) for run in runs]
    paired: list[list[Array]] = [[], []]
    for hashes in keys:
        # Among equal rows, those that kept their category pair first, so that no move is made up.
        for own in ([some * _MIXER + run.categories for some, run in zip(hashes, runs, strict=True)], hashes):
            for side, found in enumerate(_equal_keys(own[0][free[0]], own[1][free[1]])):
                paired[side].append(free[side][found])
                free[side] = np.delete(free[side], found)
    return np.concatenate(paired[0]), np.concatenate(paired[1])


def _comparable_columns(old: Spending, new: Spending) -> list[str]:
    """The user's columns that both have, less the money, the labels, and any that only one file holds as text."""
    changing = [*(new.money.columns if new.money else ()), new.request.label, new.source.find("label")]
    columns, old_names = [], {key(name): name for name in old.source.schema.names}
    for name in new.source.schema.names:
        if key(name).startswith("sortal ") or name in changing or key(name) not in old_names:
            continue
        if (
            _is_spelt_out(old.source, old_names[key(name)]) == _is_spelt_out(new.source, name)
            or name in new.request.text
        ):
            columns.append(name)
    return columns


def _is_spelt_out(source: Source, column: str) -> bool:
    """Whether a column reads the same in every format, as text and whole numbers do, and dates and decimals do not."""
    kind = decoded(pa.nulls(0, source.schema.field(column).type)).type
    return bool(is_text(kind) or pa.types.is_integer(kind))


def _hashes(run: CodedRun, columns: Sequence[str]) -> Array:
    source = run.spending.source
    if not columns:
        return np.zeros(len(run.numbers), np.int64)
    own = [source.column(name, name) for name in columns]
    return np.asarray(np.concatenate([row_hashes(batch, own) for batch in source.batches(own)])[run.numbers])


def _equal_keys(old: Array, new: Array) -> tuple[Array, Array]:
    """Pair the first old position of each key with its first new one, the second with the second, and so on."""
    old_order, new_order = np.argsort(old, kind="stable"), np.argsort(new, kind="stable")
    old, new = old[old_order], new[new_order]
    places = np.searchsorted(new, old) + np.arange(len(old)) - np.searchsorted(old, old)
    found = places < np.searchsorted(new, old, "right")
    return old_order[found], new_order[places[found]]
