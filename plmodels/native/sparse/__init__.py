"""The engine for sparse tables. What it cannot keep sparse goes to the dense one."""

import contextlib
import math
from functools import cached_property
from typing import Any

from plmodels import shape
from plmodels.control import Control
from plmodels.errors import InputError
from plmodels.native import supervisor
from plmodels.problem import Problem
from plmodels.solution import Candidate


def _convex(problem: Problem) -> bool:
    """Whether every feature pays a straight or a square price, and no more."""
    penalty = problem.penalty_function
    if problem.max_features is not None or (problem.lam and not penalty.convex):
        return False
    if problem.multiclass and problem.lam and penalty.norm == math.inf:
        return False
    return bool((shape.straight_prices(problem) + shape.square_prices(problem)).all())


class SparseEngine:
    def __init__(self, problem: Problem, method: str) -> None:
        self._problem, self._method = problem, method
        self._latest: Candidate | None = None

    @cached_property
    def _descent(self) -> Any:
        from plmodels.native.sparse.newton import ProximalNewton

        return ProximalNewton(self._problem)

    @cached_property
    def _dense(self) -> Any:
        return supervisor.engine(self._problem.densified(), self._method)

    def solve(self, problem: Problem, control: Control) -> Candidate:
        free = not (problem.ruled or problem.bounded)
        if free and self._method != "lqa" and _convex(problem):
            candidate = self._descent.solve(problem, control)
            if candidate.stop == "local":  # floating point fell short of a proof
                with contextlib.suppress(InputError):  # the table may be too large for another try
                    candidate = self._dense.solve(problem.densified(), control)
        elif free and self._method == "local" and not problem.penalty_function.square:
            from plmodels.native.sparse.local import LocalSearch

            candidate = LocalSearch(problem, control).solve(self._latest)
        else:
            candidate = self._dense.solve(problem.densified(), control)
        self._latest = candidate
        return candidate
