"""Gradients: at every step for a few watched features, and for all only when that could end a solve."""

import math

from plmodels.native import curves
from plmodels.native.jit import HUGE, inline, kernel, shortlist
from plmodels.native.relaxations.newton import charges as charge
from plmodels.native.relaxations.newton import norms
from plmodels.native.relaxations.newton.point import Newton, out_of_reach, take_gradient

_FEWEST_IDLE = 32  # watched features that are not in use; there are as many again as are in use


@inline
def _straight_part(charges: charge.Charges, j: int) -> tuple[float, float]:
    """(the least of gradient·w + a straight charge within its limits, the violation where it has none)"""
    (right, left), lower, upper = charge.rates(charges, j), charges.lower[j], charges.upper[j]
    least = right * max(lower, 0.0) - left * min(upper, 0.0)
    violation = max(-min(right, left), 0.0)
    room = max(upper - max(lower, 0.0) if right < left else min(upper, 0.0) - lower, 0.0)
    return (least - violation * room, 0.0) if room < 0.5 * HUGE else (least, violation)


@kernel
def price_watched(newton: Newton) -> None:
    for j in newton.watched[: newton.state.watched]:
        if not out_of_reach(newton, j):
            take_gradient(newton, j)
    newton.state.priced, newton.state.outside = False, 0.0


@kernel
def price_all(newton: Newton, objective: float) -> None:
    """Also choose anew which idle features to watch."""
    run, charges, used = newton.state, newton.charges, newton.basis.used.rows
    idle, count, priced, outside = newton.watched[used:], 0, 0, 0.0
    room = min(_FEWEST_IDLE + used, len(idle))
    for place in range(used):
        newton.watched[place] = int(newton.basis.table[place, 0])
    for j in range(len(charges.threshold)):
        if out_of_reach(newton, j):
            continue
        take_gradient(newton, j)
        priced += 1
        if not charge.in_use(charges, j):
            excess = charge.pull(charges, j) - charges.threshold[j]
            if count < room or excess > newton.urgency[room - 1]:
                count = shortlist(idle, newton.urgency, count, room, j, excess)
            if excess > 0.0:
                outside += charge.least(charges, j, 0.0) if charge.curved(charges, j, objective) else 0.0
    for j in idle[:count]:
        outside -= charge.least(charges, j, 0.0) if charge.curved(charges, j, objective) else 0.0
    run.watched, run.priced, run.outside = used + count, True, min(outside, 0.0)
    waiting = 0 < count == room and newton.urgency[room - 1] > 0.0  # more features want to enter than fit
    run.cheap = waiting or priced + len(charges.threshold) // 32 <= 1.5 * (2 * used + _FEWEST_IDLE)
    newton.fit.state.work += 10 * len(charges.threshold)


@kernel
def appraise(newton: Newton, objective: float) -> tuple[float, float, float, float]:
    """Of the watched features: (their ridges, their curves, the least of gradient·w + both, violations).

    The last is the length of those that only a change of the dual point can pay for, by the columns' sizes.
    """
    charges, squares, charged, least, violations = newton.charges, 0.0, 0.0, newton.state.outside, 0.0
    for j in newton.watched[: newton.state.watched]:
        w = charges.coef[j]
        if charge.in_use(charges, j):
            squares += charges.ridge[j] * norms.length(w) ** 2
            charged += charge.at_size(charges, j, charge.size(charges, j, w))
        elif out_of_reach(newton, j) or charge.pull(charges, j) <= charges.curves[curves.TAIL, j]:
            continue
        if charge.curved(charges, j, objective):
            least += charge.least(charges, j, 0.0)
        else:
            part, violation = _straight_part(charges, j)
            least, violations = least + part, violations + (violation / (newton.data.size[j] + 1e-300)) ** 2
    newton.fit.state.work += 150 * newton.state.watched
    return squares, charged, least, math.sqrt(violations)
