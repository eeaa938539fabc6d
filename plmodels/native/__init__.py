"""The native engine. Importing this package is cheap: the kernels load when an engine is made."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Protocol

import numpy as np

from plmodels import shape
from plmodels.control import Control
from plmodels.losses import Kind
from plmodels.native import enumeration
from plmodels.native.units import Prepared
from plmodels.penalties.concave import Concave
from plmodels.problem import Problem
from plmodels.solution import Candidate


class Engine(Protocol):
    def solve(self, problem: Problem, control: Control) -> Candidate:
        """Solve the problem that the engine was made for, at this problem's λ."""


def _searchable(problem: Problem) -> bool:
    """Whether the kernels can value the penalty, at any λ."""
    penalty = problem.at(1.0).penalty_function
    return penalty.concave and (isinstance(penalty, Concave) or getattr(penalty, "ramp", None) is not None)


def _missing_feature(problem: Problem) -> str | None:
    if problem.budget is not None:
        return "the budget form"
    if not problem.penalty_function.square and not _searchable(problem):
        return f"the {problem.penalty} penalty"
    if problem.multiclass and problem.bounded:
        return "coefficient bounds with three or more classes"
    return None


def refusal(problem: Problem, method: str) -> str | None:
    """Why the engine cannot take the problem, or None if it can."""
    free = not (problem.bounded or problem.multiclass or problem.ruled) and problem.max_features is None
    if method == "lqa" and problem.loss_function.kind is Kind.SMOOTH:
        return f"The lqa method does not take the {problem.loss} loss. Try the local method."
    if method == "lqa" and not (problem.penalty_function.curved and free):
        return (
            "The lqa method is for a curved penalty such as scad, with no bounds, rules or max_features. "
            "Try the local method."
        )
    if missing := _missing_feature(problem):
        who = "The native solver" if method == "exact" else f"The {method} method"
        return f"{who} does not handle {missing}. The exact method does, on highs, cbc, glpk or auto."
    return None


class _Infeasible:
    def solve(self, problem: Problem, control: Control) -> Candidate:
        return Candidate(None, 0.0, np.inf, "infeasible", "native")


@dataclass
class _Afresh:
    make: Callable[[Problem], Engine]

    def solve(self, problem: Problem, control: Control) -> Candidate:
        return self.make(problem).solve(problem, control)


class _AsRidge:
    def solve(self, problem: Problem, control: Control) -> Candidate:
        ridge = float(shape.square_prices(problem)[0])
        same = problem.replace(penalty="l1", lam=0.0, ridge=ridge)
        return engine(same, "exact").solve(same, control)


def _infeasible(problem: Problem) -> bool:
    if problem.ruled and problem.rules.first is None:
        return True
    if not problem.bounded:
        return False
    lower, upper = problem.box
    forced = int(np.count_nonzero((lower > 0) | (upper < 0)))
    return bool((lower > upper).any()) or forced > problem.cap


def _ridge_engine(problem: Problem) -> Engine | None:
    """For the l2 fits that Newton's method on all features does not suit."""
    from plmodels.native.ridge.reduction import is_wide

    kind = problem.loss_function.kind
    if kind is Kind.SQUARED and not problem.bounded:
        from plmodels.native.ridge.engine import Ridge

        return Ridge(problem)
    if kind is not Kind.SQUARED and is_wide(problem, int(np.count_nonzero(problem.penalty_factor))):
        from plmodels.native.ridge.wide import WideRidge

        return WideRidge(problem)
    return None


def engine(
    problem: Problem, method: str, start: Candidate | None = None, prepared: Prepared | None = None
) -> Engine:
    """An engine for a problem that `refusal` lets through. A search does no worse than a feasible `start`."""
    from plmodels.native.small import compile_unless_small

    compile_unless_small(problem)
    if _infeasible(problem):
        return _Infeasible()
    if problem.sparse:
        from plmodels.native.sparse import SparseEngine

        return SparseEngine(problem, method)
    square = problem.penalty_function.square
    if square and problem.convex and (special := _ridge_engine(problem)):
        return special
    if method == "lqa":
        from plmodels.native.lqa import LocalQuadratic

        return LocalQuadratic(problem)
    from plmodels.native.search.schedule import BranchAndBound

    capped, factors = problem.max_features is not None, problem.penalty_factor
    if square and capped and method == "exact" and factors.min() == factors.max():
        return _AsRidge()
    if square:  # λ is part of the Gram matrix, so nothing carries over
        return _Afresh(partial(BranchAndBound, prove=method == "exact"))
    counted = problem.penalty_function.jump and enumeration.takes(problem, len(factors))
    if method == "exact" and (capped or counted):
        from plmodels.native.search.counting import Counting

        return Counting(problem, start, {} if prepared is None else prepared)
    return BranchAndBound(problem, method == "exact", start=start, prepared=prepared)
