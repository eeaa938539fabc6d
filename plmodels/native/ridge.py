"""The l2 penalty: least squares by LAPACK, the other losses by Clarabel, in at most n dimensions."""

import math
from typing import Any, NamedTuple

import clarabel
import numpy as np
from scipy import linalg, sparse

from plmodels.control import Control
from plmodels.losses import Floats
from plmodels.native.units import Units, loss_slopes
from plmodels.problem import Problem
from plmodels.solution import Candidate, Stop

_TOLERANCE = 1e-10
# Separable classes can make the objective this small or less; it is then solved again, magnified.
_SMALL = 1e-3


class _Reduction(NamedTuple):
    """v[penalised] = (Q z) / root. A wide problem's optimum lies in the span of its rows, which Q spans."""

    penalised: np.ndarray
    root: Floats
    Q: Floats
    design: Floats  # (n, z and then the unpenalised features)


class _Conic(NamedTuple):
    """Costs for slack variables s, and constraints  rhs − by_score·f − by_slack·s ∈ cones."""

    cost: Floats
    by_score: Any
    by_slack: Any
    rhs: Floats
    cones: list[Any]


def _piecewise_linear(problem: Problem, target: Floats) -> _Conic:
    """Each row pays (up − down)·s, where s is at least both of its linear pieces over (up − down)."""
    up, down = loss_slopes(problem)
    rows = (up > down).nonzero()[0]
    target = np.full(len(up), -1.0) if problem.multiclass else target
    width, count = up[rows] - down[rows], len(rows)
    slopes = np.concatenate((up[rows] / width, down[rows] / width))
    twice = np.arange(2 * count)
    by_score = sparse.csr_array((slopes, (twice, np.tile(rows, 2))), shape=(2 * count, len(up)))
    by_slack = sparse.csc_array((-np.ones(2 * count), (twice, twice % count)))
    cones = [clarabel.NonnegativeConeT(2 * count)]
    return _Conic(width, by_score, by_slack, slopes * np.tile(target[rows], 2), cones)


def _dwd(problem: Problem) -> _Conic:
    """V(u) = min η + t over η ≥ 0 and 4 t (u + η) ≥ 1; the cone holds (t + u + η, t − u − η, 1)."""
    share, y = problem.sample.share, problem.sample.y
    n = len(y)
    each = sparse.eye_array(n)
    by_score = sparse.vstack([0 * each, sparse.kron(sparse.diags_array(y), [[-1.0], [1.0], [0.0]])])
    in_cones = sparse.kron(each, [[-1.0, -1.0], [1.0, -1.0], [0.0, 0.0]])
    by_slack = sparse.vstack([sparse.kron(each, [[-1.0, 0.0]]), in_cones])
    cones = [clarabel.NonnegativeConeT(n)] + [clarabel.SecondOrderConeT(3)] * n
    rhs = np.concatenate((np.zeros(n), np.tile([0.0, 0.0, 1.0], n)))
    return _Conic(np.repeat(share, 2), by_score.tocsr(), by_slack, rhs, cones)


def _settings(control: Control) -> Any:
    settings = clarabel.DefaultSettings()
    settings.verbose, settings.max_threads, settings.time_limit = False, 1, control.remaining
    settings.tol_gap_abs, settings.tol_gap_rel, settings.tol_feas = (
        1e-3 * _TOLERANCE,
        10 * _TOLERANCE,
        _TOLERANCE,
    )
    return settings


