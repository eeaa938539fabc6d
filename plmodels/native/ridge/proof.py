"""A bound for squared loss plus a ridge from approximate multipliers α, valid for the user's own numbers.

The objective is at least −loss*(α) + Σ over features of the least gⱼ·v + ridgeⱼ ‖v‖², for any gⱼ within
rounding of α·columnⱼ. Where the ridge is too weak for that to be of use, gⱼ is instead moved to where it
should be by changing each αᵢ by a small share, as the linear relaxation does for its nodes.
"""

import numpy as np

from plmodels.accuracy import UNIT_ROUNDOFF
from plmodels.aliases import Floats
from plmodels.native.units import Units
from plmodels.problem import Problem

_BLOCK_CELLS = 1 << 18


def _change(columns: Floats, dual: Floats, needed: Floats, error: float) -> float:
    """The share by which the multipliers must change to move these columns' gradients so far."""
    weighted = columns * np.sqrt(np.abs(dual))
    length = np.linalg.norm(weighted, axis=1)
    if len(columns) > len(dual) or not length.all():
        return np.inf
    _, values, vectors = np.linalg.svd(np.linalg.qr(weighted.T / length, mode="r"))
    if values[-1] ** 2 < 100 * len(columns) * error:
        return np.inf
    response = (columns.T[dual != 0] / length) @ (vectors.T / values**2 @ vectors)
    return 1.1 * float((np.abs(response) @ (needed / length)).max())


def _least(gradient: Floats, doubt: Floats, ridge: Floats) -> Floats:
    """Each feature's least g·v + ridge v², for the worst g; −inf if there is none."""
    pull = np.abs(gradient) + doubt
    with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
        return np.where(pull > 0, -pull * (pull / (4 * ridge)), 0.0)


def dual_bound(
    problem: Problem, units: Units, ridge: Floats, v: Floats, dual: Floats, allowance: float
) -> float:
    """In the problem's units, less up to the share `allowance`."""
    columns = units.columns
    error, height = (len(dual) + 12) * UNIT_ROUNDOFF, max(1, _BLOCK_CELLS // len(dual))
    weight, gradient = np.abs(dual), dual @ columns.T
    mass = np.concatenate([np.abs(columns[j : j + height]) @ weight for j in range(0, len(columns), height)])
    terms = np.append(-dual * units.target, -(dual**2) / (4 * problem.sample.share))
    at_v = gradient * v + ridge * v**2
    size, change = abs(terms.sum() + at_v.sum()), 0.0
    weak = np.zeros(len(ridge), bool)
    while change <= 1e-3:
        least = _least(gradient, (error + change) * mass, ridge)
        grown = weak | (least < at_v - allowance * size / 10)
        if (grown == weak).all():
            total = terms.sum() + np.where(weak, -ridge * v**2, least).sum()
            return float(max(total - 4 * (error + change) * np.abs(terms).sum(), 0.0) * units.yardstick)
        weak = grown
        needed = np.abs(gradient[weak] + 2 * ridge[weak] * v[weak])
        change = _change(columns[weak], dual, needed + error * mass[weak], error)
    return 0.0
