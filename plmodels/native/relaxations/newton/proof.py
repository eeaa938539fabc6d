"""A bound from the loss's slopes α at the point, valid for the user's own numbers.

The loss lies above its tangent, so the objective is at least the tangent at scores of 0 plus, for each
feature, the least of gⱼ·v + its charge, where gⱼ = α·columnⱼ. The suspects' violations are cancelled by
changing each αᵢ by a share of at most τ, and shrinking α by as much keeps it among the loss's slopes. The
tangents' heights are concave in α, and 0 at 0, so that lowers them by at most the share 2τ.
"""

import math

import numpy as np

from plmodels.native import curves
from plmodels.native.jit import HUGE, copy, fill, kernel
from plmodels.native.relaxations import audit as audits
from plmodels.native.relaxations.audit import CLEAR, FLAT, UNPROVED, Audit, Design, blocked_error, sum_error
from plmodels.native.relaxations.newton import by_class, norms, pricing, products, rows
from plmodels.native.relaxations.newton import charges as charge
from plmodels.native.relaxations.newton.point import Newton, out_of_reach
from plmodels.problem import Problem

_LARGEST_CHANGE = 0.05  # well within the margin of `out_of_reach`
_SLIGHT = 1e-2  # of what a proof may give up: a smaller doubt is not worth summing again
_FADED = 1e-5  # of what a proof may give up: such a slope may belong to a row that can be separated
_SMALL_LOSS = 1e-3  # of a bound: rows that are all but separated cost more
_FAR = 1e200  # an error at which the slope of a vanishing loss is exactly 0
_FORGETTING, _AFTER_FAILURE, _MOST_LEVERAGE = 0.8, 30.0, 1e8


@kernel
def _careful_gradient(newton: Newton, j: int) -> float:
    """Sum feature j's gradient again, in blocks. Returns Σ |αᵢ xᵢⱼ|."""
    column, gradient, mass, mean = newton.data.columns[j], newton.charges.gradient[j], 0.0, 0.0
    for k in range(len(gradient)):
        gradient[k], own = audits.sum_and_mass(column, newton.table[rows.DUAL, k * len(column) :])
        mass, mean = mass + own, mean + gradient[k] / len(gradient)
    for k in range(len(gradient) if len(gradient) > 1 else 0):
        gradient[k] -= mean
    newton.fit.state.work += 2 * newton.table.shape[1]
    return mass


@kernel
def _sensitivity(charges: charge.Charges, j: int, objective: float) -> float:
    """An error in feature j's gradient that would cost about the whole bound."""
    if charge.curved(charges, j, objective):
        return math.sqrt(objective * charges.ridge[j])
    return charges.curves[curves.TAIL, j]


@kernel
def _parts(newton: Newton, audit: Audit, change: float) -> tuple[float, float]:
    """(the sum of the features' parts, the sum of their sizes), each gⱼ off by rounding and `change`."""
    charges, data, total, total_mass = newton.charges, newton.data, 0.0, 0.0
    n, classes, objective = data.loss.rows, charges.coef.shape[1], audit.state.size
    error = blocked_error(n) + sum_error(4 * classes)
    newton.state.doubt = (sum_error(n) + error + change) * newton.state.spread
    for j in range(len(data.columns)):
        if audit.role[j] != CLEAR or out_of_reach(newton, j):
            continue
        doubt = newton.state.doubt * data.size[j]
        if charge.pull(charges, j) + doubt <= charges.threshold[j] and not charge.in_use(charges, j):
            continue
        mass, own_error = newton.state.spread * data.size[j], sum_error(n) + error
        if (own_error + change) * mass > _SLIGHT * audit.state.allowance * _sensitivity(
            charges, j, objective
        ):
            mass, own_error = _careful_gradient(newton, j), error
        doubt = (own_error + change) * mass
        if charge.curved(charges, j, objective):
            part = charge.least(charges, j, doubt)
            total_mass += charges.curves[curves.HEIGHT, j]
        else:
            (right, left), slope = charge.rates(charges, j), charges.curves[curves.TAIL, j]
            audit.violation[j] = max(-right, -left, 0.0) + own_error * mass
            part = audits.least(audit, j, right - doubt, left - doubt, slope, data.lower[j], data.upper[j])
            if audit.role[j] != CLEAR:
                part, audit.role[j] = 0.0, FLAT if slope == 0.0 else audit.role[j]
        total, total_mass = total + part, total_mass + abs(part)
    newton.fit.state.work += 10 * len(data.columns)
    return total, total_mass


@kernel
def _change(newton: Newton, audit: Audit) -> float:
    """A τ by which α can move each suspect's gradient by its violation."""
    inner, data, table = newton.suspects, newton.data, newton.table
    count, (axes, classes) = audit.state.suspects, data.axes.shape
    audits.mark_implied(audit, table[rows.DUAL], table.shape[1], axes)
    if count * axes > len(inner.feature):
        return HUGE
    # Under softmax a row's own class takes what its rivals give up: blending it off gives that effect.
    copy(inner.blend, table[rows.Y], len(inner.blend))
    products.reweigh(inner, table[rows.DUAL], True)
    for j in audit.suspects[:count]:
        for axis in range(axes):
            if not audit.implied[j * axes + axis]:
                direction = inner.direction[products.slot_for(inner, j)]
                fill(direction, 0.0, classes)
                direction[classes - 1] = -1.0
                direction[axis] = 1.0
    count = inner.state.slots
    newton.fit.state.work += by_class.complete(inner, newton.plain, data.columns, table[rows.DUAL], True)
    newton.fit.state.work += count * count * (count + 30)
    matrix, needed, peaks = inner.matrix, 0.0, 0.0
    for a in range(count):
        square = matrix[a, a]
        if not square > 1e-140:
            return HUGE
        matrix[a, a] = math.sqrt(square)
        for b in range(a):
            matrix[b, a] = matrix[a, b] / (matrix[a, a] * matrix[b, b])
        needed += (audit.violation[inner.feature[a]] * (1.0 if classes == 1 else 2.0)) ** 2 / square
        peaks += math.sqrt(inner.fourth[a]) / square
    return audits.relative_change(matrix, count, sum_error(table.shape[1]), needed, peaks)


