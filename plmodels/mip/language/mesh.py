"""Piecewise-linear lower bounds on curved functions that are not squares: chords and tangents.

Each is exact at its points, so adding the points of a solution closes the gap there.
"""

import numpy as np

from plmodels import shape
from plmodels.aliases import Floats
from plmodels.losses import Kind
from plmodels.mip.bounds.box import coefficient_units
from plmodels.mip.bounds.incumbent import Point
from plmodels.mip.language.recipe import Recipe
from plmodels.problem import Problem
from plmodels.solution import to_user_units
from plmodels.tangents import Tangents

_FIRST_RATIOS = np.array([-0.8, -0.5, -0.2, 0.2, 0.5, 0.8])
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
    """`knots[j]`: where feature j's penalty has a corner. `tangents`: those of a smooth loss.
    `ratios[j, k]`: the shares of its Euclidean norm at which class k's coefficient has a tangent."""

    def __init__(self, problem: Problem, recipe: Recipe) -> None:
        self._problem, self._penalty = problem, problem.penalty_function
        self.knots = self._first_knots()
        self._curved = None if recipe.own_penalty else self._penalty.curved
        smooth = problem.loss_function.kind is Kind.SMOOTH and not recipe.own_loss
        self.tangents = Tangents(problem) if smooth else None
        if self.tangents:
            self.tangents.spread()
        euclidean = shape.penalised(problem) & (self._penalty.euclidean and not recipe.own_penalty)
        self.ratios = {
            (j, k): _FIRST_RATIOS for j in euclidean.nonzero()[0].tolist() for k in range(problem.scores)
        }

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
        return self._curved is None and self.tangents is None and not self.ratios

    def refine(self, point: Point, tolerance: float) -> bool:
        """Bring the error near `point` under `tolerance`, an amount of objective. False if it already is."""
        problem, before = self._problem, sum(map(len, [*self.knots, *self.ratios.values()]))
        if self._curved is not None:
            self._refine_chords(point.size, *self._curved, tolerance)
        if self.ratios:
            self._refine_ratios(point.w, tolerance)
        touched = self.tangents and self.tangents.refine(
            problem.exact_errors(*to_user_units(problem, *point)), tolerance
        )
        return bool(touched) or sum(map(len, [*self.knots, *self.ratios.values()])) > before

    def _price(self, factors: float) -> float:
        """What a unit of penalty is worth in the objective. A whole budget buys at most a constant's loss."""
        problem = self._problem
        return shape.price(problem) * factors * (problem.loss_scale / problem.budget if problem.budget else 1)

    def _refine_chords(self, size: Floats, start: float, end: float, tolerance: float) -> None:
        problem = self._problem
        curved = ((size > start) & (size < end) & shape.penalised(problem)).nonzero()[0]
        weight = self._price(problem.penalty_factor[curved].sum())
        for j in curved:
            before, after = self._penalty.slope_at(size[j] * np.array([1 - _NEARBY, 1 + _NEARBY]))
            if before > after:  # a chord of width h lies about h² × curvature / 8 under the penalty
                width = min(np.sqrt(16 * _NEARBY * size[j] * tolerance / weight / (before - after)), size[j])
                steps = width * _LADDER ** np.arange(np.log(2 * size[j] / width) // np.log(_LADDER) + 1)
                near = size[j] + np.concatenate(([0.0], -steps, steps))
                self.knots[j] = _merged(self.knots[j], near[(near > start) & (near < end)], width / 4)

    def _refine_ratios(self, w: Floats, tolerance: float) -> None:
        size = np.linalg.norm(w, axis=0)
        # Tangents h apart leave about h² / 8 of the size unpaid in each class.
        width = np.sqrt(tolerance / max(self._price(self._problem.penalty_factor @ size) * len(w), tolerance))
        steps = width * _LADDER ** np.arange(np.log(0.5 / width) // np.log(_LADDER) + 1)
        for j, k in self.ratios:
            if size[j]:
                near = w[k, j] / size[j] + np.concatenate(([0.0], -steps, steps))
                self.ratios[j, k] = _merged(self.ratios[j, k], near[np.abs(near) > width], width / 2)
