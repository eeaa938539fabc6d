"""Good solutions without proof: the difference-of-convex algorithm, then additions, removals and swaps.

Each feature's penalty is replaced by its tangent at an *anchor* magnitude. Tangents lie above a concave
penalty, so moving the anchors to the new solution never makes it worse. For SCAD this is the local linear
approximation.
"""

from typing import Any, NamedTuple

import numpy as np

from plmodels.native import curves
from plmodels.native.curves import EXCLUDED
from plmodels.native.jit import HUGE, entry, kernel, record, shortlist
from plmodels.native.penalty import Penalty
from plmodels.native.reference import by_reference
from plmodels.native.relaxations import state
from plmodels.native.relaxations.interface import Relaxation, descent_rate, optimize
from plmodels.native.relaxations.state import FAILED, UNFINISHED, WORK_PER_SECOND
from plmodels.native.search import incumbent
from plmodels.native.search.decisions import NONZERO, Decisions, decide, members, retract, status
from plmodels.native.search.incumbent import Incumbent
from plmodels.rules import IN, OUT

POOL = 64  # features, besides those in use, that moves may bring in
_ADDITIONS, _SWAPS = 8, 3  # features tried alone, and in place of each other: later ones seldom win
_IMPROVEMENT = 1e-7  # a tenth of the default gap
_STATIONARY = 1e-13  # where the point itself is wanted: its error is the root of the objective's
_NO_MOVE = -1

# A walk's stage.
NEW, DESCENDING, MOVING, FINISHED = range(4)

_STATE = np.dtype(
    [
        ("stage", np.int64),
        ("objective", np.float64),
        ("earlier", np.float64),  # the objective after the pass before
        ("pooled", np.int64),
        ("cursor", np.int64),  # the next move: the place in the pool to remove, or _NO_MOVE
        ("improved", np.bool_),  # by a move since the pool was drawn
        ("saved", np.bool_),
    ],
    align=True,
)


@by_reference
class Walk(NamedTuple):
    state: Any
    anchor: np.ndarray
    pool: np.ndarray
    candidates: np.ndarray
    rates: np.ndarray
    arena: np.ndarray


def new_walk(p: int, basis: state.Basis) -> Walk:
    shortlisted = (np.zeros(POOL, np.int64), np.zeros(POOL))
    return Walk(record(_STATE), np.zeros(p), np.zeros(p, np.int64), *shortlisted, state.new_arena(basis, 1))


@kernel
def _touch(relaxation: Relaxation, penalty: Penalty, j: int, anchor: float) -> None:
    """Charge feature j its tangent. Under max_features or rules only anchored features may be nonzero."""
    shut_out = anchor == EXCLUDED or (anchor == 0.0 and penalty.restricted)
    incumbent.confine(relaxation, penalty, j, max(anchor, 0.0), EXCLUDED if shut_out else anchor)


@kernel
def _far(penalty: Penalty, j: int) -> float:
    """An anchor past all that is steep in feature j's penalty."""
    return 2.0 * penalty.curves[curves.FLAT, j] + 1.0


@kernel
def _arrange(
    walk: Walk, relaxation: Relaxation, penalty: Penalty, decisions: Decisions, removed: int, added: int
) -> bool:
    """Take one feature out and put one in, each with all that the rules tie to it, and keep those of the
    anchored features that still fit. False if the rules forbid the move."""
    retract(decisions, 0)
    if removed != _NO_MOVE and not decide(decisions, decisions.group_of[removed], OUT):
        return False
    if added != _NO_MOVE and not decide(decisions, decisions.group_of[added], IN):
        return False
    for j in range(len(walk.anchor)):
        if walk.anchor[j] > 0.0:
            decide(decisions, decisions.group_of[j], IN)
    for j in range(len(walk.anchor)):
        anchor = walk.anchor[j] if walk.anchor[j] > NONZERO else _far(penalty, j)
        _touch(relaxation, penalty, j, anchor if status(decisions, j) == IN else EXCLUDED)
    relaxation.fit.state.work += 100 * len(walk.anchor)
    return True


@kernel
def _evaluate(
    relaxation: Relaxation, penalty: Penalty, decisions: Decisions, best: Incumbent, cutoff: float
) -> float:
    bound = optimize(relaxation, cutoff, True)
    return incumbent.offer(best, penalty, relaxation, decisions) if FAILED < bound < cutoff else HUGE


@kernel
def _improves(objective: float, walk: Walk) -> bool:
    return objective < walk.state.objective * (1.0 - _IMPROVEMENT)


@kernel
def _reanchor(walk: Walk, relaxation: Relaxation, penalty: Penalty) -> None:
    for j in range(len(walk.anchor)):
        size = abs(relaxation.fit.value[j])
        if size != walk.anchor[j]:
            walk.anchor[j] = size
            _touch(relaxation, penalty, j, size)


@kernel
def _paid(walk: Walk, penalty: Penalty, j: int) -> bool:
    """Whether feature j is past the steep first piece of its penalty, or takes one of max_features."""
    return walk.anchor[j] > (0.0 if penalty.restricted else penalty.curves[curves.BEND, j])


@kernel
def _removable(walk: Walk, penalty: Penalty, decisions: Decisions, j: int) -> bool:
    """A group is tried once, by its first feature in use."""
    if decisions.state.ruled:
        for other in members(decisions, decisions.group_of[j]):
            if other < j and walk.anchor[other] > 0.0:
                return False
    return _paid(walk, penalty, j) and penalty.least[j] == 0.0


