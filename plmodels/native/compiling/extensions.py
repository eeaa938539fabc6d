"""What Numba must be taught: to read `reference`'s words, and to follow an address."""

import zlib
from collections.abc import Callable
from functools import cache
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.typing.templates import AbstractTemplate, AttributeTemplate, infer_getattr, infer_global
from numba.extending import lower_builtin, lower_getattr_generic, models, register_model
from numba.np.numpy_support import as_dtype

from plmodels.native import jit
from plmodels.native.reference import Layout, Referenced

WORD = ir.IntType(64)
_NUMBERS = {bool: types.boolean, int: types.int64, float: types.float64}


class Reference(types.Type):
    """The address of a tuple's words."""

    def __init__(self, layout: Layout) -> None:
        self.layout, self.instance_class = layout, layout.kind
        # Short, as the name of every kernel holds it.
        super().__init__(f"{layout.kind.__name__}{zlib.crc32(repr(layout).encode())}")

    @property
    def key(self) -> Layout:
        return self.layout


register_model(Reference)(lambda manager, kind: models.PrimitiveModel(manager, kind, WORD.as_pointer()))


@cache
def type_of(layout: Layout) -> Any:
    if layout.kind is np.ndarray:
        return types.Array(numba.from_dtype(layout.dtype), layout.dimensions, layout.order)
    if layout.kind is np.void:
        return numba.from_dtype(layout.dtype)
    if issubclass(layout.kind, Referenced):
        return Reference(layout)
    if issubclass(layout.kind, tuple):
        return types.BaseTuple.from_types(list(map(type_of, layout.fields)), layout.kind)
    return _NUMBERS[layout.kind]


@cache
def _length(layout: Layout) -> int:
    return sum(map(_length, layout.fields)) if issubclass(layout.kind, tuple) else 1 + 2 * layout.dimensions


def _word(builder: Any, words: Any, place: int, kind: Any = WORD) -> Any:
    """Marked as unchanging, so that loops need not reread it after each store."""
    value = builder.load(builder.bitcast(builder.gep(words, [WORD(place)], True), kind.as_pointer()))
    value.set_metadata("invariant.load", builder.module.add_metadata([]))
    return value


def new_array(context: Any, builder: Any, kind: Any, data: Any, shape: list[Any], strides: list[Any]) -> Any:
    """Numba's own way goes through memory, in three times the instructions."""
    model, count = context.data_model_manager[kind], shape[0]
    for length in shape[1:]:
        count = builder.mul(count, length, flags=["nsw"])
    value, itemsize = model.get_value_type()(None), WORD(as_dtype(kind.dtype).itemsize)
    for name, part in (("nitems", count), ("itemsize", itemsize), ("data", data)):
        value = builder.insert_value(value, part, model.get_field_position(name))
    for name, parts in (("shape", shape), ("strides", strides)):
        for axis, part in enumerate(parts):
            value = builder.insert_value(value, part, [model.get_field_position(name), axis])
    return value


def field(context: Any, builder: Any, fields: tuple[Layout, ...], index: int, words: Any, at: int = 0) -> Any:
    """One of the values whose words begin at words[at]."""
    layout, at = fields[index], at + sum(map(_length, fields[:index]))
    kind = type_of(layout)
    if isinstance(kind, Reference):
        return builder.gep(words, [WORD(at)], True)
    if issubclass(layout.kind, tuple):
        parts = [field(context, builder, layout.fields, each, words, at) for each in range(len(kind))]
        return context.make_tuple(builder, kind, parts)
    if layout.kind is np.ndarray:
        data = _word(builder, words, at, context.get_data_type(kind.dtype).as_pointer())
        sizes = [_word(builder, words, at + 1 + each) for each in range(2 * kind.ndim)]
        return new_array(context, builder, kind, data, sizes[: kind.ndim], sizes[kind.ndim :])
    if layout.kind is bool:
        return builder.icmp_unsigned("!=", _word(builder, words, at), WORD(0))
    return _word(builder, words, at, context.get_value_type(kind))


@infer_getattr
class _Fields(AttributeTemplate):
    key = Reference

    def generic_resolve(self, kind: Any, name: str) -> Any:  # type: ignore[override]
        names = kind.instance_class._fields
        return type_of(kind.layout.fields[names.index(name)]) if name in names else None


@lower_getattr_generic(Reference)
def _named_field(context: Any, builder: Any, kind: Any, words: Any, name: str) -> Any:
    return field(context, builder, kind.layout.fields, kind.instance_class._fields.index(name), words)


def compiles(function: Any) -> Callable[[Any], Any]:
    """Define a Python function in kernels, by one from its arguments' types to (signature, generator)."""

    def register(define: Any) -> Any:
        class Template(AbstractTemplate):
            key = staticmethod(function)

            def generic(self, arguments: Any, named: Any) -> Any:
                return define(*arguments)[0]

        infer_global(function, types.Function(Template))
        lower_builtin(function, types.VarArg(types.Any))(lambda *parts: define(*parts[2].args)[1](*parts))
        return define

    return register


@compiles(jit.call)
def _call(method: Any, record: Any, rest: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        values = [builder.inttoptr(arguments[1], cgutils.voidptr_t)]
        values += cgutils.unpack_tuple(builder, arguments[2])
        function = ir.FunctionType(ir.DoubleType(), [value.type for value in values]).as_pointer()
        return builder.call(builder.inttoptr(arguments[0], function), values)

    return types.float64(types.int64, types.int64, rest), generate


@compiles(jit.table_at)
def _table_at(address: Any, rows: Any, columns: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        data = builder.inttoptr(arguments[0], ir.DoubleType().as_pointer())
        strides = [builder.mul(arguments[2], WORD(8)), WORD(8)]
        return new_array(context, builder, signature.return_type, data, list(arguments[1:]), strides)

    return types.float64[:, ::1](types.int64, types.int64, types.int64), generate
