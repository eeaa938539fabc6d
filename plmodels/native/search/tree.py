"""Depth-first branch and bound on intervals of each feature's magnitude.

Invariant: every solution better than the incumbent lies in the current node, in the open sibling of one of
the levels above it, or in a closed node, and no closed node's bound is below `state.floor`.
Only bounds that `prove` or exact arithmetic has checked are ever stored.
"""

from typing import Any, NamedTuple

import numpy as np

from plmodels.native import curves
from plmodels.native.curves import EXCLUDED
from plmodels.native.jit import HUGE, kernel, record
from plmodels.native.penalty import Penalty
from plmodels.native.reference import by_reference
from plmodels.native.relaxations import state
from plmodels.native.relaxations.audit import Audit
from plmodels.native.relaxations.interface import Relaxation, savings, steepest
from plmodels.native.search import groups, incumbent
from plmodels.native.search.decisions import (
    NO_GROUP,
    NONZERO,
    Decisions,
    decide,
    first_free,
    members,
    retract,
    status,
)
from plmodels.native.search.incumbent import Incumbent
from plmodels.rules import FREE, IN, OUT

# As a level's feature: every feature whose penalty is at least `split` high stays short of its flat part.
_ALL = -1
# The same for those that one dual point shows it of. Another tree cannot repeat that, and does without.
_BY_DUAL = -3

# A tree's stage. It is STUCK at a node that floating point can neither close nor split, until someone else
# has SETTLED that node's bound, feature and split.
NEW, MOVED, RUNNING, SETTLED, STUCK, FINISHED = range(6)
NO_FEATURE = -2

_WIDER = 2  # than a leaf: a relaxation that costs as much as many leaves
_FIRST_LEVELS = 64
_ROUNDING = 1e-12

_LEVEL = np.dtype(
    [
        ("feature", np.int64),
        ("low", np.float64),  # the parent's interval; for `_ALL`, its relaxation's value
        ("high", np.float64),
        ("counted", np.bool_),  # whether the parent counts the feature against max_features
        ("split", np.float64),  # where the interval is cut; EXCLUDED to decide whether it is counted, or in
        ("mark", np.int64),  # how many groups the parent has decided
        ("upper", np.bool_),  # which child the search is in
        ("open", np.bool_),  # the other child is still to do
        ("bound", np.float64),  # the parent's
        ("width", np.int64),  # the parent's active features, if its bound is far from closing it; else 0
        ("start", np.int64),  # the parent's basis in the arena; none if start = end
        ("end", np.int64),
    ],
    align=True,
)
_STATE = np.dtype(
    [
        ("stage", np.int64),
        ("depth", np.int64),
        ("nodes", np.int64),
        ("counted", np.int64),
        ("bound", np.float64),  # of the current node
        ("floor", np.float64),
        ("feature", np.int64),  # where a SETTLED node is split; NO_FEATURE closes it
        ("split", np.float64),
        ("width", np.int64),  # as in a level
        ("saved", np.bool_),  # the basis is the one that the level above has saved
        ("root_saved", np.bool_),
        ("exacting", np.bool_),  # a solve that stopped short has not settled the current node
    ],
    align=True,
)


@by_reference
class Tree(NamedTuple):
    state: Any
    levels: np.ndarray
    low: np.ndarray
    high: np.ndarray
    counted: np.ndarray
    fixed_at: np.ndarray  # 1 + the depth of the `_ALL` level that limits each feature, or 0
    undecided: np.ndarray  # (2, features): the interval that a feature had before its group was decided
    arena: np.ndarray


def new_tree(p: int, basis: state.Basis) -> Tree:
    levels = np.zeros(_FIRST_LEVELS, _LEVEL)
    return Tree(
        record(_STATE),
        levels,
        np.zeros(p),
        np.zeros(p),
        np.zeros(p, np.bool_),
        np.zeros(p, np.int64),
        np.zeros((2, p)),
        state.new_arena(basis, _FIRST_LEVELS + 2 * p),
    )


def with_room(tree: Tree, depth: int) -> Tree:
    """The same tree, with room for a level below `depth`."""
    if depth < len(tree.levels):
        return tree
    return tree._replace(levels=np.concatenate((tree.levels, np.zeros(depth, _LEVEL))))


