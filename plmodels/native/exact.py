"""The schedule of one solve: a quick search, then heuristics, bound tightening and a search on two cores.

Every decision depends on counted work, never on the clock, so the same input gives the same answer on any
number of threads. The clock only ends a solve.
"""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from functools import cached_property

import numpy as np

from plmodels.control import Control
from plmodels.native import incumbent, local, tree
from plmodels.native.jit import HUGE, compiler
from plmodels.native.linear import Linear
from plmodels.native.relaxation import new_relaxation
from plmodels.native.scaling import LinearData, Scaled
from plmodels.native.state import WORK_PER_SECOND
from plmodels.native.tighten import tighten
from plmodels.problem import Problem
from plmodels.solution import SMALLEST_GAP, Candidate, Stop

_SLICE = 0.01 * WORK_PER_SECOND  # between looks at the clock
_QUICK = 0.0005 * WORK_PER_SECOND
_ALONE = 0.02 * WORK_PER_SECOND  # before a second worker joins
_HEURISTIC_SHARE = 0.1
_LOCAL_KICKS = 10
_REPORT_SECONDS = 0.2

Steps = Iterator[float]  # the work of each step of a computation that can stop between any two


class _Worker:
    """One depth-first search, with a relaxation and an incumbent of its own."""

    def __init__(self, scaled: Scaled) -> None:
        self.penalty, data = scaled.penalty, scaled.data
        self.relaxation = new_relaxation(data)
        p, linear = len(self.penalty.least), isinstance(data, LinearData)
        scratch = self.relaxation.basis.table.shape[1]
        self.best = incumbent.new_incumbent(data.atoms.shape[1] if linear else 1, p, scratch)  # type: ignore[union-attr]
        self.tree = tree.new_tree(p)

    @property
    def finished(self) -> bool:
        return bool(self.tree.state["stage"] == tree.FINISHED)

    def search(self, gap: float, work: float) -> float:
        self.tree = tree.with_room(self.tree, self.tree.state["depth"])
        return tree.search(self.tree, self.relaxation, self.penalty, self.best, gap, work)


