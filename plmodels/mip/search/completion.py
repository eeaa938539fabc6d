"""What a user's model makes of given coefficients: hold w and b, and solve for everything else."""

import contextlib
from dataclasses import replace
from functools import cached_property

import numpy as np

from plmodels.aliases import Floats, Mask
from plmodels.errors import NumericalError
from plmodels.mip import clock
from plmodels.mip.backends import highs
from plmodels.mip.backends.base import Task
from plmodels.mip.bounds.box import ASSUMED_REACH, Box, coefficient_units
from plmodels.mip.bounds.incumbent import Incumbent, Point
from plmodels.mip.language.mesh import Mesh
from plmodels.mip.language.recipe import NO_LOSS
from plmodels.mip.language.render import Rendering
from plmodels.mip.programs import convex
from plmodels.mip.programs.model import OBJECTIVE_SIZE, Model
from plmodels.mip.programs.outer import Tangents
from plmodels.mip.programs.program import Program
from plmodels.objective import OwnTerms
from plmodels.problem import Problem

_GAP = 1e-9
FEASIBILITY = 1e-7  # of a scaled row
_NOISE = 1e-9  # in a scaled coefficient
_FARTHEST = 1e5  # that a variable may lie from 0, in its own units


def whole_solution(program: Program, seconds: float) -> Floats | None:
    """The best x for the integers that HiGHS chooses, with squares taken at their tangents; None if none."""
    x = np.zeros(len(program.cost))
    with contextlib.suppress(NumericalError):
        if program.integer.any():
            tangents = Tangents(program)
            tangents.spread(OBJECTIVE_SIZE)
            answer = highs.solve(tangents.linearised(program), Task(_GAP, seconds))
            if answer.stop == "interrupted":
                raise KeyboardInterrupt
            if answer.x is None:
                return None
            x = answer.x[: len(x)]
        optimum = convex.minimise(program.settled(x), seconds)
        if optimum is not None and program.violations(optimum.x).max(initial=0.0) <= FEASIBILITY:
            return optimum.x
    return None


class Checker:
    """`model` is the latest one whose box held a point. The `bounded` features need a finite one."""

    def __init__(self, problem: Problem, rendering: Rendering, mesh: Mesh, bounded: Mask) -> None:
        self._problem, self._stated, self._mesh, self._bounded = problem, rendering, mesh, bounded
        self.model: Model | None = None

    @cached_property
    def rendering(self) -> Rendering:
        """A .mod file cannot see the stock loss, which is most of a large model, so that is left out."""
        stated = self._stated
        if stated.blueprint.all_templates or stated.recipe.own_loss or not stated.blueprint.custom:
            return stated
        return Rendering(stated.recipe._replace(loss_part=NO_LOSS), stated.blueprint)

    def wide_model(self, rendering: Rendering, size: Floats) -> Model:
        """With ample room for coefficients of this size."""
        reach = np.maximum(10 * size, ASSUMED_REACH * coefficient_units(self._problem))
        box = Box(*self._problem.box).within(np.where(self._bounded, reach, np.inf))
        return Model(self._problem, rendering, box, self._mesh, None)

    def model_for(self, point: Point) -> Model:
        if self.model is None or (np.clip(point.w, *self.model.box) != point.w).any():
            self.model = self.wide_model(self.rendering, point.size)
        return self.model

    def _rest(self, point: Point) -> tuple[Model, Floats | None]:
        with clock.overtime():
            model = self.model_for(point)
            if (x := whole_solution(model.holding(point, intercept=True), clock.left())) is None:
                clock.check()
        return model, x

    def nearest(self, point: Point) -> Point | None:
        """A point that the model allows: if possible, with no other features."""
        model = self.model_for(point)
        program, leading = model.program, np.arange(model.leading)
        cost, squares = np.zeros((2, len(program.cost)))
        cost[leading], squares[leading] = -2 * model.holding(point, intercept=True).lower[leading], 1.0
        program = replace(program, offset=0.0, cost=cost, squares=squares)
        idle = model.w_columns[:, point.size == 0].ravel()
        idle = idle[(program.lower[idle] <= 0) & (program.upper[idle] >= 0)]
        for each in (program.limited(idle, 0.0, 0.0), program):
            if (x := whole_solution(each, clock.left())) is not None:
                return model.point(x * (np.abs(x) > _NOISE))
        return None

    def complete(self, point: Point) -> OwnTerms | None:
        """None if the model forbids the point."""
        model, x = self._rest(point)
        return None if x is None else model.own_terms(x)

    def recheck(self, incumbent: Incumbent) -> str | None:
        """Value the final answer afresh, without the search's help. Returns any reason for doubt."""
        if incumbent.point is None:
            return None
        model, x = self._rest(incumbent.point)
        if x is None:
            return "with w and b held, no solution of the rest of your model was found"
        incumbent.offer(incumbent.point, model.own_terms(x))
        own = [model.columns(variable.local_name) for variable in model.own_variables.values()]
        farthest = np.abs(x * ~model.program.integer)[np.concatenate([model.w_columns.ravel(), *own])].max()
        if farthest > _FARTHEST:
            return f"your model drives a variable to {farthest:.2g} times the size that fits the data"
        return None
