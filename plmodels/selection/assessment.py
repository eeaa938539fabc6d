"""An honest error estimate: tune from scratch on some rows, and score the result on the others."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from plmodels import checks
from plmodels.problem import Problem
from plmodels.selection.groups import GroupedFolds
from plmodels.selection.result import Tuning
from plmodels.selection.scoring import (
    Errors,
    HeldOut,
    Score,
    chosen_score,
    errors_on,
    measure_name,
    natural,
    pooled,
)
from plmodels.selection.splits import Folds, make_splits
from plmodels.selection.tuning import DEFAULT_EFFORT, DEFAULT_FOLDS, tune
from plmodels.selection.workers import Reporter


class Assessment(NamedTuple):
    error: float  # in the measure's natural sense: an AUC is the AUC
    standard_error: float
    measure: str
    rows: int  # how many were scored
    folds: int
    mean_size: float


def _errors(tuning: Tuning, held_out: HeldOut, score: Score) -> Errors:
    return errors_on(tuning.solution, held_out._replace(X=held_out.X[:, tuning.columns]), score)


def _assessment(
    problem: Problem, score: Score, errors: Sequence[Errors], rows: int, sizes: Sequence[int]
) -> Assessment:
    mean, standard_error, _ = pooled(errors)
    measure = measure_name(problem, score)
    return Assessment(
        natural(score, mean), standard_error, measure, rows, len(errors), sum(sizes) / len(sizes)
    )


def _grouped_like(folds: Any, other: Any) -> Any:
    """Groups that are kept together at one level are at the other too, or they would leak there."""
    plain = isinstance(folds, int | float | str | np.number | None)
    return GroupedFolds(other.labels, folds) if plain and isinstance(other, GroupedFolds) else folds


def assess(
    problem: Problem,
    outer: Folds = DEFAULT_FOLDS,
    *,
    score: Score = "auto",
    effort: float | None = None,
    time_limit: float | None = None,
    seed: int = 0,
    progress: Reporter | None = None,
    **options: Any,
) -> Assessment:
    """The score of the whole procedure `tune(problem, **options)` on rows that it never saw.

    `outer` is a number of folds for nested cross-validation, or a share of rows to hold out. The outer folds
    divide `effort` and `time_limit` between them.
    """
    problem = problem.preferring_logistic()
    score, inner = chosen_score(problem, score), _grouped_like(options.get("folds"), outer)
    if isinstance(inner, GroupedFolds):
        inner.check(problem)
    splits = make_splits(problem, _grouped_like(outer, inner), seed)
    options["usual_effort"] = DEFAULT_EFFORT / len(splits)
    if effort is not None:
        options["effort"] = checks.number("effort", effort, above=0) / len(splits)
    if time_limit is not None:
        options["time_limit"] = checks.number("time_limit", time_limit, above=0) / len(splits)
    errors, sizes = [], []
    for done, split in enumerate(splits):

        def report(fits: int, total: int, done: int = done) -> None:
            if progress is not None:
                progress(done * total + fits, len(splits) * total)

        if isinstance(inner, GroupedFolds):
            options["folds"] = inner.among(split.train)
        tuning = tune(problem.subset(split.train), score=score, seed=seed, progress=report, **options)
        errors.append(_errors(tuning, HeldOut.rows_of(problem, split.test, tuning.problem), score))
        sizes.append(len(tuning.solution.selected))
    return _assessment(problem, score, errors, sum(len(split.test) for split in splits), sizes)


def on_rows(tuning: Tuning, X: Any, y: Any, weight: Any = None, offset: Any = None) -> Assessment:
    """The score of one tuned model on rows of the user's that tuning never saw."""
    errors = _errors(tuning, HeldOut.checked(tuning.problem, X, y, weight, offset), tuning.score)
    return _assessment(tuning.problem, tuning.score, [errors], len(y), [len(tuning.solution.selected)])
