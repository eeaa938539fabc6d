"""The models that tuning tries, in parts whose fits share their work."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from plmodels.aliases import Floats, Mask
from plmodels.control import DEFAULT_GAP, Control
from plmodels.problem import Problem
from plmodels.selection.fitting import Fitter
from plmodels.selection.stepwise import Stepwise
from plmodels.solution import Candidate, Solution, verify


class Fits(NamedTuple):
    """All that a fold needs of its fits."""

    coef: Floats  # (fits, scores, features)
    intercept: Floats  # (fits, scores)
    support: Mask  # (fits, features)
    proved: list[bool]

    @classmethod
    def of(cls, solutions: Sequence[Solution]) -> Fits:
        return cls(
            np.array([np.atleast_2d(each.coef) for each in solutions]),
            np.array([np.atleast_1d(each.intercept) for each in solutions]),
            np.array([each.support for each in solutions]),
            [each.proved for each in solutions],
        )

    def scores(self, X: Floats) -> Floats:
        """(fits, rows), or (fits, rows, classes)"""
        used = self.support.any(axis=0)
        scores = self.coef[:, :, used] @ X[:, used].T + self.intercept[:, :, None]
        return scores[:, 0] if scores.shape[1] == 1 else scores.transpose(0, 2, 1)


class Stretch(NamedTuple):
    """Neighbouring values of λ, which share warm starts."""

    values: list[float]
    settings: dict[str, Any]  # those of the penalty, where they differ from the problem's
    gamma: float | None = None  # as the user gave it, before any change of unit
    gap: float = DEFAULT_GAP

    def solutions(self, fitter: Fitter, problem: Problem, work: float) -> list[Solution]:
        return fitter.path(problem, self.values, work, self.gap)


class Sizes(NamedTuple):
    """The best subsets under one ridge. One search serves them all."""

    values: list[int]
    settings: dict[str, Any]
    gamma: None = None

    def solutions(self, fitter: Fitter, problem: Problem, work: float) -> list[Solution]:
        return fitter.subsets(problem, self.values, work)


class Steps(NamedTuple):
    """Forward selection, as a stand-in for the best subsets."""

    values: list[tuple[float, int]]  # (ridge, size), in order
    settings: dict[str, Any]
    gamma: None = None

    def fits(self, problem: Problem) -> Fits:
        stepwise, ridges = Stepwise(problem), dict.fromkeys(ridge for ridge, _ in self.values)
        parts = [stepwise.fits([k for own, k in self.values if own == ridge], ridge) for ridge in ridges]
        coef, intercept = map(np.concatenate, zip(*parts, strict=True))
        return Fits(coef, intercept, np.count_nonzero(coef, axis=1) > 0, [False] * len(coef))

    def solutions(self, fitter: Fitter, problem: Problem, work: float) -> list[Solution]:
        fits, control, solutions = self.fits(problem), Control(), []
        for (ridge, size), coef, intercept in zip(self.values, fits.coef, fits.intercept, strict=True):
            w, b = (coef, intercept) if problem.multiclass else (coef[0], float(intercept[0]))
            stated = problem.replace(lam=0.0, ridge=ridge, max_features=size)
            solutions.append(verify(stated, Candidate(w, b, 0.0, "local", "native"), control))
        return solutions


# The problem that a part is given has its `settings` already.
Part = Stretch | Sizes | Steps


def fits_of(part: Part, fitter: Fitter, problem: Problem, work: float) -> Fits:
    return part.fits(problem) if isinstance(part, Steps) else Fits.of(part.solutions(fitter, problem, work))
