"""Vectors of float32 for Numba, so that a kernel can say what stays in registers.

A vector has any number of lanes: LLVM splits it over the registers of the CPU at hand.
Vectors add, subtract, multiply and divide with each other and with numbers.
Nothing here checks bounds.
"""

import operator
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba
from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import (
    intrinsic,
    lower_builtin,
    models,
    register_jitable,
    register_model,
    type_callable,
)

_INT = ir.IntType(32)
_OPTIONS: dict[str, Any] = {"error_model": "numpy", "fastmath": {"contract"}}
_SOURCE_DIGEST = zlib.crc32(Path(__file__).read_bytes())

# Helpers only borrow their arrays. Counting references would cost atomics in the inner loops.
inline: Any = register_jitable(forceinline=True, _nrt=False, **_OPTIONS)
"""Marks a helper of kernels. Keep it in their file: Numba's cache watches no other."""
_primitive: Any = intrinsic(prefer_literal=True)


def kernel(function: Callable[..., Any]) -> Any:
    """Compile on first use and cache on disk, under a name that changes with this file too."""
    function.__qualname__ += f"_{_SOURCE_DIGEST:x}"
    return numba.njit(cache=True, **_OPTIONS)(function)


class Vector(types.Type):
    def __init__(self, lanes: int) -> None:
        self.lanes = lanes
        self.llvm = ir.VectorType(ir.FloatType(), lanes)
        super().__init__(f"Vector{lanes}")


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: Vector) -> None:
        super().__init__(manager, vector, vector.llvm)


def _shuffle(builder: Any, value: Any, lanes: list[int]) -> Any:
    return builder.shuffle_vector(value, value, ir.VectorType(_INT, len(lanes))(lanes))


def _as_vector(context: Any, builder: Any, value: Any, kind: Any, vector: Vector) -> Any:
    if isinstance(kind, Vector):
        return value
    number = context.cast(builder, value, kind, types.float32)
    first = builder.insert_element(vector.llvm(ir.Undefined), number, _INT(0))
    return _shuffle(builder, first, [0] * vector.lanes)


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    """The address of `array[index]`, for a call that starts with those two arguments."""
    array_type, index_type = signature.args[:2]
    array = context.make_array(array_type)(context, builder, arguments[0])
    index = [
        context.cast(builder, value, kind, types.intp)
        for value, kind in zip(cgutils.unpack_tuple(builder, arguments[1]), index_type, strict=True)
    ]
    return cgutils.get_item_pointer(context, builder, array_type, array, index)


@_primitive
def item(_: Any, array: Any, index: Any) -> Any:
    """`array[index]`, without the cost of allowing negative indices."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_address(context, builder, signature, arguments))

    return array.dtype(array, index), build


@_primitive
def load(_: Any, array: Any, index: Any, lanes: Any) -> Any:
    """The `lanes` floats that lie in memory from `array[index]` on."""
    vector = Vector(lanes.literal_value)

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address = _address(context, builder, signature, arguments)
        return builder.load(builder.bitcast(address, vector.llvm.as_pointer()), align=4)

    return vector(array, index, lanes), build


@_primitive
def store(_: Any, array: Any, index: Any, vector: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        address = _address(context, builder, signature, arguments)
        builder.store(arguments[2], builder.bitcast(address, vector.llvm.as_pointer()), align=4)

    return types.none(array, index, vector), build


@_primitive
def accumulate(_: Any, array: Any, index: Any, vector: Any) -> Any:
    """Add a vector to the floats from `array[index]` on."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        address = _address(context, builder, signature, arguments)
        address = builder.bitcast(address, vector.llvm.as_pointer())
        result = builder.fadd(builder.load(address, align=4), arguments[2], flags=["contract"])
        builder.store(result, address, align=4)

    return types.none(array, index, vector), build


