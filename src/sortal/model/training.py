"""Training a model from labelled rows, a catalogue and a taxonomy's own words, in any mix."""

import hashlib
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from sortal import __version__
from sortal.core import Array, Settings
from sortal.errors import InputError
from sortal.model.background import background, examples_in
from sortal.model.classifier import Classifier
from sortal.model.encoder_training import EncoderTraining
from sortal.model.holdout import Holdout
from sortal.model.labelled import Labelled, LabelMap
from sortal.model.rules import Rules
from sortal.model.screening import Screen
from sortal.scorers.protocol import NO_NODES
from sortal.scorers.sparse import Examples, fit
from sortal.taxonomy import Taxonomy

# A held-out fold is a fifth of the labelled rows, up to a limit. That is higher with groups, so that it holds many.
_HELD_SHARE, _HELD_ROWS, _HELD_IN_GROUPS = 0.2, 20_000, 100_000
_ENOUGH_HELD = 1_500  # Up to five folds are held out in turn, to reach this many rows.
# With no labels, many of a tariff's answers for real text are near even odds. At this, three codes in four are right.
_TARIFF_MIN_CONFIDENCE = 0.75
_FEW_ROWS, _DESCRIPTIONS_HELD = 500, 0.6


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

    def tree(self) -> Taxonomy:
        """The taxonomy that was given, or else a flat one of the labels."""
        if self.taxonomy is None and not self.labels:
            raise InputError("There is nothing to learn from. Give labelled rows, `catalogue=` or `taxonomy=`.")
        return Taxonomy.flat(self.labels) if self.taxonomy is None else self.taxonomy

    @property
    def all_files(self) -> list[tuple[str, Path]]:
        tables = {"rows": self.rows, "catalogue": self.catalogue}
        return [*((role, path) for role, table in tables.items() if table for path in table.source.paths), *self.files]


def train_model(material: Material, settings: Settings, encoder: str | None = None) -> Classifier:
    """A calibrated model, without the rows whose labels seem wrong.

    Held-out rows set its confidence, and are then learnt like the others.
    """
    tree = material.tree()
    rules = Rules.read(material.rules, tree) if material.rules is not None else None
    rows = material.rows.rows if material.rows else 0
    share, folds = held_plan(rows, bool(material.rows and material.rows.group))
    catalogue = material.catalogue.read(tree) if material.catalogue else None
    screen = None
    if material.rows:
        screen = Screen.fit(material.rows, tree, background(tree, catalogue, 0, settings.seed), settings)
    is_doubtful = bool(screen and not screen.can_calibrate and not encoder)
    share = 0.0 if is_doubtful else share
    labelled = material.rows.examples(tree, share, checked=bool(encoder)) if material.rows else iter(())
    labelled = screen.trusted(share) if screen else labelled
    dense = EncoderTraining(encoder, rows, folds, settings) if encoder else None
    watched = (folds, dense.sampled) if dense else (0, iter)
    examples, count = training_examples(labelled, rows, tree, catalogue, settings.seed, *watched)
    holdout = Holdout(tree, screen.is_trusted if screen else None, is_doubtful)
    classifier = fit_model(
        chain(examples, screen.weightless() if screen else ()), count, tree, settings, folds, holdout
    )
    info = record(material, settings, tree) | classifier.info
    if dense and rows < _FEW_ROWS and len(tree.descriptions()):
        info["held_out"] = None  # Most held-out lines were model-written, and say nothing of the user's rows.
    info["rows_distrusted"] = screen.distrusted if screen else 0
    classifier = replace(classifier, inner_labels=inner_labels(material.rows, tree), rules=rules, info=info)
    return dense.finish(classifier, holdout, catalogue) if dense else classifier


def training_examples(
    labelled: Iterable[Examples],
    rows: int,
    tree: Taxonomy,
    catalogue: tuple[pa.Array, Array] | None,
    seed: int,
    folds: int = 0,
    watch: Callable[[Iterable[Examples]], Iterable[Examples]] = iter,
) -> tuple[Iterable[Examples], int]:
    """Everything that a model with so many labelled rows is trained on, and the number of examples in all.

    A tariff's model-written descriptions are held out in `folds` to weigh an encoder, where labelled rows are few.
    The labelled rows and those descriptions pass through `watch`.
    """
    others = background(tree, catalogue, rows, seed)
    held_share = _DESCRIPTIONS_HELD / folds if folds and rows < _FEW_ROWS else 0.0
    described = [examples_in(table, held_share)] if len(table := tree.descriptions()) else []
    count = rows + sum(len(batch.nodes) for batch in others + described)
    return chain(watch(labelled), others, watch(described)), count


def fit_model(
    batches: Iterable[Examples],
    count: int,
    tree: Taxonomy,
    settings: Settings,
    folds: int = 1,
    holdout: Holdout | None = None,
) -> Classifier:
    """A model from about `count` examples, calibrated on those that have a `held_share`, which `holdout` collects."""
    holdout = holdout or Holdout(tree)
    scorer = holdout.calibrated(fit(batches, count, tree, settings, folds, holdout.add))
    chosen = scorer.lexicon.parameters
    learnt = {"epochs": chosen.epochs, "early_words_favoured": chosen.position_decay, "features": len(scorer.lexicon)}
    info: dict[str, Any] = {"learner": learnt, "held_out": holdout.summary()}
    if not holdout.is_enough and tree.scheme.digits_by_level():
        info["min_confidence"] = _TARIFF_MIN_CONFIDENCE
    return Classifier(tree, scorer, holdout.curve(), NO_NODES, info=info)


def held_plan(rows: int, grouped: bool) -> tuple[float, int]:
    """The share of labelled rows in a held-out fold, and the number of folds: a small table needs several."""
    share = min(_HELD_SHARE, (_HELD_IN_GROUPS if grouped else _HELD_ROWS) / max(rows, 1))
    return share, min(5, -(-_ENOUGH_HELD // max(int(rows * share), 1))) if rows else 1


def inner_labels(rows: Labelled | None, tree: Taxonomy) -> Array:
    """The nodes that label rows although they are not leaves."""
    nodes = np.unique(tree.resolve(pa.array(rows.labels if rows else [], pa.string())))
    return nodes[~tree.is_leaf[nodes]].astype(np.int32)


def record(material: Material, settings: Settings, tree: Taxonomy) -> dict[str, Any]:
    """What a model was trained on. It holds no clock time and no folder, so equal inputs make equal files."""
    rows = material.rows
    return {
        "version": __version__,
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
