"""All that the searches know of a relaxation. Each folder in the registry exports these names."""

import sys
from collections.abc import Callable
from typing import Any, Protocol

from plmodels.aliases import Floats
from plmodels.native.jit import by_first_argument
from plmodels.native.relaxations.audit import Audit, Design
from plmodels.native.relaxations.state import Basis, Fit
from plmodels.native.units import Units
from plmodels.problem import Problem


class Relaxation(Protocol):
    """A NamedTuple with at least these fields."""

    @property
    def data(self) -> Any:
        """What `prepare` made. It has the user's limits on v, as `lower` and `upper`."""

    @property
    def basis(self) -> Basis: ...

    @property
    def fit(self) -> Fit: ...

    @property
    def reach(self) -> Floats:
        """(2, features): no better solution has a larger positive, or negative, coefficient."""


class Package(Protocol):
    """What Python calls."""

    def prepare(self, problem: Problem, units: Units, lower: Floats, upper: Floats, prove: bool) -> Any:
        """The data, which all of a solve's relaxations share."""

    def new(self, data: Any) -> Relaxation: ...

    def for_another_thread(self, data: Any) -> Any: ...

    def tightening_work(self, relaxation: Any) -> float:
        """Of one round over the features; infinite if the relaxation has no `tilt`."""

    def suspect_design(self, relaxation: Any, problem: Problem, audit: Audit) -> Design: ...


def forget_reach(relaxation: Relaxation) -> None:
    """Go back to the user's bounds: tightened ones hold for one λ only."""
    relaxation.reach[:] = relaxation.data.upper, -relaxation.data.lower


def _method(name: str) -> Callable[..., Any]:
    """The kernel of this name for the relaxation at hand, chosen when its caller is compiled."""
    return by_first_argument(lambda kind: getattr(sys.modules[kind.__module__.rpartition(".")[0]], name))


# What kernels call.
# restrict(relaxation, j, penalty, low, high): relax feature j's penalty over magnitudes from low to high
restrict = _method("restrict")
# optimize(relaxation, cutoff, patient) -> the minimum, UNFINISHED or FAILED; below the cutoff it fills `fit`
optimize = _method("optimize")
# prove(relaxation, audit, allowance) -> a bound just under what `optimize` found that rounding cannot upset
prove = _method("prove")
# savings(relaxation, audit, j, tail) -> the most that feature j, at this slope, could take off that bound
savings = _method("savings")
# charged(relaxation, j) -> what the relaxation charges feature j at its solution
charged = _method("charged")
# steepest(relaxation, j) -> the largest slope of feature j's charge
steepest = _method("steepest")
# descent_rate(relaxation, j) -> how fast the loss falls as feature j leaves zero
descent_rate = _method("descent_rate")
# extract(relaxation, coef, size, scratch) -> at least the loss of the solution, which it writes
extract = _method("extract")
# tilt(relaxation, j, sign, slope): hold feature j to one sign, and charge it this slope, even if negative
tilt = _method("tilt")
