"""The native engine. Importing this package is cheap: Numba loads when an engine is made."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from math import comb
from typing import Protocol

import numpy as np

from plmodels.control import Control
from plmodels.losses import Kind
from plmodels.native.relaxations import REGISTRY
from plmodels.penalties.concave import Concave
from plmodels.problem import Problem
from plmodels.solution import Candidate

_MOST_ATOMS = 2000  # each is priced for every feature, so more would cost more than HiGHS does


class Engine(Protocol):
    def solve(self, problem: Problem, control: Control) -> Candidate:
        """Solve the problem that the engine was made for, at this problem's λ."""


def _atom_count(problem: Problem) -> int:
    """How many ± pairs of corners the penalty's unit ball has."""
    classes = problem.scores
    rising = 1 if problem.penalty_function.norm == 1 else classes // 2
    return comb(classes, rising) * comb(classes - rising, rising) // 2


def _searchable(problem: Problem) -> bool:
    """Whether the kernels can value the penalty, at any λ."""
    penalty = problem.at(1.0).penalty_function
    return penalty.concave and (isinstance(penalty, Concave) or getattr(penalty, "ramp", None) is not None)


def _missing_feature(problem: Problem) -> str | None:
    square, entry = problem.penalty_function.square, REGISTRY.get(problem.loss_function.kind)
    takes_ridge = entry is not None and entry.takes_ridge
    if problem.budget is not None:
        return "the budget form"
    if not square and not _searchable(problem):
        return f"the {problem.penalty} penalty"
    if problem.multiclass and problem.bounded:
        return "coefficient bounds with three or more classes"
    if square:
        what = "rules" if problem.ruled else "max_features"
        searched = not problem.convex and not takes_ridge
        return f"{what} with the {problem.penalty} penalty and the {problem.loss} loss" if searched else None
    if entry is None:
        return f"the {problem.loss} loss"
    if problem.ridge and not takes_ridge:
        return f"a ridge with the {problem.loss} loss"
    if problem.multiclass and _atom_count(problem) > _MOST_ATOMS:
        return "this many classes"
    return None


def refusal(problem: Problem, method: str) -> str | None:
    """Why the engine cannot take the problem, or None if it can."""
    free = not (problem.bounded or problem.multiclass or problem.ruled) and problem.max_features is None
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


def _infeasible(problem: Problem) -> bool:
    if problem.ruled and problem.rules.first is None:
        return True
    if not problem.bounded:
        return False
    lower, upper = problem.box
    forced = int(np.count_nonzero((lower > 0) | (upper < 0)))
    return bool((lower > upper).any()) or forced > problem.cap


def engine(problem: Problem, method: str) -> Engine:
    """An engine for a problem that `refusal` lets through."""
    if _infeasible(problem):
        return _Infeasible()
    square, squared = problem.penalty_function.square, problem.loss_function.kind is Kind.SQUARED
    if square and (not squared or (problem.convex and not problem.bounded)):
        from plmodels.native.ridge.engine import Ridge

        return Ridge(problem)
    if method == "lqa":
        from plmodels.native.lqa import LocalQuadratic

        return LocalQuadratic(problem)
    from plmodels.native.search.schedule import BranchAndBound

    if square:  # λ is part of the Gram matrix, so nothing carries over
        return _Afresh(partial(BranchAndBound, prove=method == "exact"))
    return BranchAndBound(problem, prove=method == "exact")
