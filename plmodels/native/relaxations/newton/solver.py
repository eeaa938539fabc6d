"""The relaxation  min loss(v) + Σ (ridgeⱼ ‖vⱼ‖² + curveⱼ(‖vⱼ‖)),  by Newton's method on the features in use.

The loss's slopes at any point are a dual point, so every step also gives a bound. A search needs no more
than to know on which side of its goal the minimum lies, and most solves end after a step or two.
"""

from typing import Any

import numpy as np

from plmodels.aliases import Floats
from plmodels.native import curves
from plmodels.native.jit import HUGE, copy, dot, fill, kernel
from plmodels.native.relaxations import state
from plmodels.native.relaxations.newton import model, norms, pricing, rows, step
from plmodels.native.relaxations.newton.point import Newton, keep_point
from plmodels.native.relaxations.state import FAILED, UNFINISHED

_EXACT = 1e-11  # the relative gap of a finished solve
_ROUGH = 1e-2  # and that of a point that only has to show where to branch
_CLOSE_ENOUGH = 0.1  # of a distance that matters: a smaller error in a bound does not
# A smaller loss counts as none: the first is that of errors in the last digit, the second of huge margins.
_EXACT_FIT, _SEPARATED = 1e-31, 1e-20
_NO_GAIN = 1e-15  # of the objective
_MOST_STALLS = 3
_LONGEST_UNPRICED = 16  # steps
_MOST_STEPS = 1000  # past these, the point is as good as it will get
# A Hessian is kept while each step's gain is this share of the last, times the variables' number squared.
_FAST_ENOUGH, _SLOWEST = 1e-4, 0.2
# A soft loss finds the rows at the kink in few steps, and a stiff one pins them there.
_FIRST_STIFFNESS, _STIFFER, _STIFFEST = 1.0, 2.0, 1e5  # the last is over the objective
_SOFTER = 100.0
_KINKED_DAMPING, _SMOOTH_DAMPING = 0.3, 0.1  # the most that a solve starts with
_WORSE_THAN_NONE = 2.0, 1e3  # a warm start's loss and its objective, over that of a fresh one
_LARGEST_LOSS = 1e100  # an exponential is then near overflow
_MOST_COMPARED = 100  # free variables: for more, their distinctness costs more than it saves

# How a solve stands. It may stop UNPRICED if it is far below its goal, and BELOW with a good bound.
_GO_ON, _UNPRICED, _BELOW, _ABOVE, _SOLVED = range(5)


@kernel
def _take_point(newton: Newton) -> None:
    """Move to the basis's point, as far as the limits and the curves allow."""
    charges, table, used = newton.charges, newton.basis.table, newton.basis.used.rows
    for j in newton.watched[: newton.state.watched]:
        fill(charges.coef[j], 0.0, charges.coef.shape[1])
    for place in range(used):
        j = newton.moving[place] = int(table[place, 0])
        copy(charges.coef[j], table[place, 1:], charges.coef.shape[1] * (charges.threshold[j] < HUGE))
    keep_point(newton, newton.moving[:used])


@kernel
def _start_afresh(newton: Newton) -> None:
    """From the feasible point nearest to zero."""
    table, used = newton.basis.table, 0
    for j in range(len(newton.data.columns)):
        if not newton.data.lower[j] <= 0.0 <= newton.data.upper[j]:
            table[used, 0], table[used, 1] = j, min(max(0.0, newton.data.lower[j]), newton.data.upper[j])
            used += 1
    newton.basis.used.rows, newton.basis.used.width, newton.state.cheap = used, table.shape[1], True
    fill(newton.anchor, 0.0, len(newton.anchor))
    newton.state.fresh, newton.state.stale = 0.0, True


@kernel
def _evaluate(newton: Newton) -> None:
    data, errors, table = newton.data, newton.table[rows.ERROR], newton.basis.table
    for case in range(len(errors)):
        errors[case] = -data.target[case]
    for place in range(newton.basis.used.rows):
        rows.add_scores(errors, data.columns[int(table[place, 0])], table[place, 1:])
    newton.state.value = rows.evaluate(data.loss, newton.table, newton.anchor, newton.state.stiffness)
    newton.fit.state.work += (newton.basis.used.rows + 12) * len(errors) + 1000


