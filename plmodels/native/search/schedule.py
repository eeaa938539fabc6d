"""The schedule of one solve: a quick search, then heuristics, bound tightening and a search on two cores.

Every decision depends on counted work, never on the clock, so the same input gives the same answer on any
number of threads.
"""

from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from functools import cached_property, lru_cache

import numpy as np

from plmodels.control import DEFAULT_GAP, Control, Steps
from plmodels.losses import Kind
from plmodels.native.jit import HUGE, compiler
from plmodels.native.penalty import compiled
from plmodels.native.relaxations.state import WORK_PER_SECOND
from plmodels.native.search import clock, incumbent
from plmodels.native.search.branching import Gaps
from plmodels.native.search.clock import QUICK, SLICE
from plmodels.native.search.heuristics import KICKS, Heuristics
from plmodels.native.search.local import POOL
from plmodels.native.search.scaled import Scaled
from plmodels.native.search.team import Team
from plmodels.native.search.tightening import limit_by_penalty, tighten
from plmodels.native.units import Prepared, Units
from plmodels.problem import Problem
from plmodels.solution import SMALLEST_GAP, Candidate, Stop, first_members, fit_of

_FEW_FEATURES, _FEW_NODES = 25, 200  # such a tree costs less than the heuristics, however many rows
_ALONE = 0.005 * WORK_PER_SECOND  # before a second worker joins, which takes a fraction of that
_PASSES_ALONE = 400  # over the data: on large tables a second worker is dear to set up
_WITH_A_RIDGE = 4  # times that work goes to the search before any restarts of the local one
_LONGEST_ROUND = 20 * WORK_PER_SECOND  # of bound tightening: several must fit in the default time limit
_BEFORE_A_ROUND = 0.3  # of its cost goes to the search first, which may make it needless
# With many rows a round is dearer than its estimate, and the tree small: it first gets a node for each solve.
_MANY_ROWS, _SOLVES_A_FEATURE = 5000, 3
_EPOCH_SHARE = 0.05  # of the work so far: the most that an idle worker waits for a node
_HEURISTIC_SHARE = 0.15  # of the search's work, at first: a slight delay if the incumbent is optimal already
_FADING = 0.3  # the power of the incumbent's age by which that share falls
_HOPELESS_GAP, _HOPELESS_BOOST = 0.3, 4  # with many features such a gap seldom closes
_LONG = 0.5 * WORK_PER_SECOND  # past this, a search may well be stopped, and its bound matters
_SCOUTING_SHARE = 0.05  # the bound grows only as the logarithm of this
_OUTLIERS_SHARE = 10.0  # times the usual rows' loss: how much of an objective the gap is measured against
_FINEST_GAP = 1e-14  # a few dozen last digits

_shared_gaps = lru_cache(maxsize=4)(Gaps)  # so that a path packs them for the kernels once


