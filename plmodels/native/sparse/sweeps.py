"""Coordinate descent on a quadratic model of the loss, plus each feature's  threshold·‖v‖ + ridge·‖v‖²."""

import math
from typing import NamedTuple

import numpy as np

from plmodels.aliases import Floats
from plmodels.native.jit import entry, inline, kernel
from plmodels.native.reference import by_reference


@by_reference
class Model(NamedTuple):
    """Lines are features or rows, and places are scores. The intercept is the last feature."""

    starts: np.ndarray  # of each feature's cells
    rows: np.ndarray
    cells: Floats
    threshold: Floats
    ridge: Floats
    spherical: bool  # over classes the norm is the length, and otherwise the sum of sizes
    origin: Floats  # the point at which the model was made
    gradient: Floats
    curvatures: Floats  # by row, as is `blend`
    blend: Floats
    damping: float
    working: np.ndarray  # the features that may move
    diagonal: Floats  # by place in `working`; it bounds the curvature in a feature's coefficients


@entry
def fill_diagonal(model: Model) -> None:
    interacting = len(model.blend) > 0
    for place in range(len(model.working)):
        j, diagonal, largest = model.working[place], model.diagonal[place], 0.0
        for k in range(len(diagonal)):
            total = model.damping
            for cell in range(model.starts[j], model.starts[j + 1]):
                i = model.rows[cell]
                dominant = 2.0 * (1.0 - model.blend[i, k]) if interacting else 1.0
                total += model.cells[cell] ** 2 * model.curvatures[i, k] * dominant
            diagonal[k], largest = total, max(largest, total)
        for k in range(len(diagonal) if model.spherical else 0):
            diagonal[k] = largest


@inline
def _shrunk(value: float, threshold: float) -> float:
    return value - min(max(value, -threshold), threshold)


@inline
def _sweep_one_score(model: Model, point: Floats, change: Floats) -> float:
    worst = 0.0
    for place in range(len(model.working)):
        j, old, diagonal = model.working[place], point[place, 0], model.diagonal[place, 0]
        rows, cells = model.rows[model.starts[j] : model.starts[j + 1]], model.cells[model.starts[j] :]
        slope = model.gradient[j, 0] + model.damping * (old - model.origin[j, 0])
        for cell in range(len(rows)):
            slope += cells[cell] * model.curvatures[rows[cell], 0] * change[rows[cell], 0]
        curvature = diagonal + 2.0 * model.ridge[j]
        point[place, 0] = _shrunk(diagonal * old - slope, model.threshold[j]) / curvature
        step = point[place, 0] - old
        if step != 0.0:
            worst = max(worst, abs(step) * curvature)
            for cell in range(len(rows)):
                change[rows[cell], 0] += step * cells[cell]
    return worst


@kernel
def _balancing_shift(pull: Floats, curvature: Floats, threshold: float) -> float:
    """What must be taken off every pull for the coefficients to sum to zero. That sum is piecewise linear."""
    low, high, low_sum, high_sum = -np.inf, np.inf, 0.0, 0.0
    for knot in range(2 * len(pull)):
        shift, total = pull[knot >> 1] + (threshold if knot & 1 else -threshold), 0.0
        if low < shift < high:
            for k in range(len(pull)):
                total += _shrunk(pull[k] - shift, threshold) / curvature[k]
            if total >= 0.0:
                low, low_sum = shift, total
            if total <= 0.0:
                high, high_sum = shift, total
    return low if low_sum == 0.0 else low + (high - low) * low_sum / (low_sum - high_sum)


@kernel
def _best_coefficients(model: Model, j: int, pull: Floats, curvature: Floats) -> None:
    """Turn the pulls into the minimum of Σ (curvature·v²/2 − pull·v) + threshold·‖v‖, where Σ v = 0."""
    threshold, least, most, length = model.threshold[j], np.inf, -np.inf, 0.0
    for value in pull:
        least, most = min(least, value), max(most, value)
    straight = 0.0 if model.spherical else threshold
    shift = _balancing_shift(pull, curvature, straight) if most - least > 2.0 * straight else np.nan
    for k in range(len(pull)):
        pull[k] = 0.0 if math.isnan(shift) else _shrunk(pull[k] - shift, straight)
        length += pull[k] ** 2
    kept = max(1.0 - threshold / (math.sqrt(length) + 1e-300), 0.0) if model.spherical else 1.0
    for k in range(len(pull)):
        pull[k] *= kept / curvature[k]


@kernel
def _sweep_classes(model: Model, point: Floats, change: Floats, scratch: Floats) -> float:
    pull, curvature, classes, worst = scratch[0], scratch[1], point.shape[1], 0.0
    for place in range(len(model.working)):
        j, old = model.working[place], point[place]
        for k in range(classes):
            pull[k] = model.diagonal[place, k] * old[k] - model.gradient[j, k]
            pull[k] -= model.damping * (old[k] - model.origin[j, k])
            curvature[k] = model.diagonal[place, k] + 2.0 * model.ridge[j]
        for cell in range(model.starts[j], model.starts[j + 1]):
            i, mean = model.rows[cell], 0.0
            for k in range(classes if len(model.blend) else 0):
                mean += model.blend[i, k] * change[i, k]
            for k in range(classes):
                pull[k] -= model.cells[cell] * model.curvatures[i, k] * (change[i, k] - mean)
        _best_coefficients(model, j, pull, curvature)
        for k in range(classes):
            step, old[k] = pull[k] - old[k], pull[k]
            worst = max(worst, abs(step) * curvature[k])
            for cell in range(model.starts[j], model.starts[j + 1] if step != 0.0 else 0):
                change[model.rows[cell], k] += step * model.cells[cell]
    return worst


@entry
def sweep(
    model: Model, points: Floats, changes: Floats, scratch: Floats, tolerance: float
) -> tuple[int, bool]:
    """From the first point, fill in the later ones, each with its change of the scores.

    Returns the position of the last, and whether no feature's slope exceeded `tolerance` on the way there.
    """
    for turn in range(1, len(points)):
        point, change = points[turn], changes[turn]
        for k in range(point.shape[1]):
            for place in range(len(point)):
                point[place, k] = points[turn - 1, place, k]
            for i in range(len(change)):
                change[i, k] = changes[turn - 1, i, k]
        if point.shape[1] == 1:
            worst = _sweep_one_score(model, point, change)
        else:
            worst = _sweep_classes(model, point, change, scratch)
        if worst <= tolerance:
            return turn, True
    return len(points) - 1, False