@kernel
def _look(newton: Newton, thorough: bool, at_point: bool) -> float:
    """The bound that the table's slopes should prove. `at_point` says that they are the loss's own."""
    run, own, data, table = newton.fit.state, newton.state, newton.data, newton.table
    loss, tangent, mass, own.spread = rows.totals(data.loss, table, data.target, data.lightness)
    size = loss if at_point else run.loss
    if own.cheap or thorough:
        pricing.price_all(newton, size)
    else:
        pricing.price_watched(newton)
    squares, charged, least, violations = pricing.appraise(newton, size)
    if at_point:
        run.loss, own.primal = loss + squares, loss + squares + charged
        kinked = data.loss.function == rows.KINKED
        own.excess = loss - dot(table[rows.DUAL], table[rows.ERROR], table.shape[1]) if kinked else 0.0
    bound = tangent + least - (own.leverage * mass * violations / own.spread if violations > 0.0 else 0.0)
    return bound if 0.0 < bound <= own.primal + _ROUGH * _EXACT * mass else 0.0  # else violations cost more


@kernel
def _standing(newton: Newton, bound: float, remaining: float, goal: float) -> int:
    """`remaining` is a guess, from the latest step, at how far the objective can still fall."""
    run, primal = newton.fit.state, newton.state.primal
    size, gap = primal + run.constant, primal - bound
    exact = max(run.tolerance if newton.data.loss.function == rows.KINKED else 0.0, _EXACT) * size
    # The slopes of separable rows must fade until a proof can take them for 0.
    faded = run.curved or not newton.data.vanishing or remaining <= _NO_GAIN * size
    if primal <= max(_EXACT * run.constant, _SEPARATED if newton.data.vanishing else _EXACT_FIT):
        return _SOLVED
    if gap <= exact and faded:
        return _SOLVED
    if bound >= goal:
        return _ABOVE
    if not run.hasty or primal >= goal:
        return _GO_ON
    size = max(size, _ROUGH * (goal + run.constant))
    if primal < goal - run.leeway:
        return _UNPRICED if min(gap, remaining) <= _ROUGH * size else _GO_ON
    return _BELOW if gap <= min(_ROUGH * size, _CLOSE_ENOUGH * (primal - goal + run.leeway)) else _GO_ON


@kernel
def _assess(
    newton: Newton, at_point: bool, remaining: float, goal: float, thorough: bool
) -> tuple[int, float]:
    """(how the solve stands, its bound). No bound ends it before every feature has been priced."""
    while True:
        bound = _look(newton, thorough, at_point)
        standing = _standing(newton, bound, remaining, goal)
        if not at_point and standing == _SOLVED:
            standing = _BELOW
        if standing <= _UNPRICED or newton.state.priced:
            return standing, bound
        thorough = True


@kernel
def _move_anchors(newton: Newton) -> None:
    run = newton.state
    copy(newton.anchor, newton.table[rows.DUAL], len(newton.anchor))
    slow = run.excess > _CLOSE_ENOUGH * run.earlier_excess  # stiffness also magnifies rounding
    run.stiffness = min(run.stiffness * (_STIFFER if slow else 1.0), _STIFFEST * min(run.primal, 1.0))
    run.earlier_excess, run.gain = run.excess, HUGE
    run.value = rows.evaluate(newton.data.loss, newton.table, newton.anchor, run.stiffness)


@kernel
def _worth_foreseeing(newton: Newton, goal: float) -> bool:
    """Whether the bound from the step that is proposed may end the solve."""
    run, primal, gain = newton.fit.state, newton.state.primal, -0.5 * newton.state.descent
    if newton.data.loss.conjugate == rows.NONE:
        return False
    if primal >= goal:
        return primal - (1.0 + _CLOSE_ENOUGH) * gain >= goal and gain <= _CLOSE_ENOUGH * primal
    return run.hasty and gain <= 0.5 * min(_ROUGH * primal, _CLOSE_ENOUGH * (primal - goal + run.leeway))


@kernel
def _anchors_are_due(newton: Newton, bound: float) -> bool:
    """Whether the rounded-off loss is minimised well enough, for what its rounding adds to the gap."""
    own = newton.state
    settled = own.primal - bound < 2.0 * own.excess or (
        own.share > 0.5 and own.gain < _CLOSE_ENOUGH * own.excess
    )
    return own.excess > 0.0 and own.gain < HUGE and (settled or own.gain <= _NO_GAIN * own.primal)


@kernel
def _advance(newton: Newton) -> None:
    own, earlier = newton.state, newton.state.gain
    own.share, own.gain = step.advance(newton)
    stalled = own.gain <= _NO_GAIN * own.primal and own.excess <= _EXACT * own.primal
    own.stalls = own.stalls + 1 if stalled else 0
    if own.stalls > 1 and newton.data.loss.function == rows.KINKED and own.stiffness > _FIRST_STIFFNESS:
        # The anchors are right by now, and stiffness only magnifies the rounding that is left in the slopes.
        own.stiffness, own.earlier_excess, own.stalls = own.stiffness / _SOFTER, HUGE, 0
        _move_anchors(newton)
    slow = own.gain > min(_FAST_ENOUGH * newton.basis.used.rows**2, _SLOWEST) * earlier
    own.stale = own.share < 1.0 or slow or stalled


