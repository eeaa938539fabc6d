"""Bound each coefficient from the incumbent, so that chords can replace flat tails in the linear relaxation.

Let V(θ) be the relaxation's minimum when feature j is charged (tail − θ)·v. A solution with v past the flat
part of its penalty costs at least V(θ) + height + θ·v, so beating U needs v ≤ (U − V(θ) − height) / θ,
for any θ > 0. Smaller bounds steepen the chords, which raises V for the next feature.
"""

import math

import numpy as np

from plmodels.native import curves, incumbent, linear, state
from plmodels.native.audit import Audit
from plmodels.native.jit import HUGE, entry, pasted
from plmodels.native.linear import Linear
from plmodels.native.relaxation import optimize, prove
from plmodels.native.scaling import Penalty
from plmodels.native.state import UNFINISHED, WORK_PER_SECOND

# What a proof may give up. Against a negative slope it gives up twice that share of the slope as well.
_ALLOWANCE = 1e-7


@pasted
def _probe(
    lp: Linear, audit: Audit, j: int, sign: float, curve: curves.Curve, room: float, root: float, tilt: float
) -> tuple[float, float]:
    """(a bound on sign·v, the tilt to try next). `room` is the incumbent's objective less the height."""
    slope, wall = curve.tail - tilt, linear.steep(lp, j)
    lp.constant[j], lp.fit.state.solved = 0.0, False
    lp.up[j], lp.down[j] = (slope, -wall) if sign > 0 else (wall, -slope)
    lowest = optimize(lp, HUGE, False)
    if lowest <= UNFINISHED:
        return HUGE, 0.4 * tilt
    # The best tilt lands on the objective `room`; the objective grows about as the tilt's square.
    climbed = lowest + tilt * sign * lp.fit.value[j] - root
    factor = math.sqrt(max(room - root, 0.0) / max(climbed, 1e-12))
    proved, sure_tilt = prove(lp, audit, _ALLOWANCE), tilt - 10 * _ALLOWANCE * abs(slope)
    bound = (room - proved) / sure_tilt if proved > -0.5 * HUGE and sure_tilt > 0.0 else HUGE
    return bound, tilt * min(max(factor, 0.5), 2.0)


@entry
def tighten(
    lp: Linear,
    audit: Audit,
    penalty: Penalty,
    ceiling: float,
    tilts: np.ndarray,
    arena: np.ndarray,
    first: int,
    work: float,
) -> tuple[float, int, float]:
    """Shrink `lp.reach` for features from `first` on. Returns (root bound, next feature, work done)."""
    meter, p = lp.fit.state, len(penalty.least)
    started, meter.deadline = meter.work, meter.work + WORK_PER_SECOND
    for j in range(p):
        incumbent.confine(lp, penalty, j, 0.0, HUGE)
    root, j = 0.0, first
    while True:
        root = optimize(lp, HUGE, True)
        root = root if root <= UNFINISHED else prove(lp, audit, _ALLOWANCE)
        if root >= ceiling or root < 0.0 or state.save(lp.basis, lp.fit, arena, 0) == 0:
            return root, p, meter.work - started
        if j == p or (j > first and meter.work > started + work):
            return root, j, meter.work - started
        curve = curves.load(penalty.curves, j)
        for side in range(2 if curve.height > 0.0 and penalty.least[j] == 0.0 else 0):
            for _ in range(3):
                if lp.reach[side, j] <= curve.flat:
                    break
                tilt = tilts[side, j]
                bound, tilts[side, j] = _probe(
                    lp, audit, j, 1.0 - 2.0 * side, curve, ceiling - curve.height, root, tilt
                )
                lp.reach[side, j] = min(lp.reach[side, j], max(bound, curve.flat))
                if bound == HUGE:
                    state.restore(lp.basis, lp.fit, arena, 0)
                elif 0.7 < tilts[side, j] / tilt < 1.4:
                    break
            state.restore(lp.basis, lp.fit, arena, 0)
        incumbent.confine(lp, penalty, j, 0.0, HUGE)
        j += 1
