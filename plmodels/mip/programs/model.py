"""A rendered model with its data, scaled for the solvers, and the way back to coefficients."""

from functools import cached_property
from typing import Any

import numpy as np
import pyomo.environ as pyo
from pyomo.common.gc_manager import PauseGC

from plmodels import shape
from plmodels.aliases import Floats
from plmodels.mip import clock
from plmodels.mip.bounds.box import Box, coefficient_units, response_unit
from plmodels.mip.bounds.incumbent import Point
from plmodels.mip.language.data import model_data, shift_for
from plmodels.mip.language.mesh import Mesh
from plmodels.mip.language.render import PYOMO, Rendering
from plmodels.mip.programs import units
from plmodels.mip.programs.compiler import Form, compile_form, compile_instance
from plmodels.mip.programs.program import Indices, Program
from plmodels.objective import OwnTerms
from plmodels.problem import Problem
from plmodels.solution import index_text

# The objective is scaled to about this, far above solvers' absolute tolerances.
OBJECTIVE_SIZE = 1e3
_SMALLEST_EXPECTED = 1e-8  # of the natural size
_NOISE = 1e-9  # in a scaled variable or row


def _by_index(component: Any, values: Floats) -> Any:
    return dict(zip(component, values.tolist(), strict=True)) if component.is_indexed() else float(values[0])


def tidied(values: Floats, unit: Floats) -> Floats:
    """Whole numbers in place of those that differ from one by rounding alone."""
    whole = np.round(values) + 0.0
    return np.where(np.abs(values - whole) <= 1e-13 * np.maximum(unit, np.abs(values)), whole, values)


