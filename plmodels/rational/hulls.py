"""Convex piecewise-linear functions that lie under a penalty."""

from typing import NamedTuple

import numpy as np

from plmodels.aliases import Floats
from plmodels.problem import Problem

_NEGLIGIBLE = 1e-200  # a knot this small only marks "not zero", and would cost hundreds of digits


class Hull(NamedTuple):
    """A convex charge on a magnitude: `floor`, plus rise × (magnitude − knot) past each knot."""

    floor: float
    knots: Floats
    rises: Floats

    def __call__(self, size: float) -> float:
        return float(self.floor + self.rises @ np.maximum(size - self.knots, 0.0))

    def scaled(self, weight: float, unit: float) -> Hull:
        """`weight` times the same charge, on magnitudes that are measured in `unit`s."""
        kept = self.rises * weight > 0
        return Hull(weight * self.floor, self.knots[kept] / unit, weight * unit * self.rises[kept])


def under_penalty(problem: Problem, low: float, high: float) -> Hull:
    """The penalty's convex hull on an interval, continued level below it."""
    inner = [kink for kink in problem.penalty_function.kinks if low < kink < high]
    sizes = np.array([low, *inner, *([high] if low < high < np.inf else [])])
    values, final_slope = (
        problem.penalty_function.values(sizes),
        problem.penalty_function.tail.slope if high == np.inf else np.inf,
    )
    knots, slopes, at = [], [], 0
    while at + 1 < len(sizes):
        chords = (values[at + 1 :] - values[at]) / (sizes[at + 1 :] - sizes[at])
        if chords.min() >= final_slope:
            break
        knots.append(sizes[at])
        slopes.append(max(chords.min(), 0.0))
        at += 1 + int(chords.argmin())
    if final_slope < np.inf:
        knots.append(sizes[at])
        slopes.append(final_slope)
    return Hull(
        float(values[0]), np.array(knots) * (np.array(knots) > _NEGLIGIBLE), np.diff(slopes, prepend=0.0)
    )


def under_square(touch: Floats) -> Hull:
    """The tangents of m² at rising points from 0."""
    return Hull(0.0, (touch[1:] + touch[:-1]) / 2, 2 * np.diff(touch))


def with_touches(touch: Floats, points: Floats, tolerance: float) -> Floats:
    """More tangents, at these points and so near them that the error between is the share `tolerance`."""
    near = np.outer(points, 1 + np.sqrt(tolerance) * np.array([-1, 0, 1]))
    return np.union1d(touch, near[near > touch[0]])
