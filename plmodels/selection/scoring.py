"""How wrong a fit is on rows that it has not seen. Lower is always better; `natural` undoes that for show."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from plmodels import checks, matching
from plmodels.aliases import Floats
from plmodels.errors import InputError
from plmodels.prediction import log_probabilities
from plmodels.problem import Problem
from plmodels.sample import balanced
from plmodels.selection import scorers
from plmodels.solution import Solution

SCORES = ("auto", "error", "loss", "log-loss", "auc", "balanced-error")
# One of SCORES, the name of a scikit-learn scorer, or a scorer(estimator, X, y), for which higher is better.
Score = str | Callable[..., float]


class HeldOut(NamedTuple):
    X: Floats
    y: np.ndarray
    weight: Floats
    offset: Floats

    @classmethod
    def rows_of(cls, problem: Problem, rows: Any, training: Problem | None = None) -> HeldOut:
        """Gaps are filled in with the medians of `training`, the `subset` of the problem that was fitted."""
        rows = rows[problem.weight[rows] > 0]
        X = problem.X[rows] if training is None else training.filled(problem, rows)
        return cls(X, problem.y[rows], problem.weight[rows], problem.offset[rows])

    @classmethod
    def checked(cls, problem: Problem, X: Any, y: Any, weight: Any = None, offset: Any = None) -> HeldOut:
        """The user's own rows, which must have the problem's columns and kind of response."""
        matching.row_labels(X=X, y=y, weight=weight, offset=offset)
        X = matching.new_rows(X, problem.feature_names, fewest_rows=1)
        y = checks.response(y, X.shape[0])
        if problem.classes is None:
            y = Problem(X, y, "squared").sample.y
            problem.loss_function.check(np.append(y, problem.sample.y))
        elif unknown := set(y.tolist()) - set(problem.classes.tolist()):
            known = ", ".join(map(repr, problem.classes.tolist()))
            raise InputError(f"The held-out rows have the class {min(unknown)!r}; the classes are {known}.")
        if offset is None and problem.offset.any():
            raise InputError("The problem has an offset, so the held-out rows need theirs.", "offset")
        return cls(X, y, checks.weights(weight, len(y)), checks.offsets(offset, len(y)))


class Errors(NamedTuple):
    """The error on one set of held-out rows."""

    mean: float
    standard_error: float
    weight: float


def _resolved(problem: Problem, score: Score) -> Score:
    """One of "error", "loss", "auc" and "balanced-error", or else a scorer or its name."""
    if callable(score):
        return score
    name, labelled = str(score).lower().replace("_", "-"), problem.classes is not None
    if name not in SCORES:
        return scorers.known_name(score, SCORES)
    if not labelled and name not in ("auto", "error", "loss"):
        raise InputError(
            f"The score {name} needs classes, and the {problem.loss} loss has none. "
            "Choose the score 'loss' or a scorer such as 'r2' or, for classes, the logistic loss.",
            "score",
        )
    has_probabilities = problem.loss_function.link == "logit"
    if name == "log-loss" and not has_probabilities:
        raise InputError(
            f"The score log-loss needs probabilities, and the {problem.loss} loss gives none. "
            "Choose the logistic loss, or the score error, balanced-error or auc.",
            "score",
        )
    if name == "auto":
        return "error" if labelled and not has_probabilities else "loss"
    return "loss" if name == "log-loss" or not labelled else name


def chosen_score(problem: Problem, score: Score = "auto") -> Score:
    """The score, checked. "auto" is the problem's own loss, but for classes with no probabilities "error"."""
    score = _resolved(problem, score)
    if score not in SCORES:  # try it once, so that it fails before any long work
        rows = HeldOut.rows_of(problem, problem.sample.rows)
        made_up = np.linspace(0.5, 1.5, len(rows.y) * problem.scores)
        errors_of(
            problem, made_up.reshape(1, len(rows.y), *[problem.scores] * problem.multiclass), rows, score
        )
    return score


def measure_name(problem: Problem, score: Score = "error") -> str:
    score = _resolved(problem, score)
    if score == "loss":
        return problem.loss_function.measure or f"mean {problem.loss} loss"
    if score in ("error", "balanced-error"):
        return "balanced " * bool(problem.class_weight or score != "error") + "misclassification rate"
    return "AUC" if score == "auc" else scorers.measure_name(score)


def natural(score: Score, error: Any) -> Any:
    """Errors under a chosen score as people know them: the AUC, say, for what tuning holds as 1 − AUC."""
    if score in SCORES:
        return 1 - error if score == "auc" else error
    return scorers.natural(score, error)


def is_merit(score: Score) -> bool:
    """Whether higher is better, in the natural sense of a chosen score."""
    return natural(score, 0.0) > natural(score, 1.0)


def _class_index(problem: Problem, y: np.ndarray) -> np.ndarray:
    classes: Any = problem.classes
    if not np.isin(y, classes).all():
        raise InputError(
            "A class is missing from the training rows of a fold, so the score is undefined. "
            "Choose other folds, or the score 'error'.",
            "score",
        )
    return np.searchsorted(classes, y)


