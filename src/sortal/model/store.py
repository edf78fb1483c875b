"""A model to and from its file."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from sortal.core import Array
from sortal.errors import InputError
from sortal.model.archive import read_archive, write_archive
from sortal.model.classifier import Classifier
from sortal.model.corrections import Corrections
from sortal.model.picking import SLOPES
from sortal.model.rules import Rules
from sortal.scorers.sparse.storing import from_stored, to_stored
from sortal.tables import atomic_path
from sortal.taxonomy import Taxonomy


def save_model(classifier: Classifier, path: str | Path) -> None:
    """Write the model whole or not at all."""
    with atomic_path(path) as temporary:
        write_model(classifier, temporary)


def write_model(classifier: Classifier, path: Path) -> None:
    learner, learner_arrays = to_stored(classifier.scorer)
    own = {
        "curve": classifier.curve,
        "labelled": classifier.labelled,
        "keys": classifier.corrections.keys,
        "nodes": classifier.corrections.nodes,
    }
    groups = {
        "taxonomy": classifier.taxonomy.to_arrays(),
        "learner": learner_arrays,
        "model": own,
        "extras": classifier.extras,
    }
    arrays = {f"{group}/{name}": array for group, members in groups.items() for name, array in members.items()}
    write_archive(
        path,
        {"info": classifier.info, "learner": learner, "rules": classifier.rules.rules if classifier.rules else []},
        arrays,
    )


def read_model(path: str | Path, name: str | None = None) -> Classifier:
    """Open a model file, checking all of it."""
    try:
        return _classifier(*read_archive(Path(path).expanduser()), name or str(path))
    except InputError:
        raise
    except (AttributeError, IndexError, KeyError, OverflowError, TypeError, ValueError) as error:
        raise InputError(
            f"The model {path} is damaged ({error}). Copy it again from where it came, or train it again."
        ) from error


def _classifier(facts: Mapping[str, Any], arrays: Mapping[str, Array], name: str) -> Classifier:
    def group(prefix: str) -> dict[str, Array]:
        return {name.removeprefix(prefix): array for name, array in arrays.items() if name.startswith(prefix)}

    tree, own = Taxonomy.from_arrays(group("taxonomy/")), group("model/")
    curve, corrections = own["curve"].astype(np.float32), Corrections(own["keys"], own["nodes"])
    if curve.shape != (SLOPES + tree.depth,) or not np.isfinite(curve).all():
        raise ValueError("calibration")
    if corrections.keys.dtype != np.uint64 or corrections.keys.shape != corrections.nodes.shape:
        raise ValueError("corrections")
    for nodes in (own["labelled"], corrections.nodes):
        if nodes.dtype != np.int32 or nodes.ndim != 1 or ((nodes < 0) | (nodes >= len(tree))).any():
            raise ValueError("node numbers")
    scorer = from_stored(facts["learner"], group("learner/"), tree)
    rules = Rules(facts["rules"], tree) if facts["rules"] else None
    classifier = Classifier(
        tree, scorer, curve, own["labelled"], rules, corrections, dict(facts["info"]), group("extras/"), name=name
    )
    if "encoder" not in classifier.info:
        return classifier
    from sortal.model.meaning import Meaning

    return replace(classifier, meaning=Meaning.restore(classifier))