@_primitive
def prefetch(_: Any, array: Any, index: Any) -> Any:
    """Start to bring `array[index]` into cache. The index may lie outside the array."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        address = _address(context, builder, signature, arguments)
        kind = ir.FunctionType(ir.VoidType(), [address.type, _INT, _INT, _INT])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [address, _INT(0), _INT(3), _INT(1)])

    return types.none(array, index), build


@_primitive
def full(_: Any, number: Any, lanes: Any) -> Any:
    vector = Vector(lanes.literal_value)

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _as_vector(context, builder, arguments[0], number, vector)

    return vector(number, lanes), build


@_primitive
def lane(_: Any, vector: Any, position: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.extract_element(*arguments)

    return types.float32(vector, position), build


@_primitive
def join(_: Any, first: Any, second: Any) -> Any:
    """Two vectors of one length, end to end."""
    lanes = 2 * first.lanes

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.shuffle_vector(*arguments, ir.VectorType(_INT, lanes)(list(range(lanes))))

    return Vector(lanes)(first, second), build


@_primitive
def interleave_pairs(_: Any, first: Any, second: Any) -> Any:
    """Pairs of lanes from two vectors in turn, as two vectors."""
    lanes = first.lanes
    order = [
        at + side + part for at in range(0, lanes, 2) for side in (0, lanes) for part in (0, 1)
    ]

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        masks = (ir.VectorType(_INT, lanes)(half) for half in (order[:lanes], order[lanes:]))
        halves = [builder.shuffle_vector(*arguments, mask) for mask in masks]
        return context.make_tuple(builder, signature.return_type, halves)

    return types.UniTuple(first, 2)(first, second), build


@_primitive
def swap(_: Any, vector: Any, distance: Any) -> Any:
    """Exchange each lane with the one `distance` away, a power of two."""
    order = [lane ^ distance.literal_value for lane in range(vector.lanes)]

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _shuffle(builder, arguments[0], order)

    return vector(vector, distance), build


@_primitive
def repeat(_: Any, vector: Any, lanes: Any) -> Any:
    """The vector over and over, to fill `lanes`."""
    order = [lane % vector.lanes for lane in range(lanes.literal_value)]

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _shuffle(builder, arguments[0], order)

    return Vector(len(order))(vector, lanes), build


@_primitive
def fold(_: Any, vector: Any, lanes: Any) -> Any:
    """Add the vector's halves together until `lanes` are left. One lane comes as a number."""
    left = lanes.literal_value

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        value = arguments[0]
        while (half := value.type.count // 2) >= left:
            halves = (_shuffle(builder, value, list(range(at, at + half))) for at in (0, half))
            value = builder.fadd(*halves, flags=["contract"])
        return value if left > 1 else builder.extract_element(value, _INT(0))

    return (Vector(left) if left > 1 else types.float32)(vector, lanes), build


@_primitive
def where_greater(_: Any, left: Any, right: Any, then: Any, otherwise: Any) -> Any:
    """`then` in the lanes where `left > right`, `otherwise` in the rest."""
    kinds = (left, right, then, otherwise)
    vector = next(kind for kind in kinds if isinstance(kind, Vector))

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        pairs = zip(arguments, kinds, strict=True)
        values = [_as_vector(context, builder, *pair, vector) for pair in pairs]
        return builder.select(builder.fcmp_ordered(">", *values[:2]), *values[2:])

    return vector(*kinds), build


def _define(operation: Any, instruction: str) -> None:
    @type_callable(operation)
    def result_type(_: Any) -> Any:
        return lambda a, b: next((kind for kind in (a, b) if isinstance(kind, Vector)), None)

    @lower_builtin(operation, Vector, Vector)
    @lower_builtin(operation, Vector, types.Number)
    @lower_builtin(operation, types.Number, Vector)
    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        pairs = zip(arguments, signature.args, strict=True)
        values = [_as_vector(context, builder, *pair, signature.return_type) for pair in pairs]
        return getattr(builder, instruction)(*values, flags=["contract"])


_define(operator.add, "fadd")
_define(operator.iadd, "fadd")
_define(operator.sub, "fsub")
_define(operator.mul, "fmul")
_define(operator.truediv, "fdiv")
