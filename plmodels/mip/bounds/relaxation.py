"""The loss with a weighted L1 penalty: the convex model behind first incumbents and coefficient bounds."""

from dataclasses import replace

import numpy as np

from plmodels import shape
from plmodels.aliases import Floats
from plmodels.mip.backends.highs import Simplex
from plmodels.mip.bounds.box import ASSUMED_REACH, Box, coefficient_units
from plmodels.mip.bounds.incumbent import Point
from plmodels.mip.language.mesh import Mesh
from plmodels.mip.language.recipe import recipe_for
from plmodels.mip.language.render import Rendering
from plmodels.mip.programs import convex
from plmodels.mip.programs.model import Model
from plmodels.mip.programs.program import Program
from plmodels.mip.programs.units import likely_sizes
from plmodels.problem import Problem

_NOISE = 1e-7
_PARTS = ("mean_loss", "added_terms", "penalty")


def _stock(problem: Problem, mesh: Mesh, expected: float) -> tuple[Model, Program]:
    """The loss and the squares alone, with no size cap and no budget."""
    part = "l2" if problem.penalty_function.square else "none"
    recipe = recipe_for(problem, None)._replace(penalty_part=part, sized=True, centred=problem.intercept)
    rendering = Rendering(recipe._replace(budget=False, priced=True, capped=False, indicators=False))
    model = Model(problem, rendering, Box(*problem.box), mesh, expected, likely_sizes(problem, expected))
    return model, model.program


def _box_free(one: Program, other: Program) -> Program | None:
    """What two programs that were built with different boxes have in common: no big M."""
    if one.rows.shape != other.rows.shape:
        return None
    differences = abs(one.rows - other.rows) + abs(one.row_squares - other.row_squares)
    same = (
        (differences.sum(axis=1) == 0)
        & (one.row_lower == other.row_lower)
        & (one.row_upper == other.row_upper)
    )
    lower, upper = (
        np.where(one.lower == other.lower, one.lower, -np.inf),
        np.where(one.upper == other.upper, one.upper, np.inf),
    )
    return replace(one.only(same), lower=lower, upper=upper)


def _own(
    problem: Problem, given: Rendering, mesh: Mesh, expected: float | None
) -> tuple[Model, Program] | None:
    """A user's whole model, less what depends on a bound on w, and with the stock penalty unpriced."""
    rendering, box = Rendering(given.recipe._replace(sized=True), given.blueprint), Box(*problem.box)
    last_knots = np.array([each.max(initial=0.0) for each in mesh.knots])
    reach = np.maximum(ASSUMED_REACH * coefficient_units(problem), np.maximum(last_knots, box.known))
    model, other = (Model(problem, rendering, box.within(k * reach), mesh, expected) for k in (2.0, 6.0))
    price = model.price if rendering.recipe.own_penalty else 0.0

    def objective(each: Model) -> Floats:
        """Its costs, and last its constant."""
        loss, added, penalty = (np.append(form.linear, form.constant) for form in map(each.form, _PARTS))
        return loss + added + price * penalty

    plain, costs = _box_free(model.plain, other.plain), objective(model)
    if plain is None or not np.array_equal(costs, objective(other)):
        return None
    return model, replace(plain, cost=costs[:-1], offset=costs[-1]).rescaled(model.unit, model.objective_unit)


def relaxation_of(
    problem: Problem, rendering: Rendering, mesh: Mesh, expected: float | None
) -> Relaxation | None:
    """None where a user's objective cannot be stated without a bound on w."""
    built = _own(problem, rendering, mesh, expected) if rendering.blueprint.custom else None
    if built is None and not rendering.recipe.changes_objective:
        built = _stock(problem, mesh, expected or problem.loss_scale)
    return Relaxation(*built) if built else None


class Relaxation:
    """`whole` is the model with no bound on w but the user's, and `program` the same with no integers.

    `sides[0, j]` and `sides[1, j]` are the columns that measure feature j's positive and negative part.
    With several classes both are its sup-norm. They cost nothing until `weight` × a slope is put on them.
    """

    def __init__(self, model: Model, whole: Program) -> None:
        self.model, self.whole, self.program, problem = model, whole, whole.relaxed(), model.problem
        names = ("size_of_w",) * 2 if problem.multiclass else ("w_above_zero", "w_below_zero")
        self.sides = np.array([model.columns(name) for name in names])
        charged = shape.penalised(problem) & (not model.rendering.recipe.own_penalty)
        self.weight = shape.price(problem) * problem.penalty_factor * charged
        self._simplex = Simplex(self.program) if self.program.linear else None

    def floor(self, seconds: float) -> float:
        """The least that the objective can be before any penalty or ridge; −inf if none is found."""
        squares = self.program.squares.copy()
        squares[self.model.w_columns] = 0.0
        program = replace(self.program, squares=squares)
        optimum = convex.minimise(program, seconds)
        return -np.inf if optimum is None else (program.value(optimum.x) - 1e-3) * self.model.objective_unit

    def fit(self, slope: Floats, seconds: float) -> tuple[Point, Floats] | None:
        """Minimise with these slopes of the penalty; an infinite one holds its feature at zero.

        Also returns how hard the loss pulls on each feature that is held.
        """
        model, held = self.model, np.isinf(slope)
        cost = self.program.cost.copy()
        cost[self.sides] = (
            self.weight * np.where(held, 0.0, slope) * model.unit[self.sides] / model.objective_unit
        )
        program = replace(self.program, cost=cost).limited(model.w_columns[:, held].ravel(), 0.0, 0.0)
        if self._simplex is None:
            optimum = convex.minimise(program, seconds)
        else:
            self._simplex.set_costs(cost)
            self._simplex.set_bounds(np.arange(len(cost)), program.lower, program.upper)
            solved = self._simplex.run(seconds) == "optimal"
            optimum = convex.Optimum(*self._simplex.solution()) if solved else None
        if optimum is None:
            return None
        x, columns = optimum.x, model.w_columns
        x[columns] *= np.abs(x[columns]) > _NOISE
        pull = optimum.reduced_cost[columns]
        pull = np.ptp(pull, axis=0) if len(pull) > 1 else np.abs(pull[0])
        return model.point(x), np.where(held, pull, -np.inf)
