"""Local fits: the dense engine works on the features in use and the most promising others, in rounds."""

import dataclasses
from collections.abc import Callable
from typing import Any

import numpy as np

from plmodels.control import DEFAULT_GAP, Control
from plmodels.native.sparse.proof import pulls
from plmodels.native.sparse.rows import Rows
from plmodels.problem import Problem
from plmodels.solution import Candidate, Fit, Stop, fit_of, least_fit

_NEW_CELLS, _FEWEST_NEW, _MOST_NEW = 400_000, 10, 200  # for the newcomers of one round


def _working(problem: Problem, rows: Rows, fit: Fit) -> np.ndarray:
    sample, coef = problem.sample, np.atleast_2d(fit.coef)
    slopes = rows.at(sample.X @ coef.T + fit.intercept - problem.targets[:, None]).slopes
    mean, spread = problem.unit_scaling
    gradient = sample.X.T @ slopes - np.outer(mean, slopes.sum(axis=0))
    # A count favours a feature for its gain, and a slope for its gradient in the penalty's own units.
    gain = pulls(gradient, True) / (problem.penalty_factor + 1e-100)
    count = int(np.clip(_NEW_CELLS // len(sample.y), _FEWEST_NEW, _MOST_NEW))
    kept = coef.any(axis=0)
    for promise in (gain / spread, gain / sample.scale):
        kept[np.argsort(np.where(kept, 0.0, -promise), kind="stable")[: count // 2]] = True
    return kept.nonzero()[0]


def solve(
    problem: Problem, control: Control, start: Candidate | None, dense_engine: Callable[..., Any]
) -> Candidate:
    fits = [least_fit(problem)]
    if start is not None and start.coef is not None:
        fits.append(fit_of(problem, start.coef, start.intercept))
    best, rows = min(fits, key=lambda fit: fit.objective), Rows(problem)
    allowed = control.work_done + (control.work_limit or np.inf)
    while True:
        columns = _working(problem, rows, best)
        small = problem.narrowed(columns).densified()
        warm = Candidate(best.coef[..., columns], best.intercept, 0.0, "local", "native")
        own = dataclasses.replace(control, work_limit=allowed - control.work_done, progress=None)
        found = dense_engine(small, "local", warm).solve(small, own)
        control.work_done, control.started = own.work_done, own.started
        coef = np.zeros_like(best.coef)
        coef[..., columns] = found.coef
        fit = fit_of(problem, coef, found.intercept)
        settled = not fit.objective < best.objective * (1 - DEFAULT_GAP)
        best = min(best, fit, key=lambda each: each.objective)
        control.report(best.objective, 0.0, 0)
        if settled or found.stop == "interrupted" or control.work_done >= allowed or not control.remaining:
            stop: Stop = "interrupted" if found.stop == "interrupted" else "local"
            return Candidate(best.coef, best.intercept, 0.0, stop, "native")
