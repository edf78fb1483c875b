"""`cluster`: groups of like items, found with no taxonomy and no labels."""

import logging
from contextlib import nullcontext
from typing import Any

import pyarrow as pa

from sortal.api.model import ModelSource, classifier_of
from sortal.api.output import Output, input_files, same_place, table_output
from sortal.clustering import Clusters, cluster_texts
from sortal.core import Progress
from sortal.errors import InputError
from sortal.tables import Columns, ReadOptions, open_output, open_texts, with_columns
from sortal.tables.totals import item_texts

_log = logging.getLogger("sortal")


def cluster(
    data: Any,
    k: int | None = None,
    *,
    output: Output = None,
    text: Columns = None,
    model: ModelSource | None = None,
    encoder: str | None = None,
    taxonomy_out: Output = None,
    seed: int = 0,
    threads: int | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
    exact: bool = False,
    progress: Progress | None = None,
) -> Any:
    """The table with `sortal_cluster` and `sortal_cluster_name` added. With `output`, it is streamed to that file.

    `taxonomy_out` names a file for a two-level draft taxonomy of the clusters.
    """
    if same_place(output, taxonomy_out):
        raise InputError("`output=` and `taxonomy_out=` would write to the same place. Give each its own.")
    source, columns = open_texts(data, text, ReadOptions(sheet, encoding))
    with (
        table_output(output, source, exact=exact, inputs=[model]) as out,
        open_output(taxonomy_out, source, exact=exact, inputs=input_files(model), rows=0)
        if taxonomy_out
        else nullcontext() as draft,
    ):
        texts = pa.concat_arrays([item_texts(batch, columns) for batch in source.batches()])
        found = find_clusters(texts, k, model=model, encoder=encoder, seed=seed, threads=threads, progress=progress)
        if draft:
            if not len(found):
                raise InputError(f"No rows of {source.name} are alike, so there is no taxonomy to draft. Add rows.")
            draft.write(found.taxonomy())
        start = 0
        for batch in source.batches():
            out.write(with_columns(batch, found.columns(start, len(batch))))
            start += len(batch)
    if taxonomy_out:
        _log.info(f"Wrote a draft taxonomy to {taxonomy_out}.")
    return out.result(found.to_dict())


def find_clusters(
    texts: pa.Array | pa.ChunkedArray, k: int | None = None, *, model: ModelSource | None = None, **options: Any
) -> Clusters:
    """The clusters of an array of texts. The options are those of `sortal.clustering.cluster_texts`."""
    return cluster_texts(texts, k, classifier=None if model is None else classifier_of(model), **options)
