"""Solve one model to a proof that does not lean on the solver's tolerances.

The solver gives a bound and a choice of integers. Fixing those and solving the convex rest gives the true
value of that choice. If the bound falls short of it, either a square is understated, and gets more
tangents, or an integer was slightly off and let a coefficient in free, and the search branches on it.
"""

import contextlib
import heapq
import itertools
import math
from typing import NamedTuple

import numpy as np

from plmodels.aliases import Floats
from plmodels.conflicts import OutOfTime
from plmodels.control import Control
from plmodels.errors import SolverError
from plmodels.mip import clock
from plmodels.mip.backends import highs
from plmodels.mip.backends.base import Answer, Backend, Task
from plmodels.mip.bounds.incumbent import Incumbent, Point
from plmodels.mip.programs import convex
from plmodels.mip.programs.model import Model
from plmodels.mip.programs.outer import Tangents
from plmodels.mip.programs.program import Program
from plmodels.mip.search.completion import FEASIBILITY
from plmodels.solution import Stop, relative_gap

# Scaled coefficients under these sizes are tried at exactly zero.
_SPECKS = (1e-5, 1e-8)
_SAME_VALUE = 1e-10


class Tally:
    """What a solve has shown so far. It outlives each search, and a Ctrl-C."""

    def __init__(self, incumbent: Incumbent, control: Control, floor: float) -> None:
        self.incumbent, self.control = incumbent, control
        self.bound = self.floor = floor  # the bound that needs no proof
        self.nodes = 0
        self.trusted = True  # whether the solver can resolve the data, so that its bounds may be shown

    def report(self, objective: float = math.inf, bound: float = -math.inf, nodes: int = 0) -> None:
        objective = min(objective, self.incumbent.value)
        bound = min(max(bound, self.bound), objective) if self.trusted else self.floor
        self.control.report(objective, bound, self.nodes + nodes)


class _Node(NamedTuple):
    bound: float
    serial: int
    program: Program


