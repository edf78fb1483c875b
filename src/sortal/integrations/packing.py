"""Objects as bytes, for another process of the same program. A model travels as its file, and is checked on arrival."""

import io
import pickle
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from sortal.api.model import Model
from sortal.model import Classifier
from sortal.model.store import read_model, write_model


class Parcel:
    """Pickles as the value that it wraps, so unpickling gives that value and not a parcel."""

    def __init__(self, value: object) -> None:
        self._value = value

    def __reduce__(self) -> tuple[Any, ...]:
        stream = io.BytesIO()
        _Packer(stream, protocol=5).dump(self._value)  # 5 keeps arrays read-only, as the compiled kernels have them.
        return pickle.loads, (stream.getvalue(),)


class _Packer(pickle.Pickler):
    def reducer_override(self, value: object) -> Any:
        return (_classifier, (_file_of(value), value.name)) if isinstance(value, Classifier) else NotImplemented


def _file_of(classifier: Classifier) -> bytes:
    with TemporaryDirectory() as folder:
        write_model(classifier, path := Path(folder, "model.sortal"))
        return path.read_bytes()


def _classifier(content: bytes, name: str) -> Classifier:
    with TemporaryDirectory() as folder:
        (path := Path(folder, "model.sortal")).write_bytes(content)
        return read_model(path, name)


def _opened(content: bytes, name: str) -> Model:
    """Estimators that release 0.1 pickled call this by name."""
    return Model(_classifier(content, name))
