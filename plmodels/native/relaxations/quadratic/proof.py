"""A bound for the quadratic relaxation from its point v, valid for the user's own numbers.

With u = w − v, the loss at w is at least loss(v) + Σ (2 gⱼ uⱼ + curvatureⱼ uⱼ²), and each feature's part is
minimised by itself, for any g within rounding error. The suspects' steps are bounded together: two fits whose
loss is at most U differ by at most 2√U, and the suspects' columns have a least singular value.
"""

import math

import numpy as np

from plmodels.native import curves
from plmodels.native.jit import HUGE, kernel
from plmodels.native.relaxations import audit as audits
from plmodels.native.relaxations.audit import CLEAR, FLAT, IMPLIED, UNPROVED, Audit, Design, sum_error
from plmodels.native.relaxations.quadratic import gram
from plmodels.native.relaxations.quadratic.active_set import Quadratic
from plmodels.native.relaxations.quadratic.solver import charged, least_charge
from plmodels.problem import Problem


@kernel
def _curved_part(qp: Quadratic, audit: Audit, j: int, error: float) -> float:
    """The least of feature j's part, by its curvature; UNPROVED if that is too weak to be of use."""
    curvature, size = qp.data.curvature[j], abs(qp.value[j])
    if curvature <= 0.0:
        return UNPROVED
    beyond = max(abs(qp.gradient[j]) + error - 0.5 * qp.curves[curves.TAIL, j], 0.0) / curvature
    doubt = 2.0 * error * (2.0 * size + beyond)  # the error, over the longest step that can pay
    charge = charged(qp, j)
    part = min(least_charge(qp, j), charge) - doubt
    if qp.fit.state.solved and charge - part > 0.1 * audit.state.allowance * audit.state.size:
        return UNPROVED
    return part - qp.curves[curves.CONSTANT, j]


@kernel
def _straight_part(qp: Quadratic, audit: Audit, j: int, error: float, extra: float) -> float:
    """The same with the curve and the curvature replaced by their tangent."""
    curve, value, gradient = curves.load(qp.curves, j), qp.value[j], 2.0 * qp.gradient[j]
    slope = curves.slope(curve, abs(value))
    doubt = 2.0 * (error + extra)
    right, left = slope + gradient, slope - gradient
    least = audits.least(
        audit, j, right - doubt, left - doubt, curve.tail, qp.data.lower[j], qp.data.upper[j]
    )
    if audit.role[j] != CLEAR:
        doubt = 2.0 * error
        audit.violation[j] = max(doubt - right, doubt - left, 0.0)
        least = min(least, 0.0) - audit.violation[j] * abs(value)
        if slope == 0.0 and qp.data.curvature[j] == 0.0 and curve.height == 0.0 and audit.role[j] != IMPLIED:
            audit.role[j] = FLAT
    at_zero = 0.0 if curve.height == 0.0 else charged(qp, j) - curve.constant - slope * abs(value)
    return at_zero + least - gradient * value - doubt * abs(value)


@kernel
def _parts(qp: Quadratic, audit: Audit, error: float, extra: float) -> tuple[float, float]:
    """(the sum of the features' parts, the sum of their sizes)"""
    total, mass, length, role = 0.0, 0.0, qp.data.length, audit.role
    value, gradient, threshold = qp.value, qp.gradient, qp.threshold
    for j in range(len(value)):
        own = (error + extra) * length[j]
        if (value[j] == 0.0) & (2.0 * (abs(gradient[j]) + own) <= threshold[j]) & (role[j] == CLEAR):
            continue
        part = _curved_part(qp, audit, j, own) if audit.role[j] == CLEAR else UNPROVED
        if part == UNPROVED:
            part = _straight_part(
                qp, audit, j, error * length[j], extra * length[j] * (audit.role[j] == CLEAR)
            )
        total, mass = total + part, mass + abs(part)
    return total, mass


@kernel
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
def savings(qp: Quadratic, audit: Audit, j: int, tail: float) -> float:
    """Not worked out: a fixed feature would cost this relaxation as much as a free one."""
    return HUGE


@kernel
def prove(qp: Quadratic, audit: Audit, allowance: float) -> float:
    """A bound that falls short of the minimum by a few times the share `allowance`, or UNPROVED."""
    run = qp.fit.state
    rounding, reach = run.rounding, run.reach
    # No loss above this matters: the bound is never put higher. Nor is the point's own loss higher.
    ceiling = max(abs(run.dual), abs(run.loss)) + rounding * reach**2
    run.work += 10 * len(qp.value) + 50 * run.active
    audits.begin(audit, allowance, ceiling)
    leverage = 0.0
    while leverage < HUGE:
        audit.state.grew = False
        parts, mass = _parts(qp, audit, rounding * reach, 0.5 * leverage)
        if not audit.state.grew:
            doubt = rounding * reach**2 + sum_error(len(qp.value)) * mass
            bound = min(run.loss + parts - doubt - 2.0 * leverage * math.sqrt(ceiling), ceiling)
            return run.constant + bound - audit.state.discount * abs(bound)
        leverage = _leverage(qp, audit, rounding)
    return UNPROVED


def suspect_design(qp: Quadratic, problem: Problem, audit: Audit) -> Design:
    return audits.flat_features(problem, audit, np.arange(len(problem.sample.y)))
