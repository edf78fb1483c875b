"""Sortal as a scikit-learn classifier of raw texts."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pyarrow as pa

from sortal.api.model import classifier_of
from sortal.api.training import train
from sortal.core import Array, in_order
from sortal.errors import InputError, need
from sortal.integrations.packing import Parcel
from sortal.model.classifier import slices
from sortal.tables import codes_of, open_table, texts_of
from sortal.tables.cells import array_of
from sortal.taxonomy import Taxonomy

if not TYPE_CHECKING:
    need("sklearn", "sklearn")

from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_consistent_length, check_is_fitted, column_or_1d

_WIDTH = 20  # The classes that are scored one by one. The others share what is left, by their frequency.
_FLOOR = 1e-6  # The least that is left for them, so that no class is impossible.


class Classifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """The parameters are those of `sortal.train`. After `fit`, `model_` is the Sortal model."""

    def __init__(
        self,
        *,
        taxonomy: Any = None,
        catalogue: Any = None,
        encoder: str | None = None,
        epochs: int | None = None,
        memory: int | str | None = None,
        threads: int | None = None,
        random_state: Any = 0,
    ) -> None:
        self.taxonomy = taxonomy
        self.catalogue = catalogue
        self.encoder = encoder
        self.epochs = epochs
        self.memory = memory
        self.threads = threads
        self.random_state = random_state

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        """Learn texts and their labels. Rows of one group are held out together when confidence is calibrated."""
        texts, y = _texts(X), column_or_1d(y, warn=True)
        check_consistent_length(texts, y, groups)
        if missing := array_of(y).null_count:
            raise InputError(f"{missing:,} of the {len(y):,} rows have no label. Leave them out of X and y.")
        check_classification_targets(y)
        classes, places, counts = np.unique(y, return_inverse=True, return_counts=True)
        codes = self._codes(classes)
        columns = {"text": texts, "label": codes.take(places)} | ({} if groups is None else {"group": array_of(groups)})
        model = train(
            pa.table(columns),
            taxonomy=self.taxonomy,
            catalogue=self.catalogue,
            group=None if groups is None else "group",
            encoder=self.encoder,
            epochs=self.epochs,
            memory=self.memory,
            threads=self.threads,
            seed=_seed(self.random_state),
        )
        self._nodes, self._owners = _matched(model.taxonomy, codes)
        self.model_, self.classes_, self.class_prior_ = model, classes, counts / len(y)
        return self

    def predict(self, X: Any) -> Array:
        """The likeliest of `classes_` for each text. A text with no known word gets the commonest class."""
        places = np.concatenate([part.argmax(axis=1) for part in self._in_slices(X)])
        return self.classes_.take(places)

    def predict_proba(self, X: Any) -> Array:
        """A row for each text, and a column for each of `classes_`. Every row adds up to 1."""
        return np.concatenate(list(self._in_slices(X)))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = tags.input_tags.one_d_array = tags.input_tags.allow_nan = True
        return tags

    def __getstate__(self) -> dict[str, Any]:
        state = dict(super().__getstate__())
        return state | {"model_": Parcel(self.model_)} if "model_" in state else state

    def __copy__(self) -> Self:
        copy = type(self)()
        copy.__dict__ = dict(vars(self))
        return copy

    def _codes(self, classes: Array) -> pa.Array:
        """The label that Sortal knows each class by. Classes that it would read as blank or alike are numbered."""
        codes = codes_of(array_of(classes))
        is_usable = not codes.null_count and len(codes.unique()) == len(codes)
        if is_usable or self.taxonomy is not None or self.catalogue is not None:
            return codes
        return pa.array([f"{code or ''} #{place}" for place, code in enumerate(codes.to_pylist())], pa.string())

    def _in_slices(self, X: Any) -> Iterator[Array]:
        check_is_fitted(self)
        return in_order(self._probabilities, slices(_texts(X)), self.threads)

    def _probabilities(self, texts: pa.Array) -> Array:
        """The likeliest class has the model's calibrated confidence, and the others share the rest."""
        raw, rows = self._raw(texts), np.arange(len(texts))
        if raw.shape[1] == 1:
            return np.ones_like(raw)
        best, ranking = raw.argmax(axis=1), classifier_of(self.model_).by_level(texts)
        level = self.model_.taxonomy.levels[self._nodes[best]] - 1
        is_guess = ranking.nodes[rows, level] == self._nodes[best]
        confidence = np.where(is_guess, ranking.confidences[rows, level], raw[rows, best]).clip(max=1 - _FLOOR)
        # Temperature scaling of the other classes, by the calibration curve's slope on log probability.
        others = raw ** np.where(is_guess, float(classifier_of(self.model_).curve[0]), 1.0)[:, None]
        others[rows, best] = 0
        others /= others.sum(axis=1, keepdims=True)
        rival = others.max(axis=1)
        confidence = np.maximum(confidence, rival / (1 + rival) + 1e-9)  # The guess stays first.
        probabilities: Array = others * (1 - confidence)[:, None]
        probabilities[rows, best] = confidence
        return probabilities

    def _raw(self, texts: pa.Array) -> Array:
        """The scorer's probabilities, summed by class. What falls under no class is shared out by frequency."""
        found, width = classifier_of(self.model_).candidates(texts, _WIDTH), len(self.classes_) + 1
        rows = np.repeat(np.arange(len(texts)), np.diff(found.starts))
        owners = self._owners[found.nodes]
        owners = np.where(owners < width - 1, owners, self._owners[found.leaves])
        sums = np.bincount(rows * width + owners, found.probabilities, len(texts) * width).reshape(-1, width)[:, :-1]
        left = (1 - sums.sum(axis=1, keepdims=True)).clip(min=_FLOOR)
        raw: Array = sums + left * self.class_prior_
        return raw


def _matched(tree: Taxonomy, codes: pa.Array) -> tuple[Array, Array]:
    """Each class's node; and for each node, the nearest class at or above it, or else the number of classes."""
    nodes = tree.resolve(codes)
    if (nodes < 0).any() or len(np.unique(nodes)) < len(nodes):
        raise InputError("Two labels in y name the same node, or one is blank. Write each class in one way.")
    own = np.full(len(tree), len(nodes))
    own[nodes] = np.arange(len(nodes))
    owners = np.full(len(tree), len(nodes))
    for level in range(1, tree.depth + 1):
        nearer = own[tree.ancestors_at(level)]
        owners = np.where(nearer < len(nodes), nearer, owners)
    return nodes, owners


def _texts(X: Any) -> pa.Array:
    if isinstance(X, str | bytes) or hasattr(X, "tocsr"):
        raise InputError(f"X is a list or a column of raw texts, with no vectoriser first, not a {type(X).__name__}.")
    if isinstance(X, list | tuple) and X and isinstance(X[0], list | tuple):
        X = np.array(X, object)
    if isinstance(X, np.ndarray) and X.ndim == 2:
        X = {str(place): column for place, column in enumerate(X.T)}
    table = open_table(X).read()
    if table.num_columns != 1:
        raise InputError(f"X has {table.num_columns:,} columns. Give one column of raw texts: join several by a space.")
    return texts_of(table, table.column_names)


def _seed(random_state: Any) -> int:
    if isinstance(random_state, np.random.RandomState):
        return int(random_state.randint(2**31 - 1))
    return int(random_state or 0)
