"""The l2 penalty with nothing to compile: least squares by LAPACK, and small kinked fits by Clarabel."""

import numpy as np

from plmodels.aliases import Floats
from plmodels.control import Control
from plmodels.losses import Kind
from plmodels.native.ridge.conic import ConeProgram
from plmodels.native.ridge.proof import dual_bound
from plmodels.native.ridge.reduction import Reduction
from plmodels.native.units import Units
from plmodels.problem import Problem
from plmodels.solution import SMALLEST_GAP, Candidate, Fit, Stop, fit_of, relative_gap

_TRIES = 3  # each resolves an objective about a thousand times smaller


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
        self.program: ConeProgram | None = None

    def _valued(self, problem: Problem, v: Floats) -> Fit:
        return fit_of(problem, *self.units.coefficients(v))

    def fit(self, problem: Problem, control: Control) -> tuple[Floats, float]:
        """(v in the engine's units, a bound in the problem's)."""
        units, gap = self.units, max(control.gap, SMALLEST_GAP)
        ridges = np.append(units.ridge(problem), 0.0)
        reduction, ridge = self.reduction, self.reduction.reduced(ridges)
        if problem.loss_function.kind is Kind.SQUARED:
            v = reduction.expanded(
                _least_squares(reduction.design, units.target, problem.sample.share, ridge)
            )
            dual = 2 * problem.sample.share * (v @ units.columns - units.target)
            return v, dual_bound(problem, units, ridges, v, dual, 0.1 * gap)
        if self.program is None or self.program.design is not reduction.design:
            self.program = ConeProgram(problem, units, reduction.design)
        best = np.zeros((problem.scores, len(ridges)))
        lowest, bound = self._valued(problem, best).objective, 0.0
        size = max(lowest / units.yardstick, 1.0) if problem.bounded else 1.0
        for _ in range(_TRIES):  # separable classes make the objective tiny: solve again, magnified
            z, dual = self.program.solve(ridge, size, control)
            v = reduction.expanded(z)
            bound = max(bound, dual_bound(problem, units, ridges, v, dual, 0.1 * gap))
            # Margins that fall short of 1 by rounding can cost more than such an objective.
            for trial in (v, v * (1 + 1e-9)) if size < 1 else (v,):
                if (objective := self._valued(problem, trial).objective) < lowest:
                    best, lowest = trial, objective
            if relative_gap(lowest, bound) <= gap or not control.remaining:
                break
            size = min(lowest / units.yardstick, 0.1 * size)
        return best, bound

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
