"""First incumbents. The better they are, the tighter the coefficient bounds that follow from them."""

import math
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from plmodels.aliases import Floats
from plmodels.mip.bounds.box import coefficient_units
from plmodels.mip.bounds.incumbent import Incumbent, Point
from plmodels.mip.bounds.relaxation import Relaxation
from plmodels.problem import Problem

Support = frozenset[int]

_CANDIDATES = 5
_SWAPS = 3
_LINEARISATIONS = 30
# Lasso starts charge the penalty's chord out to these multiples of a coefficient's natural size.
_START_REACHES = (1.0, 4.0)


class _Trial(NamedTuple):
    value: float
    weakest: list[int]  # the features that may be dropped, the smallest first
    promising: list[int]  # a few from outside, by how hard the loss pulls on them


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
        self._forced = frozenset(problem.members(np.clip(0.0, *problem.box)).nonzero()[0].tolist())
        self._cap = problem.cap
        self._tried: dict[Support, _Trial] = {}
        self._units = coefficient_units(problem)

    def _fit(self, slope: Floats) -> tuple[Point, Floats] | None:
        return self._relaxation.fit(slope, self._seconds()) if self._seconds() > 0 else None

    def descend(self, point: Point) -> None:
        """Replace the penalty by its tangent and refit, for as long as that helps."""
        value = math.inf
        for _ in range(_LINEARISATIONS):
            slope = self._problem.penalty_function.slope_at(point.size)
            if np.count_nonzero(point.size) >= self._cap:
                slope = np.where(point.size > 0, slope, np.inf)
            if (fit := self._fit(slope)) is None:
                return
            point, before, value = fit[0], value, self._incumbent.offer(fit[0])
            if not value + 1e-10 * abs(value) < before:
                return

    def _try(self, support: Support) -> _Trial:
        if support not in self._tried:
            slope = np.full(len(self._units), np.inf)
            slope[list(support)] = self._problem.penalty_function.tail.slope
            if (fit := self._fit(slope)) is None:
                return _Trial(math.inf, [], [])
            point, pull = fit
            outside = np.argsort(-pull, kind="stable")[: min(len(slope) - len(support), _CANDIDATES)]
            size = point.size / self._units
            inside = sorted(support - self._forced, key=lambda j: (size[j], j))
            self._tried[support] = _Trial(self._incumbent.offer(point), inside, outside.tolist())
        return self._tried[support]

    def _neighbours(self, support: Support) -> Iterator[list[Support]]:
        """Groups of moves, the cheap ones first."""
        _, weakest, promising = self._try(support)
        drops = [support - {j} for j in weakest]
        if len(weakest) > 2 * _CANDIDATES:
            yield [support - set(weakest[: len(weakest) // 4])]
        additions = [support | {j} for j in promising] if len(support) < self._cap else []
        yield drops[:_CANDIDATES] + additions
        yield drops
        yield [smaller | {j} for smaller in drops for j in self._try(smaller).promising[:_SWAPS]]

    def _improve(self, support: Support) -> None:
        while self._seconds() > 0:
            for moves in self._neighbours(support):
                best = min(moves, key=lambda move: self._try(move).value, default=support)
                if (value := self._try(best).value) + 1e-9 * abs(value) < self._try(support).value:
                    support = best
                    break
            else:
                return

    def search(self) -> None:
        self._improve(self._forced)
        for multiple in _START_REACHES:
            if (
                fit := self._fit(self._problem.penalty_function.slope_below(multiple * self._units))
            ) is not None:
                self.descend(fit[0])
                ranked = np.argsort(-fit[0].size / self._units, kind="stable")[
                    : np.count_nonzero(fit[0].size)
                ]
                self._improve(self._forced | frozenset(ranked[: self._cap].tolist()))
        if self._incumbent.point is not None:
            self.descend(self._incumbent.point)
