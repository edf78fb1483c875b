"""Sortal as a compared method: the same calls that `train`, `audit` and `cluster` make, with their defaults."""

from typing import Any

import numpy as np
import pyarrow as pa

from sortal.baselines.task import AUDIT, CLUSTER, LABELS, LabelIssues, Predictor, Task
from sortal.core import Array, Settings
from sortal.model import Labelled
from sortal.model.training import Material, train_model
from sortal.taxonomy import Taxonomy
from sortal.taxonomy.tree import positions

_WARM_UP_ROWS = 200


def classifier(task: Task, encoder: bool = False) -> Predictor:
    rows = Labelled(_labelled(task), group=_group(task)) if task.job == LABELS else None
    catalogue = _catalogue(task)
    # A flat tree also lists the labels that only the test has, which a model trained for real would not know.
    tree = None if task.flat and rows and not task.rules else task.tree
    material = Material(rows, None if catalogue is None else Labelled(catalogue), tree, task.rules)
    settings = Settings(task.seed, threads=task.threads, memory=task.memory)
    model = train_model(material, settings, task.encoder if encoder else None)
    nodes = np.append(positions(model.taxonomy.codes, task.tree.codes), -1)
    return lambda texts: nodes[model.by_level(texts).nodes[:, : task.level]]


def findings(task: Task, encoder: bool = False) -> LabelIssues:
    from sortal.auditing import audit

    result = audit(
        _labelled(task),
        taxonomy=None if task.flat else task.tree,
        catalogue=_catalogue(task),
        rules=task.rules,
        group=_group(task),
        encoder=task.encoder if encoder else None,
        seed=task.seed,
        threads=task.threads,
    )
    flagged = np.isin(np.asarray(result["sortal_verdict"].cast(pa.string())), ["suspect", "replace"])
    repaired = positions(result["sortal_label"].cast(pa.string()), task.tree.codes)
    return LabelIssues(flagged, np.asarray(result["sortal_wrong"].fill_null(0)), repaired)


def clusters(task: Task, encoder: bool = False) -> Array:
    from sortal.clustering import cluster_texts

    name = task.encoder if encoder else None
    return cluster_texts(task.rows["text"], task.k, encoder=name, seed=task.seed, threads=task.threads).labels


def warm_up(task: Task) -> None:
    """Load the compiled kernels, on a few rows, as the other methods' libraries are loaded before the clock starts."""
    texts = task.rows["text"][:_WARM_UP_ROWS].combine_chunks()
    tree = Taxonomy.from_rows(["a", "a1", "a2", "b"], [None, "a", "a", None], ["first", "one", "two", "second"])
    small = Task(LABELS, tree, 2, pa.table({"text": texts, "node": 1 + np.arange(len(texts)) % 3}), k=2)
    if task.job == AUDIT:
        findings(small)
    elif task.job == CLUSTER:
        clusters(small)
    else:
        classifier(small)(texts)


def _group(task: Task) -> str | None:
    return "group" if "group" in task.rows.column_names else None


def _labelled(task: Task) -> pa.Table:
    return task.rows.drop_columns("node").append_column("label", task.tree.codes.take(task.nodes))


def _catalogue(task: Task) -> Any:
    if task.catalogue is None:
        return None
    texts, nodes = task.catalogue
    return pa.table({"text": texts, "label": task.tree.codes.take(nodes)})
