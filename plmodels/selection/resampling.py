"""How often each feature is selected when one problem is fitted again to resampled rows."""

from typing import Any

import numpy as np

from plmodels import checks, native
from plmodels.aliases import Floats
from plmodels.errors import InputError
from plmodels.problem import Problem
from plmodels.selection.fitting import Fitter
from plmodels.selection.splits import generator
from plmodels.selection.workers import Reporter
from plmodels.solution import Solution

_WORK = 0.5  # the most for one fit, in about seconds
_STREAM = 1  # so that the draws are not those of the folds


def _resampled(problem: Problem, random: np.random.Generator) -> Problem:
    """Rows drawn with replacement, class by class so that none is lost. A row's draws multiply its weight."""
    sample = problem.sample
    strata = np.zeros(len(sample.y)) if sample.classes is None else sample.y
    pools = [sample.rows[strata == code] for code in np.unique(strata)]
    drawn = np.concatenate([random.choice(pool, len(pool)) for pool in pools])
    return problem.replace(weight=problem.weight * np.bincount(drawn, minlength=len(problem.y)))


def selection_frequencies(
    solution: Solution, problem: Problem, count: int, seed: int, progress: Reporter | None, **own: Any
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
        chosen += fitter.solve(_resampled(problem, generator(seed, _STREAM, number)), _WORK).support
        if progress is not None:
            progress(number + 1, count)
    return chosen / count
