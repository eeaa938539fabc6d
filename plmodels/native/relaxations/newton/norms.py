"""Norms of a feature's coefficients over the classes, among vectors that sum to zero.

The unit balls of the L1 norm and the sup-norm are polytopes, on whose faces the norm is linear.
"""

import math

from plmodels.aliases import Floats
from plmodels.native.jit import HUGE, dot, inline, kernel


@inline
def length(w: Floats) -> float:
    return abs(w[0]) if len(w) == 1 else math.sqrt(dot(w, w, len(w)))


@kernel
def size(norm: float, w: Floats) -> float:
    if norm == 2.0:
        return length(w)
    total = 0.0
    for value in w:
        total = total + abs(value) if norm == 1.0 else max(total, abs(value))
    return total


@inline
def longest(norm: float, classes: int) -> float:
    """The greatest length in the unit ball."""
    return math.sqrt(2 * (classes // 2)) if norm > 2.0 else 1.0


@kernel
def best_corner(norm: float, direction: Floats, corner: Floats) -> float:
    """Write the corner that lies farthest in this direction. Returns how far: the direction's dual norm."""
    classes = len(direction)
    rising, height = (1, 0.5) if norm == 1.0 else (classes // 2, 1.0)
    for k in range(classes):
        rank = 0
        for other in range(classes):
            rank += direction[other] > direction[k] or (direction[other] == direction[k] and other < k)
        corner[k] = height if rank < rising else (-height if rank >= classes - rising else 0.0)
    return dot(corner, direction, classes)


@kernel
def take_corner(norm: float, rest: Floats, corner: Floats) -> float:
    """Take as much of a corner of its face from `rest` as leaves that on the face. Returns how much."""
    best_corner(norm, rest, corner)
    whole, amount = size(norm, rest), HUGE
    for k in range(len(rest)):
        if norm == 1.0:
            amount = min(amount, rest[k] / corner[k]) if corner[k] != 0.0 else amount
        elif corner[k] != 0.0:
            amount = min(amount, 0.5 * (whole + corner[k] * rest[k]))
        else:
            amount = min(amount, whole - abs(rest[k]))
    for k in range(len(rest)):
        rest[k] -= amount * corner[k]
    return amount


@kernel
def across(axes: Floats, unit: Floats, number: int, result: Floats) -> None:
    """Orthonormal directions, numbered from 1, at right angles to a unit vector: by Householder's mirror."""
    first = dot(axes[0], unit, len(unit))
    sign = 1.0 if first >= 0.0 else -1.0
    share = sign * dot(axes[number], unit, len(unit)) / (1.0 + abs(first))
    for k in range(len(unit)):
        result[k] = axes[number, k] - share * (axes[0, k] + sign * unit[k])