class Ridge:
    def __init__(self, problem: Problem) -> None:
        self.units = Units(problem)
        # Orthonormal coordinates for the class coefficients, which sum to zero.
        self.classes = linalg.helmert(problem.scores).T if problem.multiclass else np.ones((1, 1))
        self.live = self.units.columns.any(axis=1) | np.append(
            np.full(len(self.units.unit), problem.bounded), False
        )
        self.reduction: _Reduction | None = None
        self.constraints: tuple[_Conic, Any] | None = None

    def _reduce(self, ridge: Floats, problem: Problem) -> tuple[_Reduction, Floats]:
        """The reduction and its variables' ridge. Along a path the ridge only scales, and both are reused."""
        columns, strongest = self.units.columns, ridge.max()
        wide = np.count_nonzero(ridge[self.live]) > columns.shape[1] and not problem.bounded
        penalised = self.live & (ridge > 0) & wide
        root = np.sqrt(ridge[penalised] / strongest)
        known = self.reduction
        if known is None or known.root.shape != root.shape or not np.allclose(known.root, root, 1e-13, 0):
            Q, design = np.empty((0, 0)), columns[self.live & ~penalised].T
            if wide:
                scaled = np.empty((columns.shape[1], len(root))).T
                for i, row in enumerate(columns.T):  # straight into LAPACK's layout, with no second copy
                    scaled[:, i] = row[penalised] / root
                Q, R = linalg.qr(scaled, mode="economic", overwrite_a=True, check_finite=False)
                design = np.hstack((R.T, design))
            self.reduction = known = _Reduction(penalised, root, Q, design)
            self.constraints = None
        return known, np.concatenate((np.full(known.Q.shape[1], strongest), ridge[self.live & ~penalised]))

    def _least_squares(self, problem: Problem, design: Floats, ridge: Floats) -> tuple[Floats, float, Stop]:
        root = np.sqrt(problem.sample.share)
        stacked = np.vstack((design * root[:, None], np.diag(np.sqrt(ridge))))
        target = np.concatenate((self.units.target * root, np.zeros(len(ridge))))
        length = np.linalg.norm(stacked, axis=0)
        z = np.linalg.lstsq(stacked / length, target, rcond=None)[0] / length
        return z[None], float(np.sum((stacked @ z - target) ** 2)), "finished"

    def _constraints(self, problem: Problem, design: Floats) -> tuple[_Conic, Any]:
        conic = _dwd(problem) if problem.loss == "dwd" else _piecewise_linear(problem, self.units.target)
        blocks = [[sparse.csc_array(conic.by_score @ np.kron(self.classes, design)), conic.by_slack]]
        if problem.bounded:
            lower, upper = problem.box / self.units.unit
            limits = np.concatenate((upper, -lower))
            each = sparse.eye_array(len(upper), design.shape[1])
            finite = np.isfinite(limits).nonzero()[0]
            blocks.append([sparse.vstack([each, -each], format="csr")[finite], None])
            cones = [*conic.cones, clarabel.NonnegativeConeT(len(finite))]
            conic = conic._replace(rhs=np.concatenate((conic.rhs, limits[finite])), cones=cones)
        return conic, sparse.block_array(blocks, format="csc")

    def _conic(
        self, problem: Problem, design: Floats, ridge: Floats, control: Control, size: float = 1.0
    ) -> tuple[Floats, float, Stop]:
        """Solve for an objective of about this size."""
        conic, matrix = self.constraints = self.constraints or self._constraints(problem, design)
        ridges = np.tile(ridge, self.classes.shape[1]) / size
        # A strong ridge makes a coefficient tiny; these units keep it as well resolved as the others.
        unit = 1.0 / np.sqrt(1.0 + ridges)
        count, total = len(unit), matrix.shape[1]
        scaled = matrix.copy()
        scaled.data[: matrix.indptr[count]] *= np.repeat(unit, np.diff(matrix.indptr[: count + 1]))
        rows = len(problem.sample.y)  # costs of about one a row suit Clarabel's tolerances
        starts = np.minimum(np.arange(total + 1), count)
        squares = sparse.csc_array(
            (2.0 * rows * ridges * unit**2, np.arange(count), starts), shape=(total, total)
        )
        # Capping the loss's weight keeps the bound valid, and changes nothing where classes separate.
        cost = np.concatenate((np.zeros(count), rows * conic.cost / max(size, _SMALL)))
        result = clarabel.DefaultSolver(
            squares, cost, scaled, conic.rhs, conic.cones, _settings(control)
        ).solve()
        z = self.classes @ (np.nan_to_num(result.x[:count]) * unit).reshape(self.classes.shape[1], -1)
        trusted = result.r_dual <= 100 * _TOLERANCE and math.isfinite(result.obj_val_dual)
        bound = result.obj_val_dual * size / rows if trusted else 0.0
        if result.status == clarabel.SolverStatus.MaxTime:
            return z, bound, "time_limit"
        squared_size = float(ridge @ (z * z).sum(axis=0))
        if size == 1.0 and problem.loss == "hinge" and bound < 0.1 * _SMALL and squared_size > 0.99 * bound:
            z, bound, stop = self._conic(
                problem, design, ridge, control, min(max(squared_size, 1e-14), _SMALL)
            )
            return z * (1.0 if problem.bounded else 1.0 + 10 * _TOLERANCE), bound, stop
        return z, bound, "finished"

    def fit(self, problem: Problem, control: Control) -> tuple[Floats, float, Stop]:
        """(v, bound, stop) in the engine's units."""
        reduction, ridge = self._reduce(np.append(self.units.ridge(problem), 0.0), problem)
        if problem.loss == "squared":
            z, bound, stop = self._least_squares(problem, reduction.design, ridge)
        else:
            z, bound, stop = self._conic(problem, reduction.design, ridge, control)
        v, spanned = np.zeros((problem.scores, len(self.live))), reduction.Q.shape[1]
        v[:, reduction.penalised] = z[:, :spanned] @ reduction.Q.T / reduction.root
        v[:, self.live & ~reduction.penalised] = z[:, spanned:]
        return v, bound, stop

    def solve(self, problem: Problem, control: Control) -> Candidate:
        v, bound, stop = self.fit(problem, control)
        return Candidate(*self.units.coefficients(v), bound * self.units.yardstick, stop, "native")
