"""Clustering the rows of a table."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pyarrow as pa

from sortal.clustering.clusters import Clusters
from sortal.clustering.finding import find_clusters
from sortal.errors import InputError
from sortal.tables import ReadOptions, Source, column_names, open_output, open_table, texts_of, with_columns


def cluster(
    data: Any,
    k: int | None = None,
    *,
    text: str | Sequence[str] | None = None,
    model: Any = None,
    encoder: str | None = None,
    taxonomy_out: str | Path | None = None,
    seed: int = 0,
    threads: int | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
) -> Any:
    """The table with `sortal_cluster` and `sortal_name` added. A path or a list of texts gives an Arrow table."""
    source, texts = read_texts(data, text, ReadOptions(sheet, encoding))
    with draft_output(taxonomy_out, source, model) as write_draft:
        found = find_clusters(texts, k, model=model, encoder=encoder, seed=seed, threads=threads)
        write_draft(found)
    return source.give_back(pa.Table.from_batches(list(clustered(source, found))))


def read_texts(data: Any, text: str | Sequence[str] | None, options: ReadOptions) -> tuple[Source, pa.Array]:
    """A table, and the text of each of its rows."""
    source = open_table(data, column_names(text) or ["text"], options)
    columns = source.text_columns(text)
    return source, pa.concat_arrays([texts_of(batch, columns) for batch in source.batches(columns)])


def clustered(source: Source, found: Clusters) -> Iterator[pa.RecordBatch]:
    """The table's batches, with the result columns."""
    start = 0
    for batch in source.batches():
        yield with_columns(batch, found.columns(start, len(batch)))
        start += len(batch)


@contextmanager
def draft_output(path: str | Path | None, source: Source, model: Any, exact: bool = False) -> Iterator[Any]:
    """A function that writes the draft taxonomy, if there is a path. A bad path is refused on entry."""
    if path is None:
        yield lambda _: None
        return
    inputs = [model] if isinstance(model, str | Path) else []
    with open_output(path, source, exact=exact, inputs=inputs, rows=0) as writer:

        def write(found: Clusters) -> None:
            if not len(found):
                raise InputError(f"No rows of {source.name} are alike, so there is no taxonomy to draft. Add rows.")
            writer.write(found.taxonomy())

        yield write
