"""A bound for the linear relaxation from its multipliers α, valid for the user's own numbers.

For α within each row's slopes, the objective is at least −α·target + Σ (gⱼ vⱼ + chargeⱼ(vⱼ)), where
gⱼ = α·columnⱼ. The suspects' violations are cancelled by changing each αᵢ by a share of at most τ, which
moves every other gⱼ by at most τ Σ |αᵢ xᵢⱼ|; shrinking α by the same share keeps it within the slopes.
"""

import math

import numpy as np

from plmodels.native.jit import HUGE, dot, kernel
from plmodels.native.relaxations import audit as audits
from plmodels.native.relaxations.audit import (
    CLEAR,
    FLAT,
    UNPROVED,
    Audit,
    Design,
    blocked_error,
    sum_and_mass,
    sum_error,
)
from plmodels.native.relaxations.linear.solver import Linear
from plmodels.native.relaxations.state import NEGATIVE, POSITIVE
from plmodels.problem import Problem

_FIRST_CHANGE = 3.0  # τ over the rounding error, as a first guess: enough for an intercept


@kernel
def _careful_rates(lp: Linear, j: int) -> tuple[float, float, float]:
    """(the most that the loss falls as feature j rises, as it falls, Σ |αᵢ xᵢⱼ|), summed in blocks."""
    data, n, mass = lp.data, lp.data.columns.shape[1], 0.0
    for k in range(len(lp.by_class)):
        lp.by_class[k], own = sum_and_mass(data.columns[j], lp.dual[k * n :])
        mass += own
    rise, fall = -HUGE, -HUGE
    for atom in range(len(data.atoms)):
        gradient = dot(data.atoms[atom], lp.by_class, len(lp.by_class))
        rise, fall = max(rise, -gradient), max(fall, gradient)
    return rise, fall, mass


@kernel
def _charges(lp: Linear, audit: Audit, spread: float, change: float) -> float:
    """The least of Σ (gⱼ vⱼ + chargeⱼ), with every gⱼ uncertain by its rounding error and by `change`."""
    data, total = lp.data, 0.0
    n, classes = data.columns.shape[1], len(lp.by_class)
    quick_error, error = (sum_error(n + classes) + change) * spread, blocked_error(n) + sum_error(classes)
    for j in range(len(data.columns)):
        up, down, lower, upper = lp.up[j], -lp.down[j], data.lower[j], data.upper[j]
        doubt = quick_error * data.size[j]
        right, left = up - lp.rates[POSITIVE, j] - doubt, down - lp.rates[NEGATIVE, j] - doubt
        if (min(right, left) >= 0.0 and lower <= 0.0 <= upper) or audit.role[j] != CLEAR:
            continue
        growth = min(abs(up), abs(down))
        if -min(right, left) > 0.1 * audit.state.allowance * growth or not lower <= 0.0 <= upper:
            rise, fall, mass = _careful_rates(lp, j)
            right, left = up - rise - (error + change) * mass, down - fall - (error + change) * mass
            audit.violation[j] = max(rise - up, fall - down, 0.0) + error * mass
            lp.fit.state.work += 2 * n * classes
        own = audits.least(audit, j, right, left, growth, lower, upper)
        if audit.role[j] == CLEAR:
            total += own
        elif up == down == 0.0:
            audit.role[j] = FLAT
    return total


@kernel
def _class_change(lp: Linear, audit: Audit, dual: np.ndarray, count: int) -> float:
    """A τ by which one class's multipliers can move each suspect's gradient by its violation."""
    columns, matrix, weighted = lp.data.columns, audit.matrix, lp.sample.errors
    n, needed, peaks = columns.shape[1], 0.0, 0.0
    for a in range(count):
        column, square, peak = columns[audit.suspects[a]], 0.0, 0.0
        for i in range(n):
            entry = dual[i] * column[i]
            weighted[i] = dual[i] * entry
            square += entry * entry
            peak += (entry * entry) ** 2
        if not square > 1e-140:
            return HUGE
        matrix[a, a] = math.sqrt(square)
        for b in range(a):
            matrix[b, a] = dot(weighted, columns[audit.suspects[b]], n) / (matrix[a, a] * matrix[b, b])
        needed += audit.violation[audit.suspects[a]] ** 2 / square
        peaks += math.sqrt(peak) / square  # at least the largest square in the unit column
    lp.fit.state.work += (0.5 * count + 3) * count * (n + count + 30)
    return audits.relative_change(matrix, count, sum_error(n), needed, peaks)


@kernel
def _change(lp: Linear, audit: Audit) -> float:
    """τ for all classes. Only differences between classes matter, so the hardest one is left as it is."""
    n, classes = lp.data.columns.shape[1], len(lp.by_class)
    count = audits.independent_suspects(audit, lp.dual, n)
    if count > len(audit.matrix):
        return HUGE
    hardest, second = 0.0, 0.0
    for k in range(classes if count > 0 else 0):
        change = _class_change(lp, audit, lp.dual[k * n :], count)
        hardest, second = max(hardest, change), max(second, min(hardest, change))
    return hardest if classes == 1 else 2.0 * second


@kernel
def prove(lp: Linear, audit: Audit, allowance: float) -> float:
    """A bound that falls short of the minimum by a few times the share `allowance`, or UNPROVED."""
    data, rows = lp.data, len(lp.dual)
    value, mass = sum_and_mass(data.target, lp.dual)
    squares = 0.0
    for row in range(rows):
        squares += lp.dual[row] ** 2 * data.lightness[row]
    spread = math.sqrt(squares * len(lp.by_class))  # times a column's size, it bounds Σ |αᵢ xᵢⱼ|
    lp.fit.state.work += 4 * rows + 10 * len(data.columns)
    audits.begin(audit, allowance, value)
    error = blocked_error(rows)
    change, needed = _FIRST_CHANGE * (error + sum_error(len(lp.by_class))), 0.0
    while change <= max(allowance, 1e-11):
        audit.state.grew = False
        charges = _charges(lp, audit, spread, change)
        needed = _change(lp, audit) if audit.state.grew else needed
        if needed <= change:
            bound = charges - value - (error + change) * mass
            return lp.fit.state.constant + bound - (audit.state.discount + 2.0 * change) * abs(bound)
        change = 2.0 * needed
    return UNPROVED


@kernel
def savings(lp: Linear, audit: Audit, j: int, tail: float) -> float:
    """Without curvature, nothing limits them."""
    return HUGE


def suspect_design(lp: Linear, problem: Problem, audit: Audit) -> Design:
    """A zero stays zero under a relative change."""
    return audits.flat_features(
        problem, audit, np.flatnonzero(lp.dual.reshape(problem.scores, -1).any(axis=0))
    )
