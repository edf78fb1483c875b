"""`train`."""

import os
from collections.abc import Iterator, Sequence
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path
from typing import Any

import pyarrow as pa

from sortal.api.model import Model, ModelSource, classifier_of
from sortal.api.output import input_files
from sortal.core import Progress, Settings, memory_size
from sortal.errors import InputError
from sortal.model import Labelled, LabelMap
from sortal.model.adapting import adapted
from sortal.model.continuing import continued
from sortal.model.encoding import with_encoder
from sortal.model.labelled import with_labels
from sortal.model.store import write_model
from sortal.model.training import Material, train_model
from sortal.tables import Columns, ReadOptions, atomic_path, column_names, open_table, texts_of
from sortal.taxonomy import Taxonomy, files_of


def train(
    data: Any = None,
    labels: Sequence[Any] | None = None,
    *,
    output: str | Path | None = None,
    taxonomy: Any = None,
    catalogue: Any = None,
    text: Columns = None,
    label: str | None = None,
    group: str | None = None,
    base: ModelSource | None = None,
    adapt: Any = None,
    rules: Any = None,
    label_map: Any = None,
    encoder: str | None = None,
    learning_curve: bool = False,
    threads: int | None = None,
    seed: int = 0,
    epochs: int | None = None,
    memory: int | str | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
    progress: Progress | None = None,
) -> Model:
    """Learn from labelled rows, a catalogue and node names, in any mix. With `base`, go on from that model.

    `data` is a path, a list of paths or a table; or a list of texts, with their `labels`. With `output`, the model is
    also saved there, and a path that cannot be written is refused before the training.

    `adapt` holds unlabelled rows like those that the model will code. It learns from its own sure answers for them.
    """
    settings = Settings(seed, epochs, threads, memory_size(memory), progress=progress or Progress())
    if labels is None and isinstance(data, list) and data and isinstance(data[0], str):
        raise InputError("A list of strings is a list of texts. Give their labels too, or name files as `Path`s.")
    data, options = with_labels(data, labels, text), ReadOptions(sheet, encoding)
    tree = None if taxonomy is None else Taxonomy.read(taxonomy, options, beside=[data, catalogue])
    mapping = None if label_map is None else LabelMap(label_map, tree=tree)
    given = {"taxonomy": files_of(taxonomy), "rules": rules, "map": label_map, "model": base, "adapt": adapt}
    material = Material(
        None if data is None else Labelled(data, text, label, group, options, mapping),
        None if catalogue is None else Labelled.catalogue(catalogue, text, label, options, mapping),
        tree,
        rules,
        tuple((role, path) for role, value in given.items() for path in _paths(value)),
        mapping,
    )
    if learning_curve and base is not None:
        raise InputError("`learning_curve=True` trains from the start, so it cannot go with `base=`. Leave one out.")
    inputs = [data, files_of(taxonomy), catalogue, base, adapt, rules, label_map]
    unlabelled = None if adapt is None else _texts_in(adapt, text, options)
    with nullcontext() if output is None else atomic_path(output, input_files(*inputs)) as temporary:
        curve = _learning_curve(material, settings) if learning_curve else {}
        if base is None:
            classifier = train_model(material, settings, encoder)
        else:  # The earlier rows are gone, so none can be held out to weigh a new encoder.
            classifier = continued(classifier_of(base), material, settings)
            classifier = with_encoder(classifier, encoder) if encoder else classifier
        if unlabelled is not None:
            classifier = adapted(classifier, unlabelled, settings)
        classifier = replace(classifier, info=classifier.info | curve)
        if temporary:
            write_model(classifier, temporary)
    return Model(classifier)


def _texts_in(data: Any, text: Columns, options: ReadOptions) -> Iterator[pa.Array]:
    """A table's texts, in batches. Its columns are those named by `text` if it has them, and are checked at once."""
    named = column_names(text)
    source = open_table(data, [*named, "text"], ReadOptions(encoding=options.encoding))
    has_named = all(name in source.schema.names for name in named)
    columns = source.text_columns(named if has_named or not source.find("text") else None)
    return (texts_of(batch, columns) for batch in source.batches(columns))


def _learning_curve(material: Material, settings: Settings) -> dict[str, Any]:
    from sortal.evaluation import learning_curve

    curve = learning_curve(material, settings)
    return {"learning_curve": curve._asdict() | {"text": str(curve)}}


def _paths(given: Any) -> list[Path]:
    return [
        Path(item) for item in (given if isinstance(given, list) else [given]) if isinstance(item, str | os.PathLike)
    ]
