"""The search itself: bound each node of the tree, then close it or choose where to split it."""

from typing import NamedTuple

from plmodels.native import curves
from plmodels.native.curves import EXCLUDED
from plmodels.native.jit import HUGE, entry, kernel
from plmodels.native.penalty import Penalty, compiled, cost
from plmodels.native.reference import by_reference
from plmodels.native.relaxations.audit import UNPROVED, Audit
from plmodels.native.relaxations.interface import Relaxation, charged, extract, optimize, prove
from plmodels.native.relaxations.state import FAILED, UNFINISHED
from plmodels.native.search import groups, incumbent
from plmodels.native.search.decisions import NO_GROUP, Decisions, members
from plmodels.native.search.groups import NO_SHORTFALL
from plmodels.native.search.incumbent import Incumbent
from plmodels.native.search.tree import (
    NO_FEATURE,
    RUNNING,
    SETTLED,
    STUCK,
    Tree,
    begin,
    branch,
    close,
    fix_by_dual,
    fixable,
    may_fix_by_dual,
)

_MOST_ALLOWANCE = 1e-3  # of a bound: a proof that may give up this much is as cheap as it gets
_NEARLY_ALL = 0.7  # of what a bound has to spare: the allowance of a second proof
_MARGIN = 0.2  # of an interval: the least that a split takes off it, so that intervals do shrink
_FAR = 0.8  # of the cutoff: a few more exclusions will not lift a bound from below this
# Deeper nodes that branch just keep their parent's bound: a search's bound is that of a shallow open node.
_REPORTED_DEPTH = 6


@by_reference
class Gaps(NamedTuple):
    """Nodes are searched until they seem to be within one gap, and must be proved to be within the other."""

    sought: float
    proved: float
    ceiling: float  # stands in for an incumbent that is worse


@kernel
def _split_point(curve: curves.Curve, compiled: bool, low: float, high: float, size: float) -> float:
    """The flat first, and the bend at the least. Only a compiled penalty is still curved outside those."""
    if high > curve.flat and (low < curve.flat or not compiled):
        return curve.flat
    if high >= HUGE:
        return 2.0 * size
    margin = _MARGIN * (high - low)
    return max(min(max(size, low + margin), high - margin), 0.0 if compiled else curve.bend)


@kernel
def _choose(tree: Tree, relaxation: Relaxation, penalty: Penalty, decisions: Decisions) -> tuple[int, float]:
    """(feature, split) to branch on; NO_FEATURE if the relaxation is exact at its solution."""
    fit = relaxation.fit
    fit.state.work += 200 * fit.state.active + 6000
    if decisions.state.ruled:
        group = groups.choose(decisions, relaxation, penalty)
        fit.state.work += decisions.state.work
        decisions.state.work = 0.0
        if group != NO_GROUP:
            return members(decisions, group)[0], EXCLUDED
    chosen, split, best_score = NO_FEATURE, 0.0, -1.0
    for place in range(fit.state.active):
        j = fit.active[place]
        curve, size = curves.load(penalty.curves, j), abs(fit.value[j])
        true = cost(penalty, j, size)
        shortfall = true - charged(relaxation, j)
        cut = _split_point(curve, compiled(penalty), tree.low[j], tree.high[j], size)
        if shortfall > NO_SHORTFALL * true and tree.low[j] <= cut < tree.high[j] != EXCLUDED:
            score = fit.importance[j] * shortfall / curve.height
        elif fit.state.active > penalty.cap and not tree.counted[j] and tree.high[j] != EXCLUDED:
            score, cut = fit.importance[j], EXCLUDED
        else:
            continue
        if score > best_score:
            chosen, split, best_score = j, cut, score
    return chosen, split


