"""Explicit float32 vectors for Numba kernels.

A vector supports `+ - * /` and `abs`, with another vector or a number. LLVM maps it onto whatever
registers the processor has. Nothing here checks bounds or wraps negative indices.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model

from textons._core.jit import target_has

LANES = 16
# Two registers, so that four running sums hide the latency of a multiply-add.
WIDE = 32 if target_has("avx512f") else 16

_FLOAT, _INT = ir.FloatType(), ir.IntType(32)
_Generate = Callable[..., Any]


class _Vector(types.Type):  # type: ignore[misc]
    def __init__(self, lanes: int) -> None:
        self.lanes = lanes
        super().__init__(f"float32x{lanes}")


class _VectorModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, vector: _Vector) -> None:
        super().__init__(manager, vector, ir.VectorType(_FLOAT, vector.lanes))


register_model(_Vector)(_VectorModel)


def _intrinsic(typer: Callable[..., Any]) -> Any:
    return intrinsic(prefer_literal=True)(typer)


def _repeat(builder: Any, scalar: Any, lanes: int) -> Any:
    blank = ir.Constant(ir.VectorType(scalar.type, lanes), ir.Undefined)
    first = builder.insert_element(blank, scalar, _INT(0))
    return builder.shuffle_vector(first, blank, ir.Constant(ir.VectorType(_INT, lanes), None))


def _call(builder: Any, name: str, returns: Any, *values: Any) -> Any:
    signature = ir.FunctionType(returns, [value.type for value in values])
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), values)


def _address(context: Any, builder: Any, signature: Any, values: Any, element: Any) -> Any:
    """A pointer to `element` at `array[index]`, these being the first two arguments."""
    array_type, index_type = signature.args[:2]
    if isinstance(index_type, types.BaseTuple):
        indices = zip(cgutils.unpack_tuple(builder, values[1]), index_type, strict=True)
    else:
        indices = zip([values[1]], [index_type], strict=True)
    array = context.make_array(array_type)(context, builder, values[0])
    position = [context.cast(builder, index, kind, types.intp) for index, kind in indices]
    pointer = cgutils.get_item_pointer(context, builder, array_type, array, position)
    return builder.bitcast(pointer, element.as_pointer())


def _require_rows_of_floats(array: Any) -> None:
    if array.dtype != types.float32 or array.layout != "C":
        raise TypeError(f"vectors need a C-ordered float32 array, not {array}")


@_intrinsic
def load(_: Any, array: Any, index: Any, lanes: Any) -> Any:
    """`lanes` consecutive values from `array[index]` on. `lanes` must be a constant."""
    if not isinstance(lanes, types.IntegerLiteral):
        return None
    _require_rows_of_floats(array)

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        vector = ir.VectorType(_FLOAT, lanes.literal_value)
        return builder.load(_address(context, builder, signature, values, vector), align=4)

    return _Vector(lanes.literal_value)(array, index, lanes), generate


@_intrinsic
def store(_: Any, array: Any, index: Any, vector: Any) -> Any:
    """Write a vector from `array[index]` on."""
    _require_rows_of_floats(array)

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        address = _address(context, builder, signature, values, values[2].type)
        builder.store(values[2], address, align=4)

    return types.void(array, index, vector), generate


@_intrinsic
def prefetch(_: Any, array: Any, index: Any) -> Any:
    """Start fetching `array[index]`, to be written soon. An index past the end does no harm."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        address = _address(context, builder, signature, values, ir.IntType(8))
        _call(builder, "llvm.prefetch.p0", ir.VoidType(), address, _INT(1), _INT(3), _INT(1))

    return types.void(array, index), generate


