"""Where rounding matters in a table, in words that name the columns or the cell."""

from typing import Any

import numpy as np

from plmodels.accuracy import UNIT_ROUNDOFF
from plmodels.aliases import Floats
from plmodels.errors import listing
from plmodels.problem import Problem

# However large the terms that cancel in a score, no residual above this share of the response is rounding.
_LARGEST_ROUNDING = 1e-12
_SMALL_ROW = 1e4  # how far below the usual row one may lie by chance
_OUTLYING = 1e3  # times a column's median distance from its median
_BLAMED = 0.01  # of the largest term in the scores


def fits_exactly(problem: Problem, coef: Floats, intercept: Any, loss: float) -> bool:
    """Whether every row's residual is within the rounding error of summing a score."""
    if loss == 0 or loss > 4 * problem.loss_error(coef, intercept, 0.0):
        return loss == 0
    sample = problem.sample
    target = (
        np.abs(problem.targets) if problem.in_response_units else np.maximum(np.abs(problem.targets), 1.0)
    )
    terms = abs(sample.X) @ np.abs(np.atleast_2d(coef)).max(axis=0) + np.abs(intercept).max() + target
    # The coefficients carry the usual row's rounding error, which shows in a row that happens to be small.
    smallest = target.min(where=target > 0, initial=np.inf)
    terms = np.maximum(terms, np.minimum(np.median(terms), _SMALL_ROW * np.maximum(terms, smallest)))
    level = (np.count_nonzero(coef) + 2) * UNIT_ROUNDOFF * terms
    level = np.minimum(level, _LARGEST_ROUNDING * (target + np.median(target[target > 0])))
    errors = problem.exact_errors(coef, intercept)
    losses = problem.row_losses(errors) ** (1 / problem.loss_function.degree)
    one_sided = problem.loss_function.escapes(sample.y) != 0
    errors = losses if problem.classes is not None else np.where(one_sided, losses, errors)
    return bool((np.abs(errors) <= level).all())


def usual_noise(problem: Problem, coef: Floats, intercept: Any, loss: float) -> float:
    """The most that rounding in a plain prediction can change the loss of a typical row."""
    sizes = np.median(np.abs(problem.sample.X[:, np.atleast_2d(coef).any(axis=0)]), axis=0)
    return problem.loss_error(coef[..., np.atleast_2d(coef).any(axis=0)], intercept, loss, sizes)


def outlying_cell(problem: Problem, values: Floats, column: str) -> str | None:
    """The cell that lies farthest out in a column of the sample, if it dwarfs the usual ones."""
    distance = np.abs(values - np.median(values))
    row = int(distance.argmax())
    if not distance.any() or distance[row] < _OUTLYING * np.quantile(
        distance[distance > 0], 0.5, method="lower"
    ):
        return None
    return f"{values[row]:.15g} in row {problem.sample.rows[row] + 1} of {column}"


def blame_rounding(problem: Problem, coef: Floats, intercept: Any) -> str:
    """Why coefficients like these cannot be held in doubles."""
    size = np.abs(np.atleast_2d(coef)).max(axis=0) * problem.column_sizes
    blamed = (size > _BLAMED * max(size.max(), np.abs(intercept).max())).nonzero()[0].tolist()
    names = [problem.feature_names[j] for j in blamed]
    cells = (outlying_cell(problem, problem.sample.X[:, j], problem.feature_names[j]) for j in blamed)
    if cell := next(filter(None, cells), None):
        cause = f"the cell {cell} dwarfs the rest. If it stands for a missing value, leave it out"
    elif not names:
        cause = "the response lies far from zero for its spread. Subtract its offset"
    else:
        cause = (
            f"large terms in {listing(names)} cancel. Drop a column that the others almost determine, "
            "or subtract a large offset"
        )
    return f"The optimum needs more digits than floating point has: {cause}."
