"""What a user's model makes of given coefficients: hold w and b, and solve for everything else."""

import contextlib

import numpy as np

from plmodels.aliases import Floats, Mask
from plmodels.control import Control
from plmodels.errors import NumericalError
from plmodels.mip.backends import highs
from plmodels.mip.backends.base import Task
from plmodels.mip.bounds.box import ASSUMED_REACH, Box, coefficient_units
from plmodels.mip.bounds.incumbent import Incumbent, Point
from plmodels.mip.language.mesh import Mesh
from plmodels.mip.language.render import Rendering
from plmodels.mip.programs import convex
from plmodels.mip.programs.model import OBJECTIVE_SIZE, Model
from plmodels.mip.programs.outer import Tangents
from plmodels.mip.programs.program import Program
from plmodels.problem import OwnTerms, Problem

_GAP = 1e-9
FEASIBILITY = 1e-7  # of a scaled row
GRACE = 2.0  # seconds allowed, past the time limit, for turning a last answer into a clean solution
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

    def __init__(
        self, problem: Problem, rendering: Rendering, mesh: Mesh, bounded: Mask, control: Control
    ) -> None:
        self._problem, self._rendering, self._mesh, self._bounded = problem, rendering, mesh, bounded
        self._control = control
        self.model: Model | None = None

    def wide_model(self, rendering: Rendering, size: Floats) -> Model:
        """With ample room for coefficients of this size."""
        reach = np.maximum(10 * size, ASSUMED_REACH * coefficient_units(self._problem))
        box = Box(*self._problem.box).within(np.where(self._bounded, reach, np.inf))
        return Model(self._problem, rendering, box, self._mesh, None)

    def model_for(self, point: Point) -> Model:
        if self.model is None or (np.clip(point.w, *self.model.box) != point.w).any():
            self.model = self.wide_model(self._rendering, point.size)
        return self.model

    def _rest(self, point: Point) -> tuple[Model, Floats | None]:
        model = self.model_for(point)
        return model, whole_solution(model.holding(point, intercept=True), self._control.remaining + GRACE)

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
