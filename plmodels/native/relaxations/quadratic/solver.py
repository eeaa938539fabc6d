"""The relaxation for squared loss:  min loss(v) + Σ curveⱼ(|vⱼ|),  by an active-set method.

No curve bends down faster than its feature's share of G's diagonal, `curvature`, so the sum is convex.
"""

import math

import numpy as np

from plmodels.native import curves
from plmodels.native.curves import Curve
from plmodels.native.jit import HUGE, dot, fill, kernel, shortlist
from plmodels.native.penalty import Penalty, below_within
from plmodels.native.relaxations import state
from plmodels.native.relaxations.audit import sum_error
from plmodels.native.relaxations.quadratic import gram
from plmodels.native.relaxations.quadratic.active_set import (
    BATCH,
    Quadratic,
    adopt_curves,
    blocked,
    fix,
    measure_unexplained,
    newton_step,
    piece_at,
    release,
)
from plmodels.native.relaxations.state import FAILED, NEGATIVE, POSITIVE, UNFINISHED

_MOST_WEIGHED = 160  # free features: weighing more would take longer than a node
_OVERSHOOT = 1.3  # the loss gives way as a slope rises, so aim past what is needed
_NEARLY_DEPENDENT = 1e-3  # on the factor's diagonal: a step would then lose six digits
_TOLERANCE = 1e-12  # of the gradient, over the size of its terms: a thousand last digits and more
_MOST_STALLS = 8  # rounds of refinement on one active set; each gains digits unless the factor has decayed
# Times the tolerance, a few last digits of v: no point comes nearer than that to a far origin's optimum.
_LAST_DIGITS = 1e-3
_NO_FEATURE = -1


def tightening_work(qp: Quadratic) -> float:
    return np.inf


@kernel
def restrict(qp: Quadratic, j: int, penalty: Penalty, low: float, high: float) -> None:
    reach = max(qp.reach[POSITIVE, j], qp.reach[NEGATIVE, j])
    set_curve(qp, j, below_within(penalty, j, low, high, reach, qp.data.curvature[j]))


@kernel
def set_curve(qp: Quadratic, j: int, curve: Curve) -> None:
    if curve[1:] != curves.load(qp.curves, j)[1:]:
        qp.fit.state.solved = False
    curves.store(qp.curves, j, curve)
    qp.threshold[j] = curves.slope(curve, 0.0)


@kernel
def charged(qp: Quadratic, j: int) -> float:
    return curves.value(curves.load(qp.curves, j), abs(qp.fit.value[j]))


@kernel
def steepest(qp: Quadratic, j: int) -> float:
    return qp.threshold[j]


@kernel
def descent_rate(qp: Quadratic, j: int) -> float:
    return max(-qp.gradient[j] * (qp.data.upper[j] > 0), qp.gradient[j] * (qp.data.lower[j] < 0))


@kernel
def _renew_gradient(qp: Quadratic) -> float:
    """Recompute the gradient from G and publish the point.

    Returns the size that the gradient's errors are relative to, or gram.FULL.
    """
    p, fit, data = qp.fit.state.variables, qp.fit, qp.data
    cache, length, reach, terms = data.gram, math.sqrt(data.total), math.sqrt(data.total), 0
    offset, gradient, value, origin, lengths = qp.offset, qp.gradient, qp.value, data.origin, data.length
    for j in range(p):
        offset[j] = value[j] - origin[j]
        length += abs(offset[j]) + _LAST_DIGITS * abs(origin[j])
        reach += abs(offset[j]) * lengths[j]
    if not cache.complete:
        work = gram.fetch(cache, offset, gradient)
        if work == gram.FULL:
            return gram.FULL
        fit.state.work += work
    state.clear(fit)
    for j in range(p):
        gradient[j] = -data.moment[j]
    for j in range(p):
        if offset[j] != 0.0:
            qp.moved[terms] = j
            terms += 1
        if value[j] != 0.0:
            state.note(fit, j, value[j], abs(value[j]) * data.distinctness[j])
    gram.add_rows(cache, qp.moved, terms, offset, gradient[:p])
    fit.state.loss = data.total + dot(qp.offset, qp.gradient, p) - dot(qp.offset, data.moment, p)
    fit.state.rounding, fit.state.reach = sum_error(cache.columns.shape[1] + 3 * terms), reach
    fit.state.work += (fit.state.active + 20) * (p + 30)
    return length


