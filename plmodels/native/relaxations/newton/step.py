"""One step of Newton's method: to the model's minimum, or as far that way as the objective keeps falling."""

from plmodels.native.jit import HUGE, copy, dot, fill, kernel
from plmodels.native.relaxations.newton import by_class, model, products, rows
from plmodels.native.relaxations.newton import charges as charge
from plmodels.native.relaxations.newton.point import Newton, keep_point, out_of_reach

_FLAT_ENOUGH = 0.2  # of the first slope: a line search ends where the slope is no steeper
_MOST_TRIES = 40
_IDLE_SLOTS = 16  # and as many as are in use: past these, a new Hessian is cheaper than extending the old
_ROUNDING, _HIDDEN_SLOPE = 1e-13, 1e-15  # of the objective
_LEAST_DAMPING, _SLIGHT_DAMPING, _MOST_DAMPING = 1e-14, 1e-3, 1e4


@kernel
def _renew_hessian(newton: Newton) -> None:
    hessian, table = newton.model.hessian, newton.table
    products.reweigh(hessian, table[rows.CURVATURE], False)
    for case in range(len(hessian.blend)):
        hessian.blend[case] = table[rows.CURVATURE, case] / table[rows.SHARE, case]
    newton.fit.state.work += 10 * table.shape[1]


@kernel
def _choose_variables(newton: Newton) -> tuple[int, float]:
    """Returns (how many features the model has, or −1 if those in use do not fit; their steepest descent)."""
    charges, hessian, classes = newton.charges, newton.model.hessian, newton.end.shape[1]
    room, count, steepest = len(hessian.feature), 0, 0.0
    spare = room - newton.state.watched if room < len(charges.threshold) else room
    crowded = hessian.state.slots > min(2 * newton.basis.used.rows + _IDLE_SLOTS, spare)
    if newton.state.stale or crowded or classes > 1 or newton.data.loss.function == rows.KINKED:
        _renew_hessian(newton)
        newton.state.stale = False
    newton.model.qp.fit.state.variables = 0
    for place in range(2 * newton.state.watched):  # first those in use
        j = newton.watched[place % newton.state.watched]
        used = charge.in_use(charges, j)
        if used != (place < newton.state.watched) or out_of_reach(newton, j):
            continue
        excess = charge.pull(charges, j) - charges.threshold[j]
        if hessian.state.slots + classes > room and (classes > 1 or hessian.slot_of[j] == products.NO_SLOT):
            if used:
                return -1, 0.0
        elif used or excess > 0.0:
            model.add_feature(newton.model, charges, newton.data.axes, j)
            newton.moving[count], count = j, count + 1
            steepest = max(steepest, charge.violation(charges, j) / (newton.data.size[j] + 1e-300))
    curvature = newton.table[rows.CURVATURE]
    newton.fit.state.work += by_class.complete(hessian, newton.plain, newton.data.columns, curvature, False)
    return count, min(steepest, newton.state.spread)


@kernel
def _at(newton: Newton, count: int, t: float) -> tuple[float, float]:
    """(the objective, its slope) at the share t of the step, whose errors the table then holds."""
    table, start, change = newton.table, newton.line[0], newton.line[1]
    if t > 0.0:
        errors = table[rows.ERROR]
        for case in range(len(start)):
            errors[case] = start[case] + t * change[case]
        newton.state.value = rows.evaluate(newton.data.loss, table, newton.anchor, newton.state.stiffness)
    value, slope = newton.state.value, dot(table[rows.DUAL], change, len(change))
    for j in newton.moving[:count]:
        own, rate = charge.along(newton.charges, j, newton.end[j], t)
        value, slope = value + own, slope + rate
    newton.fit.state.work += 12 * len(start) + 100 * count
    return value, slope


