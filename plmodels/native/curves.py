"""Concave penalties of a magnitude m, and what lies below them on an interval.

Most penalties, and every under-estimate of one, are a `Curve`:

    constant + tail·m + height·ramp(m)

The ramp climbs from 0 to 1: at a steady slope up to `bend`, then at a slope that falls to zero at `flat`.
L0+L1 has bend = flat = ε, SCAD has bend = λ and flat = aλ, and a straight line has no height.
"""

import math
from typing import NamedTuple

import numpy as np

from plmodels.native.jit import HUGE, inline, kernel

# As the upper end of an interval of magnitudes: the feature must be zero.
EXCLUDED = -1.0
# Of its upper end: a narrower interval is too narrow for a difference quotient, and gets the tangent.
NARROWEST = 1e-9
# The rows of an array that holds one curve a column.
CONSTANT, TAIL, HEIGHT, BEND, FLAT = range(5)


class Curve(NamedTuple):
    constant: float
    tail: float
    height: float
    bend: float
    flat: float


@inline
def load(curves: np.ndarray, j: int) -> Curve:
    return Curve(curves[CONSTANT, j], curves[TAIL, j], curves[HEIGHT, j], curves[BEND, j], curves[FLAT, j])


@inline
def store(curves: np.ndarray, j: int, curve: Curve) -> None:
    curves[CONSTANT, j], curves[TAIL, j], curves[HEIGHT, j], curves[BEND, j], curves[FLAT, j] = curve


@inline
def value(curve: Curve, m: float) -> float:
    if m <= 0.0:
        return curve.constant
    line = curve.constant + curve.tail * m
    if m >= curve.flat:
        return line + curve.height
    climbed = m if m <= curve.bend else m - (m - curve.bend) ** 2 / (2.0 * (curve.flat - curve.bend))
    return line + 2.0 * curve.height * climbed / (curve.bend + curve.flat)


@inline
def slope(curve: Curve, m: float) -> float:
    """The derivative; at a kink, the one from the left."""
    if curve.height == 0.0 or m > curve.flat:
        return curve.tail
    if curve.flat == 0.0:
        return HUGE
    share = 1.0 if m <= curve.bend else (curve.flat - m) / (curve.flat - curve.bend)
    return curve.tail + 2.0 * curve.height * share / (curve.bend + curve.flat)


@inline
def minimizer(curve: Curve, curvature: float, drive: float) -> float:
    """The m ≥ 0 that minimises the convex function curvature·m² − 2·drive·m + curve(m)."""
    first = 0.5 * slope(curve, 0.0)
    at_bend, at_flat = first + curvature * curve.bend, 0.5 * curve.tail + curvature * curve.flat
    if drive <= at_bend:
        return max(drive - first, 0.0) / curvature
    if drive >= at_flat:
        return (drive - 0.5 * curve.tail) / curvature
    return curve.bend + (curve.flat - curve.bend) * (drive - at_bend) / (at_flat - at_bend)


@inline
def line(constant: float, rate: float) -> Curve:
    return Curve(constant, rate, 0.0, 0.0, 0.0)


@inline
def arch(start: float, chord: float, lift: float, low: float, high: float) -> Curve:
    """The parabola through a chord's ends whose slopes there differ from the chord's by `lift`."""
    if lift <= 0.0:
        return line(start - chord * low, chord)
    return Curve(start - (chord + lift) * low, chord - lift, lift * (low + high), low, high)


@kernel
def _below_everywhere(penalty: Curve, curvature: float) -> Curve:
    """The convex envelope of curvature·m² + penalty, less curvature·m²."""
    if curvature <= 0.0:
        return line(0.0, penalty.tail)
    middle = 0.5 * (penalty.bend + penalty.flat)
    if penalty.height >= 4.0 * curvature * middle * middle:  # the common tangent starts at the origin
        return Curve(0.0, penalty.tail, penalty.height, 0.0, math.sqrt(penalty.height / curvature))
    half = penalty.height / (4.0 * curvature * middle)
    if half <= middle - penalty.bend:  # the sum is convex already
        return penalty
    return Curve(0.0, penalty.tail, penalty.height, middle - half, middle + half)


@kernel
def below(penalty: Curve, low: float, high: float, curvature: float) -> Curve:
    """A curve under the penalty on [low, high] that is convex once curvature·m² is added.

    It meets the penalty at both ends. Outside them it lies on or above it, so a relaxation need not enforce
    the interval. With low = high it is the tangent.
    """
    if high == EXCLUDED:
        return line(0.0, HUGE)
    if penalty.height == 0.0 or (low >= penalty.flat and low > 0.0):
        return line(penalty.height, penalty.tail)
    if high <= penalty.bend:
        return line(0.0, slope(penalty, 0.0))
    if high >= HUGE:
        return _below_everywhere(penalty, curvature)
    start, width = value(penalty, low), high - low
    if width <= NARROWEST * high:
        return line(start - slope(penalty, low) * low, slope(penalty, low))
    chord = (value(penalty, high) - start) / width
    lift = min(curvature * width, slope(penalty, low) - chord, chord - slope(penalty, high))
    return arch(start, chord, lift, low, high)
