"""The models that tuning tries, in parts whose fits share their work."""

import math
import time
from collections import defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from plmodels.aliases import Floats, Mask
from plmodels.control import Control
from plmodels.problem import Problem
from plmodels.selection.fitting import Fitter
from plmodels.selection.splits import Rows
from plmodels.selection.stepwise import Stepwise
from plmodels.solution import Candidate, Solution, verify

_LASSO_GAP, _CAPPED_GAP = 1e-4, 1e-3  # no score shows more digits, and over many classes the last are dear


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
        scores = self.coef[:, :, used].reshape(self.intercept.size, -1) @ X[:, used].T
        scores = scores.reshape(*self.intercept.shape, -1) + self.intercept[:, :, None]
        return scores[:, 0] if scores.shape[1] == 1 else scores.transpose(0, 2, 1)


class Stretch(NamedTuple):
    """Neighbouring values of λ, which share warm starts."""

    values: list[float]
    settings: dict[str, Any]  # those of the penalty, where they differ from the problem's
    gamma: float | None = None  # as the user gave it, before any change of unit

    def solutions(self, fitter: Fitter, problem: Problem, work: float) -> list[Solution]:
        return fitter.path(problem, self.values, work)


class _StandIn(NamedTuple):
    lasso: Solution
    columns: Rows  # those that a cap leaves of it
    fit: Solution  # on those

    def kept(self, share: float) -> tuple[int, ...] | None:
        """The columns that a tighter cap leaves, or None if it changes nothing."""
        if share == 1 or (cap := _cap(self.lasso, share)) >= self.fit.support.sum():
            return None
        sizes = np.linalg.norm(np.atleast_2d(self.fit.coef), axis=0) * self.fit.problem.sample.scale
        return tuple(sorted(self.columns[np.argsort(-sizes, kind="stable")[:cap]].tolist()))


class Lassos(NamedTuple):
    """The lasso, and at some λ the same with a cap on its features: a share of those that it selects.

    A stand-in for a capped fit drops the smallest coefficients of the fit before it, and refits the others.
    """

    values: list[tuple[float, float]]  # (λ, share); each λ starts with the share 1, and its shares fall
    settings: dict[str, Any]
    gamma: None = None

    def _stand_ins(self, fitter: Fitter, problem: Problem, work: float) -> list[_StandIn]:
        deadline = fitter.deadline(len(self.values))
        lambdas = [lam for lam, share in self.values if share == 1]
        lassos = dict(zip(lambdas, fitter.path(problem, lambdas, work, _LASSO_GAP), strict=True))
        latest = {lam: _StandIn(fit, np.arange(problem.X.shape[1]), fit) for lam, fit in lassos.items()}
        found: dict[tuple[float, float], _StandIn] = {}
        for share in sorted({share for _, share in self.values}, reverse=True):
            own = [lam for lam, each in self.values if each == share]
            alike = defaultdict(list)  # values of λ that keep the same columns share an engine
            for lam in own:
                if (kept := latest[lam].kept(share)) is not None:
                    alike[kept].append(lam)
            for kept, together in alike.items():
                if time.monotonic() > deadline:
                    break
                columns = np.array(kept)
                for lam, fit in zip(
                    together, fitter.path(problem.narrowed(columns), together, work, _CAPPED_GAP), strict=True
                ):
                    latest[lam] = _StandIn(lassos[lam], columns, fit)
            found |= {(lam, share): latest[lam] for lam in own}
        return [found[value] for value in self.values]

    def fits(self, fitter: Fitter, problem: Problem, work: float) -> Fits:
        coef = np.zeros((len(self.values), problem.scores, problem.X.shape[1]))
        intercept, proved = np.zeros(coef.shape[:2]), []
        for place, (lasso, columns, fit) in enumerate(self._stand_ins(fitter, problem, work)):
            coef[place][:, columns], intercept[place] = fit.coef, fit.intercept
            proved.append(fit is lasso and fit.proved)
        support = np.array([problem.members(each) for each in coef]) if problem.ruled else coef.any(axis=1)
        return Fits(coef, intercept, support, proved)

    def solutions(self, fitter: Fitter, problem: Problem, work: float) -> list[Solution]:
        solutions, control = [], Control()
        for (_, share), (lasso, columns, fit) in zip(
            self.values, self._stand_ins(fitter, problem, work), strict=True
        ):
            if fit is not lasso:  # past the deadline, a looser cap's fit stands in
                coef = np.zeros_like(lasso.coef)
                coef[..., columns] = fit.coef
                capped = lasso.problem.replace(max_features=max(_cap(lasso, share), int(fit.support.sum())))
                fit = verify(capped, Candidate(coef, fit.intercept, lasso.bound, "local", "native"), control)
            solutions.append(fit)
        return solutions


def _cap(lasso: Solution, share: float) -> int:
    return math.ceil(share * lasso.support.sum())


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

    def fits(self, fitter: Fitter, problem: Problem, work: float) -> Fits:
        stepwise = Stepwise(problem, fitter.deadline(len(self.values)))
        ridges = dict.fromkeys(ridge for ridge, _ in self.values)
        parts = [stepwise.fits([k for own, k in self.values if own == ridge], ridge) for ridge in ridges]
        coef, intercept = map(np.concatenate, zip(*parts, strict=True))
        return Fits(coef, intercept, np.count_nonzero(coef, axis=1) > 0, [False] * len(coef))

    def solutions(self, fitter: Fitter, problem: Problem, work: float) -> list[Solution]:
        fits, control, solutions = self.fits(fitter, problem, work), Control(), []
        for (ridge, size), coef, intercept in zip(self.values, fits.coef, fits.intercept, strict=True):
            w, b = (coef, intercept) if problem.multiclass else (coef[0], float(intercept[0]))
            stated = problem.replace(lam=0.0, ridge=ridge, max_features=size)
            solutions.append(verify(stated, Candidate(w, b, 0.0, "local", "native"), control))
        return solutions


# The problem that a part is given has its `settings` already.
Part = Stretch | Sizes | Steps | Lassos


def fits_of(part: Part, fitter: Fitter, problem: Problem, work: float) -> Fits:
    if isinstance(part, Steps | Lassos):
        return part.fits(fitter, problem, work)
    return Fits.of(part.solutions(fitter, problem, work))
