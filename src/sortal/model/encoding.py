"""Giving a model a sentence encoder when no held-out rows can weigh it: by default weights, and by its node names."""

from dataclasses import replace
from typing import Any

import numpy as np

from sortal.core import Array
from sortal.errors import InputError
from sortal.model.calibration import default_curve, names_only_curve
from sortal.model.classifier import Classifier
from sortal.scorers.dense import Classes, DenseWeights, Encoder, fit_examples, fit_names, full_name
from sortal.scorers.dense.encoder import Advance
from sortal.scorers.fusion import FusedScorer, sparse_part

ENCODER_FORMAT = 2
# The sparse weight, the names' weight and the threshold: where names are all there is, and where words are well learnt.
_NAMES_ONLY, _WELL_LEARNT = np.array([0.2, 1.0, 0.98]), np.array([1.0, 0.2, 0.6])
_FEW_EXAMPLES = 0.15  # The weight of the examples, and of the head, where they are too few to hold any out.
_MOST_GROWTH = 1.2  # Fitted weights are kept until the labelled texts have grown by this factor.


def with_encoder(classifier: Classifier, name: str) -> Classifier:
    """The model with an encoder that knows its node names. One trained with that encoder comes back as it is."""
    own = classifier.info.get("encoder", {}).get("name")
    if own is not None:
        if own != full_name(name):
            raise InputError(f"The model was trained with the encoder {own!r}. Leave out `encoder=`, or train afresh.")
        return classifier
    fused = fused_by_names(classifier, Encoder.open(name))
    if not fused.dense.names.views.present.any():
        raise InputError(
            f"The classes of {classifier.name} have no names for an encoder to read. "
            "Train it with `encoder=`, which also reads the examples, or with a `taxonomy=` that names them."
        )
    return with_default_weights(classifier, fused)


def fused_by_names(classifier: Classifier, encoder: Encoder, advance: Advance = None) -> FusedScorer:
    """The model's sparse scorer, fused with a dense one that knows only the node names."""
    classes = Classes(classifier.taxonomy, classifier.inner_labels)
    dense = fit_names(encoder, classes, _reliance_on_names(classifier, classes) > 0.5, advance)
    return FusedScorer(sparse_part(classifier.scorer), dense)


def with_default_weights(classifier: Classifier, fused: FusedScorer) -> Classifier:
    """The model with this scorer, weighted by how much the model has had to learn from."""
    reliance = _reliance_on_names(classifier, fused.dense.classes)
    sparse, names, threshold = (_WELL_LEARNT + reliance * (_NAMES_ONLY - _WELL_LEARNT)).round(3).tolist()
    examples = _FEW_EXAMPLES * bool(fused.dense.examples.present.any())
    dense = replace(fused.dense, weights=DenseWeights(names, examples, examples))
    curve = names_only_curve(classifier.taxonomy.depth) if reliance > 0.5 else classifier.curve
    return with_fused_scorer(replace(classifier, curve=curve), FusedScorer(fused.sparse, dense, sparse, threshold))


def with_fused_scorer(classifier: Classifier, fused: FusedScorer, held_out: dict[str, Any] | None = None) -> Classifier:
    """The model with this scorer, and with the record of it that is saved and that `info` shows."""
    blend = {"words": fused.sparse_weight, **fused.dense.weights._asdict(), "sure": fused.threshold}
    record = {"format": ENCODER_FORMAT, "name": fused.dense.encoder_name, "used": True}
    record |= {"level": fused.dense.classes.level, "blend": blend} | ({"held_out": held_out} if held_out else {})
    return replace(classifier, scorer=fused, info=classifier.info | {"encoder": record})


def with_encoder_of(base: Classifier, classifier: Classifier, new_nodes: Array) -> Classifier:
    """Carry any encoder of `base` over to a model that has learnt on from it. `new_nodes` renumbers its nodes."""
    if not isinstance(old := base.scorer, FusedScorer):
        return classifier
    dense, stored = old.dense, classifier.taxonomy.to_arrays()
    same_tree = all(np.array_equal(array, stored[name]) for name, array in base.taxonomy.to_arrays().items())
    if not same_tree or not np.array_equal(base.inner_labels, classifier.inner_labels):
        nodes = new_nodes[dense.classes.nodes[dense.examples.classes]]
        dense = fit_examples(fused_by_names(classifier, dense.encoder).dense, dense.examples.vectors, nodes)
    fused = replace(old, sparse=sparse_part(classifier.scorer), dense=replace(dense, weights=old.dense.weights))
    held_out = base.info["encoder"].get("held_out")
    if held_out and labelled_texts(classifier.info) <= _MOST_GROWTH * held_out["trained_on"]:
        return with_fused_scorer(classifier, fused, held_out)
    if not held_out and _reliance_on_names(base, old.dense.classes) > 0.5:
        classifier = replace(classifier, curve=default_curve(classifier.taxonomy.depth))
    return with_default_weights(classifier, fused)


def labelled_texts(info: dict[str, Any] | None) -> int:
    """The rows and catalogue entries that a model has learnt from, with those of the models before it."""
    if not info:
        return 0
    return int(info.get("rows", 0) + info.get("catalogue_entries", 0)) + labelled_texts(info.get("learnt_on_from"))


def _reliance_on_names(classifier: Classifier, classes: Classes) -> float:
    """1 if the model has learnt from class names alone, falling towards 0 with each further text.

    It falls quickly, since even a few labels tell the sparse scorer which classes are common.
    """
    tree = classifier.taxonomy
    further_names = len(tree.everyday_names()) + int((tree.levels > classes.level).sum())
    return 1 / (1 + labelled_texts(classifier.info) / 3 + further_names / 2 / len(classes))