@kernel
def _departure(qp: Quadratic, j: int) -> tuple[float, float]:
    """(descent, sign) for a feature at rest: the descent is zero unless the objective falls as it moves."""
    value, gradient = qp.value[j], qp.gradient[j]
    rate = 0.5 * curves.slope(curves.load(qp.curves, j), abs(value))
    sign = np.sign(value) if value != 0.0 else -np.sign(gradient)
    descent = -(gradient + sign * rate)
    return (0.0 if blocked(qp, j, descent) or (value == 0.0 and descent * sign <= 0) else descent), sign


@kernel
def least_charge(qp: Quadratic, j: int) -> float:
    """The least that feature j's charge plus the change in the loss can be, given its `curvature`."""
    curve, curvature = curves.load(qp.curves, j), qp.data.curvature[j]
    value, gradient = qp.value[j], qp.gradient[j]
    drive = curvature * value - gradient
    best = np.sign(drive) * curves.minimizer(curve, curvature, abs(drive))
    best = min(max(best, qp.data.lower[j]), qp.data.upper[j])
    return curves.value(curve, abs(best)) + (best - value) * (2.0 * gradient + curvature * (best - value))


@kernel
def _survey(qp: Quadratic, tolerance: float) -> tuple[int, float, float]:
    """(features that want to move, the largest descent on a free one, the most that all moves could save)."""
    count, worst, gain = 0, 0.0, 0.0
    for place in range(qp.basis.used.rows):
        j = qp.free[place]
        rate = curves.slope(curves.load(qp.curves, j), abs(qp.value[j]))
        qp.descent[place] = -(qp.gradient[j] + 0.5 * qp.sign[j] * rate)
        worst = max(worst, abs(qp.descent[place]))
    for j in range(qp.fit.state.variables):
        if qp.value[j] == 0.0 and 2.0 * abs(qp.gradient[j]) <= qp.threshold[j]:
            continue
        gain += charged(qp, j) - least_charge(qp, j) if qp.data.curvature[j] > 0.0 else HUGE
        if qp.sign[j] == 0.0 and worst <= tolerance:
            descent = abs(_departure(qp, j)[0])
            if descent > 2.0 * tolerance:
                count = shortlist(qp.entering, qp.violation, count, BATCH, j, descent)
    return count, worst, gain


@kernel
def _admit(qp: Quadratic, count: int) -> None:
    """Free the features that most want to move. One that depends on those already free enters only alone."""
    start = qp.basis.used.rows
    for place in range(min(count, 2 + start, len(qp.free) - start)):
        j, k = qp.entering[place], qp.basis.used.rows
        descent, sign = _departure(qp, j)
        release(qp, j, sign, piece_at(curves.load(qp.curves, j), abs(qp.value[j])), descent)
        if qp.basis.table[k, k] < _NEARLY_DEPENDENT:
            if place > 0:
                fix(qp, k)
            return


@kernel
def _primal(qp: Quadratic, skipped: int) -> float:
    """The objective at the published point, without constants or one feature's charge."""
    total = qp.fit.state.loss
    for place in range(qp.fit.state.active):
        j = qp.fit.active[place]
        total += charged(qp, j) - qp.curves[curves.CONSTANT, j] if j != skipped else 0.0
    return total


@kernel
def _dearest_line(qp: Quadratic, least: float) -> int:
    """The free feature whose straight curve charges most, if that is above `least`; or _NO_FEATURE."""
    dearest = _NO_FEATURE
    for place in range(qp.basis.used.rows):
        j = qp.free[place]
        charge = qp.curves[curves.TAIL, j] * abs(qp.value[j])
        if qp.curves[curves.HEIGHT, j] == 0.0 and charge > least:
            dearest, least = j, charge
    return dearest


@kernel
def _set_tail(qp: Quadratic, j: int, tail: float) -> None:
    qp.curves[curves.TAIL, j] = qp.threshold[j] = tail


@kernel
def _minimize(qp: Quadratic, goal: float) -> float:
    """The minimum without constants, or a bound of at least `goal`."""
    run, stalls = qp.fit.state, 0
    for turn in range(200 + 20 * len(qp.free) - run.steps):  # a healthy solve needs a small share of these
        run.steps += 1
        length = _renew_gradient(qp)
        if length == gram.FULL or not length < HUGE or stalls > _MOST_STALLS:
            return FAILED
        tolerance = _TOLERANCE * length
        count, worst, gain = _survey(qp, tolerance)
        primal = _primal(qp, _NO_FEATURE)
        if count == 0 and worst <= tolerance:
            run.solved = True
            return max(primal, 0.0)
        if primal - gain >= goal:
            return primal - gain
        if run.work > run.deadline and turn > 3:
            return UNFINISHED
        stalls = 0 if count > 0 else stalls + 1
        _admit(qp, count)
        for _ in range(100 + 10 * qp.basis.used.rows):
            if newton_step(qp):
                break
    return FAILED


