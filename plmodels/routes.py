"""Choose between the native engine and the templates, and run the choice."""

import contextlib
import copy
import dataclasses
import math
from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING

from plmodels import mip, native
from plmodels.control import Control, Progress
from plmodels.errors import InputError, SolverError, choose, listing
from plmodels.losses import Kind
from plmodels.mip import Blueprint
from plmodels.native import supervisor
from plmodels.objective import OwnTerms
from plmodels.problem import Problem
from plmodels.solution import SMALLEST_GAP, Candidate, Solution, least_fit, relative_gap, verify

if TYPE_CHECKING:
    from plmodels.mip.search.survey import Survey

SOLVERS = ("auto", "native", *mip.SOLVERS)
METHODS = ("exact", "local", "lqa")
_FIRST_FIT_SHARE = 0.2  # of the time, for a solver whose bounds will not be used
_RELAXED_SHARE = 0.5  # of the time, for the engine on a user's model without its other constraints
_MORE_WORK = 4.0
_MOST_CELLS_FOR_HIGHS = 5_000_000  # as a second opinion: a larger model takes minutes and gigabytes to state


def _takes_native(problem: Problem, solver: str, method: str, only_rules: bool) -> bool:
    through_templates = solver not in ("auto", "native") or not only_rules
    if solver != "native" and method == "exact":
        return not through_templates and native.refusal(problem, method) is None
    if through_templates:
        wanted = "The native solver" if method == "exact" else f"The {method} method"
        raise InputError(
            f"{wanted} takes no formulation or other solver, and no model or template that does more than "
            "constrain `used`. Leave one of them out."
        )
    if reason := native.refusal(problem, method):
        raise InputError(reason)
    return True


def _best_local(problem: Problem, control: Control) -> Candidate | None:
    """The better of the local methods, so that an unfinished proof is never worse than they are."""
    methods = [method for method in ("local", "lqa") if native.refusal(problem, method) is None]
    found = [supervisor.engine(problem, method).solve(problem, control) for method in methods]
    best = min(found, key=lambda candidate: verify(problem, candidate, control).objective, default=None)
    stopped = any(candidate.stop == "interrupted" for candidate in found)
    return best._replace(stop="interrupted") if best and stopped else best


def _knowing(bound: float, progress: Callable[[Progress], None] | None) -> Callable[[Progress], None] | None:
    return progress and (lambda state: progress(state._replace(bound=max(state.bound, bound))))


