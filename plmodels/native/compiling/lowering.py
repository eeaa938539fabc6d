"""Short cuts for the commonest statements of kernels. Numba's general way has many times the instructions."""

import operator
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.lowering import Lower

from plmodels.native.compiling.extensions import WORD, new_array
from plmodels.native.compiling.inference import typing

_ARITHMETIC = (operator.add, operator.sub, operator.mul)


class Lowering(Lower):
    def _cast(self, variable: Any, kind: Any) -> Any:
        return self.context.cast(self.builder, self.loadvar(variable.name), self.typeof(variable.name), kind)

    def _indices(self, array: Any, index: Any) -> tuple[Any, ...]:
        """Their types, if all are integers and the array is in rows. Otherwise none."""
        kind, by = self.typeof(array.name), self.typeof(index.name)
        parts = getattr(by, "types", (by,))
        plain = isinstance(kind, types.Array) and kind.layout == "C" and not self.context.enable_boundscheck
        return parts if plain and all(isinstance(part, types.Integer) for part in parts) else ()

    def _member(self, variable: Any, name: str, *axis: int) -> Any:
        place = self.context.data_model_manager[self.typeof(variable.name)].get_field_position(name)
        return self.builder.extract_value(self.loadvar(variable.name), [place, *axis])

    def _address(self, array: Any, index: Any) -> Any:
        """Of the element, or of the first in the row. As in Python, a negative index counts from the end."""
        builder, kinds, given = self.builder, self._indices(array, index), self.loadvar(index.name)
        parts = cgutils.unpack_tuple(builder, given) if isinstance(given.type, ir.Aggregate) else [given]
        offset = None
        for axis in range(self.typeof(array.name).ndim):
            length, place = self._member(array, "shape", axis), WORD(0)
            if axis < len(kinds):
                place = self.context.cast(builder, parts[axis], kinds[axis], types.intp)
            if axis < len(kinds) and kinds[axis].signed and getattr(kinds[axis], "literal_value", -1) < 0:
                negative = builder.icmp_signed("<", place, WORD(0))
                place = builder.select(negative, builder.add(place, length), place)
            offset = place if offset is None else builder.add(builder.mul(offset, length), place)
        return builder.gep(self._member(array, "data"), [offset])

    def _item(self, resty: Any, array: Any, index: Any) -> Any:
        context, kind, address = self.context, self.typeof(array.name), self._address(array, index)
        if not (axes := range(len(self._indices(array, index)), kind.ndim)):
            return context.cast(
                self.builder, context.unpack_value(self.builder, kind.dtype, address), kind.dtype, resty
            )
        shape, strides = ([self._member(array, name, axis) for axis in axes] for name in ("shape", "strides"))
        row = kind.copy(ndim=len(axes))
        return context.cast(
            self.builder, new_array(context, self.builder, row, address, shape, strides), row, resty
        )

    def lower_expr(self, resty: Any, expr: Any) -> Any:
        index = (
            expr.index if expr.op == "getitem" else expr.index_var if expr.op == "static_getitem" else None
        )
        if index is not None and self._indices(expr.value, index):
            return self._item(resty, expr.value, index)
        return super().lower_expr(resty, expr)

    def lower_setitem(self, array: Any, index: Any, value: Any, signature: Any) -> Any:
        kind, count = self.typeof(array.name), len(self._indices(array, index))
        if not count or count < kind.ndim:
            return super().lower_setitem(array, index, value, signature)
        content = self._cast(value, kind.dtype)
        return self.context.pack_value(self.builder, kind.dtype, content, self._address(array, index))

    def lower_binop(self, resty: Any, expr: Any, op: Any) -> Any:
        if op in (operator.pow, operator.ipow):  # only a power gains from a constant operand
            return super().lower_binop(resty, expr, op)
        if op in _ARITHMETIC and all(
            isinstance(self.typeof(each.name), types.Boolean) for each in expr.list_vars()
        ):
            raise TypeError(f"{self.loc}: in Python, NumPy would take this arithmetic on truths for logic.")
        kind = typing.resolve_value_type(op)
        signature = typing.resolve_function_type(kind, self.fndesc.calltypes[expr].args, {})
        operands = self._cast(expr.lhs, signature.args[0]), self._cast(expr.rhs, signature.args[1])
        function = self.context.get_function(kind, signature)
        return self.context.cast(self.builder, function(self.builder, operands), signature.return_type, resty)