class BranchAndBound:
    """Solves one problem at one λ after another; each solve starts from the one before."""

    def __init__(
        self,
        problem: Problem,
        prove: bool,
        units: Units | None = None,
        start: Candidate | None = None,
        prepared: Prepared | None = None,
    ) -> None:
        before, self.scaled = (
            compiler.seconds,
            Scaled(problem, prove, units, {} if prepared is None else prepared),
        )
        self._compiling = compiler.seconds - before  # a loss's or a penalty's own functions
        self.prove = prove or problem.convex
        self.team = Team(self.scaled)
        self.walked = False  # the incumbent comes from a local search already
        self.offer = self.team.main.offer
        self._start_from_nothing(problem)
        if start is not None and start.coef is not None:
            self.offer(fit_of(problem, start.coef, start.intercept, start.own))

    def _start_from_nothing(self, problem: Problem) -> None:
        """The feasible point nearest to zero, so that there is an answer however soon the solve stops."""
        units, v = self.scaled.units, self.team.best.trial_coef
        if problem.loss_function.labelled and problem.intercept and not problem.multiclass:
            kinked = problem.loss_function.kind is Kind.KINKED
            v[0, -1] = np.sign(problem.constant_score) if kinked else problem.constant_score
        incumbent.adopt(
            self.team.best, units, problem, fit_of(problem, *units.coefficients(v), first_members(problem))
        )

    @cached_property
    def heuristics(self) -> Heuristics:
        return Heuristics(self.scaled, self.team.best)

    def _hopeless(self) -> bool:
        """Work on the incumbent is then worth more than work on the proof."""
        many = len(self.scaled.penalty.least) > POOL
        return many and self.team.bound() < (1 - _HOPELESS_GAP) * self.team.goal

    def _strengthen(self, gaps: Gaps) -> Steps:
        team = self.team
        if (one_round := self.scaled.kind.tightening_work(team.main.relaxation)) < _LONGEST_ROUND:
            yield from team.search_alone(gaps, _BEFORE_A_ROUND * one_round)
            n, p = self.scaled.problem.sample.X.shape
            while n >= _MANY_ROWS and team.main.floating and team.nodes() < _SOLVES_A_FEATURE * p:
                yield team.main.search(gaps, min(SLICE, _BEFORE_A_ROUND * one_round))
            if not team.finished:
                yield from self.heuristics.kicks(2)
            if not team.finished and team.goal > 0:
                yield from tighten(
                    team, self.heuristics.relaxation, self.heuristics.walk.arena, gaps, one_round
                )

    def _search_together(self, gaps: Gaps, threads: int) -> Steps:
        team = self.team
        share = _HEURISTIC_SHARE * (_HOPELESS_BOOST if self._hopeless() else 1)
        team.add_helper()
        credit, spent, improved_at, scouting, scouted = 0.0, _ALONE, _ALONE, team.scout(), 0.0
        with ThreadPoolExecutor(1) if threads > 1 else nullcontext() as pool:
            while not team.finished:
                before = team.objective
                work = team.epoch(gaps, min(SLICE, _EPOCH_SHARE * spent), pool)
                spent += work
                credit += share * work * (improved_at / spent) ** _FADING
                yield work
                while credit > 0:
                    for work in self.heuristics.kicks(1):
                        credit -= work
                        yield work
                while (
                    scouted < _SCOUTING_SHARE * (spent - _LONG) and (step := next(scouting, None)) is not None
                ):
                    scouted += step
                    yield step
                if team.objective < before * (1 - DEFAULT_GAP):
                    improved_at = spent

    def _gaps(self, problem: Problem, control: Control) -> Gaps:
        gap = max(control.gap, SMALLEST_GAP)
        # An outlying response adds a huge constant to the objective, which must not blunt the search.
        sharpness = min(1.0, _OUTLIERS_SHARE * self.scaled.units.yardstick / problem.loss_scale)
        return _shared_gaps(max(0.5 * gap * sharpness, _FINEST_GAP), 0.9 * gap, self.team.cutoff)

    def _small_tree(self, problem: Problem, gaps: Gaps) -> Steps:
        team, few = self.team, len(problem.feature_names) <= _FEW_FEATURES
        while few and team.main.floating and team.nodes() < _FEW_NODES:
            yield team.main.search(gaps, SLICE)

    def _proof(self, problem: Problem, control: Control) -> Steps:
        team, main, gaps = self.team, self.team.main, self._gaps(problem, control)
        yield from team.search_alone(gaps, np.inf if problem.convex else QUICK)
        yield from self._small_tree(problem, gaps)
        if main.finished:
            return
        if not self.walked:
            yield from self.heuristics.first_walks()
        alone = max(_ALONE, _PASSES_ALONE * problem.X.size)
        if problem.ridge:  # its bounds lead the search to good solutions, and its first one says little
            yield from team.search_alone(gaps, _WITH_A_RIDGE * alone)
        yield from self.heuristics.kicks(KICKS if self._hopeless() else 0)
        if compiled(self.scaled.penalty):
            limit_by_penalty(team)
        yield from self._strengthen(gaps)
        yield from team.search_alone(gaps, alone)
        if not main.finished:
            yield from self.heuristics.from_lqa(problem)
            yield from self._search_together(gaps, control.threads)

    def _steps(self, problem: Problem, control: Control) -> Steps:
        if not self.prove:
            if not problem.penalty_function.holds_lambda:  # there the method is a published one
                yield from self._small_tree(problem, self._gaps(problem, control))
            if not self.team.main.finished:
                yield from self.heuristics.alone(problem)
            yield from self.team.main.polish(max(control.gap, SMALLEST_GAP))
            return
        yield from self._proof(problem, control)
        if (
            problem.penalty_function.curved
            and problem.loss_function.kind is not Kind.KINKED
            and self.team.nodes() > 1
        ):
            yield from self.heuristics.polish()  # here a point within the gap need not be stationary

    def begin(self, problem: Problem, control: Control) -> Steps:
        """Forget the last solve's tree. Returns the steps of this one."""
        self.scaled.set_lambda(problem)
        self.team.begin(min(control.cutoff / self.scaled.units.yardstick, HUGE))
        return self._steps(problem, control)

    def candidate(self, stop: Stop = "time_limit") -> Candidate:
        team, (_, bound, nodes) = self.team, self.team.figures()
        coef, intercept = incumbent.in_users_units(team.best, self.scaled.units)
        own = incumbent.held_in(team.best, self.scaled.problem, coef)
        return Candidate(coef, intercept, bound, stop, "native", nodes=nodes, caveats=team.caveats(), own=own)

    def solve(self, problem: Problem, control: Control) -> Candidate:
        control.started, self._compiling = control.started + self._compiling, 0.0
        stop = clock.run(self.begin(problem, control), control, self.team.figures, self.candidate)
        return self.candidate(stop if self.prove or stop == "interrupted" else "local")
