"""Powers of ten that keep an exported model's numbers clear of solvers' absolute tolerances."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from plmodels.aliases import Floats
from plmodels.mip.bounds.box import coefficient_units, response_unit
from plmodels.mip.programs.model import Model
from plmodels.mip.programs.program import Program
from plmodels.mip.programs.units import likely_sizes
from plmodels.problem import Problem

# What lies within this many decades of 1 is left as it is. People read w and b, so those get more room.
_DECADES, _READ_DECADES = 2, 3
_SMALLEST_NATURAL, _SMALLEST_OBJECTIVE = 1e-2, 1e-4
_LARGEST_OBJECTIVE = {True: 1e8, False: 1e6}  # by whether the model is linear: barrier methods fail sooner
_NEGLIGIBLE = 1e-10  # a square this small beside the objective moves no optimum, but misleads Gurobi


def _powers(sizes: Floats, decades: int) -> Floats:
    exponents = np.round(np.log10(sizes)).astype(int)
    return np.array([float(f"1e{k}") if abs(k) > decades else 1.0 for k in exponents.tolist()])


def coefficient_powers(problem: Problem, own_objective: bool) -> Floats:
    """The units of w and then b, by column. They depend on no solve, so `import` has them."""
    sizes = coefficient_units(problem) if own_objective else likely_sizes(problem, problem.loss_scale)
    sizes = np.append(sizes / problem.sample.scale, [response_unit(problem)] * problem.intercept)
    return np.repeat(_powers(sizes, _READ_DECADES), problem.scores)


def objective_power(expected: float, natural: float, linear: bool = False) -> float:
    fine = natural >= _SMALLEST_NATURAL and _SMALLEST_OBJECTIVE <= expected <= _LARGEST_OBJECTIVE[linear]
    return 1.0 if fine else _powers(np.array([expected / 30]), 0).item()


class Scaling(NamedTuple):
    """A variable, a row or the objective in the file, times its entry here, is the model's."""

    columns: Floats
    rows: Floats
    objective: float

    @property
    def needed(self) -> bool:
        return bool((self.columns != 1).any() or (self.rows != 1).any() or self.objective != 1)

    def units(self, model: Model) -> list[tuple[Any, float]]:
        """Pyomo's variables, constraints and objective, where they are scaled."""
        items = [*model.variables, *model.constraints, model.instance.objective]
        units = [*self.columns.tolist(), *self.rows.tolist(), self.objective]
        return [(item, unit) for item, unit in zip(items, units, strict=True) if unit != 1]

    def applied(self, model: Model) -> Program:
        if not self.needed:
            return model.plain
        scaled = model.plain.rescaled(self.columns, self.objective, self.rows)
        negligible = model.plain.squares * model.unit**2 < _NEGLIGIBLE * model.expected
        return replace(scaled, squares=np.where(negligible, 0.0, scaled.squares))


def scaling_of(model: Model) -> Scaling:
    columns = _powers(model.unit, _DECADES)
    coefficients = coefficient_powers(model.problem, model.rendering.recipe.changes_objective)
    columns[: len(coefficients)] = coefficients
    rows = _powers(model.plain.row_units(model.unit), _DECADES)
    return Scaling(columns, rows, objective_power(model.expected, model.natural, model.plain.linear))
