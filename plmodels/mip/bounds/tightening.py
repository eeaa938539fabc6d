"""Shrink the coefficient bounds while keeping every solution that scores no worse than the incumbent.

Inside the current box each feature's penalty lies above a line, so those solutions all satisfy one linear
inequality, loss + lines ≤ incumbent. The extremes of wⱼ under it are new bounds. While feature j is
probed it is taken to lie past the penalty's knee, and charged in full; short of the knee it is small
anyway. A smaller box means steeper lines, so the rounds feed one another.
"""

from collections.abc import Callable

import numpy as np

from plmodels.aliases import Floats, Mask
from plmodels.mip.backends.highs import Simplex
from plmodels.mip.bounds.box import Box
from plmodels.mip.bounds.incumbent import Point
from plmodels.mip.bounds.relaxation import Relaxation
from plmodels.mip.programs.model import OBJECTIVE_SIZE
from plmodels.mip.programs.outer import Tangents
from plmodels.problem import Problem

# Margins for the linear programs' tolerances: on the incumbent's value, and on each bound found.
_VALUE_MARGIN = 1e-5
_BOUND_MARGIN = 1e-3
_ROUNDS = 12
# Another round is run while the last one took this share off the average interval.
_WORTHWHILE = 0.1
_STEEPEST = 1e3 * OBJECTIVE_SIZE


class Tightener:
    def __init__(
        self,
        problem: Problem,
        relaxation: Relaxation,
        best: Point | None,
        value: float,
        seconds: Callable[[], float],
    ) -> None:
        self._problem, self._relaxation, self._seconds = problem, relaxation, seconds
        model, self._tail = relaxation.model, problem.penalty_function.tail
        # With no incumbent, the constraints alone limit the coefficients, and 0 stays in every interval.
        self._best = np.zeros(model.w_columns.shape) if best is None else np.atleast_2d(best.w)
        ceiling = (
            value + _VALUE_MARGIN * max(abs(value), model.expected * model.rendering.recipe.changes_objective)
        ) / model.objective_unit
        tangents = Tangents(relaxation.program)
        tangents.spread(OBJECTIVE_SIZE if best is None else ceiling)
        program = tangents.linearised(relaxation.program)
        self._width = len(program.cost)
        self._lp = Simplex(program, primal=True)
        # The penalty's lines go into the objective's row or, in the budget form, into a row of their own.
        self._row, self._limit, row_unit = (
            self._lp.add_row(program.cost, ceiling),
            ceiling,
            model.objective_unit,
        )
        if problem.budget is not None:
            row_unit = (problem.budget or 1.0) / OBJECTIVE_SIZE
            self._limit = problem.budget * (1 + _VALUE_MARGIN) / row_unit
            self._row = self._lp.add_row(np.zeros(self._width), self._limit)
        self._weight = relaxation.weight / row_unit
        self._offsets = np.zeros(len(self._weight))
        self._paid = np.zeros(len(self._weight), dtype=bool)  # known to lie past the knee

    def _charge(self, j: int, offset: float, slopes: Floats) -> None:
        """Put feature j's line into the inequality: one slope for each sign."""
        columns = self._relaxation.sides[:, j]
        entries = np.minimum(self._weight[j] * slopes * self._relaxation.model.unit[columns], _STEEPEST)
        self._offsets[j] = self._weight[j] * offset
        self._lp.set_row(self._row, columns, entries, self._limit - self._offsets.sum())

    def _confine(self, j: int, lower: float, upper: float, paid: bool) -> None:
        model = self._relaxation.model
        columns, unit = model.w_columns[:, j], model.w_unit[:, j]
        self._lp.set_bounds(columns, lower / unit, upper / unit)
        if paid:
            self._charge(j, self._tail.offset, np.full(2, self._tail.slope))
        else:
            reach = np.full(2, max(upper, -lower)) if len(columns) > 1 else np.array([upper, -lower])
            self._charge(j, 0.0, self._problem.penalty_function.slope_below(reach))

    def _extreme(self, j: int, sign: float) -> float:
        """The most that sign × wⱼ can be: −inf if nothing is feasible, inf if no limit was shown."""
        model, most = self._relaxation.model, -np.inf
        for column, unit in zip(model.w_columns[:, j], model.w_unit[:, j], strict=True):
            cost = np.zeros(self._width)
            cost[column] = -sign
            self._lp.set_costs(cost)
            status = self._lp.run(self._seconds())
            if status == "infeasible":
                return -np.inf
            if status != "optimal":
                return np.inf
            value = -self._lp.value()
            most = max(most, (value + _BOUND_MARGIN * (abs(value) + 0.1)) * unit)
        return most

    def _must_be_paid(self, j: int, lower: float, upper: float) -> bool:
        knee = self._tail.knee
        if np.abs(self._best[:, j]).max() <= knee:
            return False
        if lower > knee or upper < -knee:
            return True
        self._confine(j, max(lower, -knee), min(upper, knee), paid=False)
        return self._lp.run(self._seconds()) == "infeasible"

    def _probe(self, j: int, lower: float, upper: float) -> tuple[float, float]:
        knee = self._tail.knee
        self._paid[j] = self._paid[j] or self._must_be_paid(j, lower, upper)
        self._confine(j, lower, upper, paid=True)
        high = self._extreme(j, 1.0) if upper > knee else upper
        low = np.inf if high == -np.inf else -self._extreme(j, -1.0) if lower < -knee else lower
        if not self._paid[j]:
            low, high = min(low, -knee), max(high, knee)
        lower = max(lower, min(low, self._best[:, j].min()))
        upper = min(upper, max(high, self._best[:, j].max()))
        self._confine(j, lower, upper, self._paid[j])
        return lower, upper

    def tighten(self, box: Box, features: Mask) -> Box:
        """A box inside `box`, narrower for the given features. Whenever time runs out, it is valid."""
        lower, upper = box.lower.copy(), box.upper.copy()
        for j in range(len(lower)):
            self._confine(j, lower[j], upper[j], self._paid[j])
        # The incumbent's own features go first: once they are known to be paid for, little is left to spend.
        order = np.argsort(~self._best.any(axis=0), kind="stable")
        for _ in range(_ROUNDS):
            wide = order[(features & (np.maximum(upper, -lower) > self._tail.knee))[order]]
            gains = []
            for j in wide:
                if self._seconds() <= 0:
                    return Box(lower, upper)
                before = upper[j] - lower[j]
                lower[j], upper[j] = self._probe(j, lower[j], upper[j])
                after = upper[j] - lower[j]
                gains.append(1 - after / before if after < before else 0.0)
            if not gains or np.mean(gains) < _WORTHWHILE:
                break
        return Box(lower, upper)
