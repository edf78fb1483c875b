"""Training a model from labelled rows, a catalogue and a taxonomy's own words, in any mix."""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass, replace
from importlib.metadata import version
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from sortal.core import Array, Settings
from sortal.errors import InputError
from sortal.model.background import background, examples_in
from sortal.model.classifier import Classifier
from sortal.model.holdout import Holdout
from sortal.model.labelled import Labelled, LabelMap
from sortal.model.rules import Rules
from sortal.scorers.sparse import Examples, fit
from sortal.taxonomy import Taxonomy

_HELD_SHARE, _HELD_ROWS, _HELD_IN_GROUPS = 0.2, 20_000, 100_000
_ENOUGH_HELD = 1_500


@dataclass(frozen=True)
class Material:
    """What to train on."""

    rows: Labelled | None = None
    catalogue: Labelled | None = None
    taxonomy: Taxonomy | None = None
    rules: Any = None  # Whatever `Rules.read` takes.
    files: tuple[tuple[str, Path], ...] = ()  # Further input files to record, each with its role.
    label_map: LabelMap | None = None

    def __post_init__(self) -> None:
        if self.rows and not self.rows.rows:
            raise InputError(f"{self.rows.source.name} has no labelled rows: its column {self.rows.label!r} is empty.")

    @property
    def labels(self) -> list[str]:
        return [label for table in (self.rows, self.catalogue) if table for label in table.labels]

    @property
    def all_files(self) -> list[tuple[str, Path]]:
        tables = {"rows": self.rows, "catalogue": self.catalogue}
        return [*((role, path) for role, table in tables.items() if table for path in table.source.paths), *self.files]


def train_model(material: Material, settings: Settings) -> Classifier:
    """A calibrated model. Held-out rows set its confidence, and are then learnt like the others."""
    if material.taxonomy is None and not material.labels:
        raise InputError("There is nothing to learn from. Give a file of labelled rows, --catalogue or --taxonomy.")
    tree = Taxonomy.flat(material.labels) if material.taxonomy is None else material.taxonomy
    rules = Rules.read(material.rules, tree) if material.rules is not None else None
    rows = material.rows.rows if material.rows else 0
    share, folds = held_plan(rows, bool(material.rows and material.rows.group))
    labelled = material.rows.examples(tree, share, checked=False) if material.rows else iter(())
    others = background(tree, material.catalogue.read(tree) if material.catalogue else None, rows, settings.seed)
    if len(described := tree.descriptions()):
        others.append(examples_in(described, 0.0 if rows >= 500 else 0.6 / folds))
    classifier = fit_model(
        chain(labelled, others), rows + sum(len(batch.nodes) for batch in others), tree, settings, folds
    )
    info = record(material, settings, tree) | classifier.info
    return replace(classifier, labelled=inner_labels(material.rows, tree), rules=rules, info=info)


def fit_model(batches: Iterable[Examples], rows: int, tree: Taxonomy, settings: Settings, folds: int = 1) -> Classifier:
    """A model from about `rows` examples, calibrated on those that have a `held_share`."""
    holdout = Holdout(tree)
    classifier = holdout.calibrated(fit(batches, rows, tree, settings, folds, holdout))
    recipe = classifier.scorer.lexicon.recipe
    learnt = {
        "epochs": recipe.epochs,
        "early_words_favoured": recipe.head_first,
        "features": len(classifier.scorer.lexicon),
    }
    return replace(classifier, info={"learner": learnt, "held_out": holdout.summary()})


def held_plan(rows: int, grouped: bool) -> tuple[float, int]:
    """The share of labelled rows in a held-out fold, and the number of folds: a small table needs several."""
    share = min(_HELD_SHARE, (_HELD_IN_GROUPS if grouped else _HELD_ROWS) / max(rows, 1))
    return share, min(5, -(-_ENOUGH_HELD // max(int(rows * share), 1))) if rows else 1


def inner_labels(rows: Labelled | None, tree: Taxonomy) -> Array:
    nodes = np.unique(tree.resolve(pa.array(rows.labels if rows else [], pa.string())))
    return nodes[~tree.is_leaf[nodes]].astype(np.int32)


def record(material: Material, settings: Settings, tree: Taxonomy) -> dict[str, Any]:
    """What a model was trained on. It holds no clock time and no folder, so equal inputs make equal files."""
    rows = material.rows
    return {
        "version": version("sortal"),
        "files": [_described(role, path) for role, path in material.all_files],
        "rows": rows.rows if rows else 0,
        "rows_without_label": rows.counts[None] if rows else 0,
        "labels": len(rows.labels) if rows else 0,
        "catalogue_entries": material.catalogue.rows if material.catalogue else 0,
        "nodes": len(tree),
        "depth": tree.depth,
        "settings": {"seed": settings.seed, "epochs": settings.epochs, "memory": settings.memory}
        | ({"text": rows.text, "label": rows.label, "group": rows.group} if rows else {}),
    }


def _described(role: str, path: Path) -> dict[str, Any]:
    if not path.is_file():
        return {"role": role, "name": path.name, "bytes": None, "sha256": None}
    with path.open("rb") as file:
        digest = hashlib.file_digest(file, "sha256").hexdigest()
    return {"role": role, "name": path.name, "bytes": path.stat().st_size, "sha256": digest}
