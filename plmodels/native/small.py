"""Which problems may do without machine code. Python rounds differently, and rounding decides ties."""

import numpy as np

from plmodels.native.running.entries import compiler
from plmodels.problem import Problem

_MOST_CELLS, _MOST_TO_SEARCH = 50_000, 25  # cells and features: Python would seldom finish with more
_DEPENDENT = 1e-7  # a singular value, for columns of length one
_PARALLEL = 1e-11


def _may_tie(problem: Problem) -> bool:
    """Whether some columns can stand in for others, beyond what few rows force."""
    X = problem.densified().sample.X
    columns = (X - X.mean(axis=0))[:, np.ptp(X, axis=0) > 0]
    columns = columns / np.linalg.norm(columns, axis=0)
    rows, count = columns.shape
    if count < rows:
        return count > 1 and np.linalg.matrix_rank(columns, _DEPENDENT) < count
    marks = np.sort(np.abs(np.random.default_rng(0).normal(size=rows) @ columns))  # equal for parallel ones
    return bool((np.diff(marks) < _PARALLEL).any())


def compile_unless_small(problem: Problem) -> None:
    """Have the problem wait for machine code if it is large, or if Python might select other features."""
    rows, features = problem.sample.X.shape
    large = rows * features > _MOST_CELLS or (features > _MOST_TO_SEARCH and not problem.convex)
    if compiler.may_interpret and (large or _may_tie(problem)):
        compiler.may_interpret = False