@_intrinsic
def item(_: Any, array: Any, index: Any) -> Any:
    """`array[index]` without the test for a negative index."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        element = context.get_data_type(array.dtype)
        return builder.load(_address(context, builder, signature, values, element))

    return array.dtype(array, index), generate


@_intrinsic
def full(_: Any, value: Any, lanes: Any) -> Any:
    """A vector with `value` in each of a constant number of lanes."""
    if not isinstance(lanes, types.IntegerLiteral):
        return None

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        number = context.cast(builder, values[0], value, types.float32)
        return _repeat(builder, number, lanes.literal_value)

    return _Vector(lanes.literal_value)(value, lanes), generate


def _lanewise(operation: _Generate, *operands: Any) -> Any:
    """The signature and code of an operation on vectors, any of which may be a number."""
    vector = next(operand for operand in operands if isinstance(operand, _Vector))

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        vectors = [
            value
            if kind == vector
            else _repeat(builder, context.cast(builder, value, kind, types.float32), vector.lanes)
            for value, kind in zip(values, operands, strict=True)
        ]
        return operation(builder, *vectors)

    return vector(*operands), generate


def _unary(operation: _Generate) -> Any:
    return _intrinsic(lambda _, a: _lanewise(operation, a))


def _binary(operation: _Generate) -> Any:
    return _intrinsic(lambda _, a, b: _lanewise(operation, a, b))


def _library(name: str) -> _Generate:
    return lambda builder, a: _call(builder, f"llvm.{name}.v{a.type.count}f32", a.type, a)


def _if_less(builder: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
    return builder.select(builder.fcmp_ordered("<", a, b), then, otherwise)


sqrt = _unary(_library("sqrt"))
minimum = _binary(lambda builder, a, b: _if_less(builder, a, b, a, b))
maximum = _binary(lambda builder, a, b: _if_less(builder, b, a, a, b))
_absolute = _unary(_library("fabs"))


@_intrinsic
def if_less(_: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
    """In each lane, `then if a < b else otherwise`."""
    return _lanewise(_if_less, a, b, then, otherwise)


@_intrinsic
def lanes_at_most(_: Any, a: Any, b: Any) -> Any:
    """One bit for each lane of two vectors, set where a ≤ b."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        bits = builder.bitcast(builder.fcmp_ordered("<=", *values), ir.IntType(a.lanes))
        return builder.zext(bits, ir.IntType(64))

    return types.uint64(a, b), generate


@_intrinsic
def with_bits(_: Any, vector: Any, kept: Any, added: Any) -> Any:
    """Each lane's bit pattern `& kept | added`."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        keep, add = (
            _repeat(builder, context.cast(builder, value, kind, types.int32), vector.lanes)
            for value, kind in zip(values[1:], (kept, added), strict=True)
        )
        bits = builder.or_(builder.and_(builder.bitcast(values[0], keep.type), keep), add)
        return builder.bitcast(bits, values[0].type)

    return vector(vector, kept, added), generate


def row_sorter(network: Callable[[int], Any]) -> Any:
    """Make `sort(array, start, length)`, which sorts rows of `LANES` values lane by lane.

    `length` must be a constant; the pairs that `network(length)` lists are ordered in registers.
    """

    def typer(_: Any, array: Any, start: Any, length: Any) -> Any:
        if not isinstance(length, types.IntegerLiteral):
            return None
        _require_rows_of_floats(array)

        def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
            data = context.make_array(array)(context, builder, values[0]).data
            base = builder.bitcast(data, ir.VectorType(_FLOAT, LANES).as_pointer())
            first = builder.gep(base, [values[1]])
            addresses = [builder.gep(first, [_INT(row)]) for row in range(length.literal_value)]
            rows = [builder.load(address, align=4) for address in addresses]
            for low, high in network(length.literal_value):
                a, b = rows[low], rows[high]
                # Two comparisons, or LLVM would blend in place of taking a minimum and a maximum.
                rows[low], rows[high] = _if_less(builder, a, b, a, b), _if_less(builder, b, a, a, b)
            for row, address in zip(rows, addresses, strict=True):
                builder.store(row, address, align=4)

        return types.void(array, start, length), generate

    return _intrinsic(typer)


def _reduction(combine: _Generate) -> Any:
    def typer(_: Any, vector: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            rest = values[0]
            while (half := rest.type.count // 2) > 0:
                low, high = (
                    builder.shuffle_vector(rest, rest, ir.VectorType(_INT, half)(list(lanes)))
                    for lanes in (range(half), range(half, 2 * half))
                )
                rest = combine(builder, low, high)
            return builder.extract_element(rest, _INT(0))

        return types.float32(vector), generate

    return _intrinsic(typer)


total = _reduction(lambda builder, a, b: builder.fadd(a, b))
largest = _reduction(lambda builder, a, b: _if_less(builder, b, a, a, b))


def _define(instruction: str, *operators: Any) -> None:
    apply = _binary(lambda builder, a, b: getattr(builder, instruction)(a, b, flags=["contract"]))

    def implement(a, b):  # type: ignore[no-untyped-def]  # Numba compares the two signatures
        if isinstance(a, _Vector) or isinstance(b, _Vector):
            return lambda a, b: apply(a, b)
        return None

    for symbol in operators:
        overload(symbol)(implement)


_define("fadd", operator.add, operator.iadd)
_define("fsub", operator.sub, operator.isub)
_define("fmul", operator.mul, operator.imul)
_define("fdiv", operator.truediv, operator.itruediv)
overload(abs)(lambda a: (lambda a: _absolute(a)) if isinstance(a, _Vector) else None)