def _row_losses(problem: Problem, scores: Floats, held_out: HeldOut) -> Floats:
    if problem.classes is None:
        y, scores = held_out.y.astype(float), scores + held_out.offset
    else:
        index = _class_index(problem, held_out.y).astype(float)
        y = index if problem.multiclass else 2 * index - 1
    end_to_end = scores.reshape(-1, *scores.shape[2:])
    return problem.loss_function.at(np.tile(y, len(scores)), end_to_end).reshape(scores.shape[:2])


def _mistakes(problem: Problem, scores: Floats, y: np.ndarray) -> Floats:
    classes: Any = problem.classes
    wrong = 1.0 * (y[:, None] != classes)  # compared once, as labels may be text
    predicted = scores.argmax(axis=2) if problem.multiclass else (scores > 0).astype(np.intp)
    return wrong[np.arange(len(y)), predicted]


def _equal_class_weights(problem: Problem, held_out: HeldOut) -> Floats:
    """A fold that lacks a class, as each does in leave-one-out, takes the training rows' class shares."""
    classes: Any = problem.classes
    if np.isin(classes, held_out.y).all() or not np.isin(held_out.y, classes).all():
        return balanced(held_out.y, held_out.weight)
    shares = np.array([problem.weight[problem.y == label].sum() for label in classes]) / problem.weight.sum()
    return held_out.weight / (len(classes) * shares[_class_index(problem, held_out.y)])


def _share_below(values: Floats, others: Floats, share: Floats) -> Floats:
    """For each value, the share of the others that lie below it. A tie counts as half."""
    order = np.argsort(others, kind="stable")
    ranked, below = others[order], np.append(0.0, share[order].cumsum())
    return (below[ranked.searchsorted(values, "left")] + below[ranked.searchsorted(values, "right")]) / 2


def _auc_errors(problem: Problem, scores: Floats, held_out: HeldOut) -> Errors:
    """1 − AUC, with DeLong's standard error. With more classes, the mean of each against the rest."""
    index, weight = _class_index(problem, held_out.y), held_out.weight
    if len(present := np.unique(index)) < 2:
        raise InputError(
            "The AUC needs two classes among the held-out rows, and a fold or the test rows have one. "
            "Use fewer folds, or another score.",
            "score",
        )
    if problem.multiclass and problem.loss_function.link:
        scores = log_probabilities(scores)
    contests = [(scores[:, k], index == k) for k in present] if problem.multiclass else [(scores, index == 1)]
    areas, influence = [], np.zeros(len(index))
    for values, own in contests:
        ours, theirs = weight[own] / weight[own].sum(), weight[~own] / weight[~own].sum()
        wins = _share_below(values[own], values[~own], theirs)
        areas.append(float((ours * wins).sum()))
        influence[own] += ours * (wins - areas[-1])
        influence[~own] += theirs * (1 - _share_below(values[~own], values[own], ours) - areas[-1])
    spread = float(np.square(influence).sum()) ** 0.5 / len(areas)
    return Errors(max(1 - sum(areas) / len(areas), 0.0), spread, float(weight.sum()))


def means_of(values: Floats, weight: Floats) -> list[Errors]:
    """The mean of each row of `values`, with its standard error."""
    total = float(weight.sum())
    means = (values * weight).sum(axis=1) / total  # unlike BLAS, the same on any number of threads
    variances = (np.square(values - means[:, None]) * weight).sum(axis=1) / total
    spreads = np.sqrt(variances / max(len(weight) - 1, 1))
    return [
        Errors(mean, spread, total) for mean, spread in zip(means.tolist(), spreads.tolist(), strict=True)
    ]


def errors_of(problem: Problem, scores: Floats, held_out: HeldOut, score: Score = "error") -> list[Errors]:
    """The errors of many fits to `problem`, from b + x·w shaped (fits, rows) or (fits, rows, classes).

    The scores leave out the offset. Only a scorer's errors can be negative; their standard error is 0.
    """
    score = _resolved(problem, score)
    if score == "auc":
        return [_auc_errors(problem, each, held_out) for each in scores]
    if score == "balanced-error":
        return means_of(_mistakes(problem, scores, held_out.y), _equal_class_weights(problem, held_out))
    weight = balanced(held_out.y, held_out.weight) if problem.class_weight else held_out.weight
    if score == "loss":
        return means_of(_row_losses(problem, scores, held_out), weight)
    if score == "error":
        return means_of(_mistakes(problem, scores, held_out.y), weight)
    errors = scorers.errors(
        problem,
        score,
        scores + held_out.offset if scores.ndim == 2 else scores,
        held_out.X,
        held_out.y,
        weight,
    )
    return [Errors(error, 0.0, float(weight.sum())) for error in errors]


def errors_on(solution: Solution, held_out: HeldOut, score: Score = "error") -> Errors:
    """The error of one fit. "error" is the misclassification rate for classes, and otherwise the loss."""
    return errors_of(solution.problem, solution.scores(held_out.X)[None], held_out, score)[0]


def pooled(parts: Sequence[Errors]) -> Errors:
    """The error over all parts. With several, the standard error comes from the differences between them."""
    if len(parts) == 1:
        return parts[0]
    means, _, weights = np.array(parts).T
    return means_of(means[None], weights)[0]
