"""What `tune` tries when the user has said nothing of the penalty. docs/tuning.md gives the reasons."""

from collections.abc import Sequence
from itertools import product
from typing import Any

import numpy as np

from plmodels.fields import OF_THE_PENALTY, SETTINGS
from plmodels.losses import Kind
from plmodels.problem import Problem
from plmodels.selection import stepwise
from plmodels.selection.candidates import Lassos, Part, Sizes, Steps
from plmodels.selection.fitting import Fitter
from plmodels.selection.grid import lambda_grid
from plmodels.selection.result import Trial
from plmodels.selection.scoring import Errors, means_of
from plmodels.selection.units import rounded

FOLD_WORK = 0.0  # each search gets only the least that reaches a good solution
# As shares of the loss's own curvature. A quantity may have very little noise, so it also gets no ridge.
_RIDGES = (0.01, 0.1)
_SIZES, _LARGEST, _MOST_COEFFICIENTS = 22, 200, 600
_LAMBDAS = 30
_CAPS, _CAPPED_EVERY = (0.75, 0.55, 0.4, 0.28), 3  # shares of the lasso's features, at every so many λ
_HANDICAP = 2.0  # standard errors
_SIZES_BY_SEARCH = 10  # where the engine must make the fits
_KINKED_CURVATURE = 0.25  # about that of a mean of kinks, over errors of size one


def applies(problem: Problem, fitter: Fitter) -> bool:
    silent = all(
        np.array_equal(getattr(problem, name), SETTINGS[name].default) for name in (*OF_THE_PENALTY, "ridge")
    )
    native = fitter.solver in ("auto", "native") and fitter.method != "lqa" and not fitter.custom
    return silent and native and problem.standardize and bool((problem.penalty_factor == 1).all())


def _curvature(problem: Problem) -> float:
    """Half the loss's second derivative in a score, at a constant fit."""
    loss: Any = problem.loss_function
    if loss.kind is Kind.SQUARED:
        return 1.0
    if loss.kind is Kind.KINKED:
        return _KINKED_CURVATURE / problem.response_scale
    if problem.multiclass:
        return 0.5 / problem.scores
    return 0.5 * float(
        problem.sample.share @ loss.terms(problem.sample.y, problem.constant_score - problem.targets)[2]
    )


def ridges(problem: Problem) -> list[float]:
    if problem.in_response_units:
        return [0.0, *(rounded(share * _curvature(problem)) for share in _RIDGES)]
    return [rounded(share * _curvature(problem), 2) for share in _RIDGES]


def sizes(problem: Problem, count: int = _SIZES) -> list[int]:
    most = min(
        problem.group_count, _LARGEST, _MOST_COEFFICIENTS // problem.scores, max(len(problem.sample.y), 60)
    )
    most = most if problem.max_features is None else min(most, problem.max_features)
    return sorted({0, *np.geomspace(1, max(most, 1), count).round().astype(int).clip(0, most).tolist()})


def lassos(problem: Problem, fitter: Fitter) -> Lassos:
    n, p = problem.sample.X.shape
    lasso = problem.replace(penalty="l1")
    grid = lambda_grid(lasso, _LAMBDAS, 1e-3 if n > p else 1e-2, **fitter.route).tolist()
    # Under rules, bounds or a cap of the user's, features cannot simply be dropped.
    capped = grid[_CAPPED_EVERY::_CAPPED_EVERY] if lasso.convex and not lasso.bounded else []
    return Lassos(
        [(lam, share) for lam in grid for share in (1.0, *_CAPS * (lam in capped))], {"penalty": "l1"}
    )


def parts(problem: Problem, fitter: Fitter) -> list[Part]:
    if stepwise.takes(problem):
        return [Steps(list(product(ridges(problem), sizes(problem))), {}), lassos(problem, fitter)]
    if problem.sparse:  # a search would need it dense
        return [lassos(problem, fitter)]
    possible = fitter.possible_sizes(problem, sizes(problem, _SIZES_BY_SEARCH))
    subsets = [Sizes(possible, {"ridge": ridge}) for ridge in ridges(problem) if possible]
    return [*subsets, lassos(problem, fitter)]


def handicaps(trials: Sequence[Trial], errors: Sequence[Sequence[Errors]]) -> list[float]:
    """From each trial's errors by fold: what to add to its score before choosing.

    Many subsets are tried, and their scores are noisy, so the best of them is flattered. Each is set back by
    the noise in its difference from the best lasso.
    """
    means, _, weights = np.array(errors).transpose(2, 0, 1)
    best = min((k for k, trial in enumerate(trials) if trial.share == 1), key=lambda k: trials[k].score)
    differences = means_of(means - means[best], weights[0])
    return [
        _HANDICAP * difference.standard_error * (trial.share is None)
        for trial, difference in zip(trials, differences, strict=True)
    ]
