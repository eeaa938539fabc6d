"""A bound for the quadratic relaxation from its point v, valid for the user's own numbers.

With u = w − v, the loss at w is at least loss(v) + Σ (2 gⱼ uⱼ + curvatureⱼ uⱼ²), and each feature's part is
minimised by itself, for any g within rounding error. The suspects' steps are bounded together: two fits whose
loss is at most U differ by at most 2√U, and the suspects' columns have a least singular value.
"""

import math

from plmodels.native import audit as audits
from plmodels.native import curves, gram
from plmodels.native.audit import CLEAR, FLAT, IMPLIED, UNPROVED, Audit, sum_error
from plmodels.native.jit import HUGE, inline, kernel
from plmodels.native.quadratic import Quadratic, possible_gain


@inline
def _curved_gain(qp: Quadratic, audit: Audit, j: int, error: float) -> float:
    """The most that feature j can save against its curvature; HUGE if that is too weak to be of use."""
    curvature, size = qp.data.curvature[j], abs(qp.value[j])
    if curvature <= 0.0:
        return HUGE
    beyond = max(abs(qp.gradient[j]) + error - 0.5 * qp.curves[curves.TAIL, j], 0.0) / curvature
    doubt = 2.0 * error * (2.0 * size + beyond)  # the error, over the longest step that can pay
    gain = max(possible_gain(qp, j), 0.0) + doubt
    return gain if not qp.fit.state.solved or gain <= 0.1 * audit.state.allowance * audit.state.size else HUGE


@inline
def _straight_gain(qp: Quadratic, audit: Audit, j: int, error: float, extra: float) -> float:
    """The same with the curve and the curvature replaced by their tangent."""
    curve, value, gradient = curves.load(qp.curves, j), qp.value[j], 2.0 * qp.gradient[j]
    slope = curves.slope(curve, abs(value))
    doubt = 2.0 * (error + (extra if audit.role[j] == CLEAR else 0.0))
    right, left = slope + gradient - doubt, slope - gradient - doubt
    least = audits.least(audit, j, right, left, curve.tail, qp.data.lower[j], qp.data.upper[j])
    if audit.role[j] != CLEAR:
        audit.violation[j] = max(-right, -left, 0.0)
        least = min(least, 0.0) - audit.violation[j] * abs(value)
        if slope == 0.0 and qp.data.curvature[j] == 0.0 and curve.height == 0.0 and audit.role[j] != IMPLIED:
            audit.role[j] = FLAT
    return gradient * value + (slope + doubt) * abs(value) - least


@inline
def _gains(qp: Quadratic, audit: Audit, error: float, extra: float) -> float:
    total, length = 0.0, qp.data.length
    for j in range(len(qp.value)):
        own = (error + extra) * length[j]
        if (
            qp.value[j] == 0.0
            and 2.0 * (abs(qp.gradient[j]) + own) <= qp.threshold[j]
            and audit.role[j] == CLEAR
        ):
            continue
        gain = _curved_gain(qp, audit, j, own) if audit.role[j] == CLEAR else HUGE
        total += gain if gain < HUGE else _straight_gain(qp, audit, j, error * length[j], extra * length[j])
    return total


@inline
def _leverage(qp: Quadratic, audit: Audit, rounding: float) -> float:
    """τ: the suspects' violations can save at most τ times the length of their joint step in the fit."""
    data, matrix = qp.data, audit.matrix
    count, needed = audits.independent_suspects(audit, qp.step[:0], 1), 0.0
    if count > len(matrix):
        return HUGE
    for a in range(count):
        j = audit.suspects[a]
        if not data.gram.diagonal[j] > 0.5 * data.length[j] ** 2:
            return HUGE
        for b in range(a):
            other = audit.suspects[b]
            matrix[b, a] = gram.entry(data.gram, j, other) / (data.length[j] * data.length[other])
        needed += (audit.violation[j] / data.length[j]) ** 2
    qp.fit.state.work += count * count * (count + 30)
    smallest = audits.least_singular_value(matrix, count, rounding)
    return math.sqrt(needed) / smallest if smallest > 0.0 else HUGE


@kernel
def prove(qp: Quadratic, audit: Audit, allowance: float) -> float:
    """A bound that falls short of the minimum by a few times the share `allowance`, or UNPROVED."""
    run = qp.fit.state
    rounding, reach = run.rounding, run.reach
    primal = run.loss
    for place in range(run.active):
        j = qp.fit.active[place]
        primal += curves.value(curves.load(qp.curves, j), abs(qp.value[j])) - qp.curves[curves.CONSTANT, j]
    doubt = rounding * reach**2 + sum_error(run.active) * abs(primal)
    run.work += 10 * len(qp.value) + 50 * run.active
    audits.begin(audit, allowance, primal)
    leverage = 0.0
    while leverage < HUGE:
        audit.state.grew = False
        gains = _gains(qp, audit, rounding * reach, 0.5 * leverage)
        if not audit.state.grew:
            bound = primal - doubt - gains - 2.0 * leverage * math.sqrt(abs(primal) + doubt)
            return run.constant + bound - audit.state.discount * abs(bound)
        leverage = _leverage(qp, audit, rounding)
    return UNPROVED
