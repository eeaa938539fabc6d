"""A rough fit in a moment, from a few rows and columns, for a solve that ends before it has a better one."""

import numpy as np

from plmodels import native
from plmodels.aliases import Floats
from plmodels.control import Control
from plmodels.errors import InputError
from plmodels.problem import Problem
from plmodels.solution import Fit, fit_of, least_fit

_MOST_CASES, _FEWEST_ROWS, _MOST_CELLS = 4000, 200, 5_000_000
_MOST_COLUMNS = 40


def _promise(problem: Problem, rows: np.ndarray) -> Floats:
    """How much of the response, or of its classes, each column explains alone."""
    X, y, weight = problem.X[rows], problem.y[rows], problem.acting_weight[rows]
    responses = np.asarray(y if problem.classes is None else y == problem.classes[:, None], float)
    X = X - np.average(X, 0, weight)
    explained = np.square(np.atleast_2d(responses) * weight @ X).sum(axis=0)
    return explained / (weight @ np.square(X) + 1e-300)


def sketch(problem: Problem, control: Control) -> Fit:
    """It is no worse than the least coefficients that the bounds and the rules allow."""
    least, (n, p) = least_fit(problem), problem.sample.X.shape
    count = min(n, max(min(_MOST_CASES // problem.scores, _MOST_CELLS // p), _FEWEST_ROWS))
    rows = np.random.default_rng(0).choice(np.flatnonzero(problem.weight), count, replace=False)
    columns = problem.members(least.coef, least.own)
    columns[np.argsort(-_promise(problem, rows))[: _MOST_COLUMNS // min(problem.scores, 4)]] = True
    try:
        part = problem.subset(rows, columns)
        if part.scores != problem.scores:
            return least
    except InputError:  # these rows hold only one class
        return least
    found = native.engine(part, "local").solve(part, control)
    if found.coef is None:
        return least
    coef = np.zeros_like(least.coef)
    coef[..., columns] = found.coef
    return min(least, fit_of(problem, coef, found.intercept, least.own), key=lambda fit: fit.objective)
