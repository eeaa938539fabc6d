"""A rendered model with its data, scaled for the solvers, and the way back to coefficients."""

from typing import Any

import numpy as np
import pyomo.environ as pyo

from plmodels import shape
from plmodels.aliases import Floats
from plmodels.mip.bounds.box import Box, coefficient_units, response_unit
from plmodels.mip.bounds.incumbent import Point
from plmodels.mip.language.data import Shift, centring, model_data
from plmodels.mip.language.mesh import Mesh
from plmodels.mip.language.render import PYOMO, Rendering
from plmodels.mip.programs.compiler import compile_instance
from plmodels.mip.programs.program import Indices, Program
from plmodels.problem import Problem

# The objective is scaled to about this, far above solvers' absolute tolerances.
OBJECTIVE_SIZE = 1e3


class Model:
    """`program` is the model in scaled variables, x / `unit`, and its objective is in `objective_unit`s.

    `expected` is a guess at the optimal value, and `feature_unit` the size of each coefficient.
    """

    def __init__(
        self,
        problem: Problem,
        rendering: Rendering,
        box: Box,
        mesh: Mesh,
        expected: float,
        feature_unit: Floats | None = None,
    ) -> None:
        self.problem = problem
        # A user's constraints may mention b or x, so those keep their meaning under a custom template.
        self._shift = centring(problem) if rendering.template is None else Shift()
        self._instance = rendering.instance(model_data(problem, rendering, box, mesh, self._shift))
        with PYOMO:
            program, variables = compile_instance(self._instance)
        self._position = {id(variable): column for column, variable in enumerate(variables)}
        self.w_columns = self.columns("w").reshape(len(problem.feature_names), -1).T
        self.objective_unit = expected / OBJECTIVE_SIZE
        sizes = likely_sizes(problem, expected) if feature_unit is None else feature_unit
        self.unit = self._units(program, rendering.measures, sizes, expected)
        self.program = program.rescaled(self.unit, self.objective_unit)

    def _variables(self, name: str) -> dict[Any, Any]:
        component = self._instance.component(name)
        return dict(component.items()) if component is not None and component.ctype is pyo.Var else {}

    def columns(self, name: str) -> Indices:
        return np.array([self._position[id(v)] for v in self._variables(name).values()], dtype=np.intp)

    def _units(self, program: Program, measures: dict[str, str], sizes: Floats, expected: float) -> Floats:
        unit, plain = (
            np.ones(len(program.cost)),
            {"y": response_unit(self.problem), "residuals": expected**0.5},
        )
        by_feature = dict(zip(self.problem.feature_names, sizes.tolist(), strict=True))
        for name, measure in measures.items():
            features = (key[0] if isinstance(key, tuple) else key for key in self._variables(name))
            unit[self.columns(name)] = plain.get(measure) or [by_feature.get(each, 1.0) for each in features]
        reach = np.maximum(-program.lower, program.upper)
        return np.where(program.integer, 1.0, np.where(reach > 0, np.minimum(unit, reach), unit))

    def point(self, x: Floats) -> Point:
        values = x * self.unit
        w, columns = values[self.w_columns], self.columns("b")
        b = values[columns] if len(columns) else np.zeros(len(w))
        b = b + self._shift.y - (w * self._shift.x).sum(axis=1)
        return Point(w, b) if self.problem.multiclass else Point(w[0], float(b[0]))

    def holding(self, point: Point) -> Program:
        """The program with its coefficients held at a point's."""
        columns = self.w_columns.ravel()
        values = point.w.ravel() / self.unit[columns]
        return self.program.limited(columns, values, values)


def likely_sizes(problem: Problem, expected: float) -> Floats:
    """Each coefficient's natural size, or less where the penalty cannot afford that much."""
    natural, most = coefficient_units(problem), shape.affordable(problem, expected)
    return np.where(most > 0, np.minimum(natural, most), natural)