class BranchAndBound:
    """Solves one problem at one λ after another; each solve starts from the one before."""

    def __init__(self, problem: Problem, prove: bool) -> None:
        self.scaled = Scaled(problem)
        self.convex = problem.convex
        self.prove = prove or self.convex
        self.main = _Worker(self.scaled)
        self.best = self.main.best
        self.workers = [self.main]
        self.proved = 0.0  # a bound from before the current tree
        self.tightened = False

    @cached_property
    def _helper(self) -> _Worker:
        return _Worker(self.scaled)

    @cached_property
    def _walker(self) -> tuple[local.Walk, object]:
        return local.new_walk(len(self.scaled.penalty.least)), new_relaxation(self.scaled.data)

    def _walk(self, anchor: np.ndarray, moves: bool = True) -> Steps:
        walk, relaxation = self._walker
        walk.anchor[:], walk.state["stage"] = anchor, local.NEW
        while walk.state["stage"] != local.FINISHED:
            yield local.improve(walk, relaxation, self.scaled.penalty, self.best, moves, _SLICE)

    def _kicked(self, random: np.random.Generator) -> np.ndarray:
        """The incumbent's magnitudes with a few features swapped for others that the last walk liked."""
        anchor, (walk, _), penalty = self.best.size[:-1].copy(), self._walker, self.scaled.penalty
        used = ((anchor > 0) & (penalty.least == 0)).nonzero()[0]
        anchor[random.permutation(used)[: random.integers(1, 2 + len(used) // 2)]] = 0.0
        room = penalty.cap - np.count_nonzero(anchor)
        added = random.permutation(walk.pool[: walk.state["pooled"]])[: min(room, random.integers(1, 6))]
        anchor[added] = 2.0 * penalty.curves[4, added] + 1.0
        return anchor

    def _heuristics(self, kicks: int, random: np.random.Generator) -> Steps:
        for _ in range(kicks):
            yield from self._walk(self._kicked(random))

    def _first_walks(self) -> Steps:
        """From the best solution so far and, if that is not the empty model, from the empty model."""
        start = self.best.size[:-1].copy()
        yield from self._walk(self.scaled.penalty.least)
        if start.any():
            yield from self._walk(start)

    def _search_alone(self, gap: float, work: float) -> Steps:
        while work > 0 and not self.main.finished:
            done = self.main.search(gap, min(work, _SLICE))
            work -= done
            yield done

    def _tighten(self, lp: Linear, gap: float) -> Steps:
        """Rounds of bound tightening while they close the gap; if they do, start the tree afresh."""
        penalty, (walk, probe) = self.scaled.penalty, self._walker
        assert isinstance(probe, Linear)
        original, start = probe.reach.copy(), self._bound()
        ceiling = self.best.score["objective"]
        tilts = np.full(probe.reach.shape, 0.5 * np.sqrt(max(1.0 - start / ceiling, 1e-4)))
        root = start
        try:
            while True:
                before, feature = root, 0
                while feature < len(penalty.least):
                    root, feature, work = tighten(probe, penalty, ceiling, tilts, walk.arena, feature, _SLICE)
                    self.proved = max(self.proved, min(root, ceiling))
                    yield work
                if DEBUG:
                    print("tighten", start, root, ceiling, work / WORK_PER_SECOND)
                if root >= ceiling * (1 - gap) or root - before < 0.03 * (ceiling - before):
                    break
            if root - start > 0.15 * (ceiling - start):
                lp.reach[:], self.tightened = probe.reach, True
                self.proved = max(self.proved, self._bound())
                self.main.tree.state["stage"] = tree.NEW
        finally:
            probe.reach[:] = original

    def _search_together(self, gap: float, threads: int, random: np.random.Generator) -> Steps:
        main, helper = self.main, self._helper
        helper.tree.state["stage"], helper.tree.state["floor"], helper.tree.state["nodes"] = (
            tree.FINISHED,
            HUGE,
            0,
        )
        helper.best.score["objective"] = HUGE
        if isinstance(main.relaxation, Linear) and isinstance(helper.relaxation, Linear):
            helper.relaxation.reach[:] = main.relaxation.reach
        self.workers, credit, spent, improved_at = [main, helper], 0.0, _ALONE, _ALONE
        with ThreadPoolExecutor(1) if threads > 1 else nullcontext() as pool:
            while not (main.finished and helper.finished):
                before = self.best.score["objective"]
                incumbent.share(main.best, helper.best)
                for busy, idle in ((main, helper), (helper, main)):
                    if idle.finished and not busy.finished:
                        idle.tree = tree.hand_over(busy.tree, idle.tree)
                epoch = min(_SLICE, 0.05 * spent)
                beside = pool.submit(helper.search, gap, epoch) if pool else None
                work = main.search(gap, epoch) + (beside.result() if beside else helper.search(gap, epoch))
                incumbent.share(main.best, helper.best)
                spent += work
                # Heuristics get less of the work the longer the incumbent has stood.
                credit += _HEURISTIC_SHARE * work * (improved_at / spent) ** 0.5
                yield work
                while credit > 0:
                    for work in self._heuristics(1, random):
                        credit -= work
                        yield work
                if self.best.score["objective"] < before * (1 - 1e-6):
                    improved_at = spent

    def _steps(self, control: Control) -> Steps:
        gap, random = 0.5 * max(control.gap, SMALLEST_GAP), None
        if not self.prove:
            yield from self._first_walks()
            yield from self._heuristics(_LOCAL_KICKS, np.random.default_rng(0))
            return
        yield from self._search_alone(gap, np.inf if self.convex else _QUICK)
        if self.main.finished:
            return
        random = np.random.default_rng(0)
        yield from self._first_walks()
        lp = self.main.relaxation
        p, (rows, width) = len(self.scaled.penalty.least), lp.basis.table.shape
        round_of_tightening = 3.0 * p * min(p, rows) ** 2 * width
        if isinstance(lp, Linear) and len(lp.by_class) == 1 and round_of_tightening < 30 * WORK_PER_SECOND:
            yield from self._search_alone(gap, 0.5 * round_of_tightening)
            if not self.main.finished:
                yield from self._heuristics(3, random)
                yield from self._tighten(lp, gap)
        yield from self._search_alone(gap, _ALONE)
        if not self.main.finished:
            yield from self._search_together(gap, control.threads, random)

    def _bound(self) -> float:
        if not self.prove or self.main.tree.state["stage"] == tree.NEW:
            return self.proved
        lowest = min(tree.lower_bound(worker.tree) for worker in self.workers)
        return max(self.proved, min(lowest, self.best.score["objective"]))

    def _nodes(self) -> int:
        return sum(int(worker.tree.state["nodes"]) for worker in self.workers)

    def _run(self, control: Control) -> Stop:
        allowed = np.inf if control.work_limit is None else control.work_limit * WORK_PER_SECOND
        report_at, yardstick = _REPORT_SECONDS, self.scaled.units.yardstick
        compiling = compiler.seconds
        try:
            for work in self._steps(control):
                control.started += (
                    compiler.seconds - compiling
                )  # the one-off compilation is not the solve's time
                compiling = compiler.seconds
                allowed -= work
                found = self.best.score["objective"] < HUGE
                if found and (allowed <= 0 or control.remaining == 0):
                    return "time_limit" if self.prove else "local"
                if control.progress and control.elapsed >= report_at:
                    report_at = control.elapsed + _REPORT_SECONDS
                    objective = self.best.score["objective"] * yardstick if found else np.inf
                    control.report(objective, self._bound() * yardstick, self._nodes())
        except KeyboardInterrupt:
            return "interrupted"
        return "finished" if self.prove else "local"

    def solve(self, problem: Problem, control: Control) -> Candidate:
        scaled, lp = self.scaled, self.main.relaxation
        scaled.set_lambda(problem)
        if self.tightened and isinstance(lp, Linear):
            lp.reach[:], self.tightened = (lp.data.upper, -lp.data.lower), False
        self.workers, self.proved = [self.main], 0.0
        self.main.tree.state["stage"], self.main.tree.state["nodes"] = tree.NEW, 0
        stop = self._run(control)
        if self.best.score["loss"] >= HUGE:
            return Candidate(None, 0.0, 0.0, stop, "native")
        w, b = scaled.units.coefficients(self.best.coef)
        return Candidate(w, b, self._bound() * scaled.units.yardstick, stop, "native", None, self._nodes())


DEBUG = False
