"""Least squares under the l2 penalty, by LAPACK."""

import numpy as np

from plmodels.aliases import Floats
from plmodels.control import Control
from plmodels.native.ridge.proof import dual_bound
from plmodels.native.ridge.reduction import Reduction
from plmodels.native.units import Units
from plmodels.problem import Problem
from plmodels.solution import SMALLEST_GAP, Candidate, Fit, Stop, fit_of, relative_gap


def _least_squares(design: Floats, target: Floats, share: Floats, ridge: Floats) -> Floats:
    root = np.sqrt(share)
    stacked = np.vstack((design * root[:, None], np.diag(np.sqrt(ridge))))
    target = np.concatenate((target * root, np.zeros(len(ridge))))
    length = np.maximum(np.linalg.norm(stacked, axis=0), 1e-150)
    return (np.linalg.lstsq(stacked / length, target, rcond=None)[0] / length)[None]


class Ridge:
    def __init__(self, problem: Problem) -> None:
        self.units = Units(problem)
        self.reduction = Reduction(problem, self.units)

    def _valued(self, problem: Problem, v: Floats) -> Fit:
        return fit_of(problem, *self.units.coefficients(v))

    def fit(self, problem: Problem, control: Control) -> tuple[Floats, float]:
        """(v in the engine's units, a bound in the problem's)."""
        units, gap = self.units, max(control.gap, SMALLEST_GAP)
        ridges = np.append(units.ridge(problem), 0.0)
        reduction, ridge = self.reduction, self.reduction.reduced(ridges)
        v = reduction.expanded(_least_squares(reduction.design, units.target, problem.sample.share, ridge))
        dual = 2 * problem.sample.share * (v @ units.columns - units.target)
        return v, dual_bound(problem, units, ridges, v[0], dual[0], 0.1 * gap)

    def solve(self, problem: Problem, control: Control) -> Candidate:
        v, bound = self.fit(problem, control)
        stop: Stop = "finished" if control.remaining else "time_limit"
        candidate = Candidate(*self.units.coefficients(v), bound, stop, "native")
        if stop != "finished" or relative_gap(self._valued(problem, v).objective, bound) <= max(
            control.gap, SMALLEST_GAP
        ):
            return candidate
        from plmodels.rational import search

        return search.solve(problem, control, candidate)
