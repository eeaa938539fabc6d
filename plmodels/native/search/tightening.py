"""Bound each coefficient from the incumbent, so that chords can replace flat tails.

Let V(θ) be the relaxation's minimum when feature j is charged (tail − θ)·v. A solution with v past the flat
part of its penalty costs at least V(θ) + height + θ·v, so beating U needs v ≤ (U − V(θ) − height) / θ,
for any θ > 0. Smaller bounds steepen the chords, which raises V for the next feature.
"""

import math
from functools import partial

import numpy as np

from plmodels import shape
from plmodels.control import Steps
from plmodels.native import curves
from plmodels.native.jit import HUGE, entry, kernel
from plmodels.native.penalty import Penalty
from plmodels.native.relaxations import state
from plmodels.native.relaxations.audit import Audit
from plmodels.native.relaxations.interface import Relaxation, forget_reach, optimize, prove, tilt
from plmodels.native.relaxations.state import UNFINISHED, WORK_PER_SECOND
from plmodels.native.search import incumbent
from plmodels.native.search.branching import Gaps
from plmodels.native.search.clock import SLICE
from plmodels.native.search.team import Team

# What a proof may give up. Against a negative slope it gives up twice that share of the slope as well.
_ALLOWANCE = 1e-7
_WORTH_A_ROUND = 0.2  # the share of the gap that it must close, to repay starting the tree again
_STEPS_A_ROUND = 20  # so that a round that does little is dropped early
_TILTS = 3  # tried for each bound: the first guess is seldom far out


@kernel
def _probe(
    relaxation: Relaxation,
    audit: Audit,
    j: int,
    sign: float,
    curve: curves.Curve,
    room: float,
    root: float,
    theta: float,
) -> tuple[float, float]:
    """(a bound on sign·v, the tilt to try next). `room` is the incumbent's objective less the height."""
    slope = curve.tail - theta
    tilt(relaxation, j, sign, slope)
    lowest = optimize(relaxation, HUGE, False)
    if lowest <= UNFINISHED:
        return HUGE, 0.4 * theta
    # The best tilt lands on the objective `room`; the objective grows about as the tilt's square.
    climbed = lowest + theta * sign * relaxation.fit.value[j] - root
    factor = math.sqrt(max(room - root, 0.0) / max(climbed, 1e-12))
    proved, sure_tilt = prove(relaxation, audit, _ALLOWANCE), theta - 10 * _ALLOWANCE * abs(slope)
    bound = (room - proved) / sure_tilt if proved > -0.5 * HUGE and sure_tilt > 0.0 else HUGE
    return bound, theta * min(max(factor, 0.5), 2.0)


@entry
def _tighten_some(
    relaxation: Relaxation,
    audit: Audit,
    penalty: Penalty,
    ceiling: float,
    tilts: np.ndarray,
    arena: np.ndarray,
    first: int,
    work: float,
) -> tuple[float, int, float]:
    """Shrink the `reach` of features from `first` on. Returns (root bound, next feature, work done)."""
    meter, p = relaxation.fit.state, len(penalty.least)
    started, meter.deadline = meter.work, meter.work + WORK_PER_SECOND
    for j in range(p):
        incumbent.confine(relaxation, penalty, j, 0.0, HUGE)
    root, j = 0.0, first
    while True:
        root = optimize(relaxation, HUGE, True)
        root = root if root <= UNFINISHED else prove(relaxation, audit, _ALLOWANCE)
        if root >= ceiling or root < 0.0 or state.save(relaxation.basis, relaxation.fit, arena, 0) == 0:
            return root, p, meter.work - started
        if j == p or (j > first and meter.work > started + work):
            return root, j, meter.work - started
        curve = curves.load(penalty.curves, j)
        for side in range(2 if curve.height > 0.0 and penalty.least[j] == 0.0 else 0):
            for _ in range(_TILTS):
                if relaxation.reach[side, j] <= curve.flat:
                    break
                theta = tilts[side, j]
                bound, tilts[side, j] = _probe(
                    relaxation, audit, j, 1.0 - 2.0 * side, curve, ceiling - curve.height, root, theta
                )
                relaxation.reach[side, j] = min(relaxation.reach[side, j], max(bound, curve.flat))
                if bound == HUGE:
                    state.restore(relaxation.basis, relaxation.fit, arena, 0)
                elif 0.7 < tilts[side, j] / theta < 1.4:
                    break
            state.restore(relaxation.basis, relaxation.fit, arena, 0)
        incumbent.confine(relaxation, penalty, j, 0.0, HUGE)
        j += 1


def limit_by_penalty(team: Team) -> None:
    """A penalty that keeps growing without a final slope still limits each size, which gives it a chord."""
    units, reach = team.scaled.units, team.main.relaxation.reach.copy()
    reach[:, : len(units.unit)] = (
        shape.affordable(team.scaled.problem, team.goal * units.yardstick) / units.unit
    )
    team.restart_within(reach)


def tighten(team: Team, probe: Relaxation, arena: np.ndarray, gaps: Gaps, one_round: float) -> Steps:
    """Rounds over the features while they close the gap. If they do, the tree starts again."""
    penalty, ceiling, piece = team.scaled.penalty, team.goal, min(SLICE, one_round / _STEPS_A_ROUND)
    p, feature = len(penalty.least), 0
    tilts, probe.reach[:] = np.empty((2, p)), team.main.relaxation.reach
    advance = partial(_tighten_some, probe, team.main.audit, penalty, ceiling, tilts, arena)
    start = before = root = advance(p, piece)[0]
    tilts[:] = 0.5 * np.sqrt(np.clip(1.0 - start / ceiling, 1e-4, 1.0))
    try:
        while 0 <= root < ceiling * (1 - gaps.sought):
            root, feature, work = advance(feature, piece)
            team.proved = max(team.proved, min(root, ceiling))
            yield work
            promise = (root - before) / (ceiling - before) * p / feature
            if feature == p and promise >= _WORTH_A_ROUND:
                before, feature = root, 0
            elif feature == p or (feature >= max(4, p / 8) and promise < _WORTH_A_ROUND / 2):
                break
        if root - start > _WORTH_A_ROUND * (ceiling - start):
            team.restart_within(probe.reach)
    finally:
        forget_reach(probe)
