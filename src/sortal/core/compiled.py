"""The decorators of every Numba kernel."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys
from numpy.typing import NDArray

Array = NDArray[Any]
Function = TypeVar("Function", bound=Callable[..., Any])

# Casts for kernels. An unsigned index spares Numba the test for a negative one. Numba's rules for mixing these types
# are not NumPy's, so the type checker is told nothing of them.
u64: Any = np.uint64
i64: Any = np.int64
f32: Any = np.float32

_OPTIONS = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}


# Once glibc has freed a block this large it keeps smaller ones for reuse, where it would hand each batch's buffers back
# to the system and fault them in again. The block is never touched, so it costs nothing.
np.empty(31 << 20, np.uint8)


class _QuickCache(FunctionCache):  # type: ignore[misc]
    """Loads compiled code without first importing all that Numba needs only to compile, which takes half a second."""

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        rtsys.initialize(target_context)
        with self._guard_against_spurious_io_errors():
            return self._load_overload(sig, target_context)


def kernel(function: Function) -> Function:
    """Compile a serial function that releases the GIL, cached on disk where some folder is writable."""
    compiled = numba.njit(**_OPTIONS)(function)
    with suppress(RuntimeError):
        compiled._cache = _QuickCache(function)
    return cast(Function, compiled)


def step(function: Function) -> Function:
    """Compile a part of a kernel. It may not allocate, so it need not count references, which is slow in a loop."""
    return cast(Function, numba.njit(_nrt=False, no_cpython_wrapper=True, forceinline=True, **_OPTIONS)(function))
