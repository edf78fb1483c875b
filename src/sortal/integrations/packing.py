"""Objects as bytes, for another process of the same program. A model travels as its file, and is checked on arrival."""

import io
import pickle
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from sortal.api import Model, load
from sortal.model import Coder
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
        return (_opened, (_file_of(value), value.name)) if isinstance(value, Coder) else NotImplemented


def _file_of(coder: Coder) -> bytes:
    with TemporaryDirectory() as folder:
        write_model(coder, path := Path(folder, "model.sortal"))
        return path.read_bytes()


def _opened(content: bytes, name: str) -> Model:
    with TemporaryDirectory() as folder:
        (path := Path(folder, "model.sortal")).write_bytes(content)
        return load(read_model(path, name))
