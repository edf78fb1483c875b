"""Opening a review from a user's arguments, for the page and for any other reviewer."""

import logging
from pathlib import Path
from typing import Any

from sortal.api.model import ModelSource, classifier_of
from sortal.errors import InputError
from sortal.reviewing import Codebook, Review, ReviewState, TableOptions
from sortal.tables import Columns, column_names
from sortal.tables.databases import Query
from sortal.tables.money import money_of
from sortal.taxonomy import Taxonomy

_NOTES = {
    "unrelated_model": "The model does not fit the file's codes, so it is not used. Give `model=` the one that does.",
    "own_labels": "Only the file's own codes can be chosen. Give `taxonomy=` or `model=` for the whole tree.",
    "retired_codes": "Some earlier decisions name codes that this taxonomy lacks. They are exported as they are.",
}
_log = logging.getLogger("sortal")


def open_review(
    file: str | Path | Query,
    model: ModelSource | None = None,
    *,
    taxonomy: Any = None,
    amount: str | None = None,
    quantity: str | None = None,
    unit_price: str | None = None,
    sure: float = 0.9,
    store: str | Path | None = None,
    text: Columns = None,
    label: str | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
) -> Review:
    """The review of an output of `classify`, `audit` or `sample`, with its earlier decisions. `close` it at the end."""
    if not 0.5 <= sure <= 1:
        raise InputError(f"`sure=` is a confidence from 0.5 to 1, not {sure:g}.")
    classifier = None if model is None else classifier_of(model)
    tree = None if taxonomy is None else Taxonomy.read(taxonomy)
    state = open_state(file, store, TableOptions(column_names(text) or None, label, sheet, encoding))
    source, codebook = state.table.source, Codebook(state.table, classifier, tree)
    review = Review(state, codebook, money_of(source, amount, quantity, unit_price), sure)
    if model is None:
        _log.info("Model: hs (built-in Harmonized System)" if codebook.model else "Model: none")
    for note in review.notes():
        _log.warning(_NOTES[note])
    return review


def open_state(
    file: str | Path | Query, store: str | Path | None, options: TableOptions, snapshot: bool = False
) -> ReviewState:
    """A file or a query, with its store of decisions. A file's is by default beside it."""
    if isinstance(file, str | Path):
        file = Path(file).expanduser()
        store = store or f"{file}.review.sqlite"
    elif not isinstance(file, Query):
        raise InputError("A review keeps its decisions beside a file. Write the table with `output=`, and name that.")
    if not store:
        raise InputError("A query has no file to keep the decisions beside. Name a file for them with `store=`.")
    return ReviewState(file, options, Path(store).expanduser(), snapshot)
