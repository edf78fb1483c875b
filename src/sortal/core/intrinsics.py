"""Prefetching and wide reads and writes for kernels, written in LLVM IR because Numba has no functions for them.

LLVM maps each onto the instructions that the machine has. They take whole vectors and check no bounds, so their
arrays must be padded.
"""

from collections.abc import Callable
from typing import Any

import numba
from llvmlite import ir
from numba.core import cgutils
from numba.extending import intrinsic

BLOCK = 64  # The elements that `above` compares at once.
LANES = 16  # The elements that `highest`, `matching` and `fill_run` take at once.
_INT, _LONG, _FLOAT = ir.IntType(32), ir.IntType(64), ir.FloatType()


def _address(context: Any, builder: Any, signature: Any, arguments: Any, kind: Any) -> Any:
    """A pointer to `array[index]`, where these are the first two arguments."""
    data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
    return builder.bitcast(builder.gep(data, [arguments[1]]), kind.as_pointer())


def _call(builder: Any, name: str, result: Any, *arguments: Any) -> Any:
    kind = ir.FunctionType(result, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), arguments)


def _broadcast(builder: Any, value: Any, count: int) -> Any:
    one = builder.insert_element(ir.Constant(ir.VectorType(value.type, count), None), value, _INT(0))
    return builder.shuffle_vector(one, one, ir.Constant(ir.VectorType(_INT, count), None))


def _prefetch(_typing: Any, array: Any, index: Any) -> Any:
    """Start loading `array[index]` into the processor's cache. An index out of range does no harm."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address = _address(context, builder, signature, arguments, ir.IntType(8))
        _call(builder, "llvm.prefetch.p0", ir.VoidType(), address, _INT(0), _INT(3), _INT(1))
        return context.get_dummy_value()

    return numba.void(array, numba.int64), generate


def _highest(_typing: Any, scores: Any, first: Any, end: Any) -> Any:
    """`max(0, *scores[first:end])` of float32 scores. It compares their bits, which sort as positive floats do."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        kind, (array, start, stop) = ir.VectorType(_INT, LANES), arguments
        peaks = cgutils.alloca_once(builder, kind)
        builder.store(ir.Constant(kind, None), peaks)
        with cgutils.for_range_slice(builder, start, stop, _LONG(LANES)) as (at, _):
            bits = builder.load(_address(context, builder, signature, (array, at), kind), align=4)
            left = _broadcast(builder, builder.trunc(builder.sub(stop, at), _INT), LANES)
            inside = builder.icmp_signed("<", ir.Constant(kind, list(range(LANES))), left)
            bits = builder.select(inside, bits, ir.Constant(kind, None))
            builder.store(_call(builder, f"llvm.smax.v{LANES}i32", kind, builder.load(peaks), bits), peaks)
        return builder.bitcast(
            _call(builder, f"llvm.vector.reduce.smax.v{LANES}i32", _INT, builder.load(peaks)), _FLOAT
        )

    return numba.float32(scores, numba.int64, numba.int64), generate


def _above(_typing: Any, scores: Any, first: Any, floor: Any) -> Any:
    """`scores[first : first + BLOCK] > floor` as a bit mask, with the first score in the lowest bit."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        block = builder.load(_address(context, builder, signature, arguments, ir.VectorType(_FLOAT, BLOCK)), align=4)
        return builder.bitcast(builder.fcmp_ordered(">", block, _broadcast(builder, arguments[2], BLOCK)), _LONG)

    return numba.int64(scores, numba.int64, numba.float32), generate


def _matching(_typing: Any, numbers: Any, first: Any, wanted: Any) -> Any:
    """`numbers[first : first + LANES] == wanted` as a bit mask, for 32-bit integers."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        run = builder.load(_address(context, builder, signature, arguments, ir.VectorType(_INT, LANES)), align=4)
        equal = builder.icmp_signed("==", run, _broadcast(builder, arguments[2], LANES))
        return builder.zext(builder.bitcast(equal, ir.IntType(LANES)), _LONG)

    return numba.int64(numbers, numba.int64, numba.int32), generate


def _fill_run(_typing: Any, target: Any, _at: Any, _value: Any) -> Any:
    """`target[at : at + LANES] = value`, for float32."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        run = _broadcast(builder, arguments[2], LANES)
        builder.store(run, _address(context, builder, signature, arguments, run.type), align=4)
        return context.get_dummy_value()

    return numba.void(target, numba.int64, numba.float32), generate


def _eight_bytes(_typing: Any, data: Any, _first: Any) -> Any:
    """`data[first : first + 8]` as one number."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_address(context, builder, signature, arguments, _LONG), align=1)

    return numba.uint64(data, numba.int64), generate


def _lowest_bit(_typing: Any, bits: Any) -> Any:
    """The position of the lowest bit that is set."""

    def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return builder.cttz(arguments[0], ir.IntType(1)(0))

    return numba.int64(numba.int64), generate


def _without_owner(context: Any, builder: Any, kind: Any, value: Any) -> Any:
    if isinstance(kind, numba.types.Array):
        array = context.make_array(kind)(context, builder, value)
        array.meminfo = ir.Constant(array.meminfo.type, None)
        return array._getvalue()
    for at, part in enumerate(kind if isinstance(kind, numba.types.BaseTuple) else ()):
        value = builder.insert_value(
            value, _without_owner(context, builder, part, builder.extract_value(value, at)), at
        )
    return value


def _borrowed(_typing: Any, arrays: Any) -> Any:
    """The same arrays, in tuples of any depth, without reference counts. Use it only on a function's own arguments.

    Where a step with branches takes a tuple of arrays, Numba counts a reference to each at every call. The counting is
    atomic, so it is slow, and slower still between threads. The caller's references keep arguments alive anyway.
    """

    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return _without_owner(context, builder, arrays, arguments[0])

    return arrays(arrays), generate


borrowed: Callable[[Any], Any] = intrinsic(_borrowed)
prefetch: Callable[[Any, Any], None] = intrinsic(_prefetch)
highest: Callable[[Any, Any, Any], Any] = intrinsic(_highest)
above: Callable[[Any, Any, Any], int] = intrinsic(_above)
matching: Callable[[Any, Any, Any], int] = intrinsic(_matching)
eight_bytes: Callable[[Any, Any], Any] = intrinsic(_eight_bytes)
fill_run: Callable[[Any, Any, Any], None] = intrinsic(_fill_run)
lowest_bit: Callable[[int], int] = intrinsic(_lowest_bit)
