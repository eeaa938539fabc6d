"""The l2 penalty on more columns than rows: find the point in n dimensions, and prove it on all columns."""

from typing import Any

import numpy as np

from plmodels.aliases import Floats
from plmodels.control import Control
from plmodels.losses import Kind
from plmodels.native.relaxations.newton import point, rows, solver
from plmodels.native.ridge.ascent import Ascent
from plmodels.native.ridge.reduction import Reduction
from plmodels.native.search import clock
from plmodels.native.search.schedule import BranchAndBound
from plmodels.native.units import Units
from plmodels.problem import Problem
from plmodels.solution import SMALLEST_GAP, Candidate, Stop

_ROWS_A_SWEEP = 16  # a reduction takes as long as one sweep for every so many rows
_FEWEST_SWEEPS = 30  # that could be enough
_SHARPER = 0.03  # of the gap: for a point that is then taken as it is


class WideRidge:
    def __init__(self, problem: Problem) -> None:
        self.units = Units(problem)
        self.reduction = Reduction(problem, self.units)

    def _by_ascent(self, problem: Problem, control: Control) -> tuple[Floats, Floats, Stop] | None:
        units, sweeps = self.units, len(problem.sample.y) // _ROWS_A_SWEEP
        kinked = problem.loss_function.kind is Kind.KINKED and not problem.multiclass
        if not (kinked and sweeps >= _FEWEST_SWEEPS and units.ridge(problem).all()):
            return None
        ascent = Ascent(problem)
        stop = clock.run(ascent.steps(control.gap, sweeps), control, lambda: (np.inf, 0.0, 0))
        if stop == "finished" and not ascent.settled:
            return None
        return units.point(ascent.coef, ascent.intercept), ascent.dual, stop

    def _by_reduction(self, problem: Problem, control: Control) -> tuple[Floats, Floats, Stop]:
        units, sample = self.units, problem.sample
        ridge = self.reduction.reduced(np.append(units.ridge(problem), 0.0))
        count = len(ridge) - problem.intercept
        reduced = Problem(
            self.reduction.design[:, :count] * units.error_unit,
            sample.y,
            problem.loss,
            "l2",
            units.yardstick,
            weight=sample.share,
            offset=sample.offset,
            penalty_factor=ridge[:count],
            intercept=problem.intercept,
            **{name: getattr(problem, name) for name in ("quantile", "huber_delta")},
        )
        search = BranchAndBound(reduced, prove=True)
        found: Any = search.solve(reduced, control)
        intercept = units.point(np.zeros((problem.scores, len(units.unit))), found.intercept)[:, -1]
        z = np.column_stack((np.atleast_2d(found.coef), intercept))[:, : len(ridge)]
        relaxation: point.Newton = search.team.main.relaxation  # type: ignore[assignment]
        return self.reduction.expanded(z), relaxation.table[rows.DUAL], found.stop

    def solve(self, problem: Problem, control: Control) -> Candidate:
        with control.aside(gap=_SHARPER * max(control.gap, SMALLEST_GAP)) as sharper:
            v, dual, stop = self._by_ascent(problem, sharper) or self._by_reduction(problem, sharper)
        unproved = Candidate(*self.units.coefficients(v), 0.0, stop, "native")
        if stop != "finished":
            return unproved
        if control.keep:
            control.keep(unproved)
        search = BranchAndBound(problem, prove=True, units=self.units)
        solver.hold_at(search.team.main.relaxation, v, dual)
        return search.solve(problem, control)
