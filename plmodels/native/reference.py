"""NamedTuples that kernels pass by address.

Numba passes a tuple as all its scalars, seven for each array, so a relaxation would take hundreds of
arguments in every call. That is slow to run, and far slower to compile.
"""

import zlib
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.typing.templates import AttributeTemplate, infer_getattr
from numba.extending import NativeValue, lower_getattr_generic, models, register_model, typeof_impl, unbox


class Reference(types.Type):
    def __init__(self, content: Any) -> None:
        self.content, self.instance_class = content, content.instance_class
        super().__init__(f"&{content}")

    @property
    def key(self) -> Any:
        return self.content

    @property
    def mangling_args(self) -> tuple[str, tuple[()]]:
        """Short, as the name of every kernel holds it."""
        return f"{self.instance_class.__name__}{zlib.crc32(self.name.encode())}", ()


register_model(Reference)(models.OpaqueModel)


def by_reference[Tuple: type](kind: Tuple) -> Tuple:
    """Kernels may read the fields of such a tuple by name, and pass it on. Only Python can make one."""

    @typeof_impl.register(kind)
    def _(value: Any, context: Any) -> Reference:
        return Reference(types.BaseTuple.from_types([typeof_impl(each, context) for each in value], kind))

    return kind


@unbox(Reference)
def _unbox(kind: Reference, value: Any, c: Any) -> NativeValue:
    content, address = c.unbox(kind.content, value), cgutils.voidptr_t
    place = c.builder.bitcast(cgutils.alloca_once_value(c.builder, content.value), address)
    # The compiler is told below that the fields never change. This fence keeps it from reading them too soon.
    fenced = c.builder.asm(
        ir.FunctionType(address, [address]), "", "=r,0,~{memory}", [place], side_effect=True
    )
    return NativeValue(fenced, content.is_error, content.cleanup)


@infer_getattr
class _Fields(AttributeTemplate):
    key = Reference

    def generic_resolve(self, kind: Reference, name: str) -> Any:  # type: ignore[override]
        return dict(zip(kind.content.fields, kind.content.types, strict=True)).get(name)


@lower_getattr_generic(Reference)
def _field(context: Any, builder: Any, kind: Reference, address: Any, name: str) -> Any:
    content = builder.bitcast(address, context.get_value_type(kind.content).as_pointer())
    return _load(builder, cgutils.gep_inbounds(builder, content, 0, kind.content.fields.index(name)))


def _load(builder: Any, address: Any) -> Any:
    """A scalar at a time, each marked as unchanging, so that loops need not reread it after each store."""
    kind = address.type.pointee
    if not isinstance(kind, ir.Aggregate):
        value = builder.load(address)
        value.set_metadata("invariant.load", builder.module.add_metadata([]))
        return value
    value = ir.Constant(kind, None)
    for place in range(len(kind)):
        value = builder.insert_value(
            value, _load(builder, cgutils.gep_inbounds(builder, address, 0, place)), place
        )
    return value
