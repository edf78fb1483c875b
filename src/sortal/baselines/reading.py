"""From the user's files to the two tasks of a comparison: one to choose settings on, and one to report."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from sortal.baselines.splitting import planted, split_task
from sortal.baselines.task import AUDIT, CLUSTER, JOBS, LABELS, NO_LABELS, ScoredTask, Task
from sortal.core import Array
from sortal.core.settings import DEFAULT_MEMORY
from sortal.errors import InputError
from sortal.model import Labelled, Rules
from sortal.model.labelled import group_keys
from sortal.tables import ReadOptions, Source, codes_of, open_table, texts_of
from sortal.taxonomy import Taxonomy

_TRUTH_COLUMNS = ("sortal_checked", "true_label")
_FEWEST_ROWS = 20


@dataclass(frozen=True)
class CompareOptions:
    """The options of `compare` that say what to compare on."""

    job: str | None = None
    taxonomy: Any = None
    catalogue: Any = None
    rules: Any = None
    vectors: Path | None = None
    encoder: str | None = None
    text: Sequence[str] = ()
    label: str | None = None
    truth: str | None = None
    group: str | None = None
    level: int | None = None
    k: int | None = None
    plant: float = 0.1
    threads: int = 1
    seed: int = 0
    memory: int = DEFAULT_MEMORY
    reading: ReadOptions = ReadOptions()  # noqa: RUF009


class Splits(NamedTuple):
    validation: ScoredTask | None  # None where there are no labels to choose settings by.
    test: ScoredTask
    planted: int  # How many labels were made wrong on purpose, to score an audit of a file with no true labels.


class _File:
    """A table, and its columns by role. A column of labels that is empty counts as absent."""

    def __init__(self, data: Any, options: CompareOptions) -> None:
        self.source: Source = open_table(data, [*(options.text or ["text"]), options.label or "label"], options.reading)
        if not self.source.rows:
            raise InputError(f"{self.source.name} has no rows.")
        self._options = options
        self.text = self.source.text_columns(options.text, self.source.find(options.label or "label"))
        truths = [self.source.column("truth", options.truth)] if options.truth else _TRUTH_COLUMNS
        self.label, self.truth = self._labelled(options.label or "label"), self._labelled(*truths)
        if not self.label or (self.truth and self.truth.label == self.label.label):
            self.label, self.truth = self.label if options.label else self.label or self.truth, None
        if self.label and self.label.label in self.text:
            raise InputError(
                f"In {self.source.name}, {self.label.label!r} would be both the text and the label, which gives the "
                "answer away. Name two different columns with `text=` and `label=`."
            )

    def _labelled(self, *names: str) -> Labelled | None:
        columns = (Labelled(self.source, self.text, found) for found in map(self.source.find, names) if found)
        return next((column for column in columns if column.rows), None)

    def need_labels(self) -> None:
        if not self.label:
            column = self.source.column("label", self._options.label)
            raise InputError(f"{self.source.name} has no labelled rows: its column {column!r} is empty.")

    def read(self, tree: Taxonomy, job: str, first: bool) -> pa.Table:
        """Columns `text`, `node`, `truth`, `row` and, with groups, `group` and its `key`."""
        group = self._options.group
        group = group and (self.source.column("group", group) if first else self.source.find(group))
        wanted = [*self.text, *(column.label for column in (self.label, self.truth) if column), *filter(None, [group])]
        batch = self.source.read(wanted).combine_chunks().to_batches()[0]
        nodes, truth = (
            c.resolver(tree)(batch) if c else np.full(len(batch), -1, np.int32) for c in (self.label, self.truth)
        )
        truth = truth if job == AUDIT else np.where(truth >= 0, truth, nodes)
        columns = {"text": texts_of(batch, self.text), "node": nodes, "truth": truth, "row": np.arange(len(batch)) + 1}
        if self._options.group:
            groups = batch.column(group) if group else pa.nulls(len(batch), pa.string())
            columns |= {"group": codes_of(groups), "key": group_keys(groups)}
        rows = pa.table(columns)
        return rows.filter(nodes >= 0) if self.label and job in (LABELS, AUDIT) else rows


def read_splits(data: Sequence[Any], options: CompareOptions) -> Splits:
    """`data` is one table, or one to train on and one to test on."""
    if options.k is not None and options.k < 2:
        raise InputError(f"`k=` is a number of clusters from 2 up, not {options.k}.")
    files = [_File(one, options) for one in data]
    job = _job_of(files, options)
    catalogue = None
    if options.catalogue is not None:
        catalogue = Labelled.catalogue(options.catalogue, options.text, options.label, options.reading)
        if not catalogue.rows:
            raise InputError(f"{catalogue.source.name} has no labelled entries. Fill it, or leave `catalogue=` out.")
    columns = [catalogue, *(file.label for file in files), *(file.truth for file in files)]
    tree = _tree_of(
        [column for column in columns if column], options, [path for file in files for path in file.source.paths]
    )
    tables = [file.read(tree, job, file is files[0]) for file in files]
    level = tree.depth if options.level is None else min(options.level, tree.depth)
    _check_rows(tables, files, job, tree.ancestors_at(level))
    errors = 0
    if job == AUDIT and not any(file.truth for file in files):
        tables, errors = planted(tables, options.plant, tree, level, options.seed)
    task = Task(
        job,
        tree,
        level,
        tables[0],
        flat=options.taxonomy is None,
        catalogue=catalogue.read(tree) if catalogue else None,
        rules=None if options.rules is None else Rules.read(options.rules, tree, options.reading),
        vectors=options.vectors,
        encoder=options.encoder,
        k=_clusters(tables, tree.ancestors_at(level), options.k) if job == CLUSTER else 0,
        threads=options.threads,
        seed=options.seed,
        memory=options.memory,
    )
    return Splits(*split_task(task, tables), errors)


def _job_of(files: list[_File], options: CompareOptions) -> str:
    first, last = files[0], files[-1]
    if options.job not in (None, *JOBS):
        raise InputError(f"`job=` is one of {', '.join(JOBS)}, not {options.job!r}.")
    implied = CLUSTER if options.k else AUDIT if options.truth or (len(files) == 1 and first.truth) else None
    job = options.job or implied or (LABELS if first.label else NO_LABELS)
    for option, value, own_job in (("`k=`", options.k, CLUSTER), ("`truth=`", options.truth, AUDIT)):
        if value and job != own_job:
            raise InputError(f"{option} belongs to `job={own_job}`, and the job is {job}. Leave one of them out.")
    for file in {NO_LABELS: [last], CLUSTER: [last] if options.label else []}.get(job, files):
        file.need_labels()
    if options.truth and not last.truth:
        raise InputError(
            f"`truth=` needs a column of true labels beside the given ones, and {options.truth!r} is none."
        )
    return job


def _tree_of(columns: list[Labelled], options: CompareOptions, inputs: list[Path]) -> Taxonomy:
    if options.taxonomy is not None:
        return Taxonomy.read(options.taxonomy, options.reading, beside=inputs)
    return Taxonomy.flat([label for column in columns for label in column.labels] or ["unlabelled"])


def _check_rows(tables: list[pa.Table], files: list[_File], job: str, at_level: Array) -> None:
    name, rows = files[0].source.name, len(tables[0])
    if rows < _FEWEST_ROWS:
        raise InputError(f"{name} has only {rows} usable rows. A comparison needs at least {_FEWEST_ROWS}.")
    if job in (LABELS, AUDIT) and len(np.unique(at_level[np.asarray(tables[0]["node"])])) < 2:
        raise InputError(f"The labels of {name} are all of one class. A comparison needs at least two.")


def _clusters(tables: list[pa.Table], at_level: Array, given: int | None) -> int:
    """The number of clusters: that given, or else the number of classes, or else sqrt(distinct texts / 2)."""
    rows = pa.concat_tables(tables)
    nodes, distinct = np.asarray(rows["node"]), len(rows["text"].unique())
    if given and given > distinct:
        raise InputError(f"`k=` is {given:,}, but there are only {distinct:,} distinct texts. Ask for fewer clusters.")
    classes = len(np.unique(at_level[nodes[nodes >= 0]]))
    return given or min(distinct, classes if classes > 1 else math.ceil(math.sqrt(distinct / 2)))
