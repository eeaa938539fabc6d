"""Each feature's penalty, as kernels value it and underestimate it.

A penalty with the form of a ramp is its `Curve`. Any other concave one is *compiled*: kernels call its own
value and slope, and its curve is a line that levels off at a knee, which lies below it.
"""

import dataclasses
from typing import Any, NamedTuple

import numpy as np

from plmodels import shape
from plmodels.aliases import Floats
from plmodels.native import curves
from plmodels.native.curves import BEND, EXCLUDED, FLAT, HEIGHT, TAIL, Curve
from plmodels.native.jit import HUGE, c_function, call, inline, kernel
from plmodels.native.reference import by_reference
from plmodels.native.units import Units
from plmodels.penalties.concave import Concave
from plmodels.problem import Problem

NOT_COMPILED = 0
# The knee lies where the penalty is this many times the magnitude's square, by the loss's degree. Above it
# are the sizes that pay, and below it those that fit noise. These gave the smallest trees on seven tables.
_KNEE_RATIOS = {1: 0.1, 2: 0.7}
_KNEE_STEPS = 6  # each at least halves the error in its logarithm
_SAMPLES = 16  # of a compiled penalty between a chord's ends: they find all but 1/16 of its bulge


@by_reference
class Penalty(NamedTuple):
    curves: Floats  # (5, features): the fields of `Curve`
    least: Floats  # the smallest magnitude that each feature's bounds allow
    cap: int  # on the number of features
    restricted: bool  # by that or by rules, so that a local search must let each feature in
    # A compiled penalty is weight × value(parameters, unit × magnitude). These three are addresses.
    value: int
    slope: int
    parameters: int
    weight: Floats
    unit: Floats


class PenaltyTable:
    """Makes the `penalty`, and keeps alive what its addresses point to."""

    def __init__(self, problem: Problem, units: Units, least: Floats) -> None:
        function, p = problem.penalty_function, len(least)
        self._weight, addresses = problem.penalty_factor / units.yardstick, [NOT_COMPILED] * 3
        if isinstance(function, Concave):
            self._parameters = np.zeros(1, [(each.name, float) for each in dataclasses.fields(function)])
            methods = (type(function).value, type(function).slope)
            addresses = [c_function(method, self._parameters.dtype) for method in methods]
            addresses.append(self._parameters.ctypes.data)
        value, slope, parameters = addresses
        self.penalty = Penalty(
            np.zeros((5, p)),
            least,
            problem.cap,
            problem.cap < p or problem.ruled,
            value,
            slope,
            parameters,
            np.zeros(p),
            units.unit,
        )
        width = (self._weight > 0) / units.unit
        self._per_unit = np.array([self._weight * units.unit, self._weight, width, width])

    def fill(self, problem: Problem) -> None:
        """For this problem's λ. A square leaves nothing here: it is part of the relaxation's data."""
        function: Any = problem.penalty_function
        if self.penalty.value != NOT_COMPILED:
            return self._fill_knees(
                function, shape.price(problem), _KNEE_RATIOS[problem.loss_function.degree]
            )
        (slope, height, bend, flat), price = function.ramp, shape.price(problem)
        figures = np.array((price * slope, price * height, bend, flat))
        np.multiply(self._per_unit, figures[:, None], out=self.penalty.curves[TAIL:])

    def _fill_knees(self, function: Concave, price: float, ratio: float) -> None:
        rows, unit, weight = self.penalty.curves, self.penalty.unit, self.penalty.weight
        self._parameters[0], weight[:] = dataclasses.astuple(function), price * self._weight
        rows[TAIL], knee = weight * unit * function.final_slope, np.ones(len(unit))
        for _ in range(_KNEE_STEPS):
            rows[BEND] = rows[FLAT] = knee
            rows[HEIGHT] = np.maximum(weight * function.values(unit * knee) - rows[TAIL] * knee, 0.0)
            knee = np.sqrt(rows[HEIGHT] / ratio)


@inline
def compiled(penalty: Penalty) -> bool:
    return penalty.value != NOT_COMPILED


@inline
def cost(penalty: Penalty, j: int, m: float) -> float:
    """Feature j's true penalty at the magnitude m."""
    if compiled(penalty):
        return penalty.weight[j] * call(penalty.value, penalty.parameters, (penalty.unit[j] * m,))
    return curves.value(curves.load(penalty.curves, j), m)


@kernel
def _below_compiled(penalty: Penalty, j: int, low: float, high: float, curvature: float) -> Curve:
    start, width, tail = cost(penalty, j, low), high - low, penalty.curves[TAIL, j]
    if high >= HUGE:
        return curves.line(start - tail * low, tail)
    if width <= curves.NARROWEST * high:
        slope = call(penalty.slope, penalty.parameters, (penalty.unit[j] * low,))
        slope = min(penalty.weight[j] * penalty.unit[j] * slope, HUGE)
        return curves.line(start - slope * low, slope)
    chord, lift = (cost(penalty, j, high) - start) / width, curvature * width
    # The penalty lies above the polygon through these points, and that above a parabola with this lift.
    for step in range(1, _SAMPLES if lift > 0.0 else 0):
        t = step / _SAMPLES
        bulge = cost(penalty, j, low + t * width) - start - chord * t * width
        lift = min(lift, bulge / (width * (t * (1.0 - t) + _SAMPLES**-2.0)))
    return curves.arch(start, chord, lift, low, high)


@inline
def below(penalty: Penalty, j: int, low: float, high: float, curvature: float) -> Curve:
    """As `curves.below`, for feature j's true penalty."""
    curve = curves.load(penalty.curves, j)
    if compiled(penalty) and curve.height > 0.0 and high != EXCLUDED and (low > 0.0 or high < HUGE):
        return _below_compiled(penalty, j, low, high, curvature)
    return curves.below(curve, low, high, curvature)


@inline
def below_within(penalty: Penalty, j: int, low: float, high: float, reach: float, curvature: float) -> Curve:
    """The same, for a feature that no better solution has above `reach`."""
    # A limit gives a stronger envelope if it comes before the point where the envelope is exact, or if the
    # penalty is still rising where an unbounded interval would have to take it for flat.
    near = reach * reach * curvature < penalty.curves[HEIGHT, j]
    limited = high >= HUGE and low < reach and (near or (compiled(penalty) and low > 0.0))
    return below(penalty, j, low, reach if limited else high, curvature)
