"""First incumbents. The better they are, the tighter the coefficient bounds that follow from them."""

import math
from collections.abc import Callable, Iterator

import numpy as np

from plmodels.losses import Floats
from plmodels.mip import shape
from plmodels.mip.box import coefficient_units
from plmodels.mip.incumbent import Incumbent, Point
from plmodels.mip.relaxation import Relaxation
from plmodels.problem import Problem

Support = frozenset[int]

_ADDITIONS = 5
_SWAPS = 3
_LINEARISATIONS = 30
# Lasso starts charge the penalty's chord out to these multiples of a coefficient's natural size.
_START_REACHES = (1.0, 4.0)


class Heuristic:
    """Local search over supports, by drops, additions and swaps. `seconds` gives the time left."""

    def __init__(
        self, problem: Problem, relaxation: Relaxation, incumbent: Incumbent, seconds: Callable[[], float]
    ) -> None:
        self._problem, self._relaxation, self._incumbent, self._seconds = (
            problem,
            relaxation,
            incumbent,
            seconds,
        )
        lower, upper = problem.box
        self._forced = frozenset(((lower > 0) | (upper < 0)).nonzero()[0].tolist())
        self._cap = len(lower) if problem.max_features is None else problem.max_features
        self._tried: dict[Support, tuple[float, Floats]] = {}

    def _fit(self, slope: Floats) -> tuple[Point, Floats] | None:
        return self._relaxation.fit(slope, self._seconds()) if self._seconds() > 0 else None

    def descend(self, point: Point) -> None:
        """Replace the penalty by its tangent and refit, for as long as that helps."""
        value = math.inf
        for _ in range(_LINEARISATIONS):
            slope = shape.slope_at(self._problem, point.size)
            if np.count_nonzero(point.size) >= self._cap:
                slope = np.where(point.size > 0, slope, np.inf)
            if (fit := self._fit(slope)) is None:
                return
            point, before, value = fit[0], value, self._incumbent.offer(fit[0])
            if not value < before * (1 - 1e-10):
                return

    def _try(self, support: Support) -> tuple[float, Floats]:
        """The objective on a support, and the features outside it, most promising first."""
        if support not in self._tried:
            slope = np.full(len(self._problem.feature_names), np.inf)
            slope[list(support)] = shape.tail(self._problem).slope
            if (fit := self._fit(slope)) is None:
                return math.inf, np.empty(0)
            outside = np.argsort(-fit[1], kind="stable")[: len(slope) - len(support)]
            self._tried[support] = self._incumbent.offer(fit[0]), outside[:_ADDITIONS]
        return self._tried[support]

    def _neighbours(self, support: Support) -> Iterator[list[Support]]:
        """The cheap moves, then the dear ones."""
        drops = [support - {j} for j in sorted(support - self._forced)]
        additions = (
            [support | {j} for j in self._try(support)[1].tolist()] if len(support) < self._cap else []
        )
        yield drops + additions
        yield [smaller | {j} for smaller in drops for j in self._try(smaller)[1][:_SWAPS].tolist()]

    def _improve(self, support: Support) -> None:
        while self._seconds() > 0:
            for moves in self._neighbours(support):
                best = min(moves, key=lambda move: self._try(move)[0], default=support)
                if self._try(best)[0] < self._try(support)[0] * (1 - 1e-9):
                    support = best
                    break
            else:
                return

    def search(self) -> None:
        self._improve(self._forced)
        units = coefficient_units(self._problem)
        for multiple in _START_REACHES:
            if (fit := self._fit(shape.slope_below(self._problem, multiple * units))) is not None:
                self.descend(fit[0])
                ranked = np.argsort(-fit[0].size / units, kind="stable")[: np.count_nonzero(fit[0].size)]
                self._improve(self._forced | frozenset(ranked[: self._cap].tolist()))
        if self._incumbent.point is not None:
            self.descend(self._incumbent.point)
