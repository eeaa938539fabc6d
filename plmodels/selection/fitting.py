"""`solve`, `path` and `subsets` for callers that run many fits: repeatable, and stopped by Ctrl-C."""

import math
import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from plmodels import api
from plmodels.aliases import FilePath
from plmodels.conflicts import OutOfTime
from plmodels.control import DEFAULT_GAP, Control
from plmodels.errors import SolverError
from plmodels.matrices import row_ranks
from plmodels.mip import Models
from plmodels.problem import Problem
from plmodels.solution import Candidate, Solution, relative_gap, verify

# The work that a fit needs to reach a good solution. However tight the budget, none gets less.
_LEAST_WORK, _WORK_PER_CELL = 0.02, 2e-7
_LEAST_SECONDS = 1.0  # under a user's model, which takes a while to build


def usable(solution: Solution) -> Solution:
    """The solution itself, if it has coefficients and the user did not interrupt it."""
    if solution.status == "interrupted":
        raise KeyboardInterrupt
    if solution.status == "infeasible":
        raise SolverError(" ".join(["The constraints admit no solution.", *solution.notes]))
    if not solution.found:
        lam, size = solution.problem.lam, solution.problem.max_features
        where = f"lambda = {lam}" if lam or size is None else f"size {size}"
        raise SolverError(f"No solution was found within the limit at {where}. Allow more time.")
    return solution


@dataclass(frozen=True)
class Fitter:
    """Fits under a limit on work. Without `seconds`, no answer depends on the machine's load."""

    solver: str = "auto"
    method: str = "exact"
    model: Models = None
    template: FilePath | None = None
    seconds: float | None = None  # for each fit

    @property
    def custom(self) -> bool:
        return bool(self.model or self.template)

    @property
    def route(self) -> dict[str, Any]:
        return {"solver": self.solver, "method": self.method, "model": self.model, "template": self.template}

    def deadline(self, fits: int) -> float:
        """When so many fits, begun now, must end."""
        return time.monotonic() + (self.seconds or math.inf) * fits

    def _options(self, problem: Problem, work: float, fits: int = 1) -> dict[str, Any]:
        work = max(work, _LEAST_WORK, _WORK_PER_CELL * problem.X.size * problem.scores)
        if self.custom:
            work = max(work, _LEAST_SECONDS)
        return {**self.route, "time_limit": self.seconds and self.seconds * fits, "work_limit": work * fits}

    def solve(self, problem: Problem, work: float, threads: int = 1) -> Solution:
        return usable(api.solve(problem, threads=threads, **self._options(problem, work)))

    def path(
        self, problem: Problem, lambdas: Iterable[float], work: float, gap: float = DEFAULT_GAP
    ) -> list[Solution]:
        """A fit that reaches only a wider `gap` than usual does not count as proved."""
        lambdas, found = list(lambdas), list[Solution]()
        deadline = self.deadline(len(lambdas))

        def note(solution: Solution) -> None:
            found.append(solution)
            if time.monotonic() > deadline:  # on a large table even a fit that is cut short takes a while
                raise OutOfTime

        try:
            found = api.path(
                problem, lambdas, threads=1, gap=gap, on_solution=note, **self._options(problem, work)
            )
        except OutOfTime:
            last, done = usable(found[-1]), {fit.problem.lam: fit for fit in found}
            held = Candidate(last.coef, last.intercept, -math.inf, "time_limit", last.solver, own=last.own)
            found = [done.get(lam) or verify(last.problem.at(lam), held, Control()) for lam in lambdas]
        solutions = map(usable, found)
        return [
            replace(fit, status="local") if fit.proved and fit.gap > DEFAULT_GAP else fit for fit in solutions
        ]

    def possible_sizes(self, problem: Problem, sizes: Iterable[int]) -> list[int]:
        """Those that a short search cannot rule out, in order."""
        solutions = api.subsets(problem, sizes, threads=1, **self._options(problem, 0.0))
        if any(solution.status == "interrupted" for solution in solutions):
            raise KeyboardInterrupt
        return [each.problem.max_features or 0 for each in solutions if each.status != "infeasible"]

    def subsets(self, problem: Problem, sizes: Sequence[int], work: float) -> list[Solution]:
        """The best model for each of some rising sizes, which pool their work.

        A size is a cap here, as it is for `solve`, so a fold whose rows or rules admit no model of that
        very size, or only worse ones than a smaller size has, still has a model to score.
        """
        fits: list[Solution] = []
        for fit in api.subsets(problem, sizes, threads=1, **self._options(problem, work, len(sizes))):
            beaten = fits and fit.proved and relative_gap(fit.objective, fits[-1].objective) > DEFAULT_GAP
            if beaten or fit.status == "infeasible":
                fit = self.solve(problem.replace(lam=0.0, max_features=fit.problem.max_features), work)
            fits.append(usable(fit))
        return fits


def merge_rows(problem: Problem) -> Problem:
    """The same problem with equal rows merged into one weighted row, in an order of their own.

    Where optima tie or a limit stops the search, the answer then depends on neither the order of the rows
    nor on whether a row was repeated or weighted.
    """
    sample = problem.sample
    cells = row_ranks(sample.X) if problem.sparse else sample.X
    table = np.ascontiguousarray(np.column_stack((sample.y, cells, sample.offset))) + 0.0
    rows_as_bytes = table.view(np.dtype((np.void, table.strides[0]))).ravel()
    _, first, group = np.unique(rows_as_bytes, return_index=True, return_inverse=True)
    kept = sample.rows[first]
    weight = np.bincount(group, problem.weight[sample.rows])
    return problem.replace(
        X=problem.X[kept], y=problem.y[kept], weight=weight, offset=problem.offset[kept], obs_names=()
    )
