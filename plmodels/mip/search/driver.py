"""One solve: an incumbent, bounds on the coefficients, then the model, refined as needed."""

import math
import time
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property

import numpy as np

from plmodels import shape
from plmodels.aliases import Mask
from plmodels.conflicts import OutOfTime
from plmodels.control import Control
from plmodels.errors import NumericalError, listing
from plmodels.losses import Kind
from plmodels.mip import backends, clock
from plmodels.mip.backends.base import refuse_unsafe
from plmodels.mip.bounds.box import ASSUMED_REACH, Box, coefficient_units, column_moments
from plmodels.mip.bounds.greedy import rough_fit
from plmodels.mip.bounds.heuristic import Heuristic
from plmodels.mip.bounds.incumbent import Incumbent, Point
from plmodels.mip.bounds.relaxation import Relaxation, relaxation_of
from plmodels.mip.bounds.tightening import Tightener
from plmodels.mip.language.blueprint import Blueprint
from plmodels.mip.language.custom import with_sections
from plmodels.mip.language.data import needs_centring
from plmodels.mip.language.mesh import Mesh
from plmodels.mip.language.recipe import CONVEX, recipe_for
from plmodels.mip.language.render import Rendering
from plmodels.mip.programs.model import Model, tidied
from plmodels.mip.search import diagnosis
from plmodels.mip.search.branching import Search, Tally
from plmodels.mip.search.completion import Checker
from plmodels.mip.search.resolution import unresolved
from plmodels.mip.search.vetting import UNCHECKED, vetted, withdrawn
from plmodels.problem import Problem
from plmodels.solution import SMALLEST_GAP, Candidate, Stop, relative_gap, to_user_units, vanishes

# A user's M up to this many natural sizes goes into the published formulations as it is.
_SAFE_REACH = 1e4
_PUBLISHED = ("3p-binary", "p-binary")
_TALL, _NARROW = 1000, 20
_ROUGH_GAP = 0.05
# The shares of the remaining time that the first incumbent, and then the bounds, may take.
_HEURISTIC_SHARE = 0.2
_TIGHTENING_SHARE = 0.3
# With more cells than this, a rough fit comes first. With fewer it is made only if the solve is cut short.
_MANY_CELLS = 50_000
_ROUGH_SECONDS = 0.3  # that it gets even when no time is left


def rendered(problem: Problem, blueprint: Blueprint, exported: bool = False) -> Rendering:
    """A template, or the reader of a file, may expect b to be a variable, so there it stays one if it can."""
    centred = needs_centring(problem) if exported or blueprint.all_templates else problem.intercept
    return Rendering(recipe_for(problem, blueprint.formulation)._replace(centred=centred), blueprint)


