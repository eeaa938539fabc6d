"""Piecewise-linear lower bounds on curved functions that are not squares: chords and tangents.

Each is exact at its points, so adding the points of a solution closes the gap there.
"""

import numpy as np

from plmodels import shape
from plmodels.aliases import Floats
from plmodels.losses import Smooth
from plmodels.mip.bounds.box import coefficient_units
from plmodels.mip.bounds.incumbent import Point
from plmodels.mip.language.recipe import Recipe
from plmodels.problem import Problem

_FIRST_MARGINS = np.array([1.0, 2.0, 4.0, 16.0])  # times the margin at which the loss bends
_FIRST_CHORDS = 3
_FIRST_SIZES = 4.0 ** np.arange(-3, 2)  # times a coefficient's natural size, where the curve never ends
# Knots lie at distances from a solution that grow by this factor, as the loss rises about as fast as the
# chords' error does. With knots only close by, the next solution would just slip past them.
_LADDER = 3.0
_NEARBY = 1e-3  # the relative step over which a curvature is measured


def _merged(points: Floats, more: Floats, spacing: float) -> Floats:
    """`points` and those of `more` that lie farther than `spacing` from every other."""
    for point in more:
        if np.abs(points - point).min() > spacing:
            points = np.insert(points, np.searchsorted(points, point), point)
    return points


class Mesh:
    """`knots[j]`: where feature j's penalty has a corner. `margins[i]`: where row i's loss has a tangent."""

    def __init__(self, problem: Problem, recipe: Recipe) -> None:
        self._problem, self._loss, self._penalty = problem, problem.loss_function, problem.penalty_function
        self.knots = self._first_knots()
        self.margins: list[Floats] = []
        self._curved = None if recipe.own_penalty else self._penalty.curved
        if isinstance(self._loss, Smooth) and not recipe.own_loss:
            self.margins = [self._loss.bend * _FIRST_MARGINS] * len(problem.sample.y)

    def _first_knots(self) -> list[Floats]:
        """The same for every feature, unless the curve never ends."""
        knots, curved = self._penalty.kinks, self._penalty.curved
        if curved is not None and curved[1] == np.inf:
            return [np.union1d(knots, unit * _FIRST_SIZES) for unit in coefficient_units(self._problem)]
        if curved is not None:
            more = np.linspace(*curved, _FIRST_CHORDS + 1)
            knots = np.union1d(knots, more[more > 0])
        return [knots] * len(self._problem.feature_names)

    @property
    def exact(self) -> bool:
        return self._curved is None and not self.margins

    def refine(self, point: Point, tolerance: float) -> bool:
        """Bring the error near `point` under `tolerance`, an amount of objective. False if it already is."""
        before = sum(map(len, self.knots + self.margins))
        if self._curved is not None:
            self._refine_chords(point.size, *self._curved, tolerance)
        if isinstance(self._loss, Smooth) and self.margins:
            sample = self._problem.sample
            self._refine_tangents(
                self._loss, sample.y * (sample.standardized() @ point.w + point.b), tolerance
            )
        return sum(map(len, self.knots + self.margins)) > before

    def _refine_chords(self, size: Floats, start: float, end: float, tolerance: float) -> None:
        problem = self._problem
        curved = ((size > start) & (size < end) & shape.penalised(problem)).nonzero()[0]
        weight = shape.price(problem) * problem.penalty_factor[curved].sum()
        if problem.budget:  # the whole budget buys at most the loss of a constant
            weight *= problem.loss_scale / problem.budget
        for j in curved:
            before, after = self._penalty.slope_at(size[j] * np.array([1 - _NEARBY, 1 + _NEARBY]))
            if before > after:  # a chord of width h lies about h² × curvature / 8 under the penalty
                width = min(np.sqrt(16 * _NEARBY * size[j] * tolerance / weight / (before - after)), size[j])
                steps = width * _LADDER ** np.arange(np.log(2 * size[j] / width) // np.log(_LADDER) + 1)
                near = size[j] + np.concatenate(([0.0], -steps, steps))
                self.knots[j] = _merged(self.knots[j], near[(near > start) & (near < end)], width / 4)

    def _refine_tangents(self, loss: Smooth, margin: Floats, tolerance: float) -> None:
        # A tangent at u (1 + h) lies about h² V(u) under V(u).
        curved = loss.values(np.ones(len(margin)), np.maximum(margin, loss.bend) - 1)
        step = np.sqrt(tolerance / max(float(self._problem.sample.share @ curved), tolerance))
        for i in (margin > loss.bend).nonzero()[0]:
            near = margin[i] * (1 + step) ** np.array([0, -1, 1])
            self.margins[i] = _merged(self.margins[i], near[near > loss.bend], margin[i] * step / 4)
