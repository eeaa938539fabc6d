"""A problem as the kernels read it."""

import numpy as np

from plmodels.native import relaxations
from plmodels.native.jit import HUGE
from plmodels.native.penalty import PenaltyTable
from plmodels.native.search.decisions import NONZERO
from plmodels.native.units import Prepared, Units
from plmodels.problem import Problem


class Scaled:
    """The data, which is fixed, and the penalty, which `set_lambda` moves."""

    def __init__(self, problem: Problem, prove: bool, units: Units | None, prepared: Prepared) -> None:
        self.problem, self.kind = problem, relaxations.load(problem)
        key = self.kind, problem.penalty_function.norm, prove
        known = prepared.get(key)
        self.units: Units = known[0] if known else units or Units(problem)
        units = self.units
        p = len(units.unit)
        lower, upper = np.full(p + 1, -HUGE), np.full(p + 1, HUGE)
        if problem.bounded:
            lower[:p], upper[:p] = np.clip(problem.box / units.unit, -HUGE, HUGE)
        self.data = known[1] if known else self.kind.prepare(problem, units, lower, upper, prove)
        prepared[key] = units, self.data
        least = np.maximum(np.maximum(lower[:p], -upper[:p]), 0.0)
        if problem.ruled and problem.penalty_function.jump:  # what is always in has always paid
            least = np.maximum(least, NONZERO * problem.members(least))
        self._table = PenaltyTable(problem, units, least)
        self.penalty = self._table.penalty

    def set_lambda(self, problem: Problem) -> None:
        self.problem = problem
        self._table.fill(problem)
