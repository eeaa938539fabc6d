"""The operations of `lanes`, on LLVM's vectors."""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable

from plmodels.native import lanes
from plmodels.native.compiling.extensions import compiles
from plmodels.native.lanes import WIDTH

_VECTOR = ir.VectorType(ir.DoubleType(), WIDTH)
_PLACES = ir.VectorType(ir.IntType(32), WIDTH)


class _LanesType(types.Type):
    pass


_LANES = _LanesType("Lanes")
register_model(_LanesType)(lambda manager, kind: models.PrimitiveModel(manager, kind, _VECTOR))


def _as_lanes(context: Any, builder: Any, kind: Any, value: Any) -> Any:
    """A number stands for eight copies of it."""
    if kind == _LANES:
        return value
    number = context.cast(builder, value, kind, types.float64)
    first = builder.insert_element(ir.Constant(_VECTOR, None), number, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, ir.Constant(_PLACES, None))


def _lanewise(emit: Callable[..., Any], kinds: tuple[Any, ...], result: Any = _LANES) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return emit(
            builder, *(_as_lanes(context, builder, *each) for each in zip(kinds, values, strict=True))
        )

    return result(*kinds), generate


@compiles(lanes.spread)
def _spread(number: Any) -> Any:
    return _lanewise(lambda builder, copies: copies, (number,))


@compiles(lanes.places)
def _places(start: Any) -> Any:
    return _lanewise(lambda builder, a: builder.fadd(a, _VECTOR(list(map(float, range(WIDTH))))), (start,))


@compiles(lanes.larger)
def _larger(left: Any, right: Any) -> Any:
    return _lanewise(
        lambda builder, a, b: builder.select(builder.fcmp_ordered(">", a, b), a, b), (left, right)
    )


@compiles(lanes.where_below)
def _where_below(left: Any, right: Any, value: Any) -> Any:
    def emit(builder: Any, a: Any, b: Any, c: Any) -> Any:
        return builder.select(builder.fcmp_ordered("<", a, b), c, _VECTOR(None))

    return _lanewise(emit, (left, right, value))


@compiles(lanes.any_positive)
def _any_positive(values: Any) -> Any:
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


@compiles(lanes.load)
def _load(table: Any, row: Any, start: Any) -> Any:
    return _LANES(table, row, start), lambda *parts: parts[1].load(_address(*parts), align=8)


@compiles(lanes.store)
def _store(table: Any, row: Any, start: Any, value: Any) -> Any:
    def generate(*parts: Any) -> None:
        parts[1].store(parts[3][3], _address(*parts), align=8)

    return types.none(table, row, start, value), generate
