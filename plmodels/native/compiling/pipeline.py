"""One kernel to LLVM's language, by those steps of Numba's pipeline that kernels need."""

from dataclasses import dataclass, field
from functools import cache
from types import SimpleNamespace
from typing import Any

from numba import types
from numba.core import bytecode, compiler, cpu, funcdesc, interpreter, ir_utils, ssa, typed_passes
from numba.core.registry import cpu_target
from numba.core.rewrites import rewrite_registry
from numba.core.targetconfig import ConfigStack
from numba.core.typing import signature
from numba.extending import models, register_model, typeof_impl

from plmodels.native.compiling.inference import typing
from plmodels.native.compiling.lowering import Lowering
from plmodels.native.running.parts import Part, Source

context: Any = cpu_target.target_context


@dataclass(eq=False)
class Unlinked:
    """In place of Numba's library, which would link and optimise a function again in each of its callers."""

    inline: bool = False
    text: str = ""
    needs: list[Any] = field(default_factory=list)
    description: Any = None
    signature: Any = None

    def create_ir_module(self, name: str) -> Any:
        return context.create_module(name)

    def add_ir_module(self, module: Any) -> None:
        self.text = str(module)

    def add_linking_library(self, library: Any) -> None:
        self.needs.append(library)


def _statements(function: Any) -> Any:
    """Numba's form of the function, in which each variable is assigned once."""
    identity = bytecode.FunctionIdentity.from_function(function)
    code = interpreter.Interpreter(identity).interpret(bytecode.ByteCode(identity))
    rewrite_registry.apply("before-inference", SimpleNamespace(func_ir=code, typemap=None, calltypes=None))
    return _with_definitions(ssa.reconstruct_ssa(code))


def _with_definitions(code: Any) -> Any:
    code._definitions = ir_utils.build_definitions(code.blocks)
    return code


@cache
def compiled(source: Source, arguments: tuple[Any, ...]) -> Unlinked:
    """Kernels never allocate, so they have no reference counts, which would cost more than a small pivot."""
    flags: Any = compiler.Flags()
    flags.nrt, flags.error_model, flags.fastmath = False, "numpy", cpu.FastMathOptions(set(source.fastmath))
    target, kernel = compiler._make_subtarget(context, flags), Unlinked(source.inline)
    with ConfigStack().enter(flags), target.push_code_library(kernel):
        code = _statements(source.function)
        variables, result, calls, _ = typed_passes.type_inference_stage(typing, target, code, arguments, None)
        code = _with_definitions(typed_passes.PreLowerStripPhis()._strip_phi_nodes(code))
        kernel.signature = signature(result, *arguments)
        kernel.description = funcdesc.PythonFunctionDescriptor.from_specialized_function(
            code, variables, result, calls, target.mangler, source.inline, noalias=False, abi_tags=()
        )
        Lowering(target, kernel, kernel.description, code).lower()
    return kernel


class _PartType(types.Callable, types.Opaque):
    def __init__(self, part: Part) -> None:
        self.part = part
        super().__init__(part.in_python.__qualname__)

    @property
    def key(self) -> Part:
        return self.part

    def get_call_type(self, typing: Any, arguments: Any, named: Any) -> Any:
        given = tuple(map(types.unliteral, arguments))
        return compiled(self.part.source_for(*given), given).signature

    def get_call_signatures(self) -> tuple[list[Any], bool]:
        return [], True

    def get_impl_key(self, call: Any) -> Any:
        return self.part


register_model(_PartType)(models.OpaqueModel)


@typeof_impl.register(Part)
@cache
def _type_of_part(part: Part, _: Any) -> _PartType:
    def generate(context: Any, builder: Any, call: Any, arguments: Any) -> Any:
        callee = compiled(part.source_for(*call.args), call.args)
        context.add_linking_libs([callee])
        return context.call_internal(builder, callee.description, call, arguments)

    context.insert_func_defn([(generate, part, (types.VarArg(types.Any),))])
    return _PartType(part)
