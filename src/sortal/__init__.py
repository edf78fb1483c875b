"""Sortal codes short descriptions of goods and services into a taxonomy, and finds and repairs wrong codes."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from sortal.errors import InputError

if TYPE_CHECKING:
    from sortal.api import Model, load, train
    from sortal.auditing import audit
    from sortal.clustering import cluster
    from sortal.crosswalks import crosswalk
    from sortal.taxonomy import Taxonomy

__all__ = ["InputError", "Model", "Taxonomy", "audit", "cluster", "crosswalk", "load", "train"]

# Imported on first use, so that `sortal --help` loads neither Arrow nor Numba.
_HOMES = {"Taxonomy": "taxonomy", "audit": "auditing", "cluster": "clustering", "crosswalk": "crosswalks"}


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module 'sortal' has no attribute {name!r}")
    return getattr(import_module(f"sortal.{_HOMES.get(name, 'api')}"), name)


def __dir__() -> list[str]:
    return __all__
