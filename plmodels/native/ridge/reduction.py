"""A wide ridge problem's optimum lies in the span of its rows, so it has about n variables."""

from typing import Any

import numpy as np

from plmodels.aliases import Floats
from plmodels.native.units import Units
from plmodels.problem import Problem

_WIDE = 30  # more features than rows, before a reduction pays
_WEAK = 1e-6  # of the median ridge: such a feature would swamp the others in the reduction


def is_wide(problem: Problem, penalised: int) -> bool:
    return penalised > len(problem.sample.y) + _WIDE and not problem.bounded


def _span(columns: Floats, chosen: np.ndarray, strength: Floats) -> tuple[Floats, Floats]:
    """(design, lift) from the triangular factor of the chosen columns, a block at a time to spare a copy."""
    n = columns.shape[1]
    triangle: Any = np.empty((0, n))
    places = chosen.nonzero()[0]
    for start in range(0, len(places), 10 * n):
        block = slice(start, start + 10 * n)
        scaled = columns[places[block]] / np.sqrt(strength[block, None])
        triangle = np.linalg.qr(np.vstack((triangle, scaled)), mode="r")
    return triangle.T, np.linalg.pinv(triangle, 1e-13)


class Reduction:
    """v = columns @ lift @ z / strength. `design` has a column for each of z, and then the other features."""

    design: Floats

    def __init__(self, problem: Problem, units: Units) -> None:
        self._problem, self._columns = problem, units.columns
        self._live = np.asarray(units.columns.any(axis=1))
        self._live[:-1] |= problem.bounded
        self._penalised, self._strength = np.empty(0, bool), np.empty(0)

    def reduced(self, ridge: Floats) -> Floats:
        """The ridge of the design's variables. Along a path the ridge only scales, and the design is kept."""
        columns, positive = self._columns, self._live & (ridge > 0)
        wide = is_wide(self._problem, int(positive.sum()))
        median = float(np.median(ridge[positive])) if wide else np.inf
        penalised = self._live & (ridge > _WEAK * median)
        strength, others = ridge[penalised] / median, self._live & ~penalised
        if not (
            np.array_equal(self._penalised, penalised) and np.allclose(self._strength, strength, 1e-13, 0)
        ):
            self.design, self._lift = columns[others].T, np.empty((columns.shape[1], 0))
            if wide:
                spanned, self._lift = _span(columns, penalised, strength)
                self.design = np.hstack((spanned, self.design))
            self._penalised, self._strength = penalised, strength
        return np.append(np.full(self._lift.shape[1], median), ridge[others])

    def expanded(self, z: Floats) -> Floats:
        v, spanned = np.zeros((len(z), len(self._live))), self._lift.shape[1]
        lifted = z[:, :spanned] @ self._lift.T @ self._columns.T
        v[:, self._penalised] = lifted[:, self._penalised] / self._strength
        v[:, self._live & ~self._penalised] = z[:, spanned:]
        return v
