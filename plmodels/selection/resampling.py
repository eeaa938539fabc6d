"""How often each feature is selected when one problem is fitted again to resampled rows."""

from typing import Any

import numpy as np

from plmodels import checks, native
from plmodels.aliases import Floats
from plmodels.errors import InputError
from plmodels.problem import Problem
from plmodels.selection.fitting import Fitter
from plmodels.selection.splits import Rows, generator
from plmodels.selection.workers import Reporter
from plmodels.solution import Solution

_WORK = 0.5  # the most for one fit, in about seconds
_STREAM = 1  # so that the draws are not those of the folds


def _resampled(problem: Problem, groups: Rows | None, random: np.random.Generator) -> Problem:
    """Rows, or whole groups of them, drawn with replacement. A row's draws multiply its weight."""
    sample, draws = problem.sample, np.zeros(len(problem.y))
    groups = np.arange(len(sample.y)) if groups is None else groups
    strata = np.zeros(groups.max() + 1, np.intp)
    if sample.classes is not None:  # each class is drawn apart, so that none is lost
        kinds = np.unique_inverse(sample.y)[1]
        present = np.zeros((len(strata), len(sample.classes)), bool)
        present[groups, kinds] = True
        strata = np.where(present, np.bincount(kinds), np.inf).argmin(axis=1)  # each group's rarest class
    while True:
        pools = [np.flatnonzero(strata == stratum) for stratum in np.unique(strata)]
        drawn = np.concatenate([random.choice(pool, len(pool)) for pool in pools])
        draws[sample.rows] = counts = np.bincount(drawn, minlength=len(strata))[groups]
        if sample.classes is None or np.bincount(kinds, counts).all():
            break
    resampled = problem.replace(weight=problem.weight * draws)
    return resampled.subset() if problem.encoding.imputes else resampled  # with medians of its own


def selection_frequencies(
    solution: Solution,
    problem: Problem,
    groups: Rows | None,
    count: int,
    seed: int,
    progress: Reporter | None,
    **own: Any,
) -> Floats:
    """Each feature's share of `count` quick fits of `problem`. `own` holds a user's `model` or `template`."""
    custom = any(own.values())
    if not custom and (solution.variables or solution.slacks or solution.replaced):
        raise InputError(
            "The fit used your own model, so the bootstrap needs it too: pass model= or template=."
        )
    count = checks.count("bootstrap", count) or 0
    stated = solution.problem.settings()
    if stated["adaptive"]:  # the first fit is part of what varies
        problem = problem.replace(adaptive=True, penalty_factor=stated["penalty_factor"])
    quick = not custom and native.refusal(solution.problem, "local") is None
    fitter = Fitter(method="local" if quick else "exact", **own)
    chosen = np.zeros(problem.X.shape[1])
    for number in range(count):
        chosen += fitter.solve(_resampled(problem, groups, generator(seed, _STREAM, number)), _WORK).support
        if progress is not None:
            progress(number + 1, count)
    return chosen / count
