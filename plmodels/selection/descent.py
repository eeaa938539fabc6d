"""Eisner and Severance's search for breakpoints: solve where two lines cross, until no crossing improves.

It works downwards, one halving of λ at a time. Successive solves then lie close together, and the upper path
is complete whenever the search stops.
"""

import math
from collections.abc import Callable

from plmodels.control import Control
from plmodels.errors import SolverError
from plmodels.problem import Problem
from plmodels.routes import Route
from plmodels.selection.envelope import Bounds, Envelope
from plmodels.selection.lines import Line, has_least_penalty, line_of
from plmodels.selection.probing import Prober
from plmodels.solution import Candidate, Solution, Stop, relative_gap

# Unless a ratio says where to end. A failure is a proof that reached its limit.
MOST_PIECES, _MOST_FAILURES = 5000, 3

# Shares of the resolution. A tie can be given away twice: on taking a line, and on choosing the pieces.
_TIE, _CLOSE_ENOUGH = 0.05, 0.9
_RISE, _MOST_RISES = 10.0, 100
_DEAR = 1e3  # a penalty this many times the loss is taken to be the least that a user's model allows
_IDLE_BEFORE_ZERO, _MOST_IDLE = 3, 100  # halvings that find nothing new


class Descent:
    """After `run`, the path is known from `high` down to `low`, and `notes` says why not further."""

    def __init__(
        self,
        problem: Problem,
        route: Route,
        control: Control,
        ratio: float | None,
        on_solution: Callable[[Solution], None] | None,
    ) -> None:
        self._problem, self._ratio, self._on_solution = route.stated(problem), ratio, on_solution
        self._prober = Prober(route, control)
        self.envelope, self.bounds = Envelope(), Bounds()
        self.high, self.low = 0.0, math.inf
        self.notes: list[str] = []
        self.stop: Stop = "finished"
        self._settled = 0  # corners, from the top, that need no more solves
        self._failures: list[float] = []  # their λ
        self._unpenalised: Line | None = None  # the fit at λ = 0

    @property
    def tie(self) -> float:
        """The share by which a fit must beat the others to count as a new one."""
        return _TIE * self._prober.resolution

    def _learn(self, lam: float, fit: Candidate, solution: Solution) -> bool:
        """Whether the fit is a new line."""
        self.bounds.add(lam, fit._replace(bound=solution.bound))
        if lam > 0:
            self.high, self.low = max(self.high, lam), min(self.low, lam)
        if not solution.found:
            return False
        line = line_of(fit, solution, self._prober.gap)
        if lam == 0:  # nothing keeps its penalty down, so this line could cross the others anywhere
            self._unpenalised = line
            return False
        if (place := self.envelope.add(line, lam, self.tie)) is not None:
            self._settled = min(self._settled, max(place - 1, 0))
        return place is not None

    def _solve(self, lam: float) -> None:
        fit, solution = self._prober.solve(self._problem.at(lam))
        if solution.status == "infeasible":
            raise SolverError(" ".join(["The constraints admit no solution.", *solution.notes]))
        # A new line brings new corners to try. Without one, this solve is the last word on its λ.
        if not self._learn(lam, fit, solution) and (finer := self._prober.refined(fit, solution)):
            fit, solution = finer
            self._learn(lam, fit, solution)
        if fit.stop == "interrupted":
            raise KeyboardInterrupt
        if fit.stop == "time_limit" and not solution.proved and lam > 0 and self._ratio is None:
            self._failures.append(lam)
        if self._on_solution:
            self._on_solution(solution)

    def _is_dear(self, line: Line, lam: float) -> bool:
        scale = _DEAR * max(abs(line.rest), self._problem.loss_scale)
        return line.fit.own is not None and lam >= scale and not 0 < lam * line.penalty < scale

    def _rise(self) -> None:
        lam, lines = self._problem.loss_scale, self.envelope.lines
        for _ in range(_MOST_RISES):
            self._solve(lam)
            if not lines:
                raise SolverError(f"No solution was found within the limit at lambda = {lam:g}.")
            if has_least_penalty(self._problem, lines[0]) or self._is_dear(lines[0], lam):
                return
            lam *= _RISE

    @property
    def _end(self) -> float:
        return (self._ratio or 0.0) * self.envelope.corner(0) if len(self.envelope.lines) > 1 else 0.0

    @property
    def _out_of_reach(self) -> float:
        """The λ at and below which no more is tried."""
        return max(self._failures) if len(self._failures) >= _MOST_FAILURES else 0.0

    def _needs_solving(self, lam: float, line: Line) -> bool:
        gap = relative_gap(line.at(lam), self.bounds.at(lam), line.fit.own)
        return lam not in self.bounds and gap > _CLOSE_ENOUGH * self._prober.resolution

    def _settle_corners(self) -> bool:
        """Solve at each corner down to `low`, and at those that this reveals. False if too many."""
        envelope = self.envelope
        while (lam := envelope.corner(self._settled)) > max(self.low, self._end, self._out_of_reach):
            if self._needs_solving(lam, envelope.lines[self._settled]):
                self._solve(lam)
                continue
            self._settled += 1
            if self._ratio is None and self._settled == MOST_PIECES:
                self.low = lam
                return False
        return True

    def _reaches_zero(self, idle: int) -> bool:
        """Whether the last line is as good at λ = 0 as any fit."""
        last = self.envelope.lines[-1]
        if last.rest == 0 and last.fit.floor == 0:
            self.bounds.add(0.0, last.fit._replace(bound=0.0, stop="finished", assumed_m=False))
            return True
        if idle >= _IDLE_BEFORE_ZERO and 0.0 not in self.bounds:
            self._solve(0.0)
        if (best := self._unpenalised) is None:
            return idle >= _MOST_IDLE
        # If that fit already wins here and no solve has told them apart, none further down will.
        share = self._prober.gap if best.at(self.low) <= last.at(self.low) else self._prober.resolution
        return idle >= _MOST_IDLE or not last.exceeds(best, 0.0, _CLOSE_ENOUGH * share)

    def _descend(self) -> str | None:
        """Returns why it ended early, if it did."""
        idle = 0
        while self._settle_corners():
            if self._out_of_reach > 0:
                self.stop = "time_limit"
                return "as the proofs there reach their limit"
            if self.low <= (end := self._end):
                if self._needs_solving(end, self.envelope.lines[self.envelope.place_at(end)]):
                    self._solve(end)
                    continue
                self.low = end
                return None
            if self._reaches_zero(idle):
                self.low = end
                if end == 0:
                    return None
                continue
            last = self.envelope.lines[-1]
            self._solve(max(self.low / 2, end))
            idle = idle + 1 if self.envelope.lines[-1] is last else 0
        return f"after {MOST_PIECES:,} pieces"

    def run(self) -> None:
        try:
            self._rise()
            if why := self._descend():
                advice = "Give a ratio to go further; 0 goes all the way."
                self.notes.append(f"The path ends at lambda = {self.low:.7g}, {why}. {advice}")
        except KeyboardInterrupt:
            if not self.envelope.lines:
                raise
            self.stop = "interrupted"
            self.notes.append(f"Interrupted: nothing is known below lambda = {self.low:.7g}.")
        if has_least_penalty(self._problem, self.envelope.lines[0]):
            self.high = math.inf
        else:
            self.notes.append(f"Nothing is known above lambda = {self.high:.7g}.")
