"""Sortal codes short descriptions of goods and services into a taxonomy, and finds and repairs wrong codes."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from sortal.errors import InputError

if TYPE_CHECKING:
    from sortal.api.auditing import audit as audit
    from sortal.api.classifying import classify as classify
    from sortal.api.clustering import cluster as cluster
    from sortal.api.collecting import collect as collect
    from sortal.api.comparing import compare as compare
    from sortal.api.consulting import consult as consult
    from sortal.api.consulting import synonyms as synonyms
    from sortal.api.crosswalks import crosswalk as crosswalk
    from sortal.api.diffing import diff as diff
    from sortal.api.evaluating import evaluate as evaluate
    from sortal.api.exporting import export as export
    from sortal.api.matching import match as match
    from sortal.api.model import Model as Model
    from sortal.api.model import ask as ask
    from sortal.api.model import info as info
    from sortal.api.model import load as load
    from sortal.api.output import Written as Written
    from sortal.api.pricing import prices as prices
    from sortal.api.reporting import report as report
    from sortal.api.sampling import sample as sample
    from sortal.api.training import train as train
    from sortal.tables.databases import Into as Into
    from sortal.tables.databases import Query as Query
    from sortal.taxonomy import Taxonomy as Taxonomy
    from sortal.web.reviewing import review as review
    from sortal.web.serving import serve as serve

__version__ = "0.2.0"

# Each name's module. It is imported on first use, so that `sortal --help` loads neither Arrow nor Numba.
_MODULES = {
    "Into": "tables.databases",
    "Model": "api.model",
    "Query": "tables.databases",
    "Taxonomy": "taxonomy",
    "Written": "api.output",
    "ask": "api.model",
    "audit": "api.auditing",
    "classify": "api.classifying",
    "cluster": "api.clustering",
    "collect": "api.collecting",
    "compare": "api.comparing",
    "consult": "api.consulting",
    "crosswalk": "api.crosswalks",
    "diff": "api.diffing",
    "evaluate": "api.evaluating",
    "export": "api.exporting",
    "info": "api.model",
    "load": "api.model",
    "match": "api.matching",
    "prices": "api.pricing",
    "report": "api.reporting",
    "review": "web.reviewing",
    "sample": "api.sampling",
    "serve": "web.serving",
    "synonyms": "api.consulting",
    "train": "api.training",
}
__all__ = ["InputError", *_MODULES]


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'sortal' has no attribute {name!r}")
    return getattr(import_module(f"sortal.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
