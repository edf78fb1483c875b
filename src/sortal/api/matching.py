"""`match`: every row's item in a catalogue, or else a key that rows for the same product share."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sortal.api.output import Output, table_output
from sortal.core import Progress, in_order
from sortal.errors import InputError
from sortal.matching import SURE, Catalogue, group
from sortal.tables import Columns, ReadOptions, Source, open_texts, with_columns
from sortal.tables.totals import item_texts

_BATCH_ROWS = 1 << 15


def match(
    data: Any,
    catalogue: Any = None,
    *,
    output: Output = None,
    text: Columns = None,
    catalogue_text: Columns = None,
    catalogue_code: str | None = None,
    min_confidence: float = SURE,
    threads: int | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
    exact: bool = False,
    progress: Progress | None = None,
) -> Any:
    """The table with `sortal_item` and its guess, text and confidence added. With `output`, it is streamed to a file.

    `sortal_item` is empty below `min_confidence`. With no `catalogue`, it is a key made from the product's text.
    """
    if not 0 <= min_confidence <= 1:
        raise InputError(f"`min_confidence=` is a probability from 0 to 1, not {min_confidence}.")
    source, columns = open_texts(data, text, ReadOptions(sheet, encoding))
    progress, matched = progress or Progress(), 0
    with table_output(output, source, exact=exact, inputs=[catalogue]) as out:
        items = catalogue_of(catalogue, catalogue_text, catalogue_code, encoding, threads, progress)
        if items:
            batches = _matched(source, columns, items, min_confidence, threads, progress)
        else:
            batches = _grouped(source, columns, min_confidence, threads, progress)
        keys = []
        for batch in batches:
            out.write(batch)
            matched += len(batch) - batch["sortal_item"].null_count
            keys.append(batch["sortal_item"].unique())
    return out.result({"matched": matched, "items": pc.count_distinct(pa.chunked_array(keys)).as_py()})


def catalogue_of(
    catalogue: Any, text: Columns, code: str | None, encoding: str | None, threads: int | None, progress: Progress
) -> Catalogue | None:
    """Open a user's catalogue argument, if there is one."""
    if catalogue is None:
        if text or code:
            raise InputError("`catalogue_text=` and `catalogue_code=` name columns of a `catalogue=`. Give that too.")
        return None
    progress.begin("Reading the catalogue")
    return Catalogue.read(catalogue, text, code, encoding, threads)


def _matched(
    source: Source, columns: list[str], items: Catalogue, min_confidence: float, threads: int | None, progress: Progress
) -> Iterator[pa.RecordBatch]:
    def work(batch: pa.RecordBatch) -> pa.RecordBatch:
        return with_columns(batch, items.match(item_texts(batch, columns)).columns(min_confidence))

    progress.begin("Matching")
    parts = (
        batch.slice(at, _BATCH_ROWS) for batch in source.batches() for at in range(0, len(batch) or 1, _BATCH_ROWS)
    )
    for batch in in_order(work, parts, threads):
        yield batch
        progress.advance(len(batch))


def _grouped(
    source: Source, columns: list[str], min_confidence: float, threads: int | None, progress: Progress
) -> Iterator[pa.RecordBatch]:
    texts = pa.concat_arrays([item_texts(batch, columns).cast(pa.large_string()) for batch in source.batches()])
    matches, start = group(texts, min_confidence, threads, progress), 0
    for batch in source.batches():
        yield with_columns(batch, matches.take(np.s_[start : start + len(batch)]).columns(min_confidence))
        start += len(batch)
