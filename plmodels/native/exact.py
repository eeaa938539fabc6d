"""The schedule of one solve: a quick search, then heuristics, bound tightening and a search on two cores.

Every decision depends on counted work, never on the clock, so the same input gives the same answer on any
number of threads. The clock only ends a solve.
"""

from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, nullcontext
from functools import cached_property

import numpy as np

from plmodels.control import Control, Steps
from plmodels.native import incumbent, tree
from plmodels.native.gram import for_another_thread
from plmodels.native.heuristics import KICKS, SLICE, Heuristics
from plmodels.native.jit import HUGE, compiler
from plmodels.native.linear import Linear, forget_reach
from plmodels.native.local import POOL
from plmodels.native.scaling import QuadraticData, Scaled
from plmodels.native.state import WORK_PER_SECOND
from plmodels.native.tighten import tighten
from plmodels.native.tree import Gaps
from plmodels.native.worker import Worker
from plmodels.problem import Problem
from plmodels.solution import SMALLEST_GAP, Candidate, Stop, fit_of

_QUICK = 0.002 * WORK_PER_SECOND  # before any heuristic: most small problems are proved within it
_FEW_FEATURES, _FEW_NODES = 25, 200  # such a tree costs less than the heuristics, however many rows
_ALONE = 0.005 * WORK_PER_SECOND  # before a second worker joins
_PASSES_ALONE = 400  # over the data: on large tables a second worker is dear to set up
_LONGEST_ROUND = 20 * WORK_PER_SECOND  # of bound tightening
_WORTH_A_ROUND = 0.2  # the share of the gap that it must close
_HEURISTIC_SHARE = 0.15
_LONG = 0.5 * WORK_PER_SECOND  # past this, a search may well be stopped, and its bound matters
_SCOUTING_SHARE = 0.05
_OUTLIERS_SHARE = 10.0  # times the usual rows' loss: how much of an objective the gap is measured against
_FINEST_GAP = 1e-14


def _off_the_clock(steps: Steps, control: Control) -> Steps:
    """Compiling is a one-off, and not the solve's time."""
    compiling = compiler.seconds
    with closing(steps):
        for work in steps:
            control.started += compiler.seconds - compiling
            compiling = compiler.seconds
            yield work


