"""The native engine. Importing this package is cheap: Numba loads when an engine is made."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from math import comb
from typing import Protocol

import numpy as np

from plmodels.control import Control
from plmodels.problem import Problem
from plmodels.solution import Candidate

_MOST_ATOMS = 2000


class Engine(Protocol):
    def solve(self, problem: Problem, control: Control) -> Candidate:
        """Solve the problem that the engine was made for, at this problem's λ."""


def _atom_count(problem: Problem) -> int:
    """How many ± pairs of corners the penalty's unit ball has."""
    classes = problem.scores
    rising = 1 if problem.penalty == "l1" else classes // 2
    return comb(classes, rising) * comb(classes - rising, rising) // 2


def _missing_feature(problem: Problem) -> str | None:
    if problem.budget is not None:
        return "the budget form"
    if problem.penalty == "piecewise":
        return "the piecewise penalty"
    if problem.multiclass and problem.bounded:
        return "coefficient bounds with three or more classes"
    if problem.penalty == "l2":
        capped = problem.max_features is not None and problem.loss != "squared"
        return f"max_features with the l2 penalty and the {problem.loss} loss" if capped else None
    if problem.ridge and problem.loss != "squared":
        return f"a ridge with the {problem.loss} loss"
    if problem.multiclass and _atom_count(problem) > _MOST_ATOMS:
        return "this many classes"
    return None


def refusal(problem: Problem, method: str) -> str | None:
    """Why the engine cannot take the problem, or None if it can."""
    if method == "lqa" and (problem.penalty != "scad" or problem.bounded or problem.max_features is not None):
        return "The lqa method is for the scad penalty, with no bounds or max_features. Try the local method."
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
    if not problem.bounded:
        return False
    lower, upper = problem.box
    forced = int(np.count_nonzero((lower > 0) | (upper < 0)))
    return bool((lower > upper).any()) or (problem.max_features is not None and forced > problem.max_features)


def engine(problem: Problem, method: str) -> Engine:
    """An engine for a problem that `refusal` lets through."""
    if _infeasible(problem):
        return _Infeasible()
    if problem.penalty == "l2" and (problem.loss != "squared" or (problem.convex and not problem.bounded)):
        from plmodels.native.ridge import Ridge

        return Ridge(problem)
    if method == "lqa":
        from plmodels.native.lqa import LocalQuadratic

        return LocalQuadratic(problem)
    from plmodels.native.exact import BranchAndBound

    if problem.penalty == "l2":  # λ is part of the Gram matrix, so nothing carries over
        return _Afresh(partial(BranchAndBound, prove=method == "exact"))
    return BranchAndBound(problem, prove=method == "exact")
