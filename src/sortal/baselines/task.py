"""What a method is given, and what it is scored against."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from sortal.baselines.text import Texts
from sortal.core import Array
from sortal.core.settings import DEFAULT_MEMORY
from sortal.model import Rules
from sortal.model.background import catalogue_sample
from sortal.taxonomy import Taxonomy

LABELS, NO_LABELS, AUDIT, CLUSTER = JOBS = "labels", "no-labels", "audit", "cluster"

# From texts to a node each, or -1; or to a row of nodes each, one for every level.
Predictor = Callable[[pa.Array], Array]


class LabelIssues(NamedTuple):
    """For each row: whether its label is flagged, how suspect it is (higher is worse), and its label after repair."""

    flagged: Array
    scores: Array
    repaired: Array


@dataclass(frozen=True)
class Task:
    """All that a method may see. True answers are not in it."""

    job: str
    tree: Taxonomy
    level: int
    rows: pa.Table  # Columns `text`, `node` (-1 where the job hides the label) and perhaps `group`.
    flat: bool = False  # No taxonomy was given: the tree is just the labels.
    catalogue: tuple[pa.Array, Array] | None = None
    rules: Rules | None = None
    vectors: Path | None = None
    encoder: str | None = None
    k: int = 0
    threads: int = 1
    seed: int = 0
    memory: int = DEFAULT_MEMORY
    cache: dict[str, Any] = field(default_factory=dict)  # Work that the settings of one search can share.

    @cached_property
    def texts(self) -> list[str]:
        return list(self.rows["text"].to_pylist())

    @cached_property
    def nodes(self) -> Array:
        return np.asarray(self.rows["node"])

    @cached_property
    def at_level(self) -> Array:
        """Each node's ancestor at the level asked for. A last entry maps -1, no node, to -1."""
        return np.append(self.tree.ancestors_at(self.level), np.int32(-1))

    def with_rows(self, rows: pa.Table) -> "Task":
        return replace(self, rows=rows, cache={})

    def entries(self) -> tuple[list[str], Array]:
        """The sample of the catalogue that Sortal itself learns from, with nodes at the level asked for."""
        if self.catalogue is None:
            return [], np.zeros(0, np.int32)
        sample = catalogue_sample(*self.catalogue, self.seed)
        return sample.texts.to_pylist(), self.at_level[sample.nodes]

    def examples(self, catalogue: bool) -> tuple[Texts, Array]:
        """The labelled rows at the level asked for, with or without the catalogue's entries."""
        if not catalogue:
            return self.texts, self.at_level[self.nodes]
        texts, nodes = self.entries()
        return self.texts + texts, np.concatenate([self.at_level[self.nodes], nodes])

    def forced(self, texts: pa.Array) -> Array:
        """The node that a keyword rule forces on each text, or -1."""
        return self.rules.forced[self.rules.match(texts)] if self.rules else np.full(len(texts), -1, np.int32)


@dataclass(frozen=True)
class ScoredTask:
    """A task and the rows on which it is scored."""

    task: Task
    # Columns `text`, `node`, `truth`, `row` (its number in its file) and, if it is in `task.rows`, `place` (its index).
    scored_rows: pa.Table

    @property
    def texts(self) -> pa.Array:
        return self.scored_rows["text"].combine_chunks()

    def column(self, name: str) -> Array:
        return np.asarray(self.scored_rows[name])


def trained(model: Any, task: Task, catalogue: bool) -> Predictor:
    """Fit anything that has scikit-learn's `fit` and `predict` to a task's labelled rows."""
    model.fit(*task.examples(catalogue))
    return lambda texts: np.asarray(model.predict(texts.to_pylist()))
