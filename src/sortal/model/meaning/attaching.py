"""Giving a model an encoder: when it is trained, when it is used, and when it learns on."""

import logging
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow.compute as pc

from sortal.core import Array, Settings
from sortal.errors import InputError
from sortal.model.calibration import usual_curve
from sortal.model.classifier import Classifier
from sortal.model.meaning.opinion import Blend, Meaning, without_meaning
from sortal.model.picking import SLOPES
from sortal.scorers.dense import Classes, Encoder, Names, Prototypes, full_name
from sortal.scorers.dense.encoder import Advance

if TYPE_CHECKING:
    from sortal.model.training import Material

# With nothing held out to choose on: the blend where names are all there is, and where words are well learnt.
_NAMES_ONLY = Blend(words=0.2, names=1.0, examples=0.0, sure=0.98)
_WELL_LEARNT = Blend(words=1.0, names=0.2, examples=0.0, sure=0.6)
_NAMES_ONLY_CURVE = (0.9, 0.9, -0.1)  # Slopes for log p and -log(1 - p), and the offset.
_FEW_EXAMPLES = 0.3  # The weight of examples that are too few to hold any out.


def with_encoder(classifier: Classifier, name: str | None) -> Classifier:
    """The model with an encoder that knows its node names. One trained with that encoder comes back as it is."""
    if name is None or _has(classifier, name):
        return classifier
    meaning = _by_names(classifier, Encoder.open(name))
    if not meaning.names.views.present.any():
        raise InputError(
            f"The classes of {classifier.name} have no names for an encoder to read. "
            "Train it with --encoder, which also reads the examples, or with a --taxonomy that names them."
        )
    return _untuned(classifier, meaning)


def trained_with_encoder(classifier: Classifier, name: str, material: "Material", settings: Settings) -> Classifier:
    """A newly trained model with an encoder, weighed on held-out rows and left out if it does not help there."""
    from sortal.model.meaning.tuning import Trial

    if "learnt_on_from" in classifier.info:  # The earlier rows are gone, so none can be held out.
        return with_encoder(classifier, name)
    encoder = Encoder.open(name)
    settings.progress.begin("Encoding")
    meaning = _by_names(classifier, encoder, settings.progress.advance)
    trial = Trial(classifier, meaning, material, settings)
    meaning = replace(meaning, examples=trial.examples())
    outcome = trial.outcome()
    if outcome is None:
        return _untuned(classifier, replace(meaning, blend=meaning.blend._replace(examples=_FEW_EXAMPLES)))
    if not outcome.helps:
        logging.getLogger("sortal").warning(
            "The encoder gains nothing clear on held-out rows, so the model leaves it out."
        )
        return _without(classifier, {"name": encoder.name, "used": False, "held_out": outcome.summary})
    return replace(meaning, blend=outcome.blend).attached(
        replace(classifier, curve=outcome.curve), held_out=outcome.summary
    )


def readapted(base: Classifier, classifier: Classifier) -> Classifier:
    """Carry the encoder of `base` over to a model that has learnt on from it, perhaps with another taxonomy."""
    old = base.meaning
    assert old
    classes = Classes(classifier.taxonomy, classifier.labelled)
    stored = classifier.taxonomy.to_arrays()
    is_same = np.array_equal(classes.nodes, old.classes.nodes) and all(
        np.array_equal(array, stored[name]) for name, array in base.taxonomy.to_arrays().items()
    )
    names = old.names if is_same else _by_names(classifier, old.encoder).names
    nodes = pc.index_in(base.taxonomy.codes, value_set=classifier.taxonomy.codes).fill_null(-1).to_numpy()
    places = np.append(classes.of, -1)[nodes[old.classes.nodes[old.examples.classes]]]
    examples = Prototypes.of(old.examples.vectors, places, len(classes))
    meaning, held_out = (
        Meaning(old.encoder_name, classes, names, examples, old.blend),
        base.info["encoder"].get("held_out"),
    )
    if held_out and _labelled_texts(classifier.info) <= 1.2 * held_out["trained_on"]:
        return meaning.attached(classifier, held_out=held_out)
    if _is_by_names(old.blend) and not held_out:
        classifier = replace(classifier, curve=usual_curve(classifier.taxonomy.depth))
    return _untuned(classifier, replace(meaning, blend=_usual_blend(classifier, classes)))


def _has(classifier: Classifier, name: str) -> bool:
    own = classifier.info.get("encoder", {}).get("name")
    if own is not None and own != full_name(name):
        raise InputError(f"The model was trained with the encoder {own!r}. Leave out --encoder, or train it afresh.")
    return own is not None


def _by_names(classifier: Classifier, encoder: Encoder, advance: Advance = None) -> Meaning:
    classes = Classes(classifier.taxonomy, classifier.labelled)
    blend = _usual_blend(classifier, classes)
    names = Names.of(encoder, classes, _is_by_names(blend), advance)
    return Meaning(
        encoder.name, classes, names, Prototypes.of(names.centres[:0], classes.nodes[:0], len(classes)), blend
    )


def _usual_blend(classifier: Classifier, classes: Classes) -> Blend:
    """Names count for less with each text learnt from: even a few labels tell words which classes are common."""
    tree = classifier.taxonomy
    further_names = len(tree.everyday_names()) + int((tree.levels > classes.level).sum())
    trust = 1 / (1 + _labelled_texts(classifier.info) / 3 + further_names / 2 / len(classes))
    return Blend(*(round(low + trust * (high - low), 3) for low, high in zip(_WELL_LEARNT, _NAMES_ONLY, strict=True)))


def _labelled_texts(info: dict[str, Any] | None) -> int:
    if not info:
        return 0
    return int(info.get("rows", 0) + info.get("catalogue_entries", 0)) + _labelled_texts(info.get("learnt_on_from"))


def _is_by_names(blend: Blend) -> bool:
    return blend.names > (_NAMES_ONLY.names + _WELL_LEARNT.names) / 2


def _untuned(classifier: Classifier, meaning: Meaning) -> Classifier:
    return meaning.attached(
        replace(classifier, curve=_names_curve(classifier)) if _is_by_names(meaning.blend) else classifier
    )


def _names_curve(classifier: Classifier) -> Array:
    """The usual curve distrusts a text whose words are unknown, which is no fault in one that is read by meaning."""
    curve = np.zeros_like(classifier.curve)
    curve[0], curve[1], curve[SLOPES:] = _NAMES_ONLY_CURVE
    return curve


def _without(classifier: Classifier, record: dict[str, Any]) -> Classifier:
    return replace(
        classifier, meaning=None, extras=without_meaning(classifier.extras), info=classifier.info | {"encoder": record}
    )
