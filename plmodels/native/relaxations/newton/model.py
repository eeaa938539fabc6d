"""The quadratic model of the loss at the point, plus the charges, as the quadratic relaxation minimises it.

Each variable moves one feature's coefficients in one direction. With several classes those are the corners of
the face that the coefficients lie on, and one more that would help. For a spherical feature they are the
coefficients' own direction and those across it, in which the length has a curvature of its own.
"""

import math
from typing import NamedTuple

import numpy as np

from plmodels.aliases import Floats
from plmodels.native import curves
from plmodels.native.jit import HUGE, add_multiple, copy, dot, fill, inline, kernel
from plmodels.native.reference import by_reference
from plmodels.native.relaxations.newton import norms, products
from plmodels.native.relaxations.newton.charges import Charges
from plmodels.native.relaxations.newton.products import Products
from plmodels.native.relaxations.quadratic import active_set
from plmodels.native.relaxations.quadratic import data as quadratic_data
from plmodels.native.relaxations.quadratic import solver as quadratic

# A variable's kind: what it is charged.
_SIZE, _FREE, _ACROSS = range(3)
_ROUNDING = 1e-13  # of a size: what is left of it when its corners are taken off

_VARIABLE = np.dtype(
    [("slot", np.int64), ("kind", np.int64), ("origin", np.float64), ("unit", np.float64)], align=True
)


@by_reference
class Model(NamedTuple):
    """`qp.fit.state.variables` of the `variables` are in use, and those of one feature stand together."""

    qp: active_set.Quadratic
    variables: np.ndarray
    hessian: Products


def new_model(hessian: Products) -> Model:
    room = len(hessian.feature)
    return Model(active_set.new(quadratic_data.blank(room)), np.zeros(room, _VARIABLE), hessian)


@inline
def _add(model: Model, j: int, kind: int, origin: float) -> int:
    """Returns the slot, whose direction is still to be written."""
    variable = model.variables[model.qp.fit.state.variables]
    variable.slot, variable.kind, variable.origin = products.slot_for(model.hessian, j), kind, origin
    model.qp.fit.state.variables += 1
    return variable.slot


@inline
def _add_corners(model: Model, charges: Charges, j: int) -> None:
    w, (corner, rest), directions = (
        charges.coef[j],
        (charges.scratch[0], charges.scratch[1]),
        model.hessian.direction,
    )
    copy(rest, w, len(w))
    for _ in range(len(w) - 1):
        if norms.size(charges.norm, rest) > _ROUNDING * norms.size(charges.norm, w):
            amount = norms.take_corner(charges.norm, rest, corner)
            copy(directions[_add(model, j, _SIZE, max(amount, 0.0))], corner, len(w))
    for k in range(len(w)):
        rest[k] = -charges.gradient[j, k] - 2.0 * charges.ridge[j] * w[k]
    if norms.best_corner(charges.norm, rest, corner) > charges.threshold[j]:
        copy(directions[_add(model, j, _SIZE, 0.0)], corner, len(w))


@kernel
def add_feature(model: Model, charges: Charges, axes: Floats, j: int) -> None:
    w, directions = charges.coef[j], model.hessian.direction
    if len(w) == 1 or charges.threshold[j] == 0.0:
        for axis in range(len(axes)):
            slot = _add(model, j, _SIZE if len(w) == 1 else _FREE, dot(axes[axis], w, len(w)))
            copy(directions[slot], axes[axis], len(w))
    elif charges.spherical[j]:
        size = norms.length(w)
        unit = directions[_add(model, j, _SIZE, size)]
        for k in range(len(w)):
            unit[k] = (
                w[k] / size if size > 0.0 else -charges.gradient[j, k] / norms.length(charges.gradient[j])
            )
        for number in range(1, len(axes) if size > 0.0 else 0):
            norms.across(axes, unit, number, directions[_add(model, j, _ACROSS, 0.0)])
    else:
        _add_corners(model, charges, j)


@inline
def _limit(limit: float, unit: float) -> float:
    return limit / unit if abs(limit) < HUGE else limit


