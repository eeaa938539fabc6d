"""How wrong a fit is on rows that it has not seen."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from plmodels import checks, matching
from plmodels.aliases import Floats
from plmodels.errors import InputError
from plmodels.prediction import predict_labels
from plmodels.problem import Problem
from plmodels.sample import balanced
from plmodels.solution import Solution

SCORES = ("error", "loss")


class HeldOut(NamedTuple):
    X: Floats
    y: np.ndarray
    weight: Floats
    offset: Floats

    @classmethod
    def rows_of(cls, problem: Problem, rows: Any) -> "HeldOut":
        rows = rows[problem.weight[rows] > 0]
        return cls(problem.X[rows], problem.y[rows], problem.weight[rows], problem.offset[rows])

    @classmethod
    def checked(cls, problem: Problem, X: Any, y: Any, weight: Any = None, offset: Any = None) -> "HeldOut":
        """The user's own rows, which must have the problem's columns and kind of response."""
        matching.row_labels(X=X, y=y, weight=weight, offset=offset)
        X = matching.new_rows(X, problem.feature_names, fewest_rows=1)
        y = checks.response(y, len(X))
        if problem.classes is None:
            y = Problem(X, y, "squared").sample.y
            problem.loss_function.check(np.append(y, problem.sample.y))
        elif unknown := set(y.tolist()) - set(problem.classes.tolist()):
            known = ", ".join(map(repr, problem.classes.tolist()))
            raise InputError(f"The held-out rows have the class {min(unknown)!r}; the classes are {known}.")
        if offset is None and problem.offset.any():
            raise InputError("The problem has an offset, so the held-out rows need theirs.", "offset")
        return cls(X, y, checks.weights(weight, len(X)), checks.offsets(offset, len(X)))


class Errors(NamedTuple):
    """The error on one set of held-out rows."""

    mean: float
    standard_error: float
    weight: float


def measure_name(problem: Problem, score: str = "error") -> str:
    if problem.classes is not None and score == "error":
        return "balanced " * bool(problem.class_weight) + "misclassification rate"
    return problem.loss_function.measure or f"mean {problem.loss} loss"


def _row_errors(solution: Solution, held_out: HeldOut, score: str) -> Floats:
    problem = solution.problem
    classes, scores = problem.classes, solution.scores(held_out.X)
    if classes is None:
        return problem.loss_function.at(held_out.y.astype(float), scores + held_out.offset)
    if score == "error":
        return (predict_labels(scores, classes) != held_out.y).astype(float)
    if not np.isin(held_out.y, classes).all():
        raise InputError("A class is missing from the training rows of a fold, so its loss is undefined.")
    index = np.searchsorted(classes, held_out.y).astype(float)
    return problem.loss_function.at(index if problem.multiclass else 2 * index - 1, scores)


def _mean_and_standard_error(values: Floats, weight: Floats) -> Errors:
    total = float(weight.sum())
    mean = float(np.average(values, weights=weight))  # unlike BLAS, the same on any number of threads
    variance = float(np.average((values - mean) ** 2, weights=weight))
    return Errors(mean, (variance / max(len(values) - 1, 1)) ** 0.5, total)


def errors_on(solution: Solution, held_out: HeldOut, score: str = "error") -> Errors:
    """The misclassification rate for classes, unless `score` is "loss"; otherwise the problem's own loss."""
    weight = balanced(held_out.y, held_out.weight) if solution.problem.class_weight else held_out.weight
    return _mean_and_standard_error(_row_errors(solution, held_out, score), weight)


def pooled(parts: Sequence[Errors]) -> Errors:
    """The error over all parts. With several, the standard error comes from the differences between them."""
    if len(parts) == 1:
        return parts[0]
    means, _, weights = np.array(parts).T
    return _mean_and_standard_error(means, weights)
