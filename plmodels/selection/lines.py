"""A fit as a line in λ."""

from typing import NamedTuple

import numpy as np

from plmodels.problem import Problem
from plmodels.solution import Candidate, Solution, fit_of

_ROUNDING = 1e-13  # of the loss of a constant: no larger loss is put down to rounding
_FAR_OUT, _FADED = 1e9, 1e-6  # coefficients this many times as large leave this share of a vanishing loss
_JUST_INSIDE = 1 - 1e-9


class Line(NamedTuple):
    """A fit's objective at every λ."""

    rest: float  # at λ = 0
    penalty: float
    noise: float  # how far rounding in the coefficients can move it
    fit: Candidate

    def at(self, lam: float) -> float:
        return self.rest + lam * self.penalty

    def exceeds(self, other: Line, lam: float, tie: float) -> bool:
        """Whether the other is better at this λ by more than rounding, and by more than the share `tie`."""
        return self.at(lam) - other.at(lam) > tie * abs(self.at(lam)) + self.noise + other.noise


def crossing(sparse: Line, dense: Line) -> float:
    return (sparse.rest - dense.rest) / (dense.penalty - sparse.penalty)


def _fades(free: Problem, solution: Solution, penalty: float) -> bool:
    """Whether the fit separates the classes, and may grow at no cost until its loss is gone."""
    if free.classes is None or solution.slacks:  # a user's constraints may hold it back
        return False
    grown = fit_of(free.at(1.0), _FAR_OUT * solution.coef, _FAR_OUT * solution.intercept, solution.own)
    return grown.loss <= _FADED * solution.loss and grown.objective <= grown.loss + penalty


def line_of(fit: Candidate, solution: Solution, gap: float) -> Line:
    """A loss that stands for 0 is made 0, since at λ = 0 no relative gap could prove anything else."""
    free = solution.problem.at(0.0)
    rest, loss, penalty = free.evaluate(solution.coef, solution.intercept, fit.own)
    noise = free.loss_error(solution.coef, solution.intercept, loss)
    rounding = abs(loss) <= min(4 * noise, _ROUNDING * free.loss_scale) or solution.loss == 0
    if rest == loss and (rounding or (loss <= gap * solution.objective and _fades(free, solution, penalty))):
        return Line(0.0, penalty, 0.0, fit)
    return Line(rest, penalty, noise, fit)


def has_least_penalty(problem: Problem, line: Line) -> bool:
    """Such a fit, once optimal, stays so at every larger λ."""
    fit = line.fit
    if fit.coef is None or (fit.own and fit.own.penalty is not None):
        return False
    nearest = np.clip(0.0, *problem.box) / problem.sample.scale
    least = problem.evaluate(np.broadcast_to(nearest, fit.coef.shape), fit.intercept)[2]
    # Rounding may put a coefficient just past the end of a stretch that costs nothing.
    return problem.evaluate(fit.coef * _JUST_INSIDE, fit.intercept, fit.own)[2] * _JUST_INSIDE <= least
