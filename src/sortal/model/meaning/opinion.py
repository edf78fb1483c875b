"""`Meaning`: what a model keeps of an encoder's work, and how it changes the candidates of unsure texts."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sortal.core import Array
from sortal.errors import InputError
from sortal.model.classifier import Classifier
from sortal.model.meaning.masses import allowed_classes, class_masses, owners, reweighted, spliced, taken, verdict
from sortal.scorers import Candidates, Limits
from sortal.scorers.dense import Classes, Encoder, Names, Prototypes

FORMAT = 1
_PREFIX = "meaning/"
_ROWS = 256
_LISTED = 16
_EXAMPLE_ODDS = 10.0  # The log odds of a whole unit of cosine with a class's examples.
_NOTHING = 2.5  # The score by names that a class must beat to be likelier than no class at all.


class Blend(NamedTuple):
    """The weights of three kinds of evidence, and the probability at which words alone decide."""

    words: float
    names: float
    examples: float
    sure: float


class Evidence(NamedTuple):
    """For some unsure rows: their candidates, and an array of rows by classes by the three kinds of log odds."""

    rows: Array
    found: Candidates
    outside: Array
    odds: Array


@dataclass(frozen=True, eq=False)
class Meaning:
    """The encoder is opened on the first unsure text."""

    encoder_name: str
    classes: Classes
    names: Names
    examples: Prototypes
    blend: Blend

    @cached_property
    def encoder(self) -> Encoder:
        encoder = Encoder.open(self.encoder_name)
        if not self.names.are_from(encoder):
            raise InputError(
                f"The encoder {self.encoder_name!r} is not the one that this model was trained with: its weights "
                "have changed. Put the earlier one back, or train the model again."
            )
        return encoder

    def refine(
        self, classifier: Classifier, texts: pa.Array | str, found: Candidates, width: int, limits: Limits | None
    ) -> Candidates:
        """The candidates, with those of unsure texts weighed again. No row's result depends on another row."""
        changed, parts = [], []
        for evidence in self.evidence(classifier, texts, found, limits):
            masses = self._masses(evidence, limits)
            rows, *lists = reweighted(evidence.found, self.classes, masses, max(_LISTED, 2 * width))
            changed.append(evidence.rows)
            parts.append((evidence.rows[rows], *lists))
        return spliced(found, np.concatenate(changed), parts) if changed else found

    def evidence(
        self, classifier: Classifier, texts: pa.Array | str, found: Candidates, limits: Limits | None = None
    ) -> Iterator[Evidence]:
        """Encode the texts that have a word, are unsure, and are not limited to part of a class."""
        column: pa.Array = pa.array([texts], pa.large_string()) if isinstance(texts, str) else texts
        sureness, outside = verdict(found, self.classes, len(classifier.scorer.layout.branches))
        unsure = (sureness < self.blend.sure) & pc.match_substring_regex(column, r"\pL\pL").to_numpy(False)
        if limits is not None and len(limits.starts):
            unsure[owners(limits.starts)[classifier.taxonomy.levels[limits.nodes] > self.classes.level]] = False
        chosen = np.flatnonzero(unsure)
        if len(chosen):  # All at once, since the encoder is quicker so, and remembers them.
            self.encoder.encode(column.take(chosen))
        for start in range(0, len(chosen), _ROWS):
            rows = chosen[start : start + _ROWS]
            some = taken(found, rows)
            odds = self._odds(column.take(rows).to_pylist(), class_masses(some, self.classes, outside[rows]))
            yield Evidence(rows, some, outside[rows], odds)

    def _odds(self, texts: list[str], masses: Array) -> Array:
        encoder, odds = self.encoder, np.zeros((*masses.shape, 3), np.float32)
        odds[..., 0] = np.log(masses * len(self.classes))
        if self.blend.names and self.names.views.present.any():
            odds[..., 1] = _filled(self.names.scores(encoder, texts), self.names.views.present, masses)
        if self.blend.examples and self.examples.present.any():
            similarity = encoder.above_chance(self.examples.similarity(encoder.encode(texts)))
            odds[..., 2] = _filled(_EXAMPLE_ODDS * similarity, self.examples.present, masses)
        return odds

    def _masses(self, evidence: Evidence, limits: Limits | None) -> Array:
        """Rows by classes of probabilities. A text unknown to words and unlike every class gets none."""
        odds, blend = evidence.odds.astype(np.float64), self.blend
        scores = blend.words * odds[..., 0] + blend.names * odds[..., 1] + blend.examples * odds[..., 2]
        heard = blend.names * self.names.views.present.any() + blend.examples * self.examples.present.any()
        nothing = np.full(len(scores), _NOTHING * heard)
        if limits is not None and len(limits.starts):
            scores[~allowed_classes(limits, evidence.rows, self.classes)] = -np.inf
            nothing[np.diff(limits.starts)[evidence.rows] > 0] = -np.inf
        peaks = np.maximum(scores.max(axis=1), nothing)
        weights = np.exp(scores - peaks[:, None])
        weights[(np.diff(evidence.found.starts) == 0) & (peaks == nothing)] = 0
        total = weights.sum(axis=1) + np.exp(nothing - peaks)
        return weights * ((1 - evidence.outside) / total)[:, None]  # type: ignore[no-any-return]

    def attached(self, classifier: Classifier, **facts: Any) -> Classifier:
        """The model with this meaning, ready to be saved. `facts` go into its record."""
        record = {"format": FORMAT, "name": self.encoder_name, "used": True, "level": self.classes.level}
        arrays: dict[str, Array] = {"nodes": self.classes.nodes, "centres": self.names.centres.astype(np.float16)}
        arrays["probe"] = self.names.probe.astype(np.float16)
        for name, prototypes in (("views", self.names.views), ("examples", self.examples)):
            arrays |= {name: prototypes.vectors.astype(np.float16), f"{name}_classes": prototypes.classes}
        return replace(
            classifier,
            meaning=self,
            extras=without_meaning(classifier.extras) | {_PREFIX + name: array for name, array in arrays.items()},
            info=classifier.info | {"encoder": record | {"blend": self.blend._asdict()} | facts},
        )

    @staticmethod
    def restore(classifier: Classifier) -> "Meaning | None":
        """The meaning that a model file holds, if any. Raises KeyError, TypeError or ValueError if it is damaged."""
        record = classifier.info.get("encoder")
        if record is None or not record["used"]:
            return None
        if record["format"] > FORMAT:
            raise InputError(f"The model {classifier.name} was given its encoder by a newer Sortal. Upgrade Sortal.")
        classes, blend = Classes(classifier.taxonomy, classifier.labelled), Blend(**record["blend"])
        if not isinstance(record["name"], str) or not all(0 <= weight <= 100 for weight in blend):
            raise ValueError("the encoder's record")
        probe, centres = (_vectors(classifier.extras[_PREFIX + name]) for name in ("probe", "centres"))
        views, examples = (
            _prototypes(classifier, name, len(classes), probe.shape[1]) for name in ("views", "examples")
        )
        same_classes = np.array_equal(classifier.extras[_PREFIX + "nodes"], classes.nodes)
        if not same_classes or centres.shape != (len(classes), probe.shape[1]) or len(probe) != 1:
            raise ValueError("the encoder's classes")
        return Meaning(record["name"], classes, Names(centres, views, probe), examples, blend)


def without_meaning(extras: dict[str, Array]) -> dict[str, Array]:
    return {name: array for name, array in extras.items() if not name.startswith(_PREFIX)}


def _filled(scores: Array, present: Array, masses: Array) -> Array:
    """A class with no vector gets the score that the row's likely classes have, so that it neither gains nor loses."""
    weights = masses * present
    return np.where(present, scores, ((scores * weights).sum(axis=1) / weights.sum(axis=1))[:, None])


def _vectors(stored: Array) -> Array:
    if stored.dtype != np.float16 or stored.ndim != 2 or not (np.abs(stored) <= 1).all():
        raise ValueError("the encoder's vectors")
    return stored.astype(np.float32)


def _prototypes(classifier: Classifier, name: str, count: int, dimensions: int) -> Prototypes:
    vectors, classes = _vectors(classifier.extras[_PREFIX + name]), classifier.extras[f"{_PREFIX}{name}_classes"]
    if classes.ndim != 1 or vectors.shape != (len(classes), dimensions) or not (classes < count).all():
        raise ValueError("the encoder's vectors")
    return Prototypes.of(vectors, classes, count)