class Route:
    """How one problem is solved, at one λ after another."""

    def __init__(self, problem: Problem, solver: str, method: str, blueprint: Blueprint) -> None:
        solver, self.method = choose("solver", solver, SOLVERS), choose("method", method, METHODS)
        self._survey: Survey | None = mip.survey(problem.densified(), blueprint) if blueprint.custom else None
        stated, plain = (
            self._with_own_rules(problem),
            blueprint.formulation is None and not blueprint.restatement,
        )
        self.natively = _takes_native(
            stated, solver, self.method, plain and (not self._survey or self._survey.whole)
        )
        # Without a user's other constraints, the engine's optimum is a bound, and perhaps the answer.
        relaxable = self._survey and not self._survey.own_objective and plain and solver == "auto"
        self._relaxable = bool(relaxable) and native.refusal(stated, "exact") is None
        self._problem = self.stated(problem)
        self._start: Candidate | None = None
        self.prepared: native.Prepared = {}
        self._asked, self._solver, self._blueprint = solver, "highs" if self.natively else solver, blueprint
        self._previous: Candidate | None = None
        self.notes = self._idle_data(problem)
        self.custom = blueprint.custom
        # The bound that needs no proof.
        self.floor = -math.inf if self._survey and self._survey.own_objective else 0.0

    @cached_property
    def _engine(self) -> native.Engine:
        return supervisor.engine(self._problem, self.method, self._start, self.prepared)

    def for_rules(self, problem: Problem, start: Candidate | None) -> Route:
        """The same route for the same problem under other rules, which `start` obeys."""
        twin = copy.copy(self)
        twin.__dict__.pop("_engine", None)
        twin._problem, twin._start, twin._previous, twin.notes = self.stated(problem), start, None, ()
        return twin

    def _with_own_rules(self, problem: Problem) -> Problem:
        return problem.with_rows(self._survey.rows if self._survey else None)

    def stated(self, problem: Problem) -> Problem:
        """With what a user's model says of `used`. Only the engine takes a sparse table."""
        return self._with_own_rules(problem if self.natively else problem.densified())

    def _idle_data(self, problem: Problem) -> tuple[str, ...]:
        notes = []
        if unread := mip.unread(problem, self._blueprint):
            notes.append(f"No model or template of this solve declares {listing(unread)}: it plays no part.")
        if problem.spending_cap is None and problem.cost.any():
            notes.append("cost plays no part without a spending_cap.")
        if problem.spending_cap is not None and not problem.cost.any():
            notes.append("spending_cap limits nothing: no feature has a cost.")
        return tuple(notes)

    def _through_templates(self, problem: Problem, control: Control, start: Candidate | None) -> Candidate:
        """Outside solvers have only the clock, so work counts as seconds. It grows until there is a fit."""
        work, overall = control.work_limit or math.inf, control.time_limit or math.inf
        while True:
            limit = min(control.elapsed + work, overall)
            limited = dataclasses.replace(control, time_limit=limit)
            before, candidate = (
                control.elapsed,
                mip.solve(problem, self._solver, self._blueprint, limited, start),
            )
            control.work_done += control.elapsed - before
            if candidate.coef is not None or candidate.stop != "time_limit" or limit == overall:
                return candidate
            work *= _MORE_WORK

    def _restated(self, problem: Problem, control: Control) -> Candidate:
        """A user's formulation may cut off the optimum, so it proves no more than a stock route confirms."""
        stock = Route(
            problem, self._asked if self._blueprint.custom else "auto", "exact", self._blueprint.stating(None)
        )
        candidate = self._through_templates(problem, control.share(1 - _FIRST_FIT_SHARE), None)
        if candidate.stop == "interrupted":
            return candidate._replace(bound=candidate.floor)
        plain = dataclasses.replace(control, solver_options={}, log=None)
        other, check = stock.solve(problem, plain)
        name = candidate.formulation
        if candidate.coef is None and candidate.stop == "time_limit":
            return other._replace(notes=(f"{name} gave no solution in time, so this is a stock route's.",))
        if check.found and relative_gap(check.objective, candidate.bound, check.own) < -max(
            control.gap, SMALLEST_GAP
        ):
            claim = (
                "admits no solution"
                if candidate.coef is None
                else f"allows nothing below {candidate.bound:.8g}"
            )
            fault = f"{name} does not state this problem: it {claim}, but {check.objective:.8g} can be had."
            if candidate.coef is None:
                raise SolverError(fault)
            return candidate._replace(bound=other.bound, stop="local", notes=(fault,))
        stop = other.stop if other.stop in ("time_limit", "interrupted") else candidate.stop
        return candidate._replace(
            bound=min(candidate.bound, other.bound), stop=stop, assumed_m=other.assumed_m, notes=other.notes
        )

    def _rescue(self, problem: Problem, control: Control, start: Candidate | None, why: str) -> Candidate:
        """Prove what an outside solver could not, with the engine or else in exact arithmetic."""
        from plmodels.rational import search

        if native.refusal(problem, "exact") is None:
            candidate = supervisor.engine(problem, "exact").solve(problem, control)
        else:
            candidate = search.solve(problem, control, start)
        return candidate._replace(notes=(f"{why} The native solver took over.",) * (self._solver != "auto"))

    def _custom(self, problem: Problem, control: Control) -> Candidate:
        if not self._relaxable:
            local = _best_local(problem, control) if self._previous is None and problem.ruled else None
            return self._through_templates(problem, control, local or self._previous)
        relaxed = self._engine.solve(problem, control.share(_RELAXED_SHARE))
        if relaxed.coef is None:
            return relaxed
        own = mip.completed(problem, self._blueprint, relaxed, control)
        if own is not None:
            answer = relaxed._replace(own=own)
            if relaxed.stop == "interrupted" or verify(problem, answer, control).proved:
                return answer
        elif relaxed.stop == "interrupted":
            return relaxed._replace(coef=None)
        informed = dataclasses.replace(control, progress=_knowing(relaxed.bound, control.progress))
        found = self._through_templates(problem, informed, self._previous if own is None else relaxed)
        if found.bound >= relaxed.bound:
            return found
        return found._replace(bound=relaxed.bound, assumed_m=False)

    def _outside(self, problem: Problem, control: Control) -> tuple[Candidate, Solution]:
        if self._blueprint.restatement:
            candidate = self._restated(problem, control)
            return candidate, verify(problem, candidate, control)
        if self._blueprint.custom:
            self._previous = self._custom(problem, control)
            return self._previous, verify(problem, self._previous, control)
        formulation = self._blueprint.formulation
        if reason := mip.unresolved(problem, self._solver, formulation, least_fit(problem).objective):
            start = None
            if native.refusal(problem, "exact"):  # exact arithmetic is slow to find a good fit by itself
                with contextlib.suppress(SolverError):
                    start = self._through_templates(problem, control.share(_FIRST_FIT_SHARE), None)
            if start is not None and start.stop == "interrupted":
                return start, verify(problem, start, control)
            candidate = self._rescue(
                problem, control, start, f"{self._solver} cannot resolve these numbers: {reason}."
            )
            return candidate, verify(problem, candidate, control)
        mip.load(control)  # before a local fit, which may take all the time
        meshed = problem.penalty_function.curved or problem.loss_function.kind is Kind.SMOOTH
        start = _best_local(problem, control) if meshed or problem.ruled else None
        stopped = start is not None and start.stop == "interrupted"
        candidate = start if start and stopped else self._through_templates(problem, control, start)
        solution = verify(problem, candidate, control)
        if solution.status == "local":
            candidate = self._rescue(problem, control, candidate, solution.notes[-1])
            solution = verify(problem, candidate, control)
        return candidate, solution

    def _native(self, problem: Problem, control: Control) -> tuple[Candidate, Solution]:
        if control.log:
            control.log("The native solver keeps no log. Name another solver to see one.\n")
        candidate = self._engine.solve(problem, control)
        if self._survey and candidate.coef is not None:
            inside = problem.members(candidate.coef, candidate.own)
            candidate = candidate._replace(own=OwnTerms(slacks=self._survey.slacks(inside), used=inside))
        solution = verify(problem, candidate, control)
        cut_off = candidate.bound >= control.cutoff * (1 - max(control.gap, SMALLEST_GAP))
        in_reach = problem.X.size * problem.scores <= _MOST_CELLS_FOR_HIGHS
        if candidate.stop == "finished" and not solution.proved and not cut_off and in_reach:
            with contextlib.suppress(SolverError):  # too large for exact arithmetic, but HiGHS may manage
                problem = problem.densified()
                if not mip.unresolved(problem, self._solver, None, solution.objective):
                    second = self._through_templates(problem, control, candidate)
                    checked = verify(problem, second, control)
                    if (
                        checked.status == "optimal"
                        and relative_gap(solution.objective, checked.bound) >= -control.gap
                    ):
                        return second, checked
        return candidate, solution

    def solve(self, problem: Problem, control: Control) -> tuple[Candidate, Solution]:
        if control.solver_options and self._asked in ("auto", "native"):
            raise InputError(f"Solver options need the solver that they are for: {', '.join(mip.SOLVERS)}.")
        problem = self.stated(problem)
        if problem.ruled and problem.rules.first is None:
            conflict, note = problem.rules.conflict()
            candidate = Candidate(
                None, 0.0, math.inf, "infeasible", "native", notes=(note,), conflict=conflict
            )
            return candidate, verify(problem, candidate, control)
        candidate, solution = (self._native if self.natively else self._outside)(problem, control)
        if self.notes:
            solution = dataclasses.replace(solution, notes=solution.notes + self.notes)
        return candidate, solution