@kernel
def _bound(newton: Newton, audit: Audit, allowance: float) -> tuple[float, float]:
    """(a bound without the curves' constants or UNPROVED, the share of its terms that the suspects cost)"""
    data, run = newton.data, newton.fit.state
    _, tangent, mass, newton.state.spread = rows.totals(data.loss, newton.table, data.target, data.lightness)
    if not newton.state.priced:
        pricing.price_all(newton, run.loss)
    audits.begin(audit, allowance, max(abs(run.dual), run.loss))
    error = sum_error(len(data.target) + len(data.columns))
    change, needed = 3.0 * blocked_error(data.loss.rows), 0.0
    while change <= _LARGEST_CHANGE:
        audit.state.grew = False
        parts, parts_mass = _parts(newton, audit, change)
        needed = _change(newton, audit) if audit.state.grew else needed
        if needed <= change:
            bound = tangent + parts - (error + 2.0 * change) * (mass + parts_mass)
            return bound - audit.state.discount * abs(bound), 2.0 * change * (mass + parts_mass) / (
                mass + 1e-300
            )
        change = 1.25 * needed
    return UNPROVED, HUGE


@kernel
def _drop_faded(newton: Newton, allowance: float) -> bool:
    """Give the cases whose loss has all but vanished a slope of 0, as in the limit. True if any has."""
    data, table, dropped = newton.data, newton.table, False
    faded = _FADED * allowance * (newton.fit.state.dual + newton.fit.state.constant)
    for case in range(table.shape[1]):
        size = abs(table[rows.DUAL, case]) * (1.0 + abs(table[rows.ERROR, case]))
        if data.escape[case] != 0.0 and 0.0 < size <= faded:
            table[rows.ERROR, case], dropped = data.escape[case] * _FAR, True
    if dropped:
        rows.evaluate(data.loss, table, newton.anchor, newton.state.stiffness)
        newton.state.priced = False
    return dropped


@kernel
def _any_flat_feature(audit: Audit) -> bool:
    found = False
    for j in audit.suspects[: audit.state.suspects]:
        found |= audit.role[j] == FLAT and j < len(audit.role) - 1
    return found


@kernel
def prove(newton: Newton, audit: Audit, allowance: float) -> float:
    """A bound that falls short of the point's by its own gap and the share `allowance`, or UNPROVED."""
    run, own = newton.fit.state, newton.state
    while True:
        bound, lost = _bound(newton, audit, allowance)
        # If every feature's penalty keeps growing, small slopes are real, and dropping them spoils the rest.
        real = lost < _SMALL_LOSS and not _any_flat_feature(audit)
        if run.rough or lost <= allowance or real or not _drop_faded(newton, allowance):
            break
    short = lost > allowance and newton.data.loss.function == rows.KINKED and newton.end.shape[1] > 1
    if short or (run.rough and run.dual >= own.goal):
        run.rough = True  # so that the search asks for a finer solve
        violations = pricing.appraise(newton, run.loss)[3] / own.spread
        seen = 1.5 * lost / violations if bound != UNPROVED else _AFTER_FAILURE * own.leverage
        own.leverage = min(
            max(seen if violations > 1e-12 else 0.0, _FORGETTING * own.leverage, 1.0), _MOST_LEVERAGE
        )
    return bound if bound == UNPROVED else run.constant + bound


@kernel
def savings(newton: Newton, audit: Audit, j: int, tail: float) -> float:
    charges = newton.charges
    known = charges.spherical[j] and charges.ridge[j] > 0.0 and audit.role[j] == CLEAR
    if not known or charge.in_use(charges, j) or out_of_reach(newton, j):
        return HUGE
    pull = charge.pull(charges, j) + newton.state.doubt * newton.data.size[j]
    return max(pull - tail / norms.longest(charges.norm, charges.coef.shape[1]), 0.0) ** 2 / (
        4.0 * charges.ridge[j]
    )


def suspect_design(newton: Newton, problem: Problem, audit: Audit) -> Design:
    """With several classes it has a row for each case, and a column for each class but the last."""
    cases, sample, axes = np.flatnonzero(newton.table[rows.DUAL]), problem.sample, problem.scores - 1
    if not problem.multiclass:
        return audits.flat_features(problem, audit, cases)
    flat = np.roll((audit.role == FLAT).nonzero()[0], int(problem.intercept))  # no feature may imply that
    columns = np.where(flat < sample.X.shape[1], sample.X.take(flat, axis=1, mode="clip"), 1.0)
    directions = np.vstack((np.eye(axes), -np.ones(axes)))
    moves = directions[:, None] - directions[sample.y.astype(int)] * (
        newton.data.loss.function == rows.SOFTMAX
    )
    table = (columns[None, :, :, None] * moves[:, :, None, :]).reshape(newton.table.shape[1], -1)
    return Design(table, (flat[:, None] * axes + np.arange(axes)).ravel(), cases, False)
