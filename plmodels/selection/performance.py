"""How well one model predicts some rows, beside a constant that was fitted to the same training rows."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from plmodels.aliases import Floats
from plmodels.prediction import predict_labels
from plmodels.problem import Problem
from plmodels.selection.scoring import HeldOut, errors_of, measure_name, natural
from plmodels.solution import Solution


class Pair(NamedTuple):
    model: Any
    constant: Any


class Performance(NamedTuple):
    rows: int
    unseen: bool  # whether the model was fitted without these rows
    measures: dict[str, Pair]
    confusion: Pair | None  # counts of rows, by actual and then by predicted class

    @property
    def where(self) -> str:
        if self.unseen:
            return f"On {self.rows:,} unseen rows"
        return f"On the {self.rows:,} rows that it was fitted to, which flatter the model"


def _lowest(convex: Callable[[float], float]) -> float:
    """Between −1 and 1, by golden sections. Importing SciPy's would double the time of a small solve."""
    near, far, golden = -1.0, 1.0, (3 - 5**0.5) / 2
    least = convex(best := near + golden * (far - near))
    while abs(far - near) > 1e-12:
        if (value := convex(trial := best + golden * (far - best))) < least:
            near, best, least = best, trial, value
        else:
            near, far = trial, near
    return best


def _constant(problem: Problem) -> float | Floats:
    """The score of a model with no features: the classes' log shares, or the number with the least loss."""
    sample = problem.sample
    if sample.classes is not None:
        logs = np.log(np.bincount(np.unique_inverse(sample.y)[1], sample.share))
        return logs if problem.multiclass else logs[1] - logs[0]
    usual = problem.loss_function.constant(sample.y, sample.share, sample.offset)
    if problem.loss in ("squared", "poisson") or not (width := np.ptp(sample.y)):
        return usual

    def loss(step: float) -> float:
        return float(sample.share @ problem.row_losses(usual + step * width - sample.y))

    return usual + width * _lowest(loss)


def _scored(problem: Problem, scores: Floats, rows: HeldOut, names: list[str]) -> dict[str, Pair]:
    return {
        measure_name(problem, name): Pair(
            *[natural(name, each.mean) for each in errors_of(problem, scores, rows, name)]
        )
        for name in names
    }


def _for_numbers(solution: Solution, scores: Floats, rows: HeldOut) -> dict[str, Pair]:
    problem, y = solution.problem, rows.y.astype(float)
    predicted = np.exp(scores + rows.offset) if problem.loss_function.link else scores
    errors = np.average(np.square(predicted - y), axis=1, weights=rows.weight)
    variance = np.average(np.square(y - np.average(y, weights=rows.weight)), weights=rows.weight)
    explained = (1 - errors / (variance if np.ptp(y) else np.nan)).round(12) + 0.0
    measures = {"RMSE": Pair(*np.sqrt(errors).tolist()), "R²": Pair(*explained.tolist())}
    has_other_loss = problem.loss != "squared" and "loss" not in solution.replaced
    return measures | _scored(problem, scores, rows, ["loss"] * has_other_loss)


def _confusion(classes: np.ndarray, scores: Floats, y: np.ndarray) -> np.ndarray:
    actual, predicted = (1 * (labels[:, None] == classes) for labels in (y, predict_labels(scores, classes)))
    return actual.T @ predicted


def performance(solution: Solution, problem: Problem, unseen: HeldOut | None = None) -> Performance:
    """On `unseen` rows or else on those of `problem`, which has the solution's columns and training rows."""
    every = HeldOut(problem.X, problem.y, problem.weight, problem.offset)
    rows = every if unseen is None else unseen
    scores, counted = solution.scores(rows.X), rows.weight > 0
    rows = HeldOut(rows.X[counted, :0], *(part[counted] for part in rows[1:]))  # X has done its part
    with np.errstate(all="ignore"):  # a figure that overflows is shown as such
        scores = np.array([scores[counted], np.broadcast_to(_constant(problem), scores[counted].shape)])
        if (classes := problem.classes) is None:
            return Performance(len(rows.y), unseen is not None, _for_numbers(solution, scores, rows), None)
        mixed = len(np.unique(rows.y)) > 1
        names = ["auc"] * mixed + ["loss"] * bool(solution.link) + ["error"] + ["balanced-error"] * mixed
        measures = _scored(problem, scores, rows, names)
    confusion = Pair(*[_confusion(classes, each, rows.y) for each in scores])
    return Performance(len(rows.y), unseen is not None, measures, confusion)
