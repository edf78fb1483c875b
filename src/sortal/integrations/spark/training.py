"""`train`: the executors count, deduplicate and sample, and the driver learns from a bounded sample."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import functions as sql

from sortal.api.model import Model, classifier_of
from sortal.api.training import train as train_locally
from sortal.core import Array, Settings, exact_keys, folding_table, memory_size, split_words, uniform
from sortal.errors import InputError
from sortal.integrations.spark.frame import NAME, Batches, Frame, source_of, streamed
from sortal.integrations.spark.labels import Counted
from sortal.model import LabelMap
from sortal.model.labelled import group_keys
from sortal.tables import Columns, codes_of, texts_of
from sortal.tables.frames import spooled
from sortal.taxonomy import Taxonomy

_BYTES_PER_ENTRY = 128  # Of the memory budget, for each text of the sample, which the learner streams from disk.
_LONGEST_TEXT = 1_000  # Characters: more than the learner reads.
_MOST_WEIGHT = 4
_PARTITION_ROWS = 200_000
_ENTRIES = "text string, label string, group string, key long"
_ROWS = pa.schema((name, pa.string()) for name in ("text", "label", "group"))


def train(
    data: Any,
    *,
    text: Columns = None,
    label: str | None = None,
    group: str | None = None,
    taxonomy: Any = None,
    label_map: Any = None,
    seed: int = 0,
    memory: int | str | None = None,
    **options: Any,
) -> Model:
    """A model, as from `sortal.train`, whose options it takes. `memory` is the driver's, and bounds the sample."""
    frame, settings = Frame(data), Settings(seed, options.get("epochs"), memory=memory_size(memory))
    table = Counted(frame, text, label, group, None if label_map is None else LabelMap(label_map))
    if taxonomy is not None:
        table.resolver(Taxonomy.read(taxonomy))  # Unmatched labels stop the run before the costly passes.
    rows = _sample(frame, table, settings.memory // _BYTES_PER_ENTRY, seed)
    if not len(rows):
        raise InputError(f"No labelled row of {NAME} has a letter or a digit. Check the text column.")
    given = {"taxonomy": taxonomy, "label_map": label_map, "seed": seed, "memory": memory}
    model = train_locally(source_of(rows), text=table.text[0], label=table.label, group=table.group, **given, **options)
    counts = {"rows": table.rows, "rows_without_label": table.counts[None], "sampled_rows": len(rows)}
    used = model.info["settings"] | {"text": table.text}
    return Model(replace(classifier_of(model), info=model.info | counts | {"settings": used}))


def _sample(frame: Frame, table: Counted, room: int, seed: int) -> pa.Table:
    """About `room` distinct rows at most, each repeated by its weight, in a temporary file."""
    fits, shares = table.rows <= room, None
    if not fits:
        everything = frame.mapped(partial(_entries, table, None, seed), table.columns, _ENTRIES)
        sizes = everything.groupBy("label").agg(sql.approx_count_distinct("key", 0.05)).toArrow()
        shares = pa.table({"label": sizes[0], "share": kept_shares(sizes[1].to_numpy(), room)})
    distinct = (
        frame.mapped(partial(_entries, table, shares, seed), table.columns, _ENTRIES)
        .groupBy("key", "label")
        .agg(sql.min("text").alias("text"), sql.min("group").alias("group"), sql.count("*").alias("copies"))
        .repartition(min(table.rows, room) // _PARTITION_ROWS + 1, "key")
        .sortWithinPartitions("key", "label")
    )
    batches = (rows for batch in streamed(distinct) for rows in _weighted(batch, fits))
    rows = spooled(pa.RecordBatchReader.from_batches(_ROWS, batches))
    names = {table.text[0]: "text", table.label: "label"} | ({table.group: "group"} if table.group else {})
    return pa.table({name: rows[role] for name, role in names.items()})


def kept_shares(sizes: Array, room: int) -> Array:
    """The share to keep of each class, for `room` rows in all. A quarter of `room` is divided equally among classes."""
    floors = np.minimum(sizes, max(1, room // 4 // max(len(sizes), 1)))
    rest = sizes - floors
    caps = floors + rest * np.clip((room - floors.sum()) / max(rest.sum(), 1), 0, 1)
    shares: Array = caps / np.maximum(sizes, 1)
    return shares


def _entries(table: Counted, shares: pa.Table | None, seed: int, batches: Batches) -> Batches:
    """The labelled rows that have words and are drawn. A text's copies in one group are drawn together."""
    for batch in batches:
        texts, labels = texts_of(batch, table.text), codes_of(batch.column(table.label))
        groups = codes_of(batch.column(table.group)) if table.group else pa.nulls(len(batch), pa.string())
        words = split_words(texts, folding_table())
        keys = exact_keys(words) + group_keys(groups)
        drawn = (np.diff(words.row_starts) > 0) & labels.is_valid().to_numpy(zero_copy_only=False)
        if shares is not None:
            own = shares["share"].take(pc.index_in(labels, value_set=shares["label"].combine_chunks()))
            drawn &= uniform(keys, seed + 2) < own.fill_null(0).to_numpy()
        texts = pc.utf8_slice_codeunits(texts, 0, _LONGEST_TEXT).cast(pa.string())
        entries = pa.record_batch({"text": texts, "label": labels, "group": groups, "key": keys.view(np.int64)})
        yield entries.filter(pa.array(drawn))


def _weighted(batch: pa.RecordBatch, fits: bool) -> Iterator[pa.RecordBatch]:
    """Keep every copy of a text if the table `fits`. Otherwise keep sqrt(copies) of them, up to a limit."""
    copies = batch.column("copies").to_numpy()
    weights = copies if fits else np.rint(np.sqrt(copies)).clip(max=_MOST_WEIGHT).astype(np.int64)
    rows, places = batch.select(_ROWS.names).cast(_ROWS), np.repeat(np.arange(len(batch)), weights)
    return (rows.take(places[at : at + _PARTITION_ROWS]) for at in range(0, len(places), _PARTITION_ROWS))
