"""The loss of every row at given errors, with its slope and its curvature.

A *case* is a (class, row). A kinked loss is rounded off as in the method of multipliers: each case's slope is
its *anchor* plus a stiff multiple of its error, clipped to the loss's two slopes.
"""

import dataclasses
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from plmodels.aliases import Floats
from plmodels.losses import Kind, Smooth
from plmodels.native import elementary
from plmodels.native.jit import add_multiple, c_function, call, fill, inline, kernel, rebound, table_at
from plmodels.native.reference import by_reference
from plmodels.problem import Problem

# The rows of a table that has a column for each case. The first two describe the loss, and never change.
Y, SHARE, ERROR, VALUE, DUAL, CURVATURE = range(6)
DOWN, UP = Y, SHARE  # of a kinked loss
# In place of the address of a compiled loss.
NONE, KINKED, SOFTMAX = range(3)

_FOR_ONE_NUMBER = {name: getattr(elementary, name) for name in ("exp", "expm1", "log", "log1p")}
_method: Any = None  # each loss compiles the loops over rows with its own


@by_reference
class Loss(NamedTuple):
    function: int
    conjugate: int  # the address of its tangents by slope, if it is compiled
    parameters: Floats
    scale: float  # an error of 1, in the user's units
    rows: int
    description: Floats  # the first two rows of a table


def _every_row(parameters: Any, scale: float, address: Any, n: int) -> float:
    table = table_at(address, CURVATURE + 1, n)
    for i in range(n):
        value, slope, curvature = _method(parameters, table[Y, i], scale * table[ERROR, i])
        share = table[SHARE, i]
        table[VALUE, i], table[DUAL, i] = share * value, share * scale * slope
        table[CURVATURE, i] = share * scale * scale * curvature
    return 0.0


def _every_tangent(parameters: Any, scale: float, address: Any, n: int) -> float:
    table = table_at(address, CURVATURE + 1, n)
    for i in range(n):
        share = table[SHARE, i]
        slope, height = _method(parameters, table[Y, i], table[DUAL, i] / (share * scale))
        table[ERROR, i], table[VALUE, i], table[DUAL, i] = 0.0, share * height, share * scale * slope
    return 0.0


@cache
def _compiled(loss: type[Smooth], name: str, loop: Any) -> int:
    method = elementary.in_order(rebound(getattr(loss, name), loss.__name__, **_FOR_ONE_NUMBER))
    fields = np.dtype([(each.name, float) for each in dataclasses.fields(loss)] or [("none", float)])
    return c_function(rebound(loop, loss.__name__, _method=method), fields, (float, int, int))


def describe(problem: Problem, scale: float, yardstick: float) -> Loss:
    """The loss over `yardstick`, of errors that are measured in `scale`s."""
    loss, sample = problem.loss_function, problem.sample
    if loss.kind is Kind.KINKED:
        functions, description = (KINKED, NONE), np.array(problem.loss_slopes[::-1]) * (scale / yardstick)
    elif isinstance(loss, Smooth):
        functions = (
            _compiled(type(loss), "terms", _every_row),
            _compiled(type(loss), "tangent", _every_tangent),
        )
        description = np.array([sample.y, sample.share / yardstick])
    else:
        own = (sample.y == np.arange(problem.scores)[:, None]).ravel()
        functions, description = (SOFTMAX, NONE), np.array([own, np.tile(sample.share, problem.scores)])
    return Loss(
        *functions, np.array([*dataclasses.astuple(loss), 0.0], float), scale, len(sample.y), description
    )


def new_table(loss: Loss) -> Floats:
    table = np.zeros((CURVATURE + 1, loss.description.shape[1]))
    table[:ERROR] = loss.description
    return table