@kernel
def _start_afresh(qp: Quadratic) -> None:
    qp.basis.used.rows = qp.basis.used.width = 0
    for j in range(len(qp.value)):
        qp.sign[j], qp.value[j] = 0.0, min(max(0.0, qp.data.lower[j]), qp.data.upper[j])


@kernel
def optimize(qp: Quadratic, cutoff: float, patient: bool) -> float:
    """The minimum, unless it passes `cutoff` first. If patient, trouble gets a fresh start."""
    run, constant = qp.fit.state, 0.0
    for j in range(len(qp.value)):
        constant += qp.curves[curves.CONSTANT, j]
    run.constant = constant
    if run.solved:
        return run.dual + constant
    goal, gentle_tries, fresh_starts = cutoff - constant, 2, int(patient)
    while True:
        # A feature that has just become steep is first charged only what should reach the goal. A bound
        # under the gentler slope holds for the true one, and disturbs fewer other features.
        j = _dearest_line(qp, goal) if gentle_tries > 0 else _NO_FEATURE
        tail = qp.curves[curves.TAIL, j]
        gentle = HUGE
        if j != _NO_FEATURE and _renew_gradient(qp) != gram.FULL:
            gentle = _OVERSHOOT * max(goal - _primal(qp, j), 0.0) / abs(qp.value[j])
        if gentle < tail:
            _set_tail(qp, j, gentle)
        adopt_curves(qp)
        run.dual = _minimize(qp, goal)
        run.steps *= run.dual == UNFINISHED
        if gentle < tail:
            _set_tail(qp, j, tail)
            run.solved = False
        gentle_tries -= 1
        if run.dual == FAILED and fresh_starts > 0:
            fresh_starts -= 1
            _start_afresh(qp)
        elif gentle >= tail or not UNFINISHED < run.dual < goal:
            break
    if run.solved and run.hasty and run.dual < goal and qp.basis.used.rows <= _MOST_WEIGHED:
        measure_unexplained(qp)  # so that the search branches on what it would really cost to lose a feature
        for place in range(qp.basis.used.rows):
            qp.fit.importance[qp.free[place]] = abs(qp.value[qp.free[place]]) * qp.step[place]
    return run.dual if run.dual <= UNFINISHED else run.dual + constant


@kernel
def minimize_from_origin(qp: Quadratic) -> None:
    """For data that has just been written. However the solve ends, the point is no worse than the origin."""
    data, run = qp.data, qp.fit.state
    qp.basis.used.rows, run.steps, run.deadline = 0, 0, np.inf
    for j in range(run.variables):
        qp.sign[j], qp.value[j] = 0.0, data.origin[j]
        if qp.value[j] != 0.0 and data.lower[j] < qp.value[j] < data.upper[j]:
            release(qp, j, np.sign(qp.value[j]), piece_at(curves.load(qp.curves, j), abs(qp.value[j])), 0.0)
    _minimize(qp, HUGE)


@kernel
def extract(qp: Quadratic, coef: np.ndarray, size: np.ndarray, scratch: np.ndarray) -> float:
    """Write the solution with exact zeros. Returns the most that its loss can be in the user's units."""
    data, run = qp.data, qp.fit.state
    fill(size, 0.0, len(size))
    speck, noise, moved = 1e-13 * math.sqrt(data.total), data.grain[len(data.grain) - 1], 0.0
    for j in range(len(qp.value)):
        snapped = qp.value[j] if abs(qp.value[j]) > speck else 0.0
        coef[0, j] = min(max(snapped, data.lower[j]), data.upper[j])
        size[j] = abs(coef[0, j])
        noise, moved = noise + size[j] * data.grain[j], moved + abs(coef[0, j] - qp.value[j])
    loss = max(run.loss, 0.0) + run.rounding * run.reach**2
    # The loss is stationary in the intercept, so the rounding of that enters only as a square.
    return (math.sqrt(loss) + moved) ** 2 + (sum_error(run.active) * noise) ** 2
