"""An entry and all that it calls, optimised once as a whole, as an object file that needs no Numba."""

import gc
from collections.abc import Callable
from functools import cache
from typing import Any

import llvmlite.binding as llvm
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.compiler_lock import global_compiler_lock

from plmodels.native.compiling import vectors  # noqa: F401
from plmodels.native.compiling.extensions import WORD, field, type_of
from plmodels.native.compiling.pipeline import Unlinked, compiled, context
from plmodels.native.reference import Layout
from plmodels.native.running.entries import SYMBOL
from plmodels.native.running.parts import ANY_ORDER, Source

# Lines of LLVM's language. A larger kernel is compiled apart, once for all entries: inlining it gains
# nothing, and LLVM's time grows faster than a function's length.
_LARGE = 400
_IN_THE_C_LIBRARY = {"numba_frexp": "frexp", "numba_ldexp": "ldexp"}


def _begin(module: Any, result: Any, arguments: list[Any]) -> tuple[Any, Any]:
    function = ir.Function(module, ir.FunctionType(result, arguments), SYMBOL)
    return ir.IRBuilder(function.append_basic_block()), function.args


def _packed_door(module: Any, kernel: Any, layouts: tuple[Layout, ...]) -> str:
    """failed = run(the arguments' words, room for the result's). Returns the latter's `struct` format."""
    builder, (words, room) = _begin(module, ir.IntType(32), [WORD.as_pointer()] * 2)
    arguments = [field(context, builder, layouts, index, words) for index in range(len(layouts))]
    status, value = context.call_internal_no_propagate(
        builder, kernel.description, kernel.signature, arguments
    )
    kind: Any = kernel.signature.return_type
    form = ""
    if isinstance(value.type, ir.Aggregate):
        results = list(zip(cgutils.unpack_tuple(builder, value), kind, strict=True))
    else:
        results = [] if kind == types.none else [(value, kind)]
    for place, (number, kind) in enumerate(results):
        wide, letter = (types.float64, "d") if isinstance(kind, types.Float) else (types.int64, "q")
        number, form = context.cast(builder, number, kind, wide), form + letter
        builder.store(builder.bitcast(number, WORD), builder.gep(room, [WORD(place)]))
    builder.ret(builder.zext(status.is_error, ir.IntType(32)))
    return form


def _plain_door(module: Any, kernel: Any) -> str:
    """number = run(the arguments), as in C."""
    signature = kernel.signature
    builder, arguments = _begin(module, ir.DoubleType(), list(map(context.get_value_type, signature.args)))
    _, value = context.call_internal_no_propagate(builder, kernel.description, signature, arguments)
    builder.ret(context.cast(builder, value, signature.return_type, types.float64))
    return "d"


def _apart(library: Any) -> bool:
    return isinstance(library, Unlinked) and not library.inline and library.text.count("\n") > _LARGE


def _callers_first(root: Any, stop: Callable[[Any], bool]) -> list[Any]:
    """The root and all that it needs, as far as the libraries at which to stop."""
    order: dict[Any, None] = {}

    def visit(caller: Any) -> None:
        for callee in getattr(caller, "needs", ()):
            if callee not in order and not stop(callee):
                visit(callee)
        order[caller] = None

    visit(root)
    return list(order)[::-1]


@cache
def _module(library: Any) -> Any:
    if not isinstance(library, Unlinked):  # one of Numba's own helpers
        return library._get_module_for_linking()
    return llvm.parse_assembly(cgutils.normalize_ir_text(library.text))


def _linked(root: Unlinked) -> Any:
    whole = _module(root).clone()
    exported = {each.name for each in whole.functions if not each.is_declaration}
    for library in _callers_first(root, _apart)[1:]:
        whole.link_in(_module(library), preserve=True)
    for each in (*whole.functions, *whole.global_variables):
        if each.is_declaration:
            each.name = _IN_THE_C_LIBRARY.get(each.name, each.name)
        elif each.name not in exported:
            each.linkage = "internal"
    whole.verify()
    return whole


def _optimise(module: Any, machine: Any) -> None:
    options = llvm.create_pipeline_tuning_options(3)
    options.loop_vectorization, options.slp_vectorization = True, False
    builder = llvm.create_pass_builder(machine, options)
    builder.getModulePassManager().run(module, builder)


@cache
def _object_file(root: Unlinked) -> bytes:
    module, machine = _linked(root), context.codegen()._tm
    _optimise(module, machine)
    for each in module.functions:
        if each.is_declaration and each.name.startswith(("numba", "NRT", "Py", "_Py")):
            raise TypeError(f"A kernel needs {each.name}, which only Numba's run time has.")
    return machine.emit_object(module)


@global_compiler_lock
def machine_code(function: Callable[..., Any], layouts: tuple[Layout, ...], packed: bool) -> list[Any]:
    """The format of its result, and then its object files."""
    collecting = gc.isenabled()
    gc.disable()  # it would go over the growing heap again and again
    try:
        context.refresh()
        source = Source(function, fastmath=ANY_ORDER if packed else frozenset())
        kernel, module = compiled(source, tuple(map(type_of, layouts))), context.create_module("door")
        form = _packed_door(module, kernel, layouts) if packed else _plain_door(module, kernel)
        door = Unlinked()
        door.add_ir_module(module)
        door.add_linking_library(kernel)
        units = [each for each in _callers_first(door, lambda _: False) if each is door or _apart(each)]
        return [form, *map(_object_file, units)]
    finally:
        if collecting:
            gc.enable()
