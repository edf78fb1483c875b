"""Finds the rows of a checked sample in the table that is reported on, and corrects its totals by them."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sortal.core import Array
from sortal.errors import InputError
from sortal.evaluation import Checked
from sortal.reporting.columns import rows_at
from sortal.reporting.spending.cells import Columns, selected
from sortal.reporting.spending.estimates import CheckedAmounts, Estimates, Unchecked, corrected_totals
from sortal.reporting.spending.rows import Spending
from sortal.reporting.spending.set_aside import UNCODED
from sortal.tables import codes_of, texts_of

_LEAST_CHECKED_DEEP = 0.8  # A level gets estimates if this share of the true codes goes down to it, or is a leaf.
_REMEDY = "Draw the sample from this very table with `sortal sample`, and leave its other columns as they are."


def estimates_of(spending: Spending, checked: Checked) -> Estimates:
    """`spending` must have been given the sample's labels as its `more_codes`."""
    if spending.tree:
        checked.nodes(spending.tree)  # Refuses the labels of another taxonomy.
    numbers = _row_numbers(spending, checked)
    weights = (
        checked.weights
        if (checked.weights != 1).any()
        else np.full(len(numbers), (spending.scan.rows - len(spending.scan.totals.rows)) / len(numbers))
    )
    amounts, coded, true = np.zeros(len(numbers)), np.full(len(numbers), UNCODED), spending.more_lines
    negative = positive = largest = 0.0
    for rows in spending.counted_rows():  # A sampled row that is set aside keeps its amount of 0.
        values, here = _amounts(spending, rows), np.isin(numbers, rows["number"])
        places = np.searchsorted(rows["number"], numbers[here])
        amounts[here], coded[here] = values[places], rows["line"][places]
        others = np.delete(values, places)
        negative, positive = negative + others.clip(max=0).sum(), positive + others.clip(min=0).sum()
        largest = max(largest, np.abs(others).max(initial=0))

    outline, cells = spending.outline, selected(spending.cells, spending.cells["line"] >= 0)
    positions, nodes = outline.lineages(cells["line"])
    totals = np.bincount(nodes, _amounts(spending, cells)[positions], len(outline.codes))
    bounds = corrected_totals(
        outline, totals, CheckedAmounts(amounts, weights, coded, true), Unchecked(negative, positive, largest)
    )
    known = true[true >= 0]
    depths = np.where(outline.inner[known], outline.levels[known], outline.levels.max(initial=1))
    level = int(np.quantile(depths, 1 - _LEAST_CHECKED_DEEP, method="higher")) if len(known) else 0
    bounds = {name: np.where(outline.levels <= level, values, np.nan) for name, values in bounds.items()}
    return Estimates(
        bounds, level, len(numbers), checked.unfilled, bool((weights > 1).all()) and not checked.is_weighted
    )


def _amounts(spending: Spending, cells: Columns) -> Array:
    """Money, or rows where there is none."""
    return cells["units"] / spending.scan.scale if spending.money else cells["rows"].astype(np.float64)


def _row_numbers(spending: Spending, checked: Checked) -> Array:
    """Where the sample's rows are in the table: at their `sortal_row`, which must hold the same text."""
    source, text = spending.source, spending.request.text
    if checked.rows is None:
        return _rows_with_the_texts(spending, checked)
    numbers, order = checked.rows, np.argsort(checked.rows)
    if numbers.max() >= spending.scan.rows or len(np.unique(numbers)) < len(numbers):
        raise InputError(f"{checked.name} has a row twice, or rows that {source.name} does not have. {_REMEDY}")
    if text:
        found = pa.concat_arrays([texts_of(batch, text) for batch in rows_at(source, numbers[order], text)])
        same = (
            np.array(_letters(found).to_pylist(), object)
            == np.array(_letters(checked.texts).to_pylist(), object)[order]
        )
        if same.mean() < 0.9:  # A spreadsheet may have changed a few texts, such as those that look like dates.
            place = source.where(numbers[order][same.argmin()])
            raise InputError(f"{checked.name} is no sample of {source.name}: {place} has another text. {_REMEDY}")
    return numbers


def _rows_with_the_texts(spending: Spending, checked: Checked) -> Array:
    """For a sample that was drawn elsewhere. Each checked row takes, at random, one of the rows with its text."""
    source, text, wanted = spending.source, spending.request.text, _letters(checked.texts)
    if not text:
        raise InputError(f"{checked.name} has no column sortal_row, and {source.name} has no texts. {_REMEDY}")
    found = (pc.index_in(_letters(texts_of(batch, text)), value_set=wanted) for batch in source.batches(text))
    matches = np.concatenate([np.asarray(some.fill_null(-1)) for some in found])
    rows = np.random.default_rng(0).permutation(np.flatnonzero(matches >= 0))
    free: dict[int, list[int]] = {}
    for row, match in zip(rows.tolist(), matches[rows].tolist(), strict=True):
        free.setdefault(match, []).append(row)
    numbers = []
    for at, match in enumerate(pc.index_in(wanted, value_set=wanted).to_pylist()):
        if not free.get(match):
            example = checked.texts[at].as_py()[:60]
            raise InputError(f"{checked.name} is no sample of {source.name}: it has {example!r} too often. {_REMEDY}")
        numbers.append(free[match].pop())
    return np.array(numbers, np.int64)


def _letters(texts: pa.Array) -> pa.Array:
    """Texts without the spaces and line ends that saving a file may change."""
    return pc.replace_substring_regex(codes_of(texts).fill_null(""), r"\s+", "")
