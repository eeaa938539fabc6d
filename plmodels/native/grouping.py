"""What searches over subsets of one size need to know of a problem's groups."""

import numpy as np

from plmodels.aliases import Floats
from plmodels.problem import Problem
from plmodels.rules import Row


def leaders(problem: Problem) -> list[int]:
    """The first feature of each group."""
    return np.unique(problem.group_of, return_index=True)[1].tolist()


def at_least(leaders: list[int], size: int) -> Row:
    return Row(f"a size of {size}", leaders, [-1.0] * len(leaders), -size)


def strengths(problem: Problem, coef: Floats) -> Floats:
    """How far each group's coefficients move the scores."""
    return np.bincount(problem.group_of, np.abs(np.atleast_2d(coef)).max(axis=0) * problem.unit_scaling[1])