def lower_bound(tree: Tree) -> float:
    run = tree.state
    if run["stage"] == FINISHED:
        return float(run["floor"])
    levels = tree.levels[: run["depth"]]
    return float(levels["bound"][levels["open"]].min(initial=min(run["floor"], run["bound"])))


def hand_over(busy: Tree, idle: Tree) -> Tree:
    """Move the busy tree's shallowest open node, if it has one, to the idle tree."""
    waiting = busy.levels["open"][: busy.state["depth"]].nonzero()[0]
    if not len(waiting):
        return idle
    depth = int(waiting[0]) + 1
    idle = with_room(idle, depth)
    taken = idle.levels[:depth]
    taken[:] = busy.levels[:depth]
    taken["start"] = taken["end"] = 0
    taken["upper"][-1], taken["open"][-1] = not taken["upper"][-1], False
    idle.state["stage"], idle.state["depth"], idle.state["bound"] = MOVED, depth, taken["bound"][-1]
    busy.levels["open"][depth - 1] = False  # only now, or Ctrl-C could leave the node in neither tree
    return idle


@kernel
def _assign(
    tree: Tree, relaxation: Relaxation, penalty: Penalty, j: int, low: float, high: float, counted: bool
) -> None:
    """Set feature j's interval. While max_features are counted, every other feature is excluded."""
    was_full = tree.state.counted >= penalty.cap
    tree.state.counted += int(counted) - int(tree.counted[j])
    tree.low[j], tree.high[j], tree.counted[j] = low, high, counted
    full = tree.state.counted >= penalty.cap
    for other in range(j, j + 1) if full == was_full else range(len(tree.low)):
        top = EXCLUDED if full and not tree.counted[other] else tree.high[other]
        incumbent.confine(relaxation, penalty, other, tree.low[other], top)


@kernel
def _impose(tree: Tree, relaxation: Relaxation, penalty: Penalty, decisions: Decisions, j: int) -> None:
    """Give feature j the interval that its group's status calls for."""
    low, high = tree.undecided[0, j], tree.undecided[1, j] = tree.low[j], tree.high[j]
    if status(decisions, j) == OUT:
        low, high = 0.0, EXCLUDED
    elif decisions.state.priced:
        low = NONZERO
    _assign(tree, relaxation, penalty, j, low, high, tree.counted[j])


@kernel
def _decide(
    tree: Tree, relaxation: Relaxation, penalty: Penalty, decisions: Decisions, group: int, value: int
) -> None:
    """Put a group in or out, with all that follows. If the rules forbid that, the node is empty."""
    mark = decisions.state.decided
    if not decide(decisions, group, value):
        tree.state.bound = HUGE
    for decided in decisions.trail[mark : decisions.state.decided]:
        for j in members(decisions, decided):
            _impose(tree, relaxation, penalty, decisions, j)
            decisions.state.work += 300


@kernel
def _undecide(tree: Tree, relaxation: Relaxation, penalty: Penalty, decisions: Decisions, mark: int) -> None:
    for decided in decisions.trail[mark : decisions.state.decided]:
        for j in members(decisions, decided):
            _assign(tree, relaxation, penalty, j, tree.undecided[0, j], tree.undecided[1, j], tree.counted[j])
    retract(decisions, mark)


@kernel
def _undecided(tree: Tree, penalty: Penalty, j: int) -> bool:
    return tree.low[j] == 0.0 and tree.high[j] >= HUGE and penalty.least[j] == 0.0


@kernel
def _surcharge(tree: Tree, relaxation: Relaxation, penalty: Penalty, decisions: Decisions, j: int) -> float:
    """For reduced-cost fixing: what reaching its flat part, or being in, would surely add to the bound."""
    if not _undecided(tree, penalty, j) or steepest(relaxation, j) > penalty.curves[curves.TAIL, j]:
        return 0.0
    if decisions.state.priced and decisions.groups[decisions.group_of[j]].tied:
        return groups.price(decisions, relaxation, penalty, decisions.group_of[j])
    return penalty.curves[curves.HEIGHT, j]


