"""What each feature is charged: ridge·‖w‖² + curve(size of w), which is convex. The intercept is the last.

The size is the Euclidean length if the feature is *spherical*, as all are with one score a row. Otherwise it
is the penalty's own norm, and the curve is a line. No function here counts a curve's constant.
"""

from typing import NamedTuple

import numpy as np

from plmodels.aliases import Floats
from plmodels.native import curves
from plmodels.native.jit import HUGE, dot, inline, kernel
from plmodels.native.reference import by_reference
from plmodels.native.relaxations.newton import norms
from plmodels.native.relaxations.newton.data import NewtonData

_WEAK = 1e-14  # a ridge over the objective: a gradient's rounding error, squared and over that, would tell


@by_reference
class Charges(NamedTuple):
    curves: Floats
    threshold: Floats  # each curve's slope at zero
    spherical: np.ndarray
    ridge: Floats
    lower: Floats
    upper: Floats
    norm: float
    coef: Floats  # (features + 1, classes)
    gradient: Floats  # of the loss, likewise
    scratch: Floats  # (2, classes)


def new_charges(data: NewtonData) -> Charges:
    features, classes = len(data.columns), data.axes.shape[1]
    table, threshold = np.zeros((5, features)), np.zeros(features)
    table[curves.TAIL, -1] = threshold[-1] = 0.0 if data.intercept else HUGE
    point = (np.zeros((features, classes)), np.zeros((features, classes)), np.zeros((2, classes)))
    return Charges(
        table, threshold, np.ones(features, np.bool_), data.ridge, data.lower, data.upper, data.norm, *point
    )


@inline
def in_use(charges: Charges, j: int) -> bool:
    used = False
    for k in range(charges.coef.shape[1]):
        used |= charges.coef[j, k] != 0.0
    return used


@inline
def size(charges: Charges, j: int, w: Floats) -> float:
    return norms.length(w) if charges.spherical[j] else norms.size(charges.norm, w)


@inline
def at_size(charges: Charges, j: int, m: float) -> float:
    return curves.value(curves.load(charges.curves, j), m) - charges.curves[curves.CONSTANT, j]


@inline
def pull(charges: Charges, j: int) -> float:
    """How fast the loss falls, for each unit of size, as feature j leaves zero."""
    if charges.coef.shape[1] == 1:
        gradient = charges.gradient[j, 0]
        return max(-gradient * (charges.upper[j] > 0), gradient * (charges.lower[j] < 0))
    if charges.spherical[j]:
        return norms.length(charges.gradient[j])
    return norms.best_corner(charges.norm, charges.gradient[j], charges.scratch[0])


@inline
def curved(charges: Charges, j: int, objective: float) -> bool:
    """Whether feature j's ridge is of use in a bound. If not, its curve is a line."""
    return charges.ridge[j] > _WEAK * objective or charges.curves[curves.HEIGHT, j] > 0.0


@inline
def _least_along(charges: Charges, j: int, gradient: float) -> float:
    ridge = charges.ridge[j]
    best = -np.sign(gradient) * curves.minimizer(curves.load(charges.curves, j), ridge, 0.5 * abs(gradient))
    best = min(max(best, charges.lower[j]), charges.upper[j])
    return at_size(charges, j, abs(best)) + best * (gradient + ridge * best)


@kernel
def least(charges: Charges, j: int, doubt: float) -> float:
    """At most the least of gradient·w + the charge, for any gradient within `doubt` of a curved feature's."""
    gradient, classes = charges.gradient[j], charges.coef.shape[1]
    if classes == 1:
        return min(
            _least_along(charges, j, gradient[0] - doubt), _least_along(charges, j, gradient[0] + doubt)
        )
    if charges.spherical[j]:
        return _least_along(charges, j, norms.length(gradient) + doubt)
    # The norm is at least its product with any point of the dual ball; at the optimum this one is right.
    point = charges.scratch[1]
    for k in range(classes):
        point[k] = gradient[k] + 2.0 * charges.ridge[j] * charges.coef[j, k]
    shrink = min(
        1.0, charges.threshold[j] / (norms.best_corner(charges.norm, point, charges.scratch[0]) + 1e-300)
    )
    for k in range(classes):
        point[k] = gradient[k] - shrink * point[k]
    return -((norms.length(point) + doubt) ** 2) / (4.0 * charges.ridge[j])


@inline
def rates(charges: Charges, j: int) -> tuple[float, float]:
    """How fast the objective rises as a straight feature leaves zero, to the right and to the left."""
    slope = charges.curves[curves.TAIL, j]
    if charges.coef.shape[1] == 1:
        return slope + charges.gradient[j, 0], slope - charges.gradient[j, 0]
    return slope - pull(charges, j), slope


@inline
def violation(charges: Charges, j: int) -> float:
    """About how steeply the objective can still fall in feature j: exactly so along its own direction."""
    w, classes = charges.coef[j], charges.coef.shape[1]
    m = size(charges, j, w)
    if m == 0.0:
        return pull(charges, j) - charges.threshold[j]
    outwards = (dot(charges.gradient[j], w, classes) + 2.0 * charges.ridge[j] * dot(w, w, classes)) / m
    slope = curves.slope(curves.load(charges.curves, j), m)
    return max(abs(outwards + slope), pull(charges, j) - slope - 2.0 * charges.ridge[j] * m)


@kernel
def along(charges: Charges, j: int, end: Floats, t: float) -> tuple[float, float]:
    """(at least the charge, its slope from the left) at the share t of the way from the point to `end`."""
    start, here, step = charges.coef[j], charges.scratch[0], charges.scratch[1]
    for k in range(len(end)):
        step[k] = end[k] - start[k]
        here[k] = end[k] if t == 1.0 else start[k] + t * step[k]
    outwards, m = dot(here, step, len(end)), norms.length(here)
    ridge_part, ridge_slope = charges.ridge[j] * m * m, 2.0 * charges.ridge[j] * outwards
    if not charges.spherical[j]:
        growth = norms.size(charges.norm, end) - norms.size(charges.norm, start)
        m = norms.size(charges.norm, start) + t * growth
    else:
        growth = outwards / m if m > 0.0 else norms.length(step) * (1.0 if t == 0.0 else -1.0)
    slope = curves.slope(curves.load(charges.curves, j), m)
    return ridge_part + at_size(charges, j, m), ridge_slope + slope * growth
