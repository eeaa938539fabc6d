"""The schedule of one solve: a quick search, then heuristics, bound tightening and a search on two cores.

Every decision depends on counted work, never on the clock, so the same input gives the same answer on any
number of threads. The clock only ends a solve.
"""

from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from functools import cached_property

import numpy as np

from plmodels.control import Control
from plmodels.native import incumbent, tree
from plmodels.native.gram import for_another_thread
from plmodels.native.heuristics import KICKS, SLICE, Heuristics, Steps
from plmodels.native.jit import HUGE, compiler
from plmodels.native.linear import Linear, forget_reach
from plmodels.native.local import POOL
from plmodels.native.relaxation import new_relaxation
from plmodels.native.scaling import LinearData, Penalty, QuadraticData, Scaled
from plmodels.native.state import WORK_PER_SECOND
from plmodels.native.tighten import tighten
from plmodels.problem import Problem
from plmodels.solution import SMALLEST_GAP, Candidate, Stop, to_user_units

_QUICK = 0.002 * WORK_PER_SECOND  # before any heuristic: most small problems are proved within it
_FEW_FEATURES, _FEW_NODES = 25, 200  # such a tree costs less than the heuristics, however many rows
_ALONE = 0.005 * WORK_PER_SECOND  # before a second worker joins
_PASSES_ALONE = 400  # over the data: on large tables a second worker is dear to set up
_LONGEST_ROUND = 20 * WORK_PER_SECOND  # of bound tightening
_WORTH_A_ROUND = 0.2  # the share of the gap that it must close
_HEURISTIC_SHARE = 0.15
_LONG = 0.5 * WORK_PER_SECOND  # past this, a search may well be stopped, and its bound matters
_SCOUTING_SHARE = 0.05
_REPORT_SECONDS = 0.2


class _Worker:
    """One depth-first search, with a relaxation and an incumbent of its own."""

    def __init__(self, data: LinearData | QuadraticData, penalty: Penalty, scores: int) -> None:
        self.penalty, self.relaxation = penalty, new_relaxation(data)
        self.best = incumbent.new_incumbent(scores, len(penalty.least), self.relaxation.basis.table.shape[1])
        self.tree = tree.new_tree(len(penalty.least))

    @property
    def finished(self) -> bool:
        return bool(self.tree.state["stage"] == tree.FINISHED)

    def take_reach(self, other: "_Worker") -> None:
        if isinstance(self.relaxation, Linear) and isinstance(other.relaxation, Linear):
            self.relaxation.reach[:] = other.relaxation.reach

    def search(self, gap: float, work: float) -> float:
        self.tree = tree.with_room(self.tree, self.tree.state["depth"])
        return tree.search(self.tree, self.relaxation, self.penalty, self.best, gap, work)


