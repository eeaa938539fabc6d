"""A kinked loss plus a ridge, as a quadratic program for Clarabel."""

from typing import Any, NamedTuple

import clarabel
import numpy as np
from scipy import linalg, sparse

from plmodels.aliases import Floats
from plmodels.control import Control
from plmodels.native.units import Units
from plmodels.problem import Problem

_TOLERANCE = 1e-10  # a tenth of the smallest gap
_HEAVIEST_LOSS = 1e3  # against the ridge: past this, Clarabel stalls


class _Loss(NamedTuple):
    """Costs for slack variables s, and constraints  rhs − by_score·f − by_slack·s ∈ cones."""

    cost: Floats
    by_score: Any
    by_slack: Any
    rhs: Floats
    cones: list[Any]


def _piecewise_linear(problem: Problem, target: Floats) -> _Loss:
    """Each row pays (up − down)·s, where s is at least both of its linear pieces over (up − down)."""
    up, down = problem.loss_slopes
    rows = (up > down).nonzero()[0]
    target = np.tile(target, problem.scores)
    width, count = up[rows] - down[rows], len(rows)
    slopes = np.concatenate((up[rows] / width, down[rows] / width))
    twice = np.arange(2 * count)
    by_score = sparse.csr_array((slopes, (twice, np.tile(rows, 2))), shape=(2 * count, len(up)))
    by_slack = sparse.csc_array((-np.ones(2 * count), (twice, twice % count)))
    cones = [clarabel.NonnegativeConeT(2 * count)]
    return _Loss(width, by_score, by_slack, slopes * np.tile(target[rows], 2), cones)


def _settings(control: Control) -> Any:
    settings = clarabel.DefaultSettings()
    settings.verbose, settings.max_threads, settings.time_limit = False, 1, control.remaining
    settings.tol_gap_abs, settings.tol_gap_rel, settings.tol_feas = (
        1e-3 * _TOLERANCE,
        10 * _TOLERANCE,
        _TOLERANCE,
    )
    return settings


class ConeProgram:
    """The constraints, which do not depend on λ. Its first variables are the design's coefficients."""

    def __init__(self, problem: Problem, units: Units, design: Floats) -> None:
        # Orthonormal coordinates for the class coefficients, which sum to zero.
        self.classes = linalg.helmert(problem.scores).T if problem.multiclass else np.ones((1, 1))
        self.design, self.rows, self.loss = design, len(design), _piecewise_linear(problem, units.target)
        loss = self.loss
        blocks = [[sparse.csc_array(loss.by_score @ np.kron(self.classes, design)), loss.by_slack]]
        self.rhs, self.cones = loss.rhs, loss.cones
        if problem.bounded:
            lower, upper = problem.box / units.unit
            limits = np.concatenate((upper, -lower))
            each, finite = sparse.eye_array(len(upper), design.shape[1]), np.isfinite(limits).nonzero()[0]
            blocks.append([sparse.vstack([each, -each], format="csr")[finite], None])
            self.rhs = np.concatenate((loss.rhs, limits[finite]))
            self.cones = [*loss.cones, clarabel.NonnegativeConeT(len(finite))]
        self.matrix = sparse.block_array(blocks, format="csc")

    def solve(self, ridge: Floats, size: float, control: Control) -> tuple[Floats, Floats]:
        """(coefficients, the loss's slope in each score), resolved for an objective of about this size."""
        ridges = np.tile(ridge, self.classes.shape[1]) / size
        # A strong ridge makes a coefficient tiny; these units keep it as well resolved as the others.
        unit = 1.0 / np.sqrt(1.0 + ridges)
        count, total, matrix = len(unit), self.matrix.shape[1], self.matrix.copy()
        matrix.data[: matrix.indptr[count]] *= np.repeat(unit, np.diff(matrix.indptr[: count + 1]))
        # Costs of about one a row suit Clarabel's tolerances.
        diagonal, starts = 2.0 * self.rows * ridges * unit**2, np.minimum(np.arange(total + 1), count)
        squares = sparse.csc_array((diagonal, np.arange(count), starts), shape=(total, total))
        # Capping the loss's weight keeps the bound valid, and changes nothing where the fit is exact.
        cost = np.append(np.zeros(count), self.rows * self.loss.cost * min(1.0 / size, _HEAVIEST_LOSS))
        result = clarabel.DefaultSolver(
            squares, cost, matrix, self.rhs, self.cones, _settings(control)
        ).solve()
        z = self.classes @ (np.nan_to_num(result.x[:count]) * unit).reshape(self.classes.shape[1], -1)
        multipliers = np.nan_to_num(result.z[: len(self.loss.rhs)]) * size / self.rows
        return z, (self.loss.by_score.T @ multipliers).reshape(len(self.classes), -1)