class Search:
    """Values here are in the model's scaled units. `best` is the model's own best point."""

    def __init__(self, model: Model, backend: Backend, tally: Tally, gap: float) -> None:
        self._model, self._backend, self._tally, self._gap = model, backend, tally, gap
        self._tangents = Tangents(model.program)
        blueprint = model.rendering.blueprint  # what a restatement makes of a point is not taken on trust
        self._reports = blueprint.custom and not blueprint.restatement
        self._serial = itertools.count()
        self._open = [_Node(tally.floor, next(self._serial), model.program)]
        self._closed = math.inf  # the least bound of a finished node
        self._best: Floats | None = None
        self._value = math.inf

    @property
    def best(self) -> Point | None:
        return None if self._best is None else self._model.point(self._best)

    def _tolerance(self, value: float) -> float:
        return self._gap / 8 * max(abs(value), 1e-6)

    def _without_specks(self, program: Program, x: Floats) -> Floats:
        """x with exact zeros in place of rounding noise. A small coefficient that matters is kept."""
        columns = self._model.w_columns.ravel()
        size = np.abs(x[columns])
        may_vanish = (program.lower[columns] <= 0) & (program.upper[columns] >= 0)
        for speck in _SPECKS:
            tiny = may_vanish & (size < speck)
            if not size[tiny].any():
                break
            clean = convex.minimise(program.limited(columns[tiny], 0.0, 0.0), clock.left())
            if (
                clean is not None
                and program.value(clean.x) <= program.value(x) + _SAME_VALUE * abs(program.value(x)) + 1e-12
            ):
                return clean.x
        return x

    def _polish(self, x: Floats) -> None:
        """Offer the best point with x's integers, and make the tangents exact around it."""
        rest = self._model.program.settled(x)
        optimum = convex.minimise(rest, clock.left())
        if optimum is None and not rest.linear:  # the tangents can converge without Clarabel, if slowly
            rest = self._tangents.linearised(rest)
            optimum = convex.minimise(rest, clock.left())
        if optimum is None:
            return
        clean = self._without_specks(rest, optimum.x)[: len(x)]
        value = self._model.program.value(clean)
        self._tangents.surround(
            clean, self._tolerance(value), bool(self._model.problem.penalty_function.curved)
        )
        if self._model.program.violations(clean).max(initial=0.0) > FEASIBILITY:
            return
        own = self._model.own_terms(clean) if self._reports else None
        if self._tally.incumbent.offer(self._model.point(clean), own) < math.inf and value < self._value:
            self._best, self._value = clean, value

    def _take(self, x: Floats, stop: Stop) -> None:
        """A solver's answer. If it was stopped there may be no time to polish, so x also counts as it is."""
        try:
            with clock.overtime():
                if stop != "finished" and not self._model.rendering.blueprint.restatement:
                    self._tally.incumbent.offer(self._model.point(x * (np.abs(x) > _SPECKS[0])))
                self._polish(x)
                clock.check()
        except OutOfTime:
            if stop == "interrupted":
                raise KeyboardInterrupt from None
            raise

    def _seed(self, point: Point | None) -> None:
        """Start from a point's integers; with no integers, from the convex optimum."""
        program = self._model.program
        if not program.integer.any():
            if not program.linear:
                self._polish(np.zeros(len(program.cost)))
            return
        if point is not None:
            held = self._tangents.linearised(self._model.holding(point))
            with contextlib.suppress(SolverError):  # a start only saves time
                answer = highs.solve(held, Task(self._gap, self._tally.control.remaining))
                if answer.stop == "interrupted":
                    raise KeyboardInterrupt
                if answer.x is not None:
                    self._polish(answer.x[: len(program.cost)])
        self._tangents.spread(min(self._value, self._model.natural / self._model.objective_unit))

    def _lowest(self, current: float) -> float:
        return min(current, self._closed, *(node.bound for node in self._open)) * self._model.objective_unit

    def _call(self, program: Program, floor: float) -> Answer:
        """Run the solver; again, with more care, if it fails or denies a point known to be feasible."""
        start = self._best
        if (
            start is not None
            and (np.clip(start, program.lower, program.upper) != start)[program.integer].any()
        ):
            start = None
        master, lifted, control = program, start, self._tally.control
        if not self._backend.takes_squares:
            master, lifted = (
                self._tangents.linearised(program),
                None if start is None else self._tangents.lift(start),
            )

        def watch(bound: float, nodes: int) -> None:
            self._tally.report(bound=self._lowest(max(bound, floor)), nodes=nodes)

        wishes = (control.solver_options, control.log, control.threads)
        task = Task(self._gap / 4, control.remaining, lifted, watch, False, *wishes)
        ceiling = math.inf if start is None else self._value + max(self._gap, 1e-7) * abs(self._value) + 1e-9
        try:
            answer = self._backend.solve(master, task)
            if answer.bound <= ceiling:
                return answer
            if answer.stop == "interrupted":
                raise KeyboardInterrupt
        except SolverError:
            pass
        clock.check()
        return self._backend.solve(master, task._replace(seconds=control.remaining, careful=True))

    def _branch(self, program: Program, x: Floats, bound: float) -> bool:
        """Split on the integer whose rounding breaks the constraints most. False if none does."""
        blame = abs(program.rows).sign().T @ program.violations(program.rounded(x))
        blame += np.abs(program.cost * (program.rounded(x) - x))
        blame *= program.integer & (program.lower < program.upper)
        if not blame.max() > 1e-13:
            return False
        j = blame.argmax(keepdims=True)
        value = float(np.round(x[j[0]]))
        for low, high in ((program.lower[j[0]], value - 1), (value, value), (value + 1, program.upper[j[0]])):
            if low <= high:
                heapq.heappush(self._open, _Node(bound, next(self._serial), program.limited(j, low, high)))
        return True

    def _proved(self, bound: float) -> bool:
        value = min(self._value, self._tally.incumbent.value / self._model.objective_unit)
        if bound == math.inf or value == math.inf:
            return bound == math.inf
        unit = self._model.objective_unit
        return relative_gap(value * unit, bound * unit, self._tally.incumbent.own) <= 0.75 * self._gap

    def _step(self) -> Stop:
        """Solve the open node with the least bound once more."""
        node = heapq.heappop(self._open)
        if self._proved(node.bound):
            self._closed = min(self._closed, node.bound)
            return "finished"
        answer = self._call(node.program, node.bound)
        self._tally.nodes += answer.nodes
        bound = max(node.bound, answer.bound)
        self._tally.bound = max(self._tally.bound, self._lowest(bound))
        if answer.x is not None:
            x = answer.x[: len(node.program.cost)]
            understated = not self._backend.takes_squares and self._tangents.cut(x, self._tolerance(bound))
            self._take(x, answer.stop)
            if answer.stop == "finished" and not self._proved(bound):
                if understated:
                    heapq.heappush(self._open, node._replace(bound=bound))
                    return "finished"
                if (
                    self._tally.control.solver_options
                    and relative_gap(node.program.value(x), answer.bound) > self._gap
                ):
                    answer = answer._replace(stop="time_limit")  # the user's own gap has ended the search
                elif self._branch(node.program, x, bound):
                    return "finished"
        self._closed = min(self._closed, bound)
        return answer.stop

    def run(self, start: Point | None) -> Stop:
        self._seed(start)
        while self._open:
            if self._tally.control.remaining <= 0:
                return "time_limit"
            stop = self._step()
            self._tally.report()
            if stop != "finished":
                return stop
        return "infeasible" if self._closed == math.inf else "finished"
