"""An honest error estimate: tune from scratch on some rows, and score the result on the others."""

from typing import Any, NamedTuple

from plmodels import checks
from plmodels.problem import Problem
from plmodels.selection.result import Tuning
from plmodels.selection.scoring import HeldOut, measure_name, pooled
from plmodels.selection.splits import Folds, make_splits
from plmodels.selection.tuning import DEFAULT_EFFORT, DEFAULT_FOLDS, tune
from plmodels.selection.workers import Reporter


class Assessment(NamedTuple):
    error: float
    standard_error: float
    measure: str
    rows: int  # how many were scored
    folds: int
    mean_size: float


def assess(
    problem: Problem,
    outer: Folds = DEFAULT_FOLDS,
    *,
    effort: float = DEFAULT_EFFORT,
    seed: int = 0,
    progress: Reporter | None = None,
    **options: Any,
) -> Assessment:
    """The error of the whole procedure `tune(problem, **options)` on rows that it never saw.

    `outer` is a number of folds for nested cross-validation, or a share of rows to hold out. The outer folds
    divide `effort` between them.
    """
    splits = make_splits(problem, outer, seed)
    effort = checks.number("effort", effort, above=0) / len(splits)
    errors, sizes = [], []
    for done, split in enumerate(splits):

        def report(fits: int, total: int, done: int = done) -> None:
            if progress is not None:
                progress(done * total + fits, len(splits) * total)

        tuning = tune(problem.subset(split.train), effort=effort, seed=seed, progress=report, **options)
        errors.append(tuning.test(*HeldOut.rows_of(problem, split.test)))
        sizes.append(len(tuning.solution.selected))
    overall, rows = pooled(errors), sum(len(split.test) for split in splits)
    return Assessment(
        overall.mean,
        overall.standard_error,
        measure_name(problem),
        rows,
        len(splits),
        sum(sizes) / len(sizes),
    )


def on_rows(tuning: Tuning, X: Any, y: Any, weight: Any = None, offset: Any = None) -> Assessment:
    """The error of one tuned model on rows of the user's that tuning never saw."""
    errors, size = tuning.test(X, y, weight, offset), len(tuning.solution.selected)
    return Assessment(errors.mean, errors.standard_error, measure_name(tuning.problem), len(y), 1, size)
