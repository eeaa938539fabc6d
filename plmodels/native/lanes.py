"""Eight doubles as one value in kernels, which LLVM maps to whatever vector registers the processor has.

Its own vectoriser needs long loops. On rows of a few dozen numbers most of its time goes to their remainders.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

WIDTH = 8
_VECTOR = ir.VectorType(ir.DoubleType(), WIDTH)
_PLACES = ir.VectorType(ir.IntType(32), WIDTH)

_in_kernels: Callable[[Any], Any] = intrinsic


class _LanesType(types.Type):
    pass


_LANES = _LanesType("Lanes")
register_model(_LanesType)(lambda manager, kind: models.PrimitiveModel(manager, kind, _VECTOR))


def _spread(context: Any, builder: Any, kind: Any, value: Any) -> Any:
    """A number stands for eight copies of it."""
    if kind == _LANES:
        return value
    number = context.cast(builder, value, kind, types.float64)
    first = builder.insert_element(ir.Constant(_VECTOR, None), number, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, ir.Constant(_PLACES, None))


def _lanewise(emit: Callable[..., Any], kinds: tuple[Any, ...], result: Any = _LANES) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return emit(builder, *(_spread(context, builder, *each) for each in zip(kinds, values, strict=True)))

    return result(*kinds), generate


@_in_kernels
def spread(typing: Any, number: Any) -> Any:
    return _lanewise(lambda builder, copies: copies, (number,))


@_in_kernels
def places(typing: Any, start: Any) -> Any:
    """start, start + 1, …"""
    return _lanewise(lambda builder, a: builder.fadd(a, _VECTOR(list(map(float, range(WIDTH))))), (start,))


@_in_kernels
def larger(typing: Any, left: Any, right: Any) -> Any:
    return _lanewise(
        lambda builder, a, b: builder.select(builder.fcmp_ordered(">", a, b), a, b), (left, right)
    )


@_in_kernels
def where_below(typing: Any, left: Any, right: Any, value: Any) -> Any:
    """The value where left < right, and 0 elsewhere."""

    def emit(builder: Any, a: Any, b: Any, c: Any) -> Any:
        return builder.select(builder.fcmp_ordered("<", a, b), c, _VECTOR(None))

    return _lanewise(emit, (left, right, value))


@_in_kernels
def any_positive(typing: Any, values: Any) -> Any:
    def emit(builder: Any, a: Any) -> Any:
        bits = builder.bitcast(builder.fcmp_ordered(">", a, _VECTOR(None)), ir.IntType(WIDTH))
        return builder.icmp_unsigned("!=", bits, bits.type(0))

    return _lanewise(emit, (values,), types.boolean)


def _define(function: Any, instruction: str) -> None:
    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        generate = _lanewise(lambda _, a, b: getattr(builder, instruction)(a, b), signature.args)[1]
        return generate(context, builder, signature, values)

    type_callable(function)(lambda context: lambda a, b: _LANES if _LANES in (a, b) else None)
    for kinds in ((_LanesType, _LanesType), (_LanesType, types.Number), (types.Number, _LanesType)):
        lower_builtin(function, *kinds)(lower)


_define(operator.add, "fadd")
_define(operator.sub, "fsub")
_define(operator.mul, "fmul")
_define(operator.truediv, "fdiv")


def _address(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    kind = signature.args[0]
    table = context.make_array(kind)(context, builder, values[0])
    place = [
        context.cast(builder, *each, types.intp)
        for each in zip(values[1:3], signature.args[1:3], strict=True)
    ]
    return builder.bitcast(
        cgutils.get_item_pointer(context, builder, kind, table, place), _VECTOR.as_pointer()
    )


@_in_kernels
def load(typing: Any, table: Any, row: Any, start: Any) -> Any:
    """table[row, start : start + 8], which must lie within the table."""
    return _LANES(table, row, start), lambda *parts: parts[1].load(_address(*parts), align=8)


@_in_kernels
def store(typing: Any, table: Any, row: Any, start: Any, value: Any) -> Any:
    def generate(*parts: Any) -> None:
        parts[1].store(parts[3][3], _address(*parts), align=8)

    return types.none(table, row, start, value), generate
