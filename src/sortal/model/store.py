"""A model to and from its file."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np

from sortal.core import Array
from sortal.core.key_table import frozen
from sortal.errors import InputError
from sortal.model.archive import Archive, write_archive
from sortal.model.classifier import Classifier
from sortal.model.corrections import Corrections
from sortal.model.encoding import ENCODER_FORMAT, with_fused_scorer
from sortal.model.picking import SLOPES
from sortal.model.rules import Rules
from sortal.scorers.dense import Classes, DenseWeights
from sortal.scorers.dense.storing import dense_arrays, dense_from_arrays
from sortal.scorers.fusion import FusedScorer, sparse_part
from sortal.scorers.sparse.storing import from_stored, to_stored
from sortal.tables import atomic_path
from sortal.taxonomy import Taxonomy

_DENSE = "extras/meaning"  # The file format's name for the dense scorer's arrays.


def save_model(classifier: Classifier, path: str | Path) -> None:
    """Write the model whole or not at all."""
    with atomic_path(path) as temporary:
        write_model(classifier, temporary)


def write_model(classifier: Classifier, path: Path) -> None:
    sparse_facts, sparse_arrays = to_stored(sparse_part(classifier.scorer))
    groups = {
        "taxonomy": classifier.taxonomy.to_arrays(),
        "learner": sparse_arrays,
        "model": {"curve": classifier.curve, "labelled": classifier.inner_labels} | classifier.corrections._asdict(),
        _DENSE: dense_arrays(classifier.scorer.dense) if isinstance(classifier.scorer, FusedScorer) else {},
    }
    arrays = {f"{group}/{name}": array for group, members in groups.items() for name, array in members.items()}
    rules = classifier.rules.rules if classifier.rules else []
    write_archive(path, {"info": classifier.info, "learner": sparse_facts, "rules": rules}, arrays)


def read_model(path: str | Path, name: str | None = None) -> Classifier:
    """Open a model file, checking all of it."""
    try:
        return _classifier(Archive(Path(path).expanduser()), name or str(path))
    except InputError:
        raise
    except (AttributeError, IndexError, KeyError, OverflowError, TypeError, ValueError) as error:
        raise InputError(
            f"The model {path} is damaged ({error}). Copy it again from where it came, or train it again."
        ) from error


def _classifier(archive: Archive, name: str) -> Classifier:
    def group(prefix: str) -> dict[str, Array]:
        """Only the sparse scorer's arrays, which are nearly all of the file, are used where they lie."""
        found = {key.removeprefix(prefix): array for key, array in archive.arrays.items() if key.startswith(prefix)}
        return found if prefix == "learner/" else {key: frozen(array.copy()) for key, array in found.items()}

    facts = archive.facts
    tree, own = Taxonomy.from_arrays(group("taxonomy/")), group("model/")
    curve, corrections = own["curve"].astype(np.float32), Corrections(own["keys"], own["nodes"])
    if curve.shape != (SLOPES + tree.depth,) or not np.isfinite(curve).all():
        raise ValueError("calibration")
    if corrections.keys.dtype != np.uint64 or corrections.keys.shape != corrections.nodes.shape:
        raise ValueError("corrections")
    for nodes in (own["labelled"], corrections.nodes):
        if nodes.dtype != np.int32 or nodes.ndim != 1 or ((nodes < 0) | (nodes >= len(tree))).any():
            raise ValueError("node numbers")
    sparse = from_stored(facts["learner"], group("learner/"), tree, archive.check_intact)
    rules = Rules(facts["rules"], tree) if facts["rules"] else None
    classifier = Classifier(tree, sparse, curve, own["labelled"], rules, corrections, dict(facts["info"]), name)
    return _with_stored_encoder(classifier, group(f"{_DENSE}/")) if classifier.has_encoder else classifier


def _with_stored_encoder(classifier: Classifier, arrays: Mapping[str, Array]) -> Classifier:
    record = classifier.info["encoder"]
    if record["format"] > ENCODER_FORMAT:
        raise InputError(f"The model {classifier.name} was given its encoder by a newer Sortal. Upgrade Sortal.")
    blend = dict(record["blend"])
    if record["format"] == 1:  # One weight served the nearest example and the centroid, which becomes the head.
        blend["examples"] = blend["head"] = blend["examples"] / 2
    if not isinstance(record["name"], str) or not all(0 <= weight <= 100 for weight in blend.values()):
        raise ValueError("the encoder's record")
    weights = DenseWeights(*(blend[name] for name in DenseWeights._fields))
    dense = dense_from_arrays(arrays, record["name"], Classes(classifier.taxonomy, classifier.inner_labels), weights)
    fused = FusedScorer(sparse_part(classifier.scorer), dense, blend["words"], blend["sure"])
    return with_fused_scorer(classifier, fused, record.get("held_out"))
