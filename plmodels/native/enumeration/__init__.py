"""The best subsets for squared loss, of many sizes in one tree, by updating the inner products themselves.

Importing this package does not load its kernels.
"""

import math

from plmodels.losses import Kind
from plmodels.problem import Problem

LARGEST_INVERSE = 600  # features: a larger one takes too long for one step, and its bounds are weak
_MOST_FEATURES = 8000  # their inner products take 500 MB
_MOST_CELLS = 1 << 27  # in the tables of one path through the tree
_FEW_FEATURES = 250  # up to here its bounds beat those of a price on the features
_FEW_SUBSETS = 2e10  # they take seconds, with no bound at all
_HOPELESS = 1e14


def takes(problem: Problem, size: int) -> bool:
    """Whether the enumeration can search subsets of this size, and could ever finish."""
    n, p = problem.sample.X.shape
    plain = problem.loss_function.kind is Kind.SQUARED and not problem.bounded and problem.group_count == p
    bounded = p <= LARGEST_INVERSE and (p < n or bool(problem.ridge))
    fits = p <= _MOST_FEATURES and (size - 2) * p * p <= _MOST_CELLS and size < n - 1
    return plain and fits and (bounded or math.comb(p, size) <= _HOPELESS)


def suits(problem: Problem, size: int) -> bool:
    """Whether it is also likely to be the quickest way."""
    n, p = problem.sample.X.shape
    few = p <= _FEW_FEATURES and (p < n or not problem.ridge)
    return takes(problem, size) and (
        few or math.comb(p, size) <= _FEW_SUBSETS or not (p < n or problem.ridge)
    )
