"""Columns so nearly dependent that no solver's bound can be trusted.

If a combination of unit-size columns has length σ, coefficients of about 1/σ can change the fit completely,
while the gradient towards them, about σ, is lost in a solver's tolerances. A penalty that grows faster than
σ in that direction rules them out, and dependence to within rounding error is harmless.
"""

import numpy as np

from plmodels.losses import Floats
from plmodels.problem import Problem

# The smallest σ that solvers resolve. Squared loss works with σ².
_RESOLVED, _RESOLVED_SQUARED = 1e-7, 1e-5
_ROUNDING = 1e-14
_MOST_FEATURES = 4000


def _thin_directions(problem: Problem) -> tuple[Floats, Floats]:
    """(lengths, directions) of the combinations that are too short to resolve, yet longer than rounding."""
    sample, (mean, spread) = problem.sample, problem.unit_scaling
    columns = (sample.X - mean) * np.sqrt(sample.share)[:, None] / spread
    if np.linalg.eigvalsh(columns.T @ columns)[0] > 10 * _RESOLVED_SQUARED**2:
        return np.empty(0), np.empty((0, len(mean)))
    _, lengths, directions = np.linalg.svd(np.linalg.qr(columns, mode="r"))
    rounding = _ROUNDING * (np.sqrt(len(mean)) + np.abs(directions) @ np.abs(mean / spread))
    thin = (rounding < lengths) & (lengths < (_RESOLVED_SQUARED if problem.loss == "squared" else _RESOLVED))
    return lengths[thin], directions[thin]


def _growth(problem: Problem) -> Floats:
    """How fast the objective's penalty grows with each large unit-size coefficient, over the loss's scale."""
    lam = problem.lam if problem.budget is None else problem.loss_scale / max(problem.budget, 1e-100)
    weight = (lam or 0.0) * problem.penalty_factor
    tail = {"scad": 0.0, "l2": 0.0}.get(problem.penalty, problem.l1_share)
    tail = problem.slopes[-1] if problem.penalty == "piecewise" else tail
    ridge = problem.ridge + weight * (problem.penalty == "l2")
    unit = problem.sample.scale / problem.unit_scaling[1] * problem.response_scale
    # A bound acts like a slope that makes a coefficient of that size as dear as the smallest gap.
    walls = 1e-7 * unit / np.maximum(np.abs(problem.box).max(axis=0), 1e-100)
    return unit * (weight * tail / problem.loss_scale + np.sqrt(ridge / problem.loss_scale)) + walls


def nearly_dependent(problem: Problem) -> list[str]:
    """The features of a dependence that solvers cannot resolve and the penalty does not rule out, if any."""
    n, p = problem.sample.X.shape
    if p >= min(n, _MOST_FEATURES):  # wide data is dependent in more ways than can be searched
        return []
    if "thin" not in problem.memo:
        if p > 100 and _growth(problem).min() >= _RESOLVED_SQUARED:
            return []
        problem.memo["thin"] = _thin_directions(problem)
    lengths, directions = problem.memo["thin"]
    for length, direction in zip(lengths, np.abs(directions), strict=True) if len(lengths) else ():
        if direction @ _growth(problem) < length:
            return [name for name, part in zip(problem.feature_names, direction, strict=True) if part > 0.05]
    return []
