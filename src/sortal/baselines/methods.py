"""Every method: where its adapter is, and the settings among which the validation rows choose."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from importlib.util import find_spec
from typing import Any

from sortal.baselines.task import AUDIT, CLUSTER, LABELS, NO_LABELS, Task
from sortal.errors import InputError, need

SORTAL, WITH_ENCODER = "sortal", "sortal-encoder"

Setting = dict[str, Any]
_Options = dict[str, tuple[Any, ...]]


@dataclass(frozen=True)
class Method:
    name: str
    adapter: str  # "module.function" in this package. It is called with a task and a setting.
    options: Mapping[str, tuple[Any, ...]] = field(default_factory=dict)  # The first value of each is its default.
    fixed: Setting = field(default_factory=dict)
    needs: tuple[str, ...] = ("sklearn",)
    grid: bool = False  # Try every combination, not one option at a time.
    uses_encoder: bool = False  # It uses the encoder, if one is given.

    @property
    def defaults(self) -> Setting:
        return {option: values[0] for option, values in self.options.items()}


def _sortal_methods(adapter: str) -> list[Method]:
    default = Method(SORTAL, f"sortal_methods.{adapter}", needs=())
    return [default, replace(default, name=WITH_ENCODER, fixed={"encoder": True}, uses_encoder=True)]


def _sgd(loss: str, *rates: float) -> Method:
    options: _Options = {"rate": rates, "position": (False, True), "group_first": (False, True)}
    options |= {"penalty": ("l2", "l1", "elasticnet")} | _CATALOGUE
    return Method(f"sgd-{loss.replace('_', '-')}", "sgd.sgd", options, {"loss": loss})


def _space(space: str, *topics: int, needs: tuple[str, ...] = ("sklearn",)) -> Method:
    options = _NAMES | ({"topics": topics} if topics else {}) | {"catalogue": (True, False)}
    return Method(space, "names.nearest_name", options, {"space": space}, needs)


_CATALOGUE: _Options = {"catalogue": (False, True)}
_NAMES: _Options = {
    "names": ("merged", "subheadings", "headings"),
    "own_texts": (False, True),
    "plurals": (True, False),
    "stop_words": (True, False),
}
_EMBEDDING: _Options = {
    "similar": (0.3, 0.15, 0.5),
    "names": ("as written", "rewritten", "widened"),
    "min_count": (2, 0),
    "spelling": (True, False),
}
_FASTTEXT: _Options = {"rate": (0.5, 1.0), "epochs": (25, 50), "subwords": (False, True), "loss": ("softmax", "hs")}
_ONE_CLASS: _Options = {"nu": (0.2, 0.05, 0.1, 0.3), "gamma": (1.0, 0.1, 10.0)}
_GENSIM = ("sklearn", "gensim")

METHODS = {
    LABELS: [
        *_sortal_methods("classifier"),
        _sgd("hinge", 1.0, 0.3),
        _sgd("squared_hinge", 0.1, 0.3),
        _sgd("modified_huber", 0.1, 0.3),
        _sgd("logistic", 3.0, 1.0),
        Method("svm", "classifiers.svm", {"c": (0.5, 2.0, 0.15)} | _CATALOGUE),
        Method("forest", "classifiers.forest", {"ngrams": (1, 2)} | _CATALOGUE),
        Method("network", "classifiers.network", {"epochs": (5, 15), "units": (128, 256), **_CATALOGUE}),
        Method("fasttext", "fast_text.fast_text", _FASTTEXT | _CATALOGUE, needs=("fasttext",)),
    ],
    NO_LABELS: [
        *_sortal_methods("classifier"),
        _space("tfidf"),
        _space("lsa", 300, 100, 1000),
        _space("lda", 100, 300, needs=_GENSIM),
        _space("hdp", 150, needs=_GENSIM),
        Method("embedding", "embedding.embedding", _EMBEDDING, needs=_GENSIM, uses_encoder=True),
    ],
    AUDIT: [
        *_sortal_methods("findings"),
        Method("one-class-svm", "one_class.one_class_svm", _ONE_CLASS, needs=_GENSIM, grid=True, uses_encoder=True),
        Method("cleanlab", "confident.cleanlab", {"c": (10.0, 1.0, 100.0)}, needs=("sklearn", "cleanlab")),
    ],
    CLUSTER: [
        *_sortal_methods("clusters"),
        Method("k-means", "grouping.k_means_method", {"min_rows": (1, 3)}, {"start": "random"}),
        Method("k-means++", "grouping.k_means_method", {"min_rows": (1, 3)}, {"start": "k-means++"}),
        Method("agglomerative", "grouping.agglomerative_method", {"linkage": ("average", "complete")}),
    ],
}


def methods_for(task: Task, names: Sequence[str] = ()) -> list[Method]:
    """Sortal, and then the job's other methods or those named. "sgd" names all four losses."""
    offered = [method for method in METHODS[task.job] if task.encoder or method.name != WITH_ENCODER]
    for name in names:
        if not any(_is_named(method, name) for method in offered):
            raise InputError(
                f"The job {task.job!r} has no method {name!r}. Choose among {', '.join(m.name for m in offered)}"
                + (", or give `encoder=`." if name == WITH_ENCODER else ", or another `job=`.")
            )
    chosen = [m for m in offered if not names or m.name == SORTAL or any(_is_named(m, name) for name in names)]
    for module in ("sklearn", *(module for method in chosen for module in method.needs)):
        if not find_spec(module):
            need(module, "compare")
    return [_applicable(method, task) for method in chosen]


def _is_named(method: Method, name: str) -> bool:
    return name == method.name or (name == "sgd" and method.name.startswith("sgd-"))


def _applicable(method: Method, task: Task) -> Method:
    """The method without the options that mean nothing for this task."""
    unused = set() if task.catalogue else {"catalogue"}
    if task.level == 1:
        unused |= {"group_first"} if method.name == "embedding" else {"group_first", "names"}
    return replace(
        method, options={option: values for option, values in method.options.items() if option not in unused}
    )
