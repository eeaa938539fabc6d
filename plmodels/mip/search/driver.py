"""One solve: an incumbent, bounds on the coefficients, then the model, refined as needed."""

import math
import time
from collections.abc import Callable
from functools import cached_property

import numpy as np

from plmodels import shape
from plmodels.aliases import FilePath
from plmodels.control import Control
from plmodels.errors import NumericalError, listing
from plmodels.losses import Kind
from plmodels.mip import backends
from plmodels.mip.bounds.box import Box, coefficient_units, column_moments
from plmodels.mip.bounds.heuristic import Heuristic
from plmodels.mip.bounds.incumbent import Incumbent, Point
from plmodels.mip.bounds.relaxation import Relaxation
from plmodels.mip.bounds.tightening import Tightener
from plmodels.mip.language.mesh import Mesh
from plmodels.mip.language.recipe import CONVEX, recipe_for
from plmodels.mip.language.render import Rendering
from plmodels.mip.programs.model import Model
from plmodels.mip.search.branching import Search, Tally
from plmodels.mip.search.resolution import unresolved
from plmodels.mip.search.vetting import vetted, withdrawn
from plmodels.problem import Problem
from plmodels.solution import SMALLEST_GAP, Candidate, Stop, relative_gap, to_user_units

# Where no bound can be derived, this many times a coefficient's natural size is assumed.
ASSUMED_REACH = 1e3
# A user's M up to this many natural sizes goes into the published formulations as it is.
_SAFE_REACH = 1e4
_PUBLISHED = ("3p-binary", "p-binary")
_TALL, _NARROW = 1000, 20
_ROUGH_GAP = 0.05
# The shares of the remaining time that the first incumbent, and then the bounds, may take.
_HEURISTIC_SHARE = 0.2
_TIGHTENING_SHARE = 0.3


