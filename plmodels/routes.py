"""Choose between the native engine and the templates, and run the choice."""

import contextlib
import dataclasses
import math

from plmodels import native
from plmodels.aliases import FilePath
from plmodels.control import Control
from plmodels.errors import InputError, SolverError, choose
from plmodels.problem import Problem
from plmodels.solution import Candidate, Solution, least_fit, relative_gap, verify

SOLVERS = ("auto", "native", "highs", "cbc", "glpk")
METHODS = ("exact", "local", "lqa")
_FIRST_FIT_SHARE = 0.2  # of the time, for a solver whose bounds will not be used


def _takes_native(
    problem: Problem, solver: str, method: str, formulation: str | None, template: FilePath | None
) -> bool:
    through_templates = solver not in ("auto", "native") or formulation is not None or template is not None
    if solver != "native" and method == "exact":
        return not through_templates and native.refusal(problem, method) is None
    if through_templates:
        wanted = "The native solver" if method == "exact" else f"The {method} method"
        raise InputError(f"{wanted} takes no formulation, template or other solver. Leave one of them out.")
    if reason := native.refusal(problem, method):
        raise InputError(reason)
    return True


def _best_local(problem: Problem, control: Control) -> Candidate | None:
    """The better of the local methods, so that an unfinished proof is never worse than they are."""
    methods = [method for method in ("local", "lqa") if native.refusal(problem, method) is None]
    found = [native.engine(problem, method).solve(problem, control) for method in methods]
    best = min(found, key=lambda candidate: verify(problem, candidate, control).objective, default=None)
    stopped = any(candidate.stop == "interrupted" for candidate in found)
    return best._replace(stop="interrupted") if best and stopped else best


class Route:
    """How one problem is solved, at one λ after another."""

    def __init__(
        self, problem: Problem, solver: str, method: str, formulation: str | None, template: FilePath | None
    ) -> None:
        solver, self.method = choose("solver", solver, SOLVERS), choose("method", method, METHODS)
        natively = _takes_native(problem, solver, self.method, formulation, template)
        self._engine = native.engine(problem, self.method) if natively else None
        self._solver, self._formulation, self._template = (
            "highs" if natively else solver,
            formulation,
            template,
        )

    def _through_templates(self, problem: Problem, control: Control, start: Candidate | None) -> Candidate:
        from plmodels import mip

        if control.work_limit is not None:  # outside solvers have only the clock
            limit = min(control.elapsed + control.work_limit, control.time_limit or math.inf)
            control = dataclasses.replace(control, time_limit=limit)
        return mip.solve(problem, self._solver, self._formulation, self._template, control, start)

    def _rescue(self, problem: Problem, control: Control, start: Candidate | None, why: str) -> Candidate:
        """Prove what an outside solver could not, with the engine or else in exact arithmetic."""
        from plmodels.rational import search

        if native.refusal(problem, "exact") is None:
            candidate = native.engine(problem, "exact").solve(problem, control)
        else:
            candidate = search.solve(problem, control, start)
        return candidate._replace(notes=(f"{why} The native solver took over.",) * (self._solver != "auto"))

    def _outside(self, problem: Problem, control: Control) -> tuple[Candidate, Solution]:
        from plmodels import mip

        if self._template is None and (
            reason := mip.unresolved(problem, self._solver, self._formulation, least_fit(problem).objective)
        ):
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
        start = (
            _best_local(problem, control) if problem.penalty_function.curved and not self._template else None
        )
        stopped = start is not None and start.stop == "interrupted"
        candidate = start if start and stopped else self._through_templates(problem, control, start)
        solution = verify(problem, candidate, control)
        if solution.status == "local" and self._template is None:
            candidate = self._rescue(problem, control, candidate, solution.notes[-1])
            solution = verify(problem, candidate, control)
        return candidate, solution

    def solve(self, problem: Problem, control: Control) -> tuple[Candidate, Solution]:
        if self._engine is None:
            return self._outside(problem, control)
        candidate = self._engine.solve(problem, control)
        solution = verify(problem, candidate, control)
        if candidate.stop == "finished" and not solution.proved:
            from plmodels import mip

            with contextlib.suppress(SolverError):  # too large for exact arithmetic, but HiGHS may manage
                if not mip.unresolved(problem, self._solver, None, solution.objective):
                    second = self._through_templates(problem, control, candidate)
                    checked = verify(problem, second, control)
                    if (
                        checked.status == "optimal"
                        and relative_gap(solution.objective, checked.bound) >= -control.gap
                    ):
                        return second, checked
        return candidate, solution
