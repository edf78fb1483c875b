"""The decorators that compile Sortal's inner loops with Numba.

Numba renews a cached function only when that function's own file changes. It overlooks changes to callees and
constants from other files, although it has compiled them in. So `kernel` adds a digest of those to the function's
name, under which Numba files it: after an edit or an upgrade, the old machine code is no longer found.
"""

import builtins
import hashlib
import logging
import sys
from collections.abc import Callable, Iterator
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core import event
from numpy.typing import NDArray

Array = NDArray[Any]
Function = TypeVar("Function", bound=Callable[..., Any])

# Casts for kernels. An unsigned index spares Numba the test for a negative one. Numba's rules for mixing these types
# are not NumPy's, so the type checker is told nothing of them.
u64: Any = np.uint64
i64: Any = np.int64
f32: Any = np.float32

_OPTIONS = {"nogil": True, "error_model": "numpy"}


class _Compiling(event.Listener):  # type: ignore[misc]
    """Counts the kernels that this process could not take from the cache, and announces the first."""

    count = 0

    def on_start(self, compiling: Any) -> None:
        if str(compiling.data["dispatcher"].py_func.__module__).startswith("sortal."):
            self.count += 1
            if self.count == 1:
                logging.getLogger("sortal").info("Compiling for this machine. Later runs of this kind start sooner.")

    def on_end(self, _compiling: Any) -> None:
        pass


COMPILING = _Compiling()
event.register("numba:compile", COMPILING)


def kernel(function: Function) -> Function:
    """Compile a serial function that releases the GIL. It is cached on disk if Numba finds a writable folder."""
    function.__qualname__ += "_" + _digest(sys.modules.get(function.__module__, builtins))
    try:
        return cast(Function, numba.njit(cache=True, **_OPTIONS)(function))
    except RuntimeError:
        return cast(Function, numba.njit(**_OPTIONS)(function))


def step(function: Function) -> Function:
    """Mark a helper, to be compiled and inlined into the kernels that call it."""
    return cast(Function, numba.extending.register_jitable(forceinline=True, **_OPTIONS)(function))


def _digest(module: ModuleType) -> str:
    """A digest of all that a module's kernels can compile in, and of this file's options."""
    parts = [_source(sys.modules[__name__]), *_ingredients(module, {module.__name__, __name__})]
    return hashlib.sha256(b"\0".join(parts)).hexdigest()[:12]


@cache
def _source(module: ModuleType) -> bytes:
    """Read once, so that it still describes the loaded code if the file is replaced while the program runs."""
    path = Path(getattr(module, "__file__", None) or "")
    return path.read_bytes() if path.is_file() else b""


def _ingredients(module: ModuleType, seen: set[str]) -> Iterator[bytes]:
    """A module's source and constants, and the same for each module from which it imports compiled code."""
    yield _source(module)
    package = module.__name__.partition(".")[0]
    for name, value in vars(module).items():
        if not name.startswith("__") and (constant := _constant(value)):
            yield name.encode() + constant
        other = _module_to_follow(value)
        if other and other.__name__.partition(".")[0] == package and other.__name__ not in seen:
            seen.add(other.__name__)
            yield from _ingredients(other, seen)


def _module_to_follow(value: object) -> ModuleType | None:
    """An imported module itself, or the module of an imported function or class if it uses Numba."""
    if isinstance(value, ModuleType):
        return value
    module = sys.modules.get(getattr(value, "__module__", ""))
    return module if module and {"kernel", "step", "intrinsic"} & vars(module).keys() else None


def _constant(value: object) -> bytes:
    """The content of a value that Numba would freeze into the code. Empty for any other."""
    if isinstance(value, tuple):
        return b",".join(map(_constant, value))
    if isinstance(value, np.ndarray) and not value.dtype.hasobject:
        return repr((value.dtype, value.shape)).encode() + value.tobytes()
    if isinstance(value, type) and issubclass(value, tuple):  # The fields of a named tuple are compiled to positions.
        return repr(getattr(value, "_fields", "")).encode()
    return repr(value).encode() if isinstance(value, int | float | str | bytes | np.generic | np.dtype) else b""