@inline
def _rounded_off(table: Floats, anchor: Floats, stiffness: float) -> None:
    for case in range(table.shape[1]):
        down, up, error = table[DOWN, case], table[UP, case], table[ERROR, case]
        pushed = anchor[case] + stiffness * (up - down) * error
        dual = min(max(pushed, down), up)
        moved = dual - anchor[case]
        table[VALUE, case] = dual * error - moved * moved / (2.0 * stiffness * (up - down) + 1e-300)
        table[DUAL, case], table[CURVATURE, case] = dual, stiffness * (up - down) * (dual == pushed)


@kernel
def _softmax(table: Floats, n: int) -> None:
    """A row's loss is the VALUE of its first case, and CURVATURE is its share times each probability."""
    top, others, classes = table[VALUE, :n], table[VALUE, n : 2 * n], table.shape[1] // n
    own_score, share = table[VALUE, 2 * n : 3 * n], table[SHARE, :n]
    fill(top, -np.inf, n)
    fill(table[VALUE, n:], 0.0, table.shape[1] - n)
    for k in range(classes):
        error = table[ERROR, k * n :]
        for i in range(n):
            top[i] = max(top[i], error[i])
    for k in range(classes):
        error, own, odds = table[ERROR, k * n :], table[Y, k * n :], table[CURVATURE, k * n :]
        for i in range(n):
            odds[i] = elementary.exp(error[i] - top[i])
            others[i] += odds[i] * (1.0 - own[i])
            own_score[i] += (error[i] - top[i]) * own[i]
    for i in range(n):
        excess = max(others[i] + elementary.expm1(own_score[i]), 0.0)
        top[i], own_score[i] = share[i] * (elementary.log1p(excess) - own_score[i]), share[i] / (1.0 + excess)
    for k in range(classes):
        own, odds, dual = table[Y, k * n :], table[CURVATURE, k * n :], table[DUAL, k * n :]
        for i in range(n):
            odds[i] *= own_score[i]
            dual[i] = odds[i] * (1.0 - own[i]) - others[i] * own_score[i] * own[i]
    fill(table[VALUE, n:], 0.0, 2 * n)


@kernel
def evaluate(loss: Loss, table: Floats, anchor: Floats, stiffness: float) -> float:
    """Fill the table from its errors. Returns the total, which for a kinked loss is that of its rounding."""
    if loss.function == KINKED:
        _rounded_off(table, anchor, stiffness)
    elif loss.function == SOFTMAX:
        _softmax(table, loss.rows)
    else:
        call(loss.function, loss.parameters.ctypes.data, (loss.scale, table.ctypes.data, loss.rows))
    total = 0.0
    for case in range(table.shape[1]):
        total += table[VALUE, case]
    return total


@inline
def take_tangents(loss: Loss, table: Floats) -> None:
    """Make the table that of the tangents with its slopes, or with the nearest that the loss has."""
    call(loss.conjugate, loss.parameters.ctypes.data, (loss.scale, table.ctypes.data, loss.rows))


@kernel
def totals(loss: Loss, table: Floats, target: Floats, lightness: Floats) -> tuple[float, float, float, float]:
    """(the true loss, its tangent at scores of 0, the sizes of that one's terms, the dual's *spread*).

    The spread times a column's root mean square bounds Σ |dual × cell|.
    """
    true, tangent, mass, squares, kinked = 0.0, 0.0, 0.0, 0.0, loss.function == KINKED
    for case in range(table.shape[1]):
        error, dual, value = table[ERROR, case], table[DUAL, case], table[VALUE, case]
        true += max(table[DOWN, case] * error, table[UP, case] * error) if kinked else value
        tangent += (0.0 if kinked else value - dual * error) - dual * target[case]
        mass += (0.0 if kinked else abs(value) + abs(dual) * (1.0 + abs(error))) + abs(dual * target[case])
        squares += dual * dual * lightness[case]
    return true, tangent, mass, np.sqrt(squares)


@inline
def add_scores(errors: Floats, column: Floats, coef: Floats) -> None:
    """Add one feature's part, with a coefficient for each class."""
    for k in range(len(coef)):
        if coef[k] != 0.0:
            add_multiple(errors[k * len(column) :], coef[k], column, len(column))
