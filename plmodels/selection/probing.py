"""The solves of an exact path: to the gap that was asked for, and then to a finer one while that is cheap."""

import dataclasses

from plmodels.control import DEFAULT_GAP, Control
from plmodels.problem import Problem
from plmodels.routes import Route
from plmodels.solution import SMALLEST_GAP, Candidate, Solution, verify

# The work for a finer proof. A convex one takes a few pivots, unless it needs exact arithmetic.
_SEARCH_WORK, _CONVEX_WORK, _WORK_PER_CELL = 0.1, 0.002, 2e-8
_MISSES_A_DIGIT = 20  # finer proofs that run out of work before a digit is given up


class Prober:
    """`gap` is what every solve seeks, and `resolution` the finest that one may reach."""

    def __init__(self, route: Route, control: Control) -> None:
        self._route, self._misses = route, 0
        self._control = dataclasses.replace(control)  # with a clock of its own
        self.gap = self.resolution = max(control.gap, SMALLEST_GAP)

    def _refines(self, fit: Candidate) -> bool:
        """A user who loosens the gap wants speed. An outside solver would have to start afresh."""
        return self.gap <= DEFAULT_GAP and self._route.method == "exact" and fit.solver == "native"

    def solve(self, problem: Problem) -> tuple[Candidate, Solution]:
        self._control.restart()
        fit, solution = self._route.solve(problem, self._control)
        if self._refines(fit):
            self.resolution = SMALLEST_GAP
        return fit, solution

    def refined(self, fit: Candidate, solution: Solution) -> tuple[Candidate, Solution] | None:
        """Look inside the gap of the latest solve, where a short piece could hide. None if not worth it."""
        problem, gap = solution.problem, SMALLEST_GAP * 10 ** (self._misses // _MISSES_A_DIGIT)
        if not (self._refines(fit) and fit.stop == "finished" and solution.proved and solution.gap > gap):
            return None
        work = _CONVEX_WORK if problem.convex else _SEARCH_WORK
        work = max(work, _WORK_PER_CELL * problem.X.size * problem.scores)
        control = dataclasses.replace(self._control, gap=gap, work_limit=work, progress=None)
        finer, checked = self._route.solve(problem, control)
        self._misses += finer.stop != "finished"
        best = (finer if checked.objective < solution.objective else fit)._replace(
            bound=max(solution.bound, checked.bound),
            stop="interrupted" if finer.stop == "interrupted" else "finished",
        )
        return best, verify(problem, best, self._control)
