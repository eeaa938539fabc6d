"""One solve of an exact path: to the gap that was asked for, and then to the finest if that is cheap."""

import dataclasses

from plmodels.control import DEFAULT_GAP, Control
from plmodels.problem import Problem
from plmodels.routes import Route
from plmodels.solution import SMALLEST_GAP, Candidate, Solution

# A finer proof usually takes a few pivots. Where it needs exact arithmetic it could take minutes.
_REFINING_WORK, _MOST_MISSES = 0.1, 20


class Prober:
    """`gap` is what a solve is sure to seek, and `resolution` what it is likely to reach."""

    def __init__(self, route: Route, control: Control) -> None:
        self._route, self._misses = route, 0
        self._may_refine = control.gap <= DEFAULT_GAP and route.method == "exact"
        self.gap = self.resolution = max(control.gap, SMALLEST_GAP)
        self._control = dataclasses.replace(control)  # with a clock of its own

    def _refined(self, fit: Candidate, solution: Solution) -> tuple[Candidate, Solution]:
        work = min(self._control.work_limit or _REFINING_WORK, _REFINING_WORK)
        finest = dataclasses.replace(self._control, gap=SMALLEST_GAP, work_limit=work, progress=None)
        finer, checked = self._route.solve(solution.problem, finest)
        if finer.stop == "interrupted":
            return fit._replace(stop="interrupted"), solution
        self._misses += not checked.proved
        return (finer, checked) if checked.proved else (fit, solution)

    def solve(self, problem: Problem) -> tuple[Candidate, Solution]:
        self._control.restart()
        fit, solution = self._route.solve(problem, self._control)
        if not (self._may_refine and fit.solver == "native"):
            return fit, solution
        self.resolution = SMALLEST_GAP
        coarse = fit.stop == "finished" and solution.proved and solution.gap > SMALLEST_GAP
        return self._refined(fit, solution) if coarse and self._misses < _MOST_MISSES else (fit, solution)
