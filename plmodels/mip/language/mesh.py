"""Piecewise-linear lower bounds on the two curved functions that are not squares: SCAD and the DWD loss.

Each is exact at its points, so adding the points of a solution closes the gap there.
"""

import numpy as np

from plmodels import shape
from plmodels.aliases import Floats
from plmodels.mip.bounds.incumbent import Point
from plmodels.problem import Problem

_FIRST_MARGINS = (0.5, 1.0, 2.0, 8.0)
_FIRST_CHORDS = 3


def _merged(points: Floats, more: Floats, spacing: float) -> Floats:
    """`points` and those of `more` that lie farther than `spacing`, relatively, from every other."""
    for point in more:
        if np.abs(points - point).min() > spacing * point:
            points = np.insert(points, np.searchsorted(points, point), point)
    return points


class Mesh:
    """`knots[j]`: where feature j's penalty has a corner. `margins[i]`: where row i's loss has a tangent."""

    def __init__(self, problem: Problem) -> None:
        self._problem = problem
        knots = shape.kinks(problem)
        if problem.penalty == "scad":
            knots = np.linspace(knots[0], knots[1], _FIRST_CHORDS + 1)
        self.knots = [knots] * len(problem.feature_names)
        self.margins = [np.array(_FIRST_MARGINS)] * (len(problem.sample.y) if problem.loss == "dwd" else 0)

    @property
    def exact(self) -> bool:
        return self._problem.penalty != "scad" and self._problem.loss != "dwd"

    def refine(self, point: Point, tolerance: float) -> bool:
        """Bring the error near `point` under `tolerance`, an amount of objective. False if it already is."""
        before = sum(map(len, self.knots + self.margins))
        if self._problem.penalty == "scad":
            self._refine_chords(np.abs(point.w), tolerance)
        if self._problem.loss == "dwd":
            sample = self._problem.sample
            self._refine_tangents(sample.y * (sample.standardized() @ point.w + point.b), tolerance)
        return sum(map(len, self.knots + self.margins)) > before

    def _refine_chords(self, size: Floats, tolerance: float) -> None:
        problem = self._problem
        start, end = shape.kinks(problem)
        curved = (size > start) & (size < end) & shape.penalised(problem)
        if not curved.any():
            return
        # A chord of width h lies at most h² / (8 (a − 1)) under the parabola.
        width = np.sqrt(8 * (problem.scad_a - 1) * tolerance / problem.penalty_factor[curved].sum())
        for j in curved.nonzero()[0]:
            near = size[j] + width * np.array([0, -1, 1, -4, 4, -16, 16])
            self.knots[j] = _merged(self.knots[j], near[(near > start) & (near < end)], width / 4 / end)

    def _refine_tangents(self, margin: Floats, tolerance: float) -> None:
        # A tangent at u (1 + h) lies about h² V(u) under V(u).
        curved_loss = float(self._problem.sample.share @ (0.25 / np.maximum(margin, 0.5)))
        step = np.sqrt(tolerance / max(curved_loss, tolerance))
        for i in (margin > 0.5).nonzero()[0]:
            near = margin[i] * (1 + step) ** np.array([0, -1, 1])
            self.margins[i] = _merged(self.margins[i], near[near > 0.5], step / 4)