@kernel
def _minimize(newton: Newton, goal: float) -> float:
    """The minimum without constants, a bound of at least `goal` or, if hasty, a point's value below that."""
    run, own, first = newton.fit.state, newton.state, newton.fit.state.steps
    while True:
        spent = own.stalls >= _MOST_STALLS or run.steps >= _MOST_STEPS
        thorough = spent or own.stalls > 0 or (run.steps + 1) % _LONGEST_UNPRICED == 0
        standing, own.bound = _assess(newton, True, _CLOSE_ENOUGH * own.gain + own.excess, goal, thorough)
        own.fresh = own.fresh or own.primal
        far = run.loss > _WORSE_THAN_NONE[0] * own.fresh or own.primal > _WORSE_THAN_NONE[1] * own.fresh
        if not own.primal < _LARGEST_LOSS or (far and run.steps == 0):
            return FAILED
        if standing != _GO_ON or spent:
            break
        if run.work > run.deadline and run.steps > first + 2 * (run.work < run.deadline + state.GRACE):
            return UNFINISHED
        run.steps += 1
        if _anchors_are_due(newton, own.bound):
            _move_anchors(newton)
        elif not step.propose(newton):
            run.steps = _MOST_STEPS
        else:
            if _worth_foreseeing(newton, goal):
                step.foresee(newton)
                standing, own.bound = _assess(newton, False, HUGE, goal, False)
                if standing > _UNPRICED:
                    break
            _advance(newton)
    run.rough, run.solved = standing not in (_SOLVED, _GO_ON), standing != _ABOVE
    return own.bound if standing == _ABOVE else own.primal


@kernel
def _publish(newton: Newton) -> None:
    fit, table = newton.fit, newton.basis.table
    state.clear(fit)
    if newton.model.qp.basis.used.rows <= _MOST_COMPARED and fit.state.hasty:
        model.note_distinctness(newton.model, newton.distinctness)
    for place in range(newton.basis.used.rows):
        j, w = int(table[place, 0]), table[place, 1:]
        if j < len(fit.value):
            value = w[0] if len(w) == 1 else norms.size(newton.data.norm, w)
            # Under an envelope, trees are smaller if the features that are nearer to paying go first.
            flat = newton.charges.curves[curves.FLAT, j]
            short = max(1.0 - abs(value) / flat, 1e-3) if flat > 0.0 else 1.0
            state.note(fit, j, value, abs(value) * newton.distinctness[j] / short)


@kernel
def optimize(newton: Newton, cutoff: float, patient: bool) -> float:
    """The minimum, unless it passes `cutoff` first. Trouble always gets a fresh start."""
    run, own, constant = newton.fit.state, newton.state, 0.0
    for j in range(len(newton.charges.threshold)):
        constant += newton.charges.curves[curves.CONSTANT, j]
    run.constant, goal = constant, cutoff - constant
    if run.solved:
        standing = _standing(newton, own.bound, 0.0, goal) if run.rough else _SOLVED
        if standing == _ABOVE and own.priced:
            run.dual, run.solved, own.goal = own.bound, False, goal
        if standing == _UNPRICED or (
            standing != _GO_ON and own.priced and (standing != _SOLVED or not run.rough)
        ):
            return run.dual + constant
    for attempt in range(2):
        if attempt > 0 or newton.basis.used.width == 0:
            _start_afresh(newton)
        if run.steps == 0 and not own.held:
            kinked, own.stiffness, own.earlier_excess = (
                newton.data.loss.function == rows.KINKED,
                _FIRST_STIFFNESS,
                0.0,
            )
            own.gain, own.stalls = HUGE, 0
            own.damping = _KINKED_DAMPING if kinked else min(own.damping, _SMOOTH_DAMPING)
        run.solved, own.goal, run.steps = False, goal, _MOST_STEPS if own.held else run.steps
        _take_point(newton)
        _evaluate(newton)
        run.dual = _minimize(newton, goal)
        run.steps *= run.dual == UNFINISHED
        if run.dual != FAILED:
            break
    if run.dual != FAILED:
        _publish(newton)
    return run.dual if run.dual <= UNFINISHED else run.dual + constant


def hold_at(newton: Any, v: Floats, dual: Floats) -> None:
    """Take a point, with one row a score, and the loss's slopes there from elsewhere, only to prove them."""
    used = np.flatnonzero(v.any(axis=0))
    newton.basis.table[: len(used)] = np.column_stack((used, v.T[used]))
    newton.basis.used["rows"], newton.basis.used["width"] = len(used), 1 + len(v)
    newton.anchor[:], newton.state["held"], newton.state["cheap"] = dual[: len(newton.anchor)], True, True
    newton.state["stiffness"] = 1e-100
