"""From the user's files to the two exams of a comparison: one to choose settings on, and one to report."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from sortal.baselines.splitting import exams_of, planted
from sortal.baselines.task import AUDIT, CLUSTER, JOBS, LABELS, NO_LABELS, Exam, Task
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
class Request:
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
    options: ReadOptions = ReadOptions()  # noqa: RUF009


class Problem(NamedTuple):
    validation: Exam | None  # None where there are no labels to choose settings by.
    test: Exam
    planted: int  # The wrong labels that were made, for want of true ones.


class _File:
    """A table, and its columns by role. A column of labels that is empty counts as absent."""

    def __init__(self, data: Any, request: Request) -> None:
        self.source: Source = open_table(data, [*(request.text or ["text"]), request.label or "label"], request.options)
        if not self.source.rows:
            raise InputError(f"{self.source.name} has no rows.")
        self._request, self.text = request, self.source.text_columns(request.text)
        truths = [self.source.column("truth", request.truth)] if request.truth else _TRUTH_COLUMNS
        self.label, self.truth = self._labelled(request.label or "label"), self._labelled(*truths)
        if not self.label or (self.truth and self.truth.label == self.label.label):
            self.label, self.truth = self.label if request.label else self.label or self.truth, None
        if self.label and self.label.label in self.text:
            raise InputError(
                f"In {self.source.name}, {self.label.label!r} would be both the text and the label, which gives the "
                "answer away. Name two different columns with --text and --label."
            )

    def _labelled(self, *names: str) -> Labelled | None:
        columns = (Labelled(self.source, self.text, found) for found in map(self.source.find, names) if found)
        return next((column for column in columns if column.rows), None)

    def need_labels(self) -> None:
        if not self.label:
            column = self.source.column("label", self._request.label)
            raise InputError(f"{self.source.name} has no labelled rows: its column {column!r} is empty.")

    def read(self, tree: Taxonomy, job: str, first: bool) -> pa.Table:
        """Columns `text`, `node`, `truth`, `row` and, with `--group`, `group` and its `key`."""
        group = self._request.group
        group = group and (self.source.column("group", group) if first else self.source.find(group))
        wanted = [*self.text, *(column.label for column in (self.label, self.truth) if column), *filter(None, [group])]
        batch = self.source.read(wanted).combine_chunks().to_batches()[0]
        nodes, truth = (
            c.resolver(tree)(batch) if c else np.full(len(batch), -1, np.int32) for c in (self.label, self.truth)
        )
        truth = truth if job == AUDIT else np.where(truth >= 0, truth, nodes)
        columns = {"text": texts_of(batch, self.text), "node": nodes, "truth": truth, "row": np.arange(len(batch)) + 1}
        if self._request.group:
            groups = batch.column(group) if group else pa.nulls(len(batch), pa.string())
            columns |= {"group": codes_of(groups), "key": group_keys(groups)}
        rows = pa.table(columns)
        return rows.filter(nodes >= 0) if self.label and job in (LABELS, AUDIT) else rows


def read_problem(data: Sequence[Any], request: Request) -> Problem:
    """`data` is one table, or one to train on and one to test on."""
    files = [_File(one, request) for one in data]
    job = _job_of(files, request)
    catalogue = None
    if request.catalogue is not None:
        catalogue = Labelled.catalogue(request.catalogue, request.text, request.label, request.options)
        if not catalogue.rows:
            raise InputError(f"{catalogue.source.name} has no labelled entries. Fill it, or leave --catalogue out.")
    columns = [catalogue, *(file.label for file in files), *(file.truth for file in files)]
    tree = _tree_of([column for column in columns if column], request)
    tables = [file.read(tree, job, file is files[0]) for file in files]
    level = tree.depth if request.level is None else min(request.level, tree.depth)
    _check_rows(tables, files, job, tree.ancestors_at(level))
    errors = 0
    if job == AUDIT and not any(file.truth for file in files):
        tables, errors = planted(tables, request.plant, tree, level, request.seed)
    task = Task(
        job,
        tree,
        level,
        tables[0],
        flat=request.taxonomy is None,
        catalogue=catalogue.read(tree) if catalogue else None,
        rules=None if request.rules is None else Rules.read(request.rules, tree, request.options),
        vectors=request.vectors,
        encoder=request.encoder,
        k=_clusters(tables, tree.ancestors_at(level), request.k) if job == CLUSTER else 0,
        threads=request.threads,
        seed=request.seed,
        memory=request.memory,
    )
    return Problem(*exams_of(task, tables), errors)


def _job_of(files: list[_File], request: Request) -> str:
    first, last = files[0], files[-1]
    if request.job not in (None, *JOBS):
        raise InputError(f"--job is one of {', '.join(JOBS)}, not {request.job!r}.")
    implied = CLUSTER if request.k else AUDIT if request.truth or (len(files) == 1 and first.truth) else None
    job = request.job or implied or (LABELS if first.label else NO_LABELS)
    for option, value, own_job in (("-k", request.k, CLUSTER), ("--truth", request.truth, AUDIT)):
        if value and job != own_job:
            raise InputError(f"{option} belongs to --job {own_job}, and the job is {job}. Leave one of them out.")
    for file in {NO_LABELS: [last], CLUSTER: [last] if request.label else []}.get(job, files):
        file.need_labels()
    if request.truth and not last.truth:
        raise InputError(f"--truth needs a column of true labels beside the given ones, and {request.truth!r} is none.")
    return job


def _tree_of(columns: list[Labelled], request: Request) -> Taxonomy:
    if request.taxonomy is not None:
        return Taxonomy.read(request.taxonomy, ReadOptions(encoding=request.options.encoding))
    return Taxonomy.flat([label for column in columns for label in column.labels] or ["unlabelled"])


def _check_rows(tables: list[pa.Table], files: list[_File], job: str, cut: Array) -> None:
    name, rows = files[0].source.name, len(tables[0])
    if rows < _FEWEST_ROWS:
        raise InputError(f"{name} has only {rows} usable rows. A comparison needs at least {_FEWEST_ROWS}.")
    if job in (LABELS, AUDIT) and len(np.unique(cut[np.asarray(tables[0]["node"])])) < 2:
        raise InputError(f"The labels of {name} are all of one class. A comparison needs at least two.")


def _clusters(tables: list[pa.Table], cut: Array, given: int | None) -> int:
    """As many as were asked for, or else as there are classes."""
    rows = pa.concat_tables(tables)
    nodes, distinct = np.asarray(rows["node"]), len(rows["text"].unique())
    if given and given > distinct:
        raise InputError(f"-k is {given:,}, but there are only {distinct:,} distinct texts. Ask for fewer clusters.")
    classes = len(np.unique(cut[nodes[nodes >= 0]]))
    return given or min(distinct, classes if classes > 1 else math.ceil(math.sqrt(distinct / 2)))