@kernel
def _proved(relaxation: Relaxation, audit: Audit, estimate: float, needed: float, gaps: Gaps) -> float:
    """The farther the estimate lies above what is needed, the more of it a proof may give up."""
    constant, rough, audit.state.failed = relaxation.fit.state.constant, relaxation.fit.state.rough, False
    if estimate == FAILED or constant >= needed or estimate <= constant:
        return constant
    spare = (
        min(0.1 * abs(estimate - needed) / estimate, _MOST_ALLOWANCE) if estimate > needed or rough else 0.0
    )
    allowance, bound = max(0.1 * gaps.proved, spare), constant
    for _ in range(2):
        proved = prove(relaxation, audit, allowance)
        bound, audit.state.failed = max(bound, proved), proved == UNPROVED
        # Violations that were just too large to pay for directly may have cost far more as suspects.
        earlier, allowance = allowance, min(_NEARLY_ALL * (estimate - needed) / estimate, _MOST_ALLOWANCE)
        if bound >= needed or allowance <= earlier:
            break
    return bound


@kernel
def _dearest(penalty: Penalty) -> float:
    height = 0.0
    for j in range(len(penalty.least)):
        height = max(height, penalty.curves[curves.HEIGHT, j])
    return height


@entry
def search(
    tree: Tree,
    relaxation: Relaxation,
    audit: Audit,
    penalty: Penalty,
    decisions: Decisions,
    best: Incumbent,
    gaps: Gaps,
    work: float,
) -> float:
    """Go on until the tree is finished, stuck or out of levels, or `work` is spent. Returns the work done."""
    run, meter = tree.state, relaxation.fit.state
    started, meter.deadline = meter.work, meter.work + work
    if run.stage < RUNNING:
        begin(tree, relaxation, penalty, decisions, best)
    dearest, meter.tolerance = _dearest(penalty), 0.05 * gaps.sought
    while run.stage <= SETTLED and run.depth < len(tree.levels) and meter.work < meter.deadline:
        value, j, split = 0.0, NO_FEATURE, 0.0
        cutoff = min(best.score.objective, gaps.ceiling) * (1.0 - gaps.sought)
        if run.stage == SETTLED:
            run.stage, j, split = RUNNING, run.feature, run.split
        elif run.bound < cutoff:
            unchanged, exacting = meter.solved, run.exacting
            meter.hasty = (dearest > 0.0 or penalty.restricted) and not exacting
            meter.leeway = HUGE if run.depth < _REPORTED_DEPTH else dearest
            estimate = optimize(relaxation, HUGE if exacting else cutoff, True)
            run.saved &= unchanged
            if FAILED < estimate < cutoff and not (unchanged and run.depth > 0 and not decisions.state.open):
                incumbent.offer(best, penalty, relaxation, decisions)
            if estimate == UNFINISHED:
                break
            run.nodes, run.exacting = run.nodes + (not exacting), False
            goal = min(best.score.objective, gaps.ceiling)
            cutoff, needed = goal * (1.0 - gaps.sought), goal * (1.0 - gaps.proved)
            if estimate != FAILED and max(estimate, run.bound) < cutoff:
                j, split = _choose(tree, relaxation, penalty, decisions)
                if decisions.state.ruled and split == EXCLUDED and estimate < _FAR * cutoff:
                    run.width = meter.active
            by_dual = j != NO_FEATURE and may_fix_by_dual(tree, relaxation, penalty, j, cutoff - estimate)
            if (
                (j == NO_FEATURE and not (meter.rough and meter.solved))
                or (j != NO_FEATURE and run.depth < _REPORTED_DEPTH)
                or by_dual
                or (j != NO_FEATURE and fixable(tree, relaxation, penalty, decisions, j, cutoff - estimate))
            ):
                value = _proved(relaxation, audit, estimate, needed, gaps)
                run.bound = max(run.bound, value)
            by_dual = by_dual and meter.constant < value < cutoff
            if by_dual and fix_by_dual(tree, relaxation, audit, penalty, decisions, value, cutoff):
                continue
            if j == NO_FEATURE and run.bound < needed and (meter.rough or not meter.solved) and not exacting:
                run.exacting, meter.solved = True, False
                continue
            if j == NO_FEATURE and run.bound < needed:
                run.stage = STUCK
                extract(relaxation, best.trial_coef, best.trial_size, best.scratch)  # a start for them
                break
        if j != NO_FEATURE:
            branch(tree, relaxation, penalty, decisions, j, split, value, cutoff)
        else:
            run.saved &= run.depth > 0 and tree.levels[run.depth - 1].open
            close(tree, relaxation, penalty, decisions)
    return meter.work - started