@kernel
def _draw_pool(walk: Walk, relaxation: Relaxation, penalty: Penalty) -> None:
    """Keep the features in use and the most promising others. Shutting the rest out spares their pricing."""
    run, count = walk.state, 0
    run.pooled = 0
    for j in range(len(walk.anchor)):
        if walk.anchor[j] > 0.0:
            walk.pool[run.pooled] = j
            run.pooled += 1
        else:
            count = shortlist(walk.candidates, walk.rates, count, POOL, j, descent_rate(relaxation, j))
            _touch(relaxation, penalty, j, EXCLUDED)
    for place in range(count):
        walk.pool[run.pooled] = walk.candidates[place]
        run.pooled += 1
        _touch(relaxation, penalty, walk.candidates[place], 0.0)


@kernel
def _try_additions(
    walk: Walk, relaxation: Relaxation, penalty: Penalty, decisions: Decisions, best: Incumbent, removed: int
) -> float:
    """Pay for each of the most promising features in turn. Returns the first better objective, or HUGE."""
    count, tries = 0, _ADDITIONS if removed == _NO_MOVE else _SWAPS
    for place in range(walk.state.pooled):
        j = walk.pool[place]
        if not _paid(walk, penalty, j):
            promise = descent_rate(relaxation, j) + abs(relaxation.fit.value[j])
            count = shortlist(walk.candidates, walk.rates, count, tries, j, promise)
    meter = relaxation.fit.state
    for place in range(count):
        j = walk.candidates[place]
        if meter.work > meter.deadline + state.GRACE:
            break
        if not decisions.state.ruled:
            _touch(relaxation, penalty, j, _far(penalty, j))
        elif not _arrange(walk, relaxation, penalty, decisions, removed, j):
            continue
        objective = _evaluate(relaxation, penalty, decisions, best, walk.state.objective)
        if _improves(objective, walk):
            return objective
        _touch(relaxation, penalty, j, walk.anchor[j])
    return HUGE


@kernel
def _move(
    walk: Walk, relaxation: Relaxation, penalty: Penalty, decisions: Decisions, best: Incumbent, removed: int
) -> None:
    """Try removing a feature (or _NO_MOVE), then adding another. Keep the first improvement."""
    run = walk.state
    if decisions.state.ruled and not _arrange(walk, relaxation, penalty, decisions, removed, _NO_MOVE):
        return
    if run.saved:
        state.restore(relaxation.basis, relaxation.fit, walk.arena, 0)
    if removed != _NO_MOVE:
        _touch(relaxation, penalty, removed, 0.0)
    objective = _evaluate(relaxation, penalty, decisions, best, HUGE)
    if not _improves(objective, walk) and relaxation.fit.state.active < penalty.cap:
        objective = _try_additions(walk, relaxation, penalty, decisions, best, removed)
    if _improves(objective, walk):
        _reanchor(walk, relaxation, penalty)
        run.objective, run.improved = objective, True
        run.saved = state.save(relaxation.basis, relaxation.fit, walk.arena, 0) > 0
    elif removed != _NO_MOVE:
        _touch(relaxation, penalty, removed, walk.anchor[removed])


@entry
def improve(
    walk: Walk,
    relaxation: Relaxation,
    penalty: Penalty,
    decisions: Decisions,
    best: Incumbent,
    moves: bool,
    work: float,
) -> float:
    """Walk down from the anchors until nothing helps or `work` is spent. Returns the work done."""
    run, meter = walk.state, relaxation.fit.state
    started, meter.deadline = meter.work, meter.work + work + 0.2 * WORK_PER_SECOND
    meter.tolerance = 0.1 * _IMPROVEMENT if moves else 0.0
    while run.stage != FINISHED and meter.work < started + work:
        if run.stage == NEW:
            best.score.objective = incumbent.objective(penalty, best.score.loss, best.size)
            for j in range(len(walk.anchor)):
                _touch(relaxation, penalty, j, walk.anchor[j])
            if decisions.state.ruled:
                _arrange(walk, relaxation, penalty, decisions, _NO_MOVE, _NO_MOVE)
            meter.work += 40 * len(walk.anchor)
            run.stage, run.objective = DESCENDING, HUGE
        elif run.stage == DESCENDING:
            objective = _evaluate(relaxation, penalty, decisions, best, HUGE)
            if meter.dual == UNFINISHED:
                break
            if objective < run.objective * (1.0 - (_IMPROVEMENT if moves else _STATIONARY)):
                run.objective = objective
                _reanchor(walk, relaxation, penalty)
            elif moves and objective < HUGE:
                _draw_pool(walk, relaxation, penalty)
                run.saved = state.save(relaxation.basis, relaxation.fit, walk.arena, 0) > 0
                run.stage, run.cursor, run.improved = MOVING, _NO_MOVE, False
            else:
                run.stage = FINISHED
        elif run.cursor == run.pooled:  # on hard numbers, rounding can undo a move's gain at every pass
            run.stage = NEW if run.improved and run.objective < run.earlier else FINISHED
            run.earlier = run.objective
        else:
            removed = walk.pool[run.cursor] if run.cursor != _NO_MOVE else _NO_MOVE
            before = run.objective
            if removed == _NO_MOVE or _removable(walk, penalty, decisions, removed):
                _move(walk, relaxation, penalty, decisions, best, removed)
            run.cursor += removed != _NO_MOVE or run.objective == before
    return meter.work - started
