"""The l2 penalty: least squares by LAPACK, the other losses by Clarabel, in about n dimensions at most."""

from typing import Any, NamedTuple

import numpy as np

from plmodels.aliases import Floats
from plmodels.control import Control
from plmodels.losses import Kind
from plmodels.native.ridge.conic import ConeProgram
from plmodels.native.ridge.proof import dual_bound
from plmodels.native.units import Units
from plmodels.problem import Problem
from plmodels.solution import SMALLEST_GAP, Candidate, Fit, Stop, fit_of, relative_gap

_WIDE = 30  # more features than rows, before a reduction pays
_WEAK = 1e-6  # of the median ridge: such a feature would swamp the others in the reduction
_TRIES = 3  # each resolves an objective about a thousand times smaller


class _Reduction(NamedTuple):
    """A wide problem's optimum lies in the span of its rows: v = columns @ lift @ z / strength."""

    penalised: np.ndarray
    strength: Floats  # each penalised feature's ridge over the median
    lift: Floats
    design: Floats  # (n, z and then the unpenalised features)


def _span(columns: Floats, chosen: np.ndarray, strength: Floats) -> tuple[Floats, Floats]:
    """(design, lift) from the triangular factor of the chosen columns, a block at a time to spare a copy."""
    n = columns.shape[1]
    triangle: Any = np.empty((0, n))
    places = chosen.nonzero()[0]
    for start in range(0, len(places), 10 * n):
        block = slice(start, start + 10 * n)
        scaled = columns[places[block]] / np.sqrt(strength[block, None])
        triangle = np.linalg.qr(np.vstack((triangle, scaled)), mode="r")
    return triangle.T, np.linalg.pinv(triangle, 1e-13)


def _least_squares(design: Floats, target: Floats, share: Floats, ridge: Floats) -> Floats:
    root = np.sqrt(share)
    stacked = np.vstack((design * root[:, None], np.diag(np.sqrt(ridge))))
    target = np.concatenate((target * root, np.zeros(len(ridge))))
    length = np.maximum(np.linalg.norm(stacked, axis=0), 1e-150)
    return (np.linalg.lstsq(stacked / length, target, rcond=None)[0] / length)[None]


class Ridge:
    def __init__(self, problem: Problem) -> None:
        self.units = Units(problem)
        self.live = np.asarray(self.units.columns.any(axis=1))
        self.live[:-1] |= problem.bounded
        self.reduction: _Reduction | None = None
        self.program: ConeProgram | None = None

    def _reduce(self, ridge: Floats, problem: Problem) -> tuple[_Reduction, Floats]:
        """The reduction and its variables' ridge. Along a path the ridge only scales, so it is reused."""
        columns, positive = self.units.columns, self.live & (ridge > 0)
        wide = np.count_nonzero(positive) > columns.shape[1] + _WIDE and not problem.bounded
        median = float(np.median(ridge[positive])) if wide else np.inf
        penalised = self.live & (ridge > _WEAK * median)
        strength, known, others = ridge[penalised] / median, self.reduction, self.live & ~penalised
        if not (
            known
            and np.array_equal(known.penalised, penalised)
            and np.allclose(known.strength, strength, 1e-13, 0)
        ):
            design, lift = columns[others].T, np.empty((columns.shape[1], 0))
            if wide:
                spanned, lift = _span(columns, penalised, strength)
                design = np.hstack((spanned, design))
            known = self.reduction = _Reduction(penalised, strength, lift, design)
            self.program = None
        return known, np.append(np.full(known.lift.shape[1], median), ridge[others])

    def _expand(self, reduction: _Reduction, z: Floats) -> Floats:
        v, spanned = np.zeros((len(z), len(self.live))), reduction.lift.shape[1]
        lifted = z[:, :spanned] @ reduction.lift.T @ self.units.columns.T
        v[:, reduction.penalised] = lifted[:, reduction.penalised] / reduction.strength
        v[:, self.live & ~reduction.penalised] = z[:, spanned:]
        return v

    def _valued(self, problem: Problem, v: Floats) -> Fit:
        return fit_of(problem, *self.units.coefficients(v))

    def fit(self, problem: Problem, control: Control) -> tuple[Floats, float]:
        """(v in the engine's units, a bound in the problem's)."""
        units, gap = self.units, max(control.gap, SMALLEST_GAP)
        ridges = np.append(units.ridge(problem), 0.0)
        reduction, ridge = self._reduce(ridges, problem)
        if problem.loss_function.kind is Kind.SQUARED:
            v = self._expand(
                reduction, _least_squares(reduction.design, units.target, problem.sample.share, ridge)
            )
            dual = 2 * problem.sample.share * (v @ units.columns - units.target)
            return v, dual_bound(problem, units, ridges, v, dual, 0.1 * gap)
        self.program = self.program or ConeProgram(problem, units, reduction.design)
        best = np.zeros((problem.scores, len(self.live)))
        lowest, bound = self._valued(problem, best).objective, 0.0
        size = max(lowest / units.yardstick, 1.0) if problem.bounded else 1.0
        for _ in range(_TRIES):  # separable classes make the objective tiny: solve again, magnified
            z, dual = self.program.solve(ridge, size, control)
            v = self._expand(reduction, z)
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
