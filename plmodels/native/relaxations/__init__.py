"""The relaxations, a folder each, and which one a problem gets. Importing this does not load Numba."""

from importlib import import_module
from math import comb
from typing import TYPE_CHECKING, Any

from plmodels.losses import Kind
from plmodels.problem import Problem

if TYPE_CHECKING:
    from plmodels.native.relaxations.interface import Package

_MOST_CORNERS = 2000  # the linear relaxation prices each for every feature
# With so many classes and (class, row) pairs, thousands of pairs tie at their kinks. Pivots sort them out
# one by one, and Newton's method all at once.
_MANY_CLASSES, _MANY_CASES = 4, 10_000


def folder_for(problem: Problem) -> str:
    kind, penalty = problem.loss_function.kind, problem.penalty_function
    if kind is Kind.SQUARED:
        return "quadratic"
    straight = kind is Kind.KINKED and not problem.ridge and penalty.norm != 2
    crowded = problem.scores >= _MANY_CLASSES and problem.scores * len(problem.sample.y) >= _MANY_CASES
    return "linear" if straight and not crowded and _corners(problem) <= _MOST_CORNERS else "newton"


def _corners(problem: Problem) -> int:
    """How many ± pairs of them the penalty's unit ball has."""
    classes = problem.scores
    rising = 1 if problem.penalty_function.norm == 1 else classes // 2
    return comb(classes, rising) * comb(classes - rising, rising) // 2


def load(problem: Problem) -> Package:
    package: Any = import_module(f"{__name__}.{folder_for(problem)}")
    return package