@kernel
def _state_variable(model: Model, charges: Charges, a: int, damping: float) -> None:
    """In a unit that gives it a curvature of about 1. That is a power of two, so limits stay exact."""
    qp, variable, hessian = model.qp, model.variables[a], model.hessian
    j, direction = hessian.feature[variable.slot], hessian.direction[variable.slot]
    curve, w, classes = curves.load(charges.curves, j), charges.coef[j], len(direction)
    diagonal = 0.5 * hessian.matrix[variable.slot, variable.slot] + damping + 1e-200
    diagonal += charges.ridge[j] * dot(direction, direction, classes)
    if variable.kind == _ACROSS:
        diagonal += 0.5 * curves.slope(curve, norms.length(w)) / norms.length(w)
    unit = variable.unit = math.ldexp(1.0, -(math.frexp(diagonal)[1] >> 1))
    qp.data.gram.rows[a, a] = qp.data.gram.diagonal[a] = diagonal * unit * unit
    slope = dot(charges.gradient[j], direction, classes) + 2.0 * charges.ridge[j] * dot(w, direction, classes)
    qp.data.moment[a], qp.data.origin[a] = -0.5 * slope * unit, variable.origin / unit
    lower = 0.0 if classes > 1 and variable.kind == _SIZE else charges.lower[j]
    qp.data.lower[a], qp.data.upper[a] = _limit(lower, unit), _limit(charges.upper[j], unit)
    curve = curve if variable.kind == _SIZE else curves.line(0.0, 0.0)
    quadratic.set_curve(
        qp, a, curves.Curve(0.0, curve.tail * unit, curve.height, curve.bend / unit, curve.flat / unit)
    )


@inline
def _state_row(model: Model, charges: Charges, a: int) -> None:
    hessian, gram, own = model.hessian, model.qp.data.gram.rows, model.variables[a]
    j, direction = hessian.feature[own.slot], hessian.direction[own.slot]
    for b in range(a):
        other = model.variables[b]
        entry = 0.5 * products.entry(hessian, own.slot, other.slot)
        if len(direction) > 1 and hessian.feature[other.slot] == j:
            entry += charges.ridge[j] * dot(direction, hessian.direction[other.slot], len(direction))
        gram[a, b] = gram[b, a] = entry * own.unit * other.unit


@inline
def _hold_vanished(model: Model) -> bool:
    """A feature whose length falls to 0 cannot also turn. True if any had, and is now held."""
    qp, held, radial = model.qp, False, 0
    for a in range(qp.fit.state.variables):
        if model.variables[a].kind != _ACROSS:
            radial = a
        elif qp.value[radial] == 0.0 and qp.value[a] != 0.0:
            qp.data.lower[a], qp.data.upper[a], held = 0.0, 0.0, True
    return held


@kernel
def minimize(model: Model, charges: Charges, sizes: Floats, damping: float, end: Floats) -> float:
    """Write the minimum into the rows of `end` for the model's features. Returns the work.

    `damping` is a curvature that is added for each column of size 1.
    """
    qp, hessian = model.qp, model.hessian
    count, qp.fit.state.work = qp.fit.state.variables, 0.0
    for a in range(count):
        j = hessian.feature[model.variables[a].slot]
        _state_variable(model, charges, a, damping * min(sizes[j], 1.0) ** 2)
        _state_row(model, charges, a)
        fill(end[j], 0.0, end.shape[1])
    while True:
        quadratic.minimize_from_origin(qp)
        if end.shape[1] > 1 and qp.fit.state.steps == 1:  # a proof over classes needs more than its tolerance
            active_set.newton_step(qp)
        if not _hold_vanished(model):
            break
    for a in range(count):
        variable = model.variables[a]
        direction = hessian.direction[variable.slot]
        add_multiple(
            end[hessian.feature[variable.slot]], qp.value[a] * variable.unit, direction, len(direction)
        )
    return qp.fit.state.work + count * (4 * count + 400)


@kernel
def note_distinctness(model: Model, distinctness: Floats) -> None:
    """For each free feature, the root of the curvature that is left when the others make up for it."""
    qp = model.qp
    active_set.measure_unexplained(qp)
    for place in range(qp.basis.used.rows):
        variable = model.variables[qp.free[place]]
        distinctness[model.hessian.feature[variable.slot]] = qp.step[place] / variable.unit
