"""The loss with a weighted L1 penalty: the convex model behind first incumbents and coefficient bounds."""

from dataclasses import replace

import numpy as np

from plmodels import shape
from plmodels.aliases import Floats
from plmodels.mip.backends.highs import Simplex
from plmodels.mip.bounds.box import Box
from plmodels.mip.bounds.incumbent import Point
from plmodels.mip.language.mesh import Mesh
from plmodels.mip.language.recipe import CONVEX, norm_part, recipe_for
from plmodels.mip.language.render import Rendering
from plmodels.mip.programs import convex
from plmodels.mip.programs.model import Model, likely_sizes
from plmodels.problem import Problem

_NOISE = 1e-7


class Relaxation:
    """It knows nothing of a size cap, a budget or a user's template.

    `sides[0, j]` and `sides[1, j]` are the columns that measure feature j's positive and negative part.
    With several classes both are its sup-norm.
    """

    def __init__(self, problem: Problem, mesh: Mesh, expected: float) -> None:
        ridge = problem.ridge
        if problem.penalty_function.square:
            ridge += (problem.lam or 0.0) * problem.penalty_factor.min()
        # The l1 template serves any loss; `Problem` would refuse it for some, so only the recipe changes.
        weighted = problem.replace(penalty_factor=1.0, lam=1.0, budget=None, max_features=None, ridge=ridge)
        recipe = recipe_for(weighted, None)._replace(
            penalty_part=norm_part(problem, np.inf), formulation=CONVEX
        )
        sizes = likely_sizes(problem, expected)
        self.model = Model(weighted, Rendering(recipe), Box(*problem.box), mesh, expected, sizes)
        names = ("size", "size") if problem.multiclass else ("w_plus", "w_minus")
        self.sides = np.array([self.model.columns(name) for name in names])
        cost = self.model.program.cost.copy()
        cost[self.sides] = 0.0
        self.program = replace(self.model.program, cost=cost)
        self.weight = shape.price(problem) * problem.penalty_factor * shape.penalised(problem)
        self._simplex = Simplex(self.program) if self.program.linear else None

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
