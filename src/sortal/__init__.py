"""Sortal codes short descriptions of goods and services into a taxonomy, and finds and repairs wrong codes."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from sortal.errors import InputError

if TYPE_CHECKING:
    from sortal.api.classifying import classify
    from sortal.api.model import Model, ask, load
    from sortal.api.output import Written
    from sortal.api.training import train
    from sortal.auditing import audit
    from sortal.clustering import cluster
    from sortal.crosswalks import crosswalk
    from sortal.taxonomy import Taxonomy

__version__ = "0.1.0"
__all__ = [
    "InputError",
    "Model",
    "Taxonomy",
    "Written",
    "ask",
    "audit",
    "classify",
    "cluster",
    "crosswalk",
    "load",
    "train",
]

# Each name's module. It is imported on first use, so that `sortal --help` loads neither Arrow nor Numba.
_MODULES = {
    "Model": "api.model",
    "Taxonomy": "taxonomy",
    "Written": "api.output",
    "ask": "api.model",
    "audit": "api.auditing",
    "classify": "api.classifying",
    "cluster": "api.clustering",
    "collect": "api.collecting",
    "compare": "api.comparing",
    "crosswalk": "api.crosswalks",
    "evaluate": "api.evaluating",
    "export": "api.exporting",
    "info": "api.model",
    "load": "api.model",
    "report": "api.reporting",
    "review": "web.reviewing",
    "sample": "api.sampling",
    "serve": "web.serving",
    "train": "api.training",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'sortal' has no attribute {name!r}")
    return getattr(import_module(f"sortal.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
