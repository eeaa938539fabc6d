"""The geometry of a penalty as a function of |w|, before penalty factors and before `price`."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from plmodels import penalties
from plmodels.aliases import Floats
from plmodels.problem import Problem

Mask = NDArray[np.bool_]


class Tail(NamedTuple):
    """From `knee` on, the penalty is `offset + slope × |w|`; for l2, it is at least that."""

    knee: float
    offset: float
    slope: float


def price(problem: Problem) -> float:
    """What multiplies the penalty: in the objective or, in the budget form, in the constraint."""
    return 1.0 if problem.penalty == "scad" or problem.budget is not None else problem.lam or 0.0


def penalised(problem: Problem) -> Mask:
    return (problem.penalty_factor > 0) & (problem.budget is not None or bool(problem.lam))


def norm(problem: Problem) -> float:
    """The order of the norm that sizes a feature's coefficients over several classes."""
    return penalties.norm(problem.penalty)


def magnitudes(problem: Problem, w: Floats) -> Floats:
    """Each feature's size, from one row of coefficients a class."""
    return penalties.magnitudes(problem.penalty, w)


def square_prices(problem: Problem) -> Floats:
    """What multiplies each w² in the objective."""
    return problem.ridge + (problem.penalty == "l2") * (problem.lam or 0.0) * problem.penalty_factor


def concave_anywhere(problem: Problem) -> bool:
    return not problem.replace(max_features=None).convex


def kinks(problem: Problem) -> Floats:
    """Where the penalty's formula changes."""
    if problem.penalty == "piecewise":
        return problem.breakpoints
    if problem.penalty == "scad":
        return np.array([1.0, problem.scad_a]) * (problem.lam or 0.0)
    return np.array([problem.epsilon] if problem.penalty != "l2" and problem.l1_share < 1 else [])


def slope_at(problem: Problem, size: Floats) -> Floats:
    """The slope just to the right of each size; infinite where the exact count jumps."""
    if problem.penalty == "l2":
        return np.zeros_like(size)  # whoever linearises keeps the squares as they are
    if problem.penalty == "scad":
        return penalties.scad_slope(size, problem.lam or 0.0, problem.scad_a)
    if problem.penalty == "piecewise":
        return problem.slopes[np.searchsorted(problem.breakpoints, size, side="right")]
    gamma, epsilon = problem.l1_share, problem.epsilon
    if epsilon == 0:
        return np.where((size > 0) | (gamma == 1), gamma, np.inf)
    return np.where(size < epsilon, (1 - gamma) / epsilon + gamma, gamma)


def tail(problem: Problem) -> Tail:
    if problem.penalty == "l2":
        return Tail(0.0, 0.0, 0.0)
    knee = float(kinks(problem).max(initial=0.0))
    beyond = np.array([2 * knee or 1.0])
    slope = float(slope_at(problem, beyond)[0])
    return Tail(knee, float(problem.penalty_values(beyond)[0] - slope * beyond[0]), slope)


def slope_below(problem: Problem, reach: Floats) -> Floats:
    """The steepest line through the origin that stays under the penalty from 0 to each reach."""
    if problem.penalty == "l2":
        return np.zeros_like(reach)
    finite = np.isfinite(reach) & (reach > 0)
    end = np.where(finite, reach, 1.0)
    slope = np.where(finite, problem.penalty_values(end) / end, tail(problem).slope)
    if problem.penalty == "piecewise":  # the others are concave, so their chord is that line
        for point in problem.breakpoints:
            inner = np.minimum(point, np.where(finite, reach, np.inf))
            slope = np.minimum(slope, problem.penalty_values(inner) / inner)
    return slope


def affordable(problem: Problem, objective: float) -> Floats:
    """A bound on each |wⱼ| in any solution that scores `objective` or less, from the penalty alone."""
    charged = penalised(problem)
    allowance = np.full(len(charged), np.inf)
    total = objective if problem.budget is None else problem.budget
    allowance[charged] = total / (price(problem) * problem.penalty_factor[charged])
    knee, offset, slope = tail(problem)
    if problem.penalty == "l2":
        reach = np.sqrt(allowance)
    elif slope > 0:
        reach = np.maximum(knee, (allowance - offset) / slope)
    else:
        reach = np.where(allowance < offset * (1 - 1e-9), knee, np.inf)
    return np.minimum(reach, np.sqrt(objective / problem.ridge)) if problem.ridge else reach
