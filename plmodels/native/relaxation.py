"""The one interface through which the searches use either relaxation."""

from collections.abc import Callable
from typing import Any

from numba.extending import overload

from plmodels.native import linear, linear_proof, quadratic, quadratic_proof
from plmodels.native.jit import OPTIONS
from plmodels.native.linear import Linear
from plmodels.native.quadratic import Quadratic
from plmodels.native.scaling import LinearData, QuadraticData

Relaxation = Linear | Quadratic


def new_relaxation(data: LinearData | QuadraticData) -> Relaxation:
    return linear.new_linear(data) if isinstance(data, LinearData) else quadratic.new_quadratic(data)


def _method(name: str, modules: tuple[Any, Any] = (linear, quadratic)) -> Callable[..., Any]:
    """The kernel of this name for the relaxation at hand, chosen when its caller is compiled."""

    def method(*arguments: Any) -> Any:
        raise TypeError(f"Only kernels can call {name}.")

    def choose(*types: Any) -> Any:
        return getattr(modules[types[0].instance_class is not Linear], name)

    overload(method, jit_options=OPTIONS, strict=False)(choose)
    return method


# restrict(relaxation, j, penalty, low, high): relax feature j's penalty over magnitudes from low to high
restrict = _method("restrict")
# optimize(relaxation, cutoff, patient) -> the minimum, UNFINISHED or FAILED; below the cutoff it fills `fit`
optimize = _method("optimize")
# prove(relaxation, audit, allowance) -> a bound just under what `optimize` found that rounding cannot upset
prove = _method("prove", (linear_proof, quadratic_proof))
# charged(relaxation, j) -> what the relaxation charges feature j at its solution
charged = _method("charged")
# steepest(relaxation, j) -> the largest slope of feature j's charge
steepest = _method("steepest")
# pull(relaxation, j) -> how fast the loss falls as feature j leaves zero
pull = _method("pull")
# settle(relaxation, coef, size, scratch) -> at least the loss of the solution, which it writes
settle = _method("settle")