@kernel
def fixable(
    tree: Tree, relaxation: Relaxation, penalty: Penalty, decisions: Decisions, j: int, allowance: float
) -> bool:
    return _surcharge(tree, relaxation, penalty, decisions, j) >= max(allowance, NONZERO)


@kernel
def _fix(
    tree: Tree,
    relaxation: Relaxation,
    penalty: Penalty,
    decisions: Decisions,
    j: int,
    depth: int,
    bound: float,
) -> None:
    """Keep feature j short of its flat part: the solutions where it is not have this bound."""
    tree.state.floor = min(tree.state.floor, bound)
    if decisions.state.priced:
        _decide(tree, relaxation, penalty, decisions, decisions.group_of[j], OUT)
    else:
        tree.fixed_at[j] = depth + 1
        _assign(tree, relaxation, penalty, j, 0.0, penalty.curves[curves.FLAT, j], tree.counted[j])


@kernel
def _fix_all(tree: Tree, relaxation: Relaxation, penalty: Penalty, decisions: Decisions, depth: int) -> None:
    level = tree.levels[depth]
    for j in range(len(tree.low)):
        surcharge = _surcharge(tree, relaxation, penalty, decisions, j)
        if surcharge >= max(level.split, NONZERO):
            _fix(tree, relaxation, penalty, decisions, j, depth, level.low + surcharge)
    relaxation.fit.state.work += 400 * len(tree.low)


@kernel
def may_fix_by_dual(tree: Tree, relaxation: Relaxation, penalty: Penalty, j: int, allowance: float) -> bool:
    just_done = tree.state.depth > 0 and tree.levels[tree.state.depth - 1].feature == _BY_DUAL
    return relaxation.fit.state.curved and penalty.curves[curves.HEIGHT, j] > allowance and not just_done


@kernel
def fix_by_dual(
    tree: Tree,
    relaxation: Relaxation,
    audit: Audit,
    penalty: Penalty,
    decisions: Decisions,
    value: float,
    cutoff: float,
) -> bool:
    """Settle every feature whose price, less its savings, lifts the bound just proved to the cutoff."""
    run, fixed = tree.state, 0
    level, above = tree.levels[run.depth], tree.levels[max(run.depth - 1, 0)]
    level.feature, level.open, level.mark, level.bound = _BY_DUAL, False, decisions.state.decided, run.bound
    level.start = level.end = above.end if run.depth > 0 else 0
    for j in range(len(tree.low)):
        if _undecided(tree, penalty, j):
            height, tail = penalty.curves[curves.HEIGHT, j], penalty.curves[curves.TAIL, j]
            bound = (
                value + (1.0 - _ROUNDING) * height - (1.0 + _ROUNDING) * savings(relaxation, audit, j, tail)
            )
            if bound >= cutoff and height > 0.0:
                _fix(tree, relaxation, penalty, decisions, j, run.depth, bound)
                fixed += 1
    relaxation.fit.state.work += 20 * len(tree.low) + 400 * fixed
    run.depth += fixed > 0
    run.saved &= fixed == 0
    return fixed > 0


@kernel
def _enter(tree: Tree, relaxation: Relaxation, penalty: Penalty, decisions: Decisions, depth: int) -> None:
    level = tree.levels[depth]
    if level.feature == _BY_DUAL:
        return
    if level.feature == _ALL:
        _fix_all(tree, relaxation, penalty, decisions, depth)
    elif decisions.state.ruled and level.split == EXCLUDED:
        _undecide(tree, relaxation, penalty, decisions, level.mark)  # the other child's
        _decide(
            tree,
            relaxation,
            penalty,
            decisions,
            decisions.group_of[level.feature],
            IN if level.upper else OUT,
        )
    elif level.upper:
        low = level.low if level.split == EXCLUDED else max(level.split, NONZERO)
        _assign(tree, relaxation, penalty, level.feature, low, level.high, True)
    else:
        _assign(tree, relaxation, penalty, level.feature, level.low, level.split, level.counted)