@kernel
def _search(newton: Newton) -> tuple[float, float]:
    """(the share of the step to take, about what it gains)"""
    count, first, descent = newton.state.moving, newton.state.first, newton.state.descent
    low, low_value, low_slope, high, high_value, high_slope = 0.0, first, descent, 1.0, HUGE, HUGE
    # Over classes, rounding in the norms hides the slope of the last steps, which a proof still needs.
    t, hidden = 1.0, newton.end.shape[1] > 1 and abs(descent) <= _HIDDEN_SLOPE * abs(first)
    for _ in range(_MOST_TRIES if descent < 0.0 else int(hidden)):
        value, slope = _at(newton, count, t)
        falls = value <= first + _ROUNDING * abs(first)
        if falls and hidden:
            return t, 0.0
        if falls and slope <= -_FLAT_ENOUGH * descent and (t == 1.0 or slope >= _FLAT_ENOUGH * descent):
            return t, max(first - value, -0.5 * descent * t)
        if slope < 0.0 and falls:
            low, low_value, low_slope = t, value, slope
        else:
            high, high_value, high_slope = t, value, slope
        # Where the two tangents meet. If that is near the middle the curve is a parabola, and a secant exact.
        share = (high_slope - (high_value - low_value) / (high - low)) / (high_slope - low_slope)
        if 0.25 < share < 0.75 and high_slope > 0.0:
            share = min(max(low_slope / (low_slope - high_slope), 0.02), 0.9)
        elif not high_value < low_value - 10.0 * low_slope * (high - low) or not 0.0 < share < 1.0:
            share = min(share, 0.2) if share > 1e-6 else 0.2
        t = low + min(share, 0.95) * (high - low)
    _at(newton, count, max(low, 1e-300))
    return low, first - low_value


@kernel
def propose(newton: Newton) -> bool:
    """Minimise the model, and work out how the errors change on the way there. False if it is too large."""
    run, charges, change = newton.state, newton.charges, newton.line[1]
    count, steepest = _choose_variables(newton)
    if count < 0:
        return False
    work = model.minimize(newton.model, charges, newton.data.size, run.damping * steepest, newton.end)
    newton.fit.state.work += work + (count + 4) * len(change)
    copy(newton.line[0], newton.table[rows.ERROR], len(change))
    fill(change, 0.0, len(change))
    for j in newton.moving[:count]:
        for k in range(newton.end.shape[1]):
            charges.scratch[0, k] = newton.end[j, k] - charges.coef[j, k]
        rows.add_scores(change, newton.data.columns[j], charges.scratch[0])
    run.moving = count
    run.first, run.descent = _at(newton, count, 0.0)
    return True


@kernel
def foresee(newton: Newton) -> None:
    """Put the model's slopes at the step's end into the table.

    They meet the conditions of a minimum exactly, however rough the model, so their bound is far better than
    that of the loss's own slopes there.
    """
    hessian, dual, change = newton.model.hessian, newton.table[rows.DUAL], newton.line[1]
    if hessian.state.cases == len(dual):
        for case in range(len(dual)):
            dual[case] += hessian.root[case] ** 2 * change[case]
    else:
        for place in range(hessian.state.cases):
            dual[hessian.case[place]] += hessian.root[place] ** 2 * change[hessian.case[place]]
    rows.take_tangents(newton.data.loss, newton.table)
    newton.fit.state.work += 14 * len(dual)


@kernel
def advance(newton: Newton) -> tuple[float, float]:
    """Take the step. Returns (the share of it that was taken, about what that gained)."""
    run, charges, (t, gain) = newton.state, newton.charges, _search(newton)
    for j in newton.moving[: run.moving]:
        for k in range(newton.end.shape[1]):
            start, end = charges.coef[j, k], newton.end[j, k]
            charges.coef[j, k] = end if t == 1.0 else start + t * (end - start)
    keep_point(newton, newton.moving[: run.moving])
    # As in Levenberg's method: a step that had to be cut short calls for a more cautious model.
    if t == 1.0:
        run.damping = max(run.damping * (0.25 if run.damping > _SLIGHT_DAMPING else 1e-4), _LEAST_DAMPING)
    elif t < 0.5 and gain > 0.0:
        run.damping = min(max(run.damping * min(1.0 / t, 30.0), 4.0 * _SLIGHT_DAMPING), _MOST_DAMPING)
    return t, gain