class BranchAndBound:
    """Solves one problem at one λ after another; each solve starts from the one before."""

    def __init__(self, problem: Problem, prove: bool) -> None:
        self.scaled = Scaled(problem, prove)
        self.prove = prove or problem.convex
        self.main = Worker(self.scaled, self.scaled.data)
        self.best = self.main.best
        self.workers = [self.main]
        self.proved = 0.0  # a bound from before the current tree
        self.tightened = False
        self._start_from_nothing(problem)

    def _start_from_nothing(self, problem: Problem) -> None:
        """The feasible point nearest to zero, so that there is an answer however soon the solve stops."""
        units, v = self.scaled.units, self.best.trial_coef
        if problem.loss == "hinge" and problem.intercept and not problem.multiclass:
            v[0, -1] = np.sign(problem.sample.share @ problem.sample.y)
        incumbent.adopt(self.best, units, problem, fit_of(problem, *units.coefficients(v)))

    @cached_property
    def _helper(self) -> Worker:
        data = self.scaled.data
        if isinstance(data, QuadraticData):
            data = data._replace(gram=for_another_thread(data.gram))
        return Worker(self.scaled, data)

    @cached_property
    def _heuristics(self) -> Heuristics:
        return Heuristics(self.scaled, self.best)

    def _hopeless(self) -> bool:
        """Many features and a wide gap: work on the incumbent is then worth more than work on the proof."""
        return len(self.scaled.penalty.least) > POOL and self._bound() < 0.7 * self.best.score["objective"]

    def _search_alone(self, gaps: Gaps, work: float) -> Steps:
        while work > 0 and not self.main.finished:
            done = self.main.search(gaps, min(work, SLICE))
            work -= done
            yield done

    def _tighten(self, lp: Linear, gaps: Gaps, one_round: float) -> Steps:
        """Rounds of bound tightening while they close the gap. If they do, the tree starts again."""
        penalty, probe, arena = self.scaled.penalty, self._heuristics.relaxation, self._heuristics.walk.arena
        assert isinstance(probe, Linear)
        audit = self.main.audit
        p, ceiling, piece = len(penalty.least), self.best.score["objective"], min(SLICE, 0.05 * one_round)
        tilts, feature = np.empty((2, p)), 0
        start = before = root = tighten(probe, audit, penalty, ceiling, tilts, arena, p, piece)[0]
        tilts[:] = 0.5 * np.sqrt(np.clip(1.0 - start / ceiling, 1e-4, 1.0))
        try:
            while 0 <= root < ceiling * (1 - gaps.sought):
                root, feature, work = tighten(probe, audit, penalty, ceiling, tilts, arena, feature, piece)
                self.proved = max(self.proved, min(root, ceiling))
                yield work
                promise = (root - before) / (ceiling - before) * p / feature
                if feature == p and promise >= _WORTH_A_ROUND:
                    before, feature = root, 0
                elif feature == p or (feature >= max(4, p / 8) and promise < _WORTH_A_ROUND / 2):
                    break
            if root - start > _WORTH_A_ROUND * (ceiling - start):
                lp.reach[:], self.tightened, self.proved = probe.reach, True, self._bound()
                self.main.tree.state["stage"] = tree.NEW
        finally:
            forget_reach(probe)

    def _strengthen(self, gaps: Gaps) -> Steps:
        """Search for a fair share of what a round of tightening would cost, and only then try one."""
        lp, p = self.main.relaxation, len(self.scaled.penalty.least)
        slots, width = lp.basis.table.shape
        one_round = 3.0 * p * min(p, slots) ** 2 * width
        if isinstance(lp, Linear) and len(self.best.coef) == 1 and one_round < _LONGEST_ROUND:
            yield from self._search_alone(gaps, 0.3 * one_round)
            if not self.main.finished:
                yield from self._heuristics.kicks(2)
            if not self.main.finished and self.best.score["objective"] > 0:
                yield from self._tighten(lp, gaps, one_round)

    def _epoch(self, gaps: Gaps, work: float, pool: ThreadPoolExecutor | None) -> float:
        """Both workers search for the same work; between epochs they trade incumbents and open nodes."""
        main, helper = self.workers
        incumbent.share(main.best, helper.best)
        for busy, idle in ((main, helper), (helper, main)):
            if idle.finished and not busy.finished:
                idle.tree = tree.hand_over(busy.tree, idle.tree)
        beside = pool.submit(helper.search, gaps, work) if pool else None
        done = main.search(gaps, work) + (beside.result() if beside else helper.search(gaps, work))
        incumbent.share(main.best, helper.best)
        return done

    def _raise_bound(self) -> Steps:
        """Prove ever smaller gaps in another tree: a depth-first bound hardly moves until the end."""
        scout = Worker(self.scaled, self.scaled.data, settles=False)
        scout.take_reach(self.main)
        scout.best = self.best
        reached = True
        while reached and (ceiling := float(self.best.score["objective"])) > 0:
            gap = 0.9 * (1.0 - self._bound() / ceiling)
            scout.tree.state["stage"] = tree.NEW
            while not scout.finished:
                yield scout.search(Gaps(gap, gap), SLICE)
            bound, ceiling = tree.lower_bound(scout.tree), self.best.score["objective"]
            self.proved = max(self.proved, min(bound, ceiling))
            reached = bound >= ceiling * (1 - gap)  # otherwise it met a node that needs exact arithmetic

    def _search_together(self, gaps: Gaps, threads: int) -> Steps:
        main, helper = self.main, self._helper
        helper.tree.state["stage"], helper.tree.state["floor"] = tree.FINISHED, HUGE
        helper.tree.state["nodes"], helper.best.score["objective"] = 0, HUGE
        helper.take_reach(main)
        helper.caveat = None
        share = _HEURISTIC_SHARE * (4 if self._hopeless() else 1)
        self.workers, credit, spent, improved_at = [main, helper], 0.0, _ALONE, _ALONE
        scouting, scouted = self._raise_bound(), 0.0
        with ThreadPoolExecutor(1) if threads > 1 else nullcontext() as pool:
            while not (main.finished and helper.finished):
                before = self.best.score["objective"]
                work = self._epoch(gaps, min(SLICE, 0.05 * spent), pool)
                spent += work
                # Heuristics get less of the work the longer the incumbent has stood.
                credit += share * work * (improved_at / spent) ** 0.3
                yield work
                while credit > 0:
                    for work in self._heuristics.kicks(1):
                        credit -= work
                        yield work
                while scouted < _SCOUTING_SHARE * (spent - _LONG):
                    work = next(scouting, spent)
                    scouted += work
                    yield work
                if self.best.score["objective"] < before * (1 - 1e-6):
                    improved_at = spent

    def _proof(self, problem: Problem, control: Control) -> Steps:
        gap = max(control.gap, SMALLEST_GAP)
        # An outlying response adds a huge constant to the objective, which must not blunt the search.
        sharpness = min(1.0, _OUTLIERS_SHARE * self.scaled.units.yardstick / problem.loss_scale)
        gaps = Gaps(max(0.5 * gap * sharpness, _FINEST_GAP), 0.9 * gap)
        yield from self._search_alone(gaps, np.inf if problem.convex else _QUICK)
        p = len(problem.feature_names)
        while p <= _FEW_FEATURES and self.main.floating and self._nodes() < _FEW_NODES:
            yield self.main.search(gaps, SLICE)
        if self.main.finished:
            return
        yield from self._heuristics.first_walks()
        yield from self._heuristics.kicks(KICKS if self._hopeless() else 0)
        yield from self._strengthen(gaps)
        yield from self._search_alone(gaps, max(_ALONE, _PASSES_ALONE * problem.X.size))
        if not self.main.finished:
            yield from self._heuristics.from_lqa(problem)
            yield from self._search_together(gaps, control.threads)

    def _steps(self, problem: Problem, control: Control) -> Steps:
        if not self.prove:
            yield from self._heuristics.alone(problem)
            yield from self.main.polish(max(control.gap, SMALLEST_GAP))
            return
        yield from self._proof(problem, control)
        if problem.penalty == "scad" and problem.loss == "squared" and self._nodes() > 1:
            yield from self._heuristics.polish()  # here a point within the gap need not be stationary

    def _bound(self) -> float:
        if self.main.tree.state["stage"] == tree.NEW:
            return self.proved
        lowest = min([tree.lower_bound(worker.tree) for worker in self.workers])
        return max(self.proved, min(lowest, self.best.score["objective"]))

    def _nodes(self) -> int:
        return int(sum([worker.tree.state["nodes"] for worker in self.workers]))

    def _figures(self) -> tuple[float, float, int]:
        yardstick = self.scaled.units.yardstick
        return self.best.score["objective"] * yardstick, self._bound() * yardstick, self._nodes()

    def solve(self, problem: Problem, control: Control) -> Candidate:
        units, lp = self.scaled.units, self.main.relaxation
        self.scaled.set_lambda(problem)
        if self.tightened and isinstance(lp, Linear):
            forget_reach(lp)
        self.workers, self.proved, self.tightened = [self.main], 0.0, False
        self.main.tree.state["stage"], self.main.tree.state["nodes"] = tree.NEW, 0
        self.main.caveat = None
        stop: Stop = control.run(
            _off_the_clock(self._steps(problem, control), control), self._figures, WORK_PER_SECOND
        )
        stop = stop if self.prove or stop == "interrupted" else "local"
        caveats = sorted([worker.caveat for worker in self.workers if worker.caveat])
        _, bound, nodes = self._figures()
        return Candidate(
            *incumbent.in_users_units(self.best, units),
            bound,
            stop,
            "native",
            None,
            nodes,
            False,
            (),
            tuple([text for _, text in caveats[:1]]),
        )
