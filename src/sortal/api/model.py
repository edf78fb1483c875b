"""`Model`, the object that users hold, and the functions that open a model to use it once."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from sortal.errors import InputError
from sortal.model import Classifier, Rules, open_model
from sortal.model.answer import Answer
from sortal.model.builtin import BUILT_IN
from sortal.model.encoding import with_encoder
from sortal.model.precompiling import open_for_scoring
from sortal.model.store import save_model
from sortal.tables import open_table, texts_of
from sortal.taxonomy import Taxonomy

if TYPE_CHECKING:
    from sortal.evaluation import Evaluation

_log = logging.getLogger("sortal")


class Model:
    """A trained model, from `sortal.train` or `sortal.load`. It never changes, and threads may share it."""

    def __init__(self, classifier: Classifier) -> None:
        self._classifier = classifier

    def __repr__(self) -> str:
        return f"<Sortal model {self._classifier.name!r}: {len(self.taxonomy):,} nodes, {self.taxonomy.depth} deep>"

    @property
    def taxonomy(self) -> Taxonomy:
        """The tree of codes that the model answers from."""
        return self._classifier.taxonomy

    @property
    def info(self) -> dict[str, Any]:
        """What the model was trained on, and how it did on held-out rows."""
        return self._classifier.info

    def ask(
        self, text: str, level: int | None = None, min_confidence: float | None = None, language: str | None = None
    ) -> Answer:
        """The answer for one text, with its path, runners-up and deciding words."""
        if not isinstance(text, str):
            if isinstance(text, list | tuple):
                raise InputError("`ask` takes one text. For several, use `classify`.")
            text = texts_of(open_table([text]).read(), ["text"])[0].as_py()
        return Answer(self._classifier, text, level, min_confidence, language)

    def classify(self, data: Any, **options: Any) -> Any:
        """The table with the `sortal_*` columns added. The options are those of `sortal.classify`."""
        from sortal.api.classifying import classify

        return classify(data, self, **options)

    def evaluate(self, data: Any, labels: Sequence[Any] | None = None, **options: Any) -> "Evaluation":
        """The model's accuracy on labelled rows. The options are those of `sortal.evaluate`."""
        from sortal.api.evaluating import evaluate

        return evaluate(data, labels, model=self, **options)

    def with_rules(self, rules: Any) -> "Model":
        """The same model, with a table of rules in place of any that it carries."""
        return Model(classifier_of(self, rules))

    def save(self, path: str | Path) -> None:
        """Write the model as one file, whole or not at all."""
        save_model(self._classifier, path)


ModelSource = Model | str | Path


def load(model: ModelSource = BUILT_IN) -> Model:
    """Open a model file, or "hs", the built-in Harmonized System."""
    return model if isinstance(model, Model) else Model(classifier_of(model))


def classifier_of(
    model: ModelSource,
    rules: Any = None,
    encoder: str | None = None,
    opener: Callable[[str | Path], Classifier] = open_for_scoring,
) -> Classifier:
    """The classifier behind a user's `model` argument, with their `rules` and `encoder` if they gave any."""
    if isinstance(model, Model):
        classifier = model._classifier
    else:
        classifier = opener(model)
        _log.info(f"Model: {model}{' (built-in Harmonized System)' if model == BUILT_IN else ''}")
    if rules is not None:
        classifier = replace(classifier, rules=Rules.read(rules, classifier.taxonomy))
    if encoder:
        classifier = with_encoder(classifier, encoder)
    return classifier


def ask(
    text: str,
    model: ModelSource = BUILT_IN,
    *,
    level: int | None = None,
    min_confidence: float | None = None,
    rules: Any = None,
    language: str | None = None,
) -> Answer:
    """The answer for one text. To ask often, `load` the model once and call `Model.ask`."""
    return load(model).with_rules(rules).ask(text, level, min_confidence, language)


def info(model: ModelSource = BUILT_IN) -> dict[str, Any]:
    """What a model was trained on, and how many rules and corrected texts it carries."""
    classifier = classifier_of(model, opener=open_model)
    return classifier.info | {"rules": len(classifier.rules or ()), "corrections": len(classifier.corrections.keys)}
