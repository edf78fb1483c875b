"""The built-in Harmonized System model: trained from the package's own data.

A wheel brings it ready. In a checkout, or after the index has been edited, it is trained on first use and cached.
"""

import logging
import zlib
from contextlib import suppress
from dataclasses import replace
from functools import cache
from pathlib import Path

import platformdirs

from sortal.errors import InputError
from sortal.model.classifier import Classifier
from sortal.model.store import read_model, save_model
from sortal.taxonomy import Taxonomy

BUILT_IN = "hs"
_log = logging.getLogger("sortal")


def open_model(model: Classifier | str | Path = BUILT_IN) -> Classifier:
    """The built-in model for "hs", or else the one in a file."""
    if isinstance(model, Classifier):
        return model
    if not isinstance(model, str | Path):
        raise InputError(f"A model is the path of a file, or 'hs', not {model!r}.")
    return _built_in() if model == BUILT_IN else read_model(model)


def save_built_in(folder: Path) -> None:
    """Train the model, and write it under the name by which this code and data look for it."""
    save_model(_trained(), folder / _file_name())


@cache
def _built_in() -> Classifier:
    path = platformdirs.user_cache_path("sortal") / _file_name()
    for ready in (Path(__file__).with_name(path.name), path):
        with suppress(InputError):
            return read_model(ready, BUILT_IN)
    _log.warning(
        "Preparing the built-in Harmonized System model. This happens once, offline, and takes about a minute."
    )
    classifier = _trained()
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        save_model(classifier, path)
        for stale in sorted(path.parent.glob("hs-*.sortal"), key=lambda file: file.stat().st_mtime)[:-3]:
            stale.unlink()
    except (InputError, OSError):
        _log.warning(
            "Cannot keep it in %s, so every run prepares it. Set XDG_CACHE_HOME to a writable folder.", path.parent
        )
    return classifier


def _trained() -> Classifier:
    from sortal.core import Settings
    from sortal.model.training import Material, train_model

    return replace(train_model(Material(taxonomy=Taxonomy.hs()), Settings()), name=BUILT_IN)


def _file_name() -> str:
    """Changes with the shipped data, and with the code that learns from it."""
    package = Path(__file__).parent.parent
    sources = sorted(
        file for folder in ("core", "scorers", "model", "taxonomy") for file in (package / folder).rglob("*.py")
    )
    return f"hs-{zlib.crc32(b''.join([Taxonomy.data_digest().encode(), *map(Path.read_bytes, sources)])):08x}.sortal"
