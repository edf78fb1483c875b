"""Processor instructions that Numba has no name for. LLVM maps them onto whatever the machine has.

Numba's cache does not notice a change to this file: after one, delete the `__pycache__` folders.
"""

from collections.abc import Callable
from typing import Any

import numba
from llvmlite import ir
from numba.core import cgutils
from numba.extending import intrinsic

BLOCK = 64  # Scores are searched in blocks of this many. The array must hold the whole block.
LANES = 16  # Cells are searched in runs of this many, likewise.
_INT, _LONG, _FLOAT = ir.IntType(32), ir.IntType(64), ir.FloatType()


def _address(context: Any, builder: Any, signature: Any, arguments: Any, kind: Any, array: int = 0) -> Any:
    """The address in one of the arguments, an array, at the index that follows it."""
    data = context.make_array(signature.args[array])(context, builder, arguments[array]).data
    return builder.bitcast(builder.gep(data, [arguments[array + 1]]), kind.as_pointer())


def _call(builder: Any, name: str, result: Any, *arguments: Any) -> Any:
    kind = ir.FunctionType(result, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), arguments)


def _repeated(builder: Any, value: Any, count: int) -> Any:
    one = builder.insert_element(ir.Constant(ir.VectorType(value.type, count), None), value, _INT(0))
    return builder.shuffle_vector(one, one, ir.Constant(ir.VectorType(_INT, count), None))


def _prefetch(_typing: Any, array: Any, index: Any) -> Any:
    """Ask for an element ahead of its use. Any index is safe."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address = _address(context, builder, signature, arguments, ir.IntType(8))
        _call(builder, "llvm.prefetch.p0", ir.VoidType(), address, _INT(0), _INT(3), _INT(1))
        return context.get_dummy_value()

    return numba.void(array, numba.int64), generate


def _highest(_typing: Any, scores: Any, first: Any, end: Any) -> Any:
    """The highest of some float32 scores, or zero. Positive floats sort as their bits do."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        kind, (array, start, stop) = ir.VectorType(_INT, LANES), arguments
        peaks = cgutils.alloca_once(builder, kind)
        builder.store(ir.Constant(kind, None), peaks)
        with cgutils.for_range_slice(builder, start, stop, _LONG(LANES)) as (at, _):
            bits = builder.load(_address(context, builder, signature, (array, at), kind), align=4)
            left = _repeated(builder, builder.trunc(builder.sub(stop, at), _INT), LANES)
            inside = builder.icmp_signed("<", ir.Constant(kind, list(range(LANES))), left)
            bits = builder.select(inside, bits, ir.Constant(kind, None))
            builder.store(_call(builder, f"llvm.smax.v{LANES}i32", kind, builder.load(peaks), bits), peaks)
        return builder.bitcast(
            _call(builder, f"llvm.vector.reduce.smax.v{LANES}i32", _INT, builder.load(peaks)), _FLOAT
        )

    return numba.float32(scores, numba.int64, numba.int64), generate


def _above(_typing: Any, scores: Any, first: Any, floor: Any) -> Any:
    """A bit for each score of the block at `first`, set where it is above the floor."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        block = builder.load(_address(context, builder, signature, arguments, ir.VectorType(_FLOAT, BLOCK)), align=4)
        return builder.bitcast(builder.fcmp_ordered(">", block, _repeated(builder, arguments[2], BLOCK)), _LONG)

    return numba.int64(scores, numba.int64, numba.float32), generate


def _matching(_typing: Any, numbers: Any, first: Any, wanted: Any) -> Any:
    """A bit for each of the 32-bit numbers in the run at `first`, set where it is the wanted one."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        run = builder.load(_address(context, builder, signature, arguments, ir.VectorType(_INT, LANES)), align=4)
        equal = builder.icmp_signed("==", run, _repeated(builder, arguments[2], LANES))
        return builder.zext(builder.bitcast(equal, ir.IntType(LANES)), _LONG)

    return numba.int64(numbers, numba.int64, numba.int32), generate


def _stopping(_typing: Any, slots: Any, first: Any, tag: Any, mask: Any) -> Any:
    """A bit for each of the 64-bit slots in the half run at `first`, set where it is empty or, masked, is the tag."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        kind = ir.VectorType(_LONG, LANES // 2)
        run = builder.load(_address(context, builder, signature, arguments, kind), align=8)
        wanted, kept = (_repeated(builder, value, kind.count) for value in arguments[2:])
        found = builder.icmp_signed("==", builder.and_(run, kept), wanted)
        stops = builder.or_(found, builder.icmp_signed("==", run, ir.Constant(kind, None)))
        return builder.zext(builder.bitcast(stops, ir.IntType(kind.count)), _LONG)

    return numba.int64(slots, numba.int64, numba.uint64, numba.uint64), generate


def _copy_run(_typing: Any, target: Any, at: Any, source: Any, first: Any) -> Any:
    """Copy a run of 32-bit elements. A short row copied this way costs no loop, and so no mispredicted branch."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        kind = ir.VectorType(_INT, LANES)
        run = builder.load(_address(context, builder, signature, arguments, kind, 2), align=4)
        builder.store(run, _address(context, builder, signature, arguments, kind), align=4)
        return context.get_dummy_value()

    return numba.void(target, numba.int64, source, numba.int64), generate


def _fill_run(_typing: Any, target: Any, at: Any, value: Any) -> Any:
    """Set a run of float32 elements to one value."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        run = _repeated(builder, arguments[2], LANES)
        builder.store(run, _address(context, builder, signature, arguments, run.type), align=4)
        return context.get_dummy_value()

    return numba.void(target, numba.int64, numba.float32), generate


def _lowest_bit(_typing: Any, bits: Any) -> Any:
    """The position of the lowest bit that is set."""

    def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return builder.cttz(arguments[0], ir.IntType(1)(0))

    return numba.int64(numba.int64), generate


prefetch: Callable[[Any, Any], None] = intrinsic(_prefetch)
highest: Callable[[Any, Any, Any], Any] = intrinsic(_highest)
above: Callable[[Any, Any, Any], int] = intrinsic(_above)
matching: Callable[[Any, Any, Any], int] = intrinsic(_matching)
lowest_bit: Callable[[int], int] = intrinsic(_lowest_bit)
copy_run: Callable[[Any, Any, Any, Any], None] = intrinsic(_copy_run)
fill_run: Callable[[Any, Any, Any], None] = intrinsic(_fill_run)
stopping: Callable[[Any, Any, Any, Any], int] = intrinsic(_stopping)