@kernel
def _leave(tree: Tree, relaxation: Relaxation, penalty: Penalty, decisions: Decisions, depth: int) -> None:
    level = tree.levels[depth]
    if decisions.state.decided > level.mark:
        _undecide(tree, relaxation, penalty, decisions, level.mark)
    elif level.feature >= 0:
        _assign(tree, relaxation, penalty, level.feature, level.low, level.high, level.counted)
    else:
        for j in range(len(tree.low)):
            if tree.fixed_at[j] == depth + 1:
                tree.fixed_at[j] = 0
                _assign(tree, relaxation, penalty, j, 0.0, HUGE, tree.counted[j])


@kernel
def begin(
    tree: Tree, relaxation: Relaxation, penalty: Penalty, decisions: Decisions, best: Incumbent
) -> None:
    """Start at the root, or at the node that `hand_over` left in the levels."""
    run = tree.state
    if run.stage == NEW:
        run.depth, run.bound, run.floor = 0, 0.0, HUGE
        best.score.objective = incumbent.objective(penalty, best.score.loss, best.size)
    if run.root_saved:
        state.restore(relaxation.basis, relaxation.fit, tree.arena, 0)
    run.stage, run.counted, run.saved, run.root_saved, run.exacting = RUNNING, 0, False, False, False
    retract(decisions, 0)
    for j in range(len(tree.low)):
        tree.counted[j], tree.fixed_at[j] = penalty.least[j] > 0.0, 0
        run.counted += tree.counted[j]
    for j in range(len(tree.low)):
        _assign(tree, relaxation, penalty, j, 0.0, HUGE, tree.counted[j])
        if decisions.state.ruled and status(decisions, j) != FREE:
            _impose(tree, relaxation, penalty, decisions, j)
    for depth in range(run.depth):
        tree.levels[depth].mark = decisions.state.decided
        _enter(tree, relaxation, penalty, decisions, depth)


@kernel
def close(tree: Tree, relaxation: Relaxation, penalty: Penalty, decisions: Decisions) -> None:
    """Leave the current node for the deepest open one."""
    run = tree.state
    run.floor = min(run.floor, run.bound)
    while run.depth > 0 and not tree.levels[run.depth - 1].open:
        run.depth -= 1
        _leave(tree, relaxation, penalty, decisions, run.depth)
    if run.depth == 0:
        run.stage = FINISHED
        return
    level = tree.levels[run.depth - 1]
    # Where one more group fills the model, trying each in turn is cheaper than relaxing over them all again.
    blind = (
        level.width > _WIDER * relaxation.fit.state.active
        and level.upper
        and first_free(decisions) == NO_GROUP
    )
    level.upper, level.open, run.bound = not level.upper, False, level.bound
    _enter(tree, relaxation, penalty, decisions, run.depth - 1)
    if blind:
        group = first_free(decisions)
        if group != NO_GROUP and run.bound < HUGE:
            run.stage, run.feature, run.split = SETTLED, members(decisions, group)[0], EXCLUDED
            run.width, run.saved = level.width, True
    elif level.end > level.start and not run.saved:
        state.restore(relaxation.basis, relaxation.fit, tree.arena, level.start)


@kernel
def branch(
    tree: Tree,
    relaxation: Relaxation,
    penalty: Penalty,
    decisions: Decisions,
    j: int,
    split: float,
    value: float,
    cutoff: float,
) -> None:
    run = tree.state
    level, above = tree.levels[run.depth], tree.levels[max(run.depth - 1, 0)]
    if run.saved:
        level.start, level.end = above.start, above.end
    else:
        level.start = above.end if run.depth > 0 else 0
        level.end = state.save(relaxation.basis, relaxation.fit, tree.arena, level.start)
        run.root_saved |= level.start == 0 and level.end > 0
    level.feature, level.low, level.high, level.counted = j, tree.low[j], tree.high[j], tree.counted[j]
    level.split, level.bound, level.open, level.mark = split, run.bound, True, decisions.state.decided
    level.width, run.width = run.width, 0
    level.upper = abs(relaxation.fit.value[j]) >= split
    if fixable(tree, relaxation, penalty, decisions, j, cutoff - value):  # so are all like it: no branches
        level.feature, level.low, level.split, level.open = _ALL, value, cutoff - value, False
    run.depth += 1
    run.saved = True
    _enter(tree, relaxation, penalty, decisions, run.depth - 1)