class Model:
    """`program` is `plain` in scaled variables, x / `unit`, and its objective is in `objective_unit`s.

    `expected` is a guess at the size of the optimal value, if there is one, and `feature_unit` the size of
    each coefficient. Points hold coefficients as the penalty sees them, and `w_unit` is the unit of those.
    """

    def __init__(
        self,
        problem: Problem,
        rendering: Rendering,
        box: Box,
        mesh: Mesh,
        expected: float | None,
        feature_unit: Floats | None = None,
    ) -> None:
        self.problem, self.rendering, self.box, recipe = problem, rendering, box, rendering.recipe
        self._shift = shift_for(problem, recipe)
        clock.check()
        self.data = model_data(problem, rendering, box, mesh)
        with PYOMO, PauseGC():
            self.instance = rendering.instance(self.data)
            self.plain, self.variables, self.constraints = compile_instance(self.instance)
        self.own_variables = rendering.own_names(self.instance, pyo.Var)
        self._position = {id(variable): column for column, variable in enumerate(self.variables)}
        self.w_columns = self.columns("w").reshape(len(problem.feature_names), -1).T
        self.b_columns = self.columns("centred_b" if recipe.centred else "b")
        self.leading = self.w_columns.size + len(self.b_columns)  # w and b are the first columns
        guess = max(expected or problem.loss_scale, _SMALLEST_EXPECTED * problem.loss_scale)
        if feature_unit is None:
            feature_unit = (
                coefficient_units(problem) if recipe.changes_objective else units.likely_sizes(problem, guess)
            )
        self.unit = self._units(feature_unit, problem.loss_scale if recipe.changes_objective else guess)
        self.w_unit = self.unit[self.w_columns] * problem.sample.scale
        self.expected = max(expected or self.natural, _SMALLEST_EXPECTED * self.natural)
        self.objective_unit = self.expected / OBJECTIVE_SIZE

    @cached_property
    def program(self) -> Program:
        return self.plain.rescaled(self.unit, self.objective_unit)

    def _variables(self, name: str) -> dict[Any, Any]:
        component = self.instance.component(name)
        return dict(component.items()) if component is not None and component.ctype is pyo.Var else {}

    def columns(self, name: str) -> Indices:
        return np.array([self._position[id(v)] for v in self._variables(name).values()], dtype=np.intp)

    def _units(self, sizes: Floats, expected: float) -> Floats:
        problem, rendering = self.problem, self.rendering
        unit, unknown = np.ones(len(self.variables)), np.zeros(len(self.variables), bool)
        for variable in self.own_variables.values():
            unknown[self.columns(variable.local_name)] = True
        plain = {"y": response_unit(problem), "residuals": expected**0.5, "loss": expected}
        by_feature = {
            measure: dict(zip(problem.feature_names, values.tolist(), strict=True))
            for measure, values in (("scaled w", sizes), ("w", sizes / problem.sample.scale))
        }
        for name, measure in rendering.measures.items():
            features = (key[0] if isinstance(key, tuple) else key for key in self._variables(name))
            unit[self.columns(name)] = plain.get(measure) or [
                by_feature[measure].get(each, 1.0) for each in features
            ]
            unknown[self.columns(name)] = False
        unit = units.capped(self.plain, unit)
        return units.inferred(self.plain, unit, unknown) if unknown.any() else unit

    def form(self, name: str) -> Form:
        """A part of the objective, in plain variables; 0 if the model has no such part."""
        with PYOMO:
            part = self.instance.component(name)
            return compile_form(0.0 if part is None else part, part, self.variables)

    @cached_property
    def _own_forms(self) -> list[Form | None]:
        """The loss, the penalty and the added terms, where they are the user's."""
        recipe = self.rendering.recipe
        parts = {"mean_loss": recipe.own_loss, "penalty": recipe.own_penalty, "added_terms": recipe.terms}
        return [self.form(name) if own else None for name, own in parts.items()]

    @cached_property
    def natural(self) -> float:
        """The size of the objective when every variable has its likely size. The penalty only adds to it."""
        loss, _, added = self._own_forms
        sizes = [
            np.abs(form.linear) @ self.unit + form.squares @ self.unit**2 for form in (loss, added) if form
        ]
        return float(sum(sizes) + (loss is None) * self.problem.loss_scale) or self.problem.loss_scale

    @property
    def price(self) -> float:
        """What multiplies the penalty in the objective."""
        return 0.0 if self.problem.budget is not None else shape.price(self.problem)

    @cached_property
    def own_rows(self) -> dict[str, Indices]:
        """The rows of each of a user's constraints."""
        row = {id(constraint): k for k, constraint in enumerate(self.constraints)}
        return {
            name: np.array([row[id(each)] for each in component.values() if each.active], dtype=np.intp)
            for name, component in self.rendering.own_names(self.instance, pyo.Constraint).items()
        }

    def row_label(self, name: str, row: int) -> str:
        index = self.constraints[row].index()
        return name if index is None else f"{name}[{index_text(index)}]"

    def _without_idle_features(self, x: Floats) -> Floats:
        """Where being in costs nothing, a solver may leave features in for no reason."""
        used, program = self.columns("used"), self.program
        if not len(used):
            return x
        idle = used[(x[used] > 0.5) & ~x[self.w_columns].any(axis=0) & (program.lower[used] == 0)]
        allowed = program.violations(x) + _NOISE
        for columns in (idle, *idle[:, None]):
            fewer = x.copy()
            fewer[columns] = 0.0
            if (program.violations(fewer) <= allowed).all() and program.value(fewer) <= program.value(x):
                x = fewer
        return x

    def own_terms(self, x: Floats) -> OwnTerms:
        values, plain = tidied(self._without_idle_features(x) * self.unit, self.unit), self.plain
        variables = {
            name: _by_index(variable, values[self.columns(variable.local_name)])
            for name, variable in self.own_variables.items()
        }
        activity = plain.rows @ values + plain.row_squares @ values**2
        room = np.minimum(plain.row_upper - activity, activity - plain.row_lower)
        room[room < _NOISE * self._row_units] = 0.0
        slacks: dict[str, Any] = {}
        for name, rows in self.own_rows.items():
            if members := {
                self.constraints[k].index(): room[k].item() for k in rows[np.isfinite(room[rows])]
            }:
                slacks[name] = members.get(None, members)
        loss, penalty, added = (form.at(values) if form else None for form in self._own_forms)
        used = values[self.columns("used")] > 0.5 if self.problem.ruled else None
        return OwnTerms(loss, penalty, added, self.natural, variables, slacks, used)

    @cached_property
    def _row_units(self) -> Floats:
        return self.plain.row_units(self.unit)

    def _intercept_gap(self, w: Floats) -> Floats:
        """A point's intercept less the model's."""
        sample = self.problem.sample
        return self._shift.y + (w / sample.scale) @ (sample.center - self._shift.x)

    def point(self, x: Floats) -> Point:
        w = x[self.w_columns] * self.w_unit
        b = (
            (x * self.unit)[self.b_columns] + self._intercept_gap(w)
            if len(self.b_columns)
            else np.zeros(len(w))
        )
        return Point(w, b) if self.problem.multiclass else Point(w[0], float(b[0]))

    def holding(self, point: Point, intercept: bool = False) -> Program:
        """The program with its coefficients, and perhaps its intercept, held at a point's."""
        w = np.atleast_2d(point.w)
        columns, values = self.w_columns.ravel(), (w / self.w_unit).ravel()
        if intercept and len(self.b_columns):
            columns = np.append(columns, self.b_columns)
            values = np.append(values, (point.b - self._intercept_gap(w)) / self.unit[self.b_columns])
        program = self.program.limited(columns, values, values)
        if len(used := self.columns("used")):  # however small a coefficient is
            program = program.limited(
                used, np.maximum(program.lower[used], point.size > 0), program.upper[used]
            )
        return program