class Driver:
    """`rendering` is the model that is solved. Under a restatement, `stated` is the problem without it, which
    supplies the bounds and values every point."""

    def __init__(
        self, problem: Problem, solver: str, blueprint: Blueprint, control: Control, exported: bool = False
    ) -> None:
        plain = blueprint.stating(None) if blueprint.restatement else blueprint
        self.stated = rendered(problem.with_rows(None), plain, exported)
        problem = problem.with_rows(rows := () if self.stated.speaks_of("used") else None)
        if problem.ruled != self.stated.recipe.ruled:
            self.stated = rendered(problem, plain, exported)
        self.rendering = rendered(problem, blueprint, exported) if blueprint.restatement else self.stated
        self.problem = problem = with_sections(problem, self.rendering).with_rows(rows)
        self.control = control
        self.solver, self._backend = backends.pick(solver)
        refuse_unsafe(control.solver_options)
        recipe = self.stated.recipe
        self._stock, self._own_objective = not blueprint.custom, recipe.changes_objective
        self._gap = max(control.gap, SMALLEST_GAP)
        self.mesh = Mesh(problem, recipe)
        self.box = Box(*problem.box)
        self.model: Model | None = None
        # The features whose bounds the model multiplies a binary by, and those where the bound is a guess.
        self.bounded = shape.penalised(problem) & (recipe.formulation != CONVEX and not recipe.own_penalty)
        self.bounded |= self.rendering.recipe.indicators or self.rendering.reads_box
        self.assumed = np.zeros_like(self.bounded)
        self._assumed_reach = ASSUMED_REACH * coefficient_units(problem)
        self.checker = Checker(problem, self.stated, self.mesh, self.bounded)
        self._start_afresh()
        self._first_guess: float | None = None
        self._fitted_roughly = False
        if self._stock:
            self.incumbent.offer_constants()

    def new_incumbent(self) -> Incumbent:
        return Incumbent(self.problem, None if self._stock else self.checker.complete, self._own_objective)

    def _start_afresh(self) -> None:
        self.incumbent = self.new_incumbent()
        self._tally = Tally(self.incumbent, self.control, -math.inf if self._own_objective else 0.0)

    @property
    def expected(self) -> float | None:
        """The size of the optimal value, as far as it is known."""
        value, own = self.incumbent.value, self.incumbent.own
        if self.incumbent.point is None or vanishes(value, own):
            return None
        return abs(value) if self._own_objective else max(value, 1e-8 * self.problem.loss_scale)

    @cached_property
    def _relaxation(self) -> Relaxation | None:
        return relaxation_of(self.problem, self.stated, self.mesh, self.expected)

    def prepare(self) -> None:
        """Do the work that later drivers of this problem find done, and meet any fault in a user's files."""
        self.bound_cheaply()
        Model(self.problem, self.rendering, self.box, self.mesh, None)
        unresolved(self.problem, self.incumbent.value)
        if self.bounded.any():
            self._heuristic()

    def _allowance(self, share: float) -> Callable[[], float]:
        """A countdown over a share of the remaining time, which reports progress as it is consulted."""
        deadline = time.monotonic() + share * self.control.remaining

        def seconds() -> float:
            self._tally.report()
            return max(0.0, deadline - time.monotonic())

        return seconds

    def _fit_roughly(self, seconds: float) -> None:
        if self._fitted_roughly:
            return
        self._fitted_roughly = True
        if self._stock:
            return rough_fit(self.problem, self.incumbent, seconds)
        stock = Incumbent(self.problem)
        stock.offer_constants()
        rough_fit(self.problem, stock, seconds)
        with clock.overtime(), suppress(OutOfTime):
            forbidden = stock.point and self.incumbent.offer(stock.point) == math.inf
            if stock.point and forbidden and (allowed := self.checker.nearest(stock.point)):
                self.incumbent.offer(allowed)

    def _heuristic(self) -> Heuristic | None:
        relaxation, seconds = self._relaxation, self._allowance(_HEURISTIC_SHARE)
        return Heuristic(self.problem, relaxation, self.incumbent, seconds) if relaxation else None

    def _search(
        self, rendering: Rendering, tally: Tally, gap: float, start: Point | None
    ) -> tuple[Stop, Point | None]:
        parts = self.box, self.mesh, self.expected or self._first_guess
        self.model = Model(self.problem, rendering, *parts)
        if rendering is self.stated:
            checked = self.checker.rendering
            self.checker.model = self.model if checked is rendering else Model(self.problem, checked, *parts)
        if rendering.recipe.changes_objective:
            diagnosis.refuse_unbounded(self.model, self.control.remaining)
        search = Search(self.model, self._backend, tally, gap)
        return search.run(start), search.best

    @cached_property
    def _floor(self) -> float:
        """The least that the objective can be before the stock penalty and the ridge."""
        if not self._own_objective:
            return 0.0
        return self._relaxation.floor(self.control.remaining) if self._relaxation else -math.inf

    def _affordable(self) -> Box:
        """The user's box, less what the penalty alone rules out."""
        spare = self.incumbent.value + 1e-6 * abs(self.incumbent.value)
        if self.stated.recipe.own_penalty:
            return Box(*self.problem.box)
        reach = shape.affordable(self.problem, spare - self._floor if spare < math.inf else spare)
        if self._stock and self.problem.intercept:  # the intercept does a constant column's work for nothing
            lower, upper = self.problem.box
            reach[(column_moments(self.problem)[1] == 0) & (lower <= 0) & (upper >= 0)] = 0.0
        return Box(*self.problem.box).within(np.where(self.bounded, reach, np.inf))

    def _assume_the_rest(self, box: Box) -> Box:
        known = box.known
        if self.incumbent.point is not None:
            known = np.maximum(known, self.incumbent.point.size)
        guess = np.maximum(self._assumed_reach, 10 * known)
        self.assumed = self.bounded & np.isinf(box.reach)
        return box.within(np.where(self.assumed, guess, np.inf))

    def bound_cheaply(self) -> None:
        self.box = self._assume_the_rest(self._affordable())

    def find_incumbent(self) -> Stop:
        """Local search and, if nothing that it finds obeys every rule, a rough solve of the model."""
        if self.problem.budget is None and (heuristic := self._heuristic()):
            heuristic.search()
        if self.incumbent.point is not None and self.problem.budget is None:
            return "finished"
        for _ in range(2):
            self.bound_tightly() if self.incumbent.point is None and not self._stock else self.bound_cheaply()
            rough = Tally(self.incumbent, self.control, self._tally.floor)
            stop, _ = self._search(self.stated, rough, max(self._gap, _ROUGH_GAP), self.incumbent.point)
            self._tally.nodes += rough.nodes
            if stop != "infeasible" or not self.assumed.any():
                break
            if self._relaxation and diagnosis.shown_infeasible(
                self._relaxation.whole, self.control.remaining
            ):
                self.assumed[:] = False
                break
            self._assumed_reach = self._assumed_reach * ASSUMED_REACH
        if stop != "finished" and not self.assumed.any():
            self._tally.bound = rough.bound
        return stop

    @property
    def keeps_given_m(self) -> Mask:
        given = self.problem.big_m if self.rendering.name in _PUBLISHED else None
        return (given or math.inf) <= _SAFE_REACH * coefficient_units(self.problem)

    def bound_tightly(self) -> None:
        clock.check()
        self.bound_cheaply()
        if (self.incumbent.point is None and self._stock) or self._relaxation is None:
            return
        box = Box(*np.where(self.keeps_given_m, self.problem.box, self._affordable()))
        features = self.bounded & ~self.keeps_given_m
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
        tolerance = self._gap / 8 * (self.expected or self.problem.loss_scale)
        return sum(self.mesh.refine(point, tolerance) for point in points if point is not None) > 0

    def _prove(self) -> Stop:
        """Solve the model, again after each refinement of its mesh or its scaling, until the gap closes."""
        start = self.incumbent.point
        self._refine(start)
        if self.rendering is not self.stated:  # a restatement answers with a solution of its own
            self._first_guess, trusted = self.expected, self._tally.trusted
            self._start_afresh()
            self._tally.trusted, self._fitted_roughly = trusted, True
        while True:
            stop, best = self._search(
                self.rendering, self._tally, self._gap / (1 if self.mesh.exact else 2), start
            )
            start = self.incumbent.point
            if stop != "finished" or best is None or self.model is None:
                return stop
            if relative_gap(self.incumbent.value, self._tally.bound, self.incumbent.own) <= self._gap:
                return stop
            if (
                self._stock
                and self.rendering is self.stated
                and self.problem.penalty_function.curved
                and (heuristic := self._heuristic())
            ):
                heuristic.descend(best)
            rescale = self.expected is not None and self.expected <= self.model.expected / 10
            if not self._refine(best, self.incumbent.point) and not (
                rescale and self.model.expected > 1e-8 * self.model.natural
            ):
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
            self._tally.bound = self._tally.floor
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

    def _conflict(self) -> tuple[tuple[str, ...], str]:
        """Not in the box that was searched: that follows from the very constraints in question."""
        with clock.overtime(), suppress(OutOfTime):
            relaxation = self._relaxation
            if relaxation and diagnosis.shown_infeasible(relaxation.whole, clock.left()):
                return diagnosis.conflict(relaxation.model, relaxation.whole, clock.left())
            model = self.checker.wide_model(self.rendering, self._assumed_reach / 10)
            return diagnosis.conflict(model, model.program, clock.left())
        return (), diagnosis.NO_TIME

    def answer(self, stop: Stop) -> Candidate:
        problem, point, notes = self.problem, self.incumbent.point, self.assumption()
        coef, intercept = (None, math.nan) if point is None else to_user_units(problem, *point)
        conflict: tuple[str, ...] = ()
        if coef is not None and not self._stock:  # a user's model may ask for whole numbers
            coef = tidied(coef, 0.0 * coef)
            intercept = tidied(np.asarray(intercept), np.abs(coef) @ problem.column_sizes)
            intercept = intercept if problem.multiclass else float(intercept)
        elif stop == "infeasible" and self.model is not None and self.model.own_rows:
            conflict, note = self._conflict()
            notes = (note, *notes)
        route = (self.solver, self.rendering.name, self._tally.nodes)
        found = Candidate(coef, intercept, self._tally.bound, stop, *route, bool(self.assumed.any()), notes)
        return found._replace(own=self.incumbent.own, conflict=conflict)

    def _attempt(self, start: Candidate | None) -> tuple[Stop, str | None]:
        """How the search ended, and any reason to doubt its bound."""
        problem = self.problem
        try:
            if start is not None and start.coef is not None:
                self.incumbent.offer(Point.of(problem, start))
            if problem.sample.X.size > _MANY_CELLS:
                self._fit_roughly(max(_HEURISTIC_SHARE * clock.left(), _ROUGH_SECONDS))
            self._tally.trusted = not unresolved(problem, self.incumbent.value, self.incumbent.own)
            stop = self._run()
        except OutOfTime:
            stop = "time_limit"
        if stop == "interrupted" or self._stock:
            return stop, None
        try:
            return stop, self.checker.recheck(self.incumbent)
        except OutOfTime:
            return "time_limit", UNCHECKED

    def concluded(self, stop: Stop, doubt: str | None = None) -> Candidate:
        """The answer of a solve that has ended, with only as much of its bound as holds."""
        if stop in ("time_limit", "interrupted"):
            self._fit_roughly(_ROUGH_SECONDS)
        if doubt:
            return withdrawn(self.answer(stop), doubt)
        reach = np.where(self.assumed, 0.0, self.box.reach) if self._stock else 0.0
        return vetted(self.problem, self.answer(stop), self.control, reach)

    def solve(self, start: Candidate | None = None) -> Candidate:
        if (self.box.lower > self.box.upper).any():
            return self.answer("infeasible")
        with clock.limited(self.control.remaining):
            try:
                stop, doubt = self._attempt(start)
            except KeyboardInterrupt:
                clock.expire()
                stop, doubt = "interrupted", None
            except NumericalError as error:
                if self.incumbent.point is None:
                    raise
                stop, doubt = "finished", str(error).rstrip(".")
            return self.concluded(stop, doubt)