class Driver:
    def __init__(
        self,
        problem: Problem,
        solver: str,
        formulation: str | None,
        template: FilePath | None,
        control: Control,
    ) -> None:
        self.problem, self.control = problem, control
        self.rendering = Rendering(recipe_for(problem, formulation), template)
        self.solver, self._backend = backends.pick(solver)
        self.incumbent = Incumbent(problem, template is None)
        self._tally = Tally(self.incumbent, control)
        self._gap = max(control.gap, SMALLEST_GAP)
        self.mesh = Mesh(problem)
        self.box = Box(*problem.box)
        self.model: Model | None = None
        recipe = self.rendering.recipe
        # The features whose bounds the model multiplies a binary by, and those where the bound is a guess.
        self.bounded = (shape.penalised(problem) & (recipe.formulation != CONVEX)) | recipe.indicators
        self.assumed = np.zeros_like(self.bounded)
        self._assumed_reach = ASSUMED_REACH * coefficient_units(problem)
        self._stock = template is None
        if self._stock:
            self.incumbent.offer_constants()

    @property
    def _expected(self) -> float:
        scale = self.problem.loss_scale
        return max(self.incumbent.value, 1e-8 * scale) if self.incumbent.point is not None else scale

    @cached_property
    def _relaxation(self) -> Relaxation:
        return Relaxation(self.problem, self.mesh, self._expected)

    def _allowance(self, share: float) -> Callable[[], float]:
        """A countdown over a share of the remaining time, which reports progress as it is consulted."""
        deadline = time.monotonic() + share * self.control.remaining

        def seconds() -> float:
            self._tally.report()
            return max(0.0, deadline - time.monotonic())

        return seconds

    def _heuristic(self) -> Heuristic:
        return Heuristic(self.problem, self._relaxation, self.incumbent, self._allowance(_HEURISTIC_SHARE))

    def _search(self, tally: Tally, gap: float) -> tuple[Stop, Point | None]:
        self.model = Model(self.problem, self.rendering, self.box, self.mesh, self._expected)
        search = Search(self.model, self._backend, tally, gap)
        return search.run(), search.best

    def _affordable(self) -> Box:
        """The user's box, less what the penalty alone rules out."""
        reach = shape.affordable(self.problem, self.incumbent.value * (1 + 1e-6))
        if self._stock and self.problem.intercept:  # the intercept does a constant column's work for nothing
            lower, upper = self.problem.box
            reach[(column_moments(self.problem)[1] == 0) & (lower <= 0) & (upper >= 0)] = 0.0
        return Box(*self.problem.box).within(np.where(self.bounded, reach, np.inf))

    def _assume_the_rest(self, box: Box) -> Box:
        known = np.abs(np.nan_to_num(box, posinf=0.0, neginf=0.0)).max(axis=0)
        if self.incumbent.point is not None:
            known = np.maximum(known, self.incumbent.point.size)
        guess = np.maximum(self._assumed_reach, 10 * known)
        self.assumed = self.bounded & np.isinf(box.reach)
        return box.within(np.where(self.assumed, guess, np.inf))

    def bound_cheaply(self) -> None:
        self.box = self._assume_the_rest(self._affordable())

    def find_incumbent(self) -> Stop:
        """Local search where it knows all the rules; otherwise a rough solve of the model itself."""
        if self._stock and self.problem.budget is None:
            self._heuristic().search()
            if self.incumbent.point is not None:
                return "finished"
        for _ in range(2):
            self.bound_cheaply()
            rough = Tally(self.incumbent, self.control)
            stop, _ = self._search(rough, max(self._gap, _ROUGH_GAP))
            self._tally.nodes += rough.nodes
            if stop != "infeasible" or not self.assumed.any():
                break
            self._assumed_reach = self._assumed_reach * ASSUMED_REACH
        if stop != "finished" and not self.assumed.any():
            self._tally.bound = rough.bound
        return stop

    def bound_tightly(self) -> None:
        self.bound_cheaply()
        if self.incumbent.point is None:
            return
        box, features = self._affordable(), self.bounded
        if self.rendering.recipe.formulation in _PUBLISHED and self.problem.big_m is not None:
            as_given = self.problem.big_m <= _SAFE_REACH * coefficient_units(self.problem)
            box, features = Box(*np.where(as_given, self.problem.box, box)), features & ~as_given
        if features.any():
            seconds = self._allowance(_TIGHTENING_SHARE)
            tightener = Tightener(
                self.problem, self._relaxation, self.incumbent.point, self.incumbent.value, seconds
            )
            box = self._assume_the_rest(tightener.tighten(box, features))
            if self.assumed.any():
                self._assumed_reach = np.where(self.assumed, box.reach, self._assumed_reach)
                box = tightener.tighten(box, features)
        self.box = box

    def _worth_tightening(self) -> bool:
        """With many rows and few features the tree is small, and cheaper than narrowing it."""
        n, p = self.problem.sample.X.shape
        small_tree = (
            n >= _TALL and p <= _NARROW and self.problem.loss_function.kind is Kind.KINKED and self.mesh.exact
        )
        wide = self.assumed | (self.box.reach > _SAFE_REACH * coefficient_units(self.problem))
        return not small_tree or bool((self.bounded & wide).any())

    def _refine(self, *points: Point | None) -> bool:
        tolerance = self._gap / 8 * self._expected
        return sum(self.mesh.refine(point, tolerance) for point in points if point is not None) > 0

    def _prove(self) -> Stop:
        """Solve the model, again after each refinement of its mesh or its scaling, until the gap closes."""
        self._refine(self.incumbent.point)
        while True:
            expected = self._expected
            stop, best = self._search(self._tally, self._gap / (1 if self.mesh.exact else 2))
            if stop != "finished" or best is None:
                return stop
            if relative_gap(self.incumbent.value, self._tally.bound) <= self._gap:
                return stop
            if self._stock and self.problem.penalty_function.curved:
                self._heuristic().descend(best)
            if not self._refine(best, self.incumbent.point) and self._expected > expected / 10:
                return stop

    def _presses_on_assumption(self) -> bool:
        point = self.incumbent.point
        return point is not None and bool((self.assumed & (point.size > 0.99 * self._assumed_reach)).any())

    def _run(self) -> Stop:
        if self.bounded.any():
            if (stop := self.find_incumbent()) != "finished":
                return stop
            self.bound_cheaply()
            if self._worth_tightening():
                self.bound_tightly()
        stop = self._prove()
        if stop == "finished" and self._presses_on_assumption():
            self._tally.bound = 0.0
            self.bound_tightly()  # it assumes at least ten times the incumbent
            stop = self._prove()
        return stop

    def assumption(self) -> tuple[str, ...]:
        if not self.assumed.any():
            return ()
        names = [self.problem.feature_names[j] for j in self.assumed.nonzero()[0].tolist()]
        return (
            f"No bound on the coefficients of {listing(names)} was found in the data, so one was assumed "
            f"(|w| ≤ {self._assumed_reach[self.assumed].min():.3g} or more). Give M to set your own.",
        )

    def _answer(self, stop: Stop) -> Candidate:
        point, route = (
            self.incumbent.point,
            (self.solver, self.rendering.recipe.formulation, self._tally.nodes),
        )
        coef, intercept = (None, math.nan) if point is None else to_user_units(self.problem, *point)
        return Candidate(
            coef, intercept, self._tally.bound, stop, *route, bool(self.assumed.any()), self.assumption()
        )

    def solve(self, start: Candidate | None = None) -> Candidate:
        problem, sample = self.problem, self.problem.sample
        if self._stock and start is not None and start.coef is not None:
            self.incumbent.offer(
                Point(start.coef * sample.scale, start.intercept + start.coef @ sample.center)
            )
        if (self.box.lower > self.box.upper).any():
            return self._answer("infeasible")
        self._tally.trusted = not unresolved(problem, self.incumbent.value)
        try:
            stop = self._run()
        except KeyboardInterrupt:
            stop = "interrupted"
        except NumericalError as error:
            if self.incumbent.point is None:
                raise
            return withdrawn(self._answer("finished"), str(error).rstrip("."))
        reach = np.where(self.assumed, 0.0, self.box.reach) if self._stock else 0.0
        return vetted(problem, self._answer(stop), self.control, reach)
