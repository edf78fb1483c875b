"""What every Numba kernel shares: the decorators, a cache prefetch and a vectorised maximum.

Numba's cache does not notice a change to this file: after one, delete the `__pycache__` folders.
"""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils
from numba.extending import intrinsic
from numpy.typing import NDArray

Array = NDArray[Any]
Function = TypeVar("Function", bound=Callable[..., Any])

BLOCK = 64  # Scores are searched in blocks of this many, which vector instructions dismiss at once.
_OPTIONS = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}


def kernel(function: Function) -> Function:
    """Compile a serial function that releases the GIL, cached on disk where some folder is writable."""
    try:
        return cast(Function, numba.njit(cache=True, **_OPTIONS)(function))
    except RuntimeError:
        return cast(Function, numba.njit(**_OPTIONS)(function))


def step(function: Function) -> Function:
    """Compile a part of a kernel. It may not allocate, so it need not count references, which is slow in a loop."""
    return cast(Function, numba.njit(_nrt=False, no_cpython_wrapper=True, forceinline=True, **_OPTIONS)(function))


def _prefetch(_typing: Any, array: Any, index: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
        address = builder.bitcast(builder.gep(data, [arguments[1]]), ir.IntType(8).as_pointer())
        word = ir.IntType(32)
        kind = ir.FunctionType(ir.VoidType(), [address.type, word, word, word])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [address, word(0), word(3), word(1)])
        return context.get_dummy_value()

    return numba.void(array, numba.int64), generate


# prefetch(array, index): ask for an element ahead of its use. Any index is safe.
prefetch: Callable[[Array, Any], None] = intrinsic(_prefetch)


@step
def block_peaks(bits: Array, peaks: Array, peak_bits: Array) -> Any:
    """Note the highest score of each block, or zero, and give the highest of all.

    `bits` and `peak_bits` are the scores and `peaks` seen as integers, which sort as positive floats do.
    """
    best = np.float32(0)
    for block in range(len(peaks)):
        peak, first = np.int32(0), np.uint64(block * BLOCK)
        for k in range(np.uint64(BLOCK)):
            peak = max(peak, bits[first + k])
        peak_bits[block] = peak
        best = max(best, peaks[block])
    return best
