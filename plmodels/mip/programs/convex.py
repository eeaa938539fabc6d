"""The driver's own continuous solves: HiGHS for linear programs and Clarabel for those with squares."""

import threading
from typing import Any, NamedTuple

import clarabel
import numpy as np
from scipy import sparse

from plmodels.aliases import Floats
from plmodels.mip.backends.base import run_aside
from plmodels.mip.backends.highs import Simplex
from plmodels.mip.programs.program import Program

# Cones cannot always reach the first of these.
_ACCURACIES = (1e-11, 1e-9, 1e-8)
_SLACK = 1e-9
_PRESOLVE_PASSES = 4


class Optimum(NamedTuple):
    x: Floats
    reduced_cost: Floats


def minimise(program: Program, seconds: float) -> Optimum | None:
    """The optimum with integrality ignored, or None if there is none or time runs out."""
    if seconds <= 0:
        return None
    if not program.linear:
        return _interior_point(program, seconds)
    simplex = Simplex(program)
    return Optimum(*simplex.solution()) if simplex.run(seconds) == "optimal" else None


def _implied_bounds(program: Program) -> tuple[Floats, Floats, np.ndarray]:
    """Turn rows with one free variable into bounds; also says which rows remain.

    Fixing the binaries leaves many such rows, and with them no interior for Clarabel to walk in.
    """
    lower, upper = program.lower.copy(), program.upper.copy()
    curved = np.diff(program.row_squares.indptr) > 0
    remains = np.ones(len(curved), dtype=bool)
    for _ in range(_PRESOLVE_PASSES):
        free = upper - lower > 1e-13
        rows = sparse.csr_array(program.rows @ sparse.diags_array(free * 1.0))
        rows.eliminate_zeros()
        single = (remains & ~curved & (np.diff(rows.indptr) == 1)).nonzero()[0]
        if not len(single):
            break
        columns, weights = rows.indices[rows.indptr[single]], rows.data[rows.indptr[single]]
        fixed = (program.rows @ np.where(free, 0.0, lower))[single]
        ends = np.array([program.row_lower[single] - fixed, program.row_upper[single] - fixed]) / weights
        np.maximum.at(lower, columns, ends.min(axis=0))
        np.minimum.at(upper, columns, ends.max(axis=0))
        remains[single] = False
    return lower, upper, remains


def _ball(
    linear: sparse.csr_array, squares: sparse.csr_array, room: float
) -> tuple[sparse.csr_array, Floats]:
    """Σ s x² ≤ r, where r = room − linear·x, as the cone ‖(r/c − c, 2 √s x)‖ ≤ r/c + c."""
    c = np.sqrt(room) if room > 0 else 1.0
    roots = sparse.diags_array(-2 * np.sqrt(squares.toarray()[0])).tocsr()[squares.indices]
    limits = np.concatenate(([room / c + c, room / c - c], np.zeros(squares.nnz)))
    return sparse.vstack((linear / c, linear / c, roots)), limits


def _solved(solver: Any, large: bool) -> Any:
    if not large:
        return solver.solve()
    halt = threading.Event()
    solver.set_termination_callback(lambda _: halt.is_set())
    run_aside(solver.solve, halt.set).or_raise()
    return solver.get_solution()


def _interior_point(program: Program, seconds: float) -> Optimum | None:
    lower, upper, remains = _implied_bounds(program)
    free = upper - lower > 1e-13
    x = np.where(free, 0.0, np.clip(lower, program.lower, program.upper))
    used = program.rows @ x + program.row_squares @ x**2
    rows, squares = program.rows[:, free], program.row_squares[:, free]
    low, high = program.row_lower - used, program.row_upper - used
    curved = np.diff(squares.indptr) > 0
    empty = ~curved & (np.diff(rows.indptr) == 0)
    if (lower > upper + _SLACK).any() or (empty & ((low > _SLACK) | (high < -_SLACK))).any():
        return None
    flat = remains & ~curved & ~empty
    equal = flat & (low == high)
    below, above = flat & ~equal & np.isfinite(high), flat & ~equal & np.isfinite(low)
    identity = sparse.eye_array(free.sum(), format="csr")
    floored, capped = np.isfinite(lower[free]), np.isfinite(upper[free])
    blocks = [
        (rows[equal], high[equal]),
        (rows[below], high[below]),
        (-rows[above], -low[above]),
        (-identity[floored], -lower[free][floored]),
        (identity[capped], upper[free][capped]),
    ]
    cones = [clarabel.ZeroConeT(equal.sum()), clarabel.NonnegativeConeT(sum(len(b) for _, b in blocks[1:]))]
    for row in curved.nonzero()[0]:
        blocks.append(_ball(rows[[row]], squares[[row]], high[row]))
        cones.append(clarabel.SecondOrderConeT(len(blocks[-1][1])))

    settings = clarabel.DefaultSettings()
    settings.verbose, settings.time_limit, settings.max_threads = False, seconds, 1
    settings.reduced_tol_feas = 1e-8
    hessian = sparse.diags_array(2 * program.squares[free], format="csc")
    matrix = sparse.vstack([block for block, _ in blocks], format="csc")
    limits = np.concatenate([limit for _, limit in blocks])
    for accuracy in _ACCURACIES:
        settings.tol_gap_abs = settings.tol_gap_rel = settings.tol_feas = accuracy
        solver = clarabel.DefaultSolver(hessian, program.cost[free], matrix, limits, cones, settings)
        answer = _solved(solver, program.large)
        if answer.status not in (
            clarabel.SolverStatus.InsufficientProgress,
            clarabel.SolverStatus.NumericalError,
        ):
            break
    if answer.status not in (clarabel.SolverStatus.Solved, clarabel.SolverStatus.AlmostSolved):
        return None
    x[free] = np.clip(answer.x, lower[free], upper[free])
    multiplier, dual = np.zeros(len(used)), np.asarray(answer.z)
    for side, sign in ((equal, 1.0), (below, 1.0), (above, -1.0)):
        multiplier[side] += sign * dual[: side.sum()]
        dual = dual[side.sum() :]
    return Optimum(x, program.cost + 2 * program.squares * x + program.rows.T @ multiplier)
