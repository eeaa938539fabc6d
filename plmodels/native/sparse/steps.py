"""The minimum of one quadratic model: by coordinate descent, or by conjugate gradients if it has no kinks."""

from collections.abc import Generator
from typing import Any

import numpy as np

from plmodels.aliases import Floats
from plmodels.native.sparse.sweeps import Model, fill_diagonal, sweep

# (the working features' coefficients, the change in the scores)
Minimum = Generator[float, None, tuple[Floats, Floats]]

CELL_WORK, CALL_WORK = 20, 1e6
_SWEEPS = 6  # before each extrapolation
_MOST_PASSES = 600  # over the working features, for one model
# The diagonal's share in the preconditioner. A plain ridge keeps the steps among the rows' combinations.
_JACOBI = 0.01


def charge(model: Model, v: Floats) -> float:
    """What the working features pay for these coefficients."""
    squares = np.square(v).sum(axis=1)
    sizes = np.sqrt(squares) if model.spherical else np.abs(v).sum(axis=1)
    return float(model.threshold[model.working] @ sizes + model.ridge[model.working] @ squares)


def _bent(model: Model, change: Floats) -> Floats:
    """The change of the rows' slopes for a change of their scores."""
    mean = (model.blend * change).sum(axis=1, keepdims=True) if len(model.blend) else 0.0
    return model.curvatures * (change - mean)


def _value(model: Model, point: Floats, change: Floats) -> float:
    step = point - model.origin[model.working]
    slope = model.gradient[model.working] + model.damping / 2 * step
    return np.vdot(slope, step) + np.vdot(_bent(model, change), change) / 2 + charge(model, point)


def _pass_work(model: Model) -> float:
    cells = int((model.starts[model.working + 1] - model.starts[model.working]).sum())
    return CELL_WORK * (cells + len(model.curvatures)) * model.origin.shape[1]


def by_coordinates(model: Model, forcing: float) -> Minimum:
    """With Anderson's acceleration, until no slope exceeds the share `forcing` of the steepest at first."""
    points, changes = (np.zeros((_SWEEPS + 1, *each.shape)) for each in (model.diagonal, model.curvatures))
    points[0], scratch, work = model.origin[model.working], np.zeros((2, points.shape[2])), _pass_work(model)
    fill_diagonal(model)
    sweep(model, points[:2], changes[:2], scratch, 0.0)
    steepest = np.abs((points[1] - points[0]) * (model.diagonal + 2 * model.ridge[model.working, None])).max()
    points[0], changes[0] = points[1], changes[1]
    for _ in range(_MOST_PASSES // _SWEEPS):
        last, settled = sweep(model, points, changes, scratch, forcing * steepest)
        yield CALL_WORK + last * work
        if settled:
            break
        steps = np.diff(points, axis=0).reshape(_SWEEPS, -1)
        products = steps @ steps.T
        weights = np.linalg.solve(products / products.trace() + 1e-12 * np.eye(_SWEEPS), np.ones(_SWEEPS))
        leap = [np.tensordot(weights / weights.sum(), each[1:], 1) for each in (points, changes)]
        better = _value(model, *leap) < _value(model, points[-1], changes[-1])
        points[0], changes[0] = leap if better else (points[-1], changes[-1])
    return points[last], changes[last]


def by_gradients(model: Model, columns: Any, forcing: float) -> Minimum:
    """SciPy's own method could not be stopped and resumed between its iterations."""

    def balanced(v: Floats) -> Floats:
        return v - v.mean(axis=1, keepdims=True) if v.shape[1] > 1 else v

    fill_diagonal(model)
    columns, point, work = columns[:, model.working], model.origin[model.working], _pass_work(model)
    rows, ridge = columns.T, 2 * model.ridge[model.working, None]
    scale = ridge + np.where(ridge > 0, _JACOBI, 1.0) * model.diagonal.max(axis=1, keepdims=True)
    residual, change = -balanced(model.gradient[model.working] + ridge * point), 0 * model.curvatures
    direction = residual / scale
    first = square = np.vdot(residual, direction)
    for _ in range(_MOST_PASSES):
        if square <= forcing**2 * first:
            break
        scores = columns @ direction
        bend = balanced(rows @ _bent(model, scores)) + (ridge + model.damping) * direction
        length = square / np.vdot(direction, bend)
        point, change, residual = (
            point + length * direction,
            change + length * scores,
            residual - length * bend,
        )
        earlier, square = square, np.vdot(residual, residual / scale)
        direction = residual / scale + square / earlier * direction
        yield CALL_WORK + work
    return point, change