class BranchAndBound:
    """Solves one problem at one λ after another; each solve starts from the one before."""

    def __init__(self, problem: Problem, prove: bool) -> None:
        self.scaled = Scaled(problem, prove)
        self.prove = prove or problem.convex
        self.main = _Worker(self.scaled.data, self.scaled.penalty, problem.scores)
        self.best = self.main.best
        self.workers = [self.main]
        self.proved = 0.0  # a bound from before the current tree
        self.tightened = False
        self._start_from_nothing(problem)

    def _start_from_nothing(self, problem: Problem) -> None:
        """The feasible point nearest to zero, so that there is an answer however soon the solve stops."""
        units, best = self.scaled.units, self.best
        if problem.bounded:
            best.coef[0, :-1] = np.clip(0.0, *problem.box) / units.unit
            best.size[:] = np.abs(best.coef[0])
        if problem.loss == "hinge" and problem.intercept and not problem.multiclass:
            best.coef[0, -1] = np.sign(problem.sample.share @ problem.sample.y)
        loss = problem.evaluate(*to_user_units(problem, *units.coefficients(best.coef)))[1]
        best.score["loss"] = loss / units.yardstick + units.ridge(problem) @ best.size[:-1] ** 2

    @cached_property
    def _helper(self) -> _Worker:
        data = self.scaled.data
        if isinstance(data, QuadraticData):
            data = data._replace(gram=for_another_thread(data.gram))
        return _Worker(data, self.scaled.penalty, len(self.best.coef))

    @cached_property
    def _heuristics(self) -> Heuristics:
        return Heuristics(self.scaled, self.best)

    def _hopeless(self) -> bool:
        """Many features and a wide gap: work on the incumbent is then worth more than work on the proof."""
        return len(self.scaled.penalty.least) > POOL and self._bound() < 0.7 * self.best.score["objective"]

    def _search_alone(self, gap: float, work: float) -> Steps:
        while work > 0 and not self.main.finished:
            done = self.main.search(gap, min(work, SLICE))
            work -= done
            yield done

    def _tighten(self, lp: Linear, gap: float, one_round: float) -> Steps:
        """Rounds of bound tightening while they close the gap. If they do, the tree starts again."""
        penalty, probe, arena = self.scaled.penalty, self._heuristics.relaxation, self._heuristics.walk.arena
        assert isinstance(probe, Linear)
        p, ceiling, piece = len(penalty.least), self.best.score["objective"], min(SLICE, 0.05 * one_round)
        tilts, feature = np.empty((2, p)), 0
        start = before = root = tighten(probe, penalty, ceiling, tilts, arena, p, piece)[0]
        tilts[:] = 0.5 * np.sqrt(np.clip(1.0 - start / ceiling, 1e-4, 1.0))
        try:
            while 0 <= root < ceiling * (1 - gap):
                root, feature, work = tighten(probe, penalty, ceiling, tilts, arena, feature, piece)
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

    def _strengthen(self, gap: float) -> Steps:
        """Search for a fair share of what a round of tightening would cost, and only then try one."""
        lp, p = self.main.relaxation, len(self.scaled.penalty.least)
        slots, width = lp.basis.table.shape
        one_round = 3.0 * p * min(p, slots) ** 2 * width
        if isinstance(lp, Linear) and len(self.best.coef) == 1 and one_round < _LONGEST_ROUND:
            yield from self._search_alone(gap, 0.3 * one_round)
            if not self.main.finished:
                yield from self._heuristics.kicks(2)
                yield from self._tighten(lp, gap, one_round)

    def _epoch(self, gap: float, work: float, pool: ThreadPoolExecutor | None) -> float:
        """Both workers search for the same work; between epochs they trade incumbents and open nodes."""
        main, helper = self.workers
        incumbent.share(main.best, helper.best)
        for busy, idle in ((main, helper), (helper, main)):
            if idle.finished and not busy.finished:
                idle.tree = tree.hand_over(busy.tree, idle.tree)
        beside = pool.submit(helper.search, gap, work) if pool else None
        done = main.search(gap, work) + (beside.result() if beside else helper.search(gap, work))
        incumbent.share(main.best, helper.best)
        return done

    def _raise_bound(self) -> Steps:
        """Prove ever smaller gaps in another tree: a depth-first bound hardly moves until the end."""
        scout = _Worker(self.scaled.data, self.scaled.penalty, len(self.best.coef))
        scout.take_reach(self.main)
        scout.best = self.best
        while True:
            gap = 0.9 * (1.0 - self._bound() / self.best.score["objective"])
            scout.tree.state["stage"] = tree.NEW
            while not scout.finished:
                yield scout.search(gap, SLICE)
            self.proved = max(self.proved, min(tree.lower_bound(scout.tree), self.best.score["objective"]))

    def _search_together(self, gap: float, threads: int) -> Steps:
        main, helper = self.main, self._helper
        helper.tree.state["stage"], helper.tree.state["floor"] = tree.FINISHED, HUGE
        helper.tree.state["nodes"], helper.best.score["objective"] = 0, HUGE
        helper.take_reach(main)
        share = _HEURISTIC_SHARE * (4 if self._hopeless() else 1)
        self.workers, credit, spent, improved_at = [main, helper], 0.0, _ALONE, _ALONE
        scouting, scouted = self._raise_bound(), 0.0
        with ThreadPoolExecutor(1) if threads > 1 else nullcontext() as pool:
            while not (main.finished and helper.finished):
                before = self.best.score["objective"]
                work = self._epoch(gap, min(SLICE, 0.05 * spent), pool)
                spent += work
                # Heuristics get less of the work the longer the incumbent has stood.
                credit += share * work * (improved_at / spent) ** 0.3
                yield work
                while credit > 0:
                    for work in self._heuristics.kicks(1):
                        credit -= work
                        yield work
                while scouted < _SCOUTING_SHARE * (spent - _LONG):
                    work = next(scouting)
                    scouted += work
                    yield work
                if self.best.score["objective"] < before * (1 - 1e-6):
                    improved_at = spent

    def _proof(self, problem: Problem, control: Control) -> Steps:
        gap = 0.5 * max(control.gap, SMALLEST_GAP)  # the other half is left for rounding
        yield from self._search_alone(gap, np.inf if problem.convex else _QUICK)
        p = len(problem.feature_names)
        while p <= _FEW_FEATURES and not self.main.finished and self._nodes() < _FEW_NODES:
            yield self.main.search(gap, SLICE)
        if self.main.finished:
            return
        yield from self._heuristics.first_walks()
        yield from self._heuristics.kicks(KICKS if self._hopeless() else 0)
        yield from self._strengthen(gap)
        yield from self._search_alone(gap, max(_ALONE, _PASSES_ALONE * problem.X.size))
        if not self.main.finished:
            yield from self._heuristics.from_lqa(problem)
            yield from self._search_together(gap, control.threads)

    def _steps(self, problem: Problem, control: Control) -> Steps:
        if not self.prove:
            yield from self._heuristics.alone(problem)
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

    def _run(self, steps: Steps, control: Control) -> Stop:
        allowed = np.inf if control.work_limit is None else control.work_limit * WORK_PER_SECOND
        report_at, yardstick, compiling = _REPORT_SECONDS, self.scaled.units.yardstick, compiler.seconds
        try:
            for work in steps:
                control.started += compiler.seconds - compiling  # a one-off that is not the solve's time
                compiling = compiler.seconds
                allowed -= work
                if allowed <= 0 or control.remaining == 0:
                    return "time_limit" if self.prove else "local"
                if control.progress and control.elapsed >= report_at:
                    report_at = control.elapsed + _REPORT_SECONDS
                    control.report(
                        self.best.score["objective"] * yardstick, self._bound() * yardstick, self._nodes()
                    )
        except KeyboardInterrupt:
            return "interrupted"
        finally:
            steps.close()
        return "finished" if self.prove else "local"

    def solve(self, problem: Problem, control: Control) -> Candidate:
        units, lp = self.scaled.units, self.main.relaxation
        self.scaled.set_lambda(problem)
        if self.tightened and isinstance(lp, Linear):
            forget_reach(lp)
        self.workers, self.proved, self.tightened = [self.main], 0.0, False
        self.main.tree.state["stage"], self.main.tree.state["nodes"] = tree.NEW, 0
        stop = self._run(self._steps(problem, control), control)
        w, b = units.coefficients(self.best.coef)
        return Candidate(w, b, self._bound() * units.yardstick, stop, "native", None, self._nodes())
