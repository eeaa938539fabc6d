"""solve, path, compare, export and build: pick a route, run it, verify the answer."""

import contextlib
import dataclasses
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from plmodels import checks, native
from plmodels.control import DEFAULT_GAP, DEFAULT_TIME_LIMIT, Control, Progress
from plmodels.errors import InputError, SolverError, choose
from plmodels.formats.atomic import FilePath
from plmodels.penalties import magnitudes
from plmodels.problem import Problem
from plmodels.solution import Candidate, Solution, relative_gap, verify

if TYPE_CHECKING:
    from plmodels.mip.compare import Comparison

SOLVERS = ("auto", "native", "highs", "cbc", "glpk")
METHODS = ("exact", "local", "lqa")
# A feature that the pilot fit ignores gets this many times the smallest adaptive factor.
_LARGEST_FACTOR_RATIO = 1e6


def _with_adaptive_factors(problem: Problem) -> Problem:
    """Divide each penalty factor by the feature's size in a first L2 fit."""
    if not problem.adaptive:
        return problem
    pilot = problem.replace(
        penalty="l2", lam=problem.pilot_lambda, budget=None, max_features=None, adaptive=False
    )
    size = magnitudes("supnorm", solve(pilot).coef * problem.sample.scale)
    size = np.fmax(size, size.max() / _LARGEST_FACTOR_RATIO if size.max() > 0 else 1.0)
    return problem.replace(adaptive=False, penalty_factor=problem.penalty_factor / size)


def _stated(problem: Problem) -> Problem:
    """The problem with nothing left to decide."""
    if problem.lam is None and problem.budget is None:
        if problem.max_features is None:
            raise InputError("Give lambda, budget or max_features, or let `tune` choose lambda.", "lam")
        problem = problem.replace(lam=0.0)
    return _with_adaptive_factors(problem)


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


class _Route:
    """How one problem is solved, at one λ after another."""

    def __init__(
        self, problem: Problem, solver: str, method: str, formulation: str | None, template: FilePath | None
    ) -> None:
        solver, method = choose("solver", solver, SOLVERS), choose("method", method, METHODS)
        natively = _takes_native(problem, solver, method, formulation, template)
        self._engine = native.engine(problem, method) if natively else None
        self._options = ("highs" if natively else solver, formulation, template)

    def _through_templates(self, problem: Problem, control: Control, start: Candidate | None) -> Candidate:
        from plmodels import mip

        if control.work_limit is not None:  # outside solvers have only the clock
            limit = min(control.elapsed + control.work_limit, control.time_limit or np.inf)
            control = dataclasses.replace(control, time_limit=limit)
        return mip.solve(problem, *self._options, control, start)

    def solve(self, problem: Problem, control: Control) -> tuple[Candidate, Solution]:
        if self._engine is None:
            start = None
            if (
                problem.penalty == "scad"
                and self._options[2] is None
                and not native.refusal(problem, "local")
            ):
                start = native.engine(problem, "local").solve(problem, control)
            candidate = self._through_templates(problem, control, start)
            return candidate, verify(problem, candidate, control)
        candidate = self._engine.solve(problem, control)
        solution = verify(problem, candidate, control)
        if candidate.stop == "finished" and not solution.proved:  # numerical trouble: let HiGHS try
            with contextlib.suppress(SolverError):
                second = self._through_templates(problem, control, candidate)
                checked = verify(problem, second, control)
                if (
                    checked.proved
                    and relative_gap(problem, solution.objective, checked.bound) >= -control.gap
                ):
                    return second, checked
        return candidate, solution


def solve(
    problem: Problem,
    solver: str = "auto",
    formulation: str | None = None,
    time_limit: float | None = DEFAULT_TIME_LIMIT,
    *,
    gap: float = DEFAULT_GAP,
    method: str = "exact",
    template: FilePath | None = None,
    work_limit: float | None = None,
    threads: int = 2,
    progress: Callable[[Progress], None] | None = None,
) -> Solution:
    """Find the optimum and prove it, or return the best solution found with its bound."""
    control = Control(gap, time_limit, work_limit, threads, progress)
    problem = _stated(problem)
    return _Route(problem, solver, method, formulation, template).solve(problem, control)[1]


def path(
    problem: Problem,
    lambdas: Iterable[float],
    solver: str = "auto",
    formulation: str | None = None,
    time_limit: float | None = DEFAULT_TIME_LIMIT,
    *,
    gap: float = DEFAULT_GAP,
    method: str = "exact",
    template: FilePath | None = None,
    work_limit: float | None = None,
    threads: int = 2,
    progress: Callable[[Progress], None] | None = None,
    on_solution: Callable[[Solution], None] | None = None,
) -> list[Solution]:
    """One solution for each λ, in the order given. The limits apply to each λ."""
    if problem.budget is not None:
        raise InputError("A path varies lambda, so it takes no budget.", "budget")
    control = Control(gap, time_limit, work_limit, threads, progress)
    problem = _with_adaptive_factors(problem)
    problems = [problem.replace(lam=checks.number("lam", lam, least=0)) for lam in lambdas]
    route = _Route(problem, solver, method, formulation, template)
    solutions: dict[int, Solution] = {}
    candidate = None
    for place in sorted(range(len(problems)), key=lambda place: -(problems[place].lam or 0.0)):
        if candidate is not None and candidate.stop == "interrupted":  # what is in hand serves for the rest
            solutions[place] = verify(problems[place], candidate._replace(bound=0.0, nodes=0), control)
            continue
        candidate, solutions[place] = route.solve(problems[place], control)
        if on_solution:
            on_solution(solutions[place])
        control.restart()
    return [solutions[place] for place in range(len(problems))]


def compare(
    problem: Problem,
    solver: str = "auto",
    time_limit: float | None = DEFAULT_TIME_LIMIT,
    *,
    gap: float = DEFAULT_GAP,
    template: FilePath | None = None,
    progress: Callable[[Progress], None] | None = None,
) -> "Comparison":
    """Solve every formulation that applies. `solver="all"` uses each installed solver, and the native one."""
    from plmodels import mip
    from plmodels.mip.compare import Comparison, Run, run_formulations

    solver = choose("solver", solver, (*SOLVERS, "all"))
    if solver == "native":
        raise InputError("The native solver has no formulations. Compare with solver all, which includes it.")
    problem = _stated(problem)
    solvers = [info.name for info in mip.solvers() if info.available] if solver == "all" else [solver]
    runs = run_formulations(problem, solvers, template, lambda: Control(gap, time_limit, progress=progress))
    stopped = any(run.solution.status == "interrupted" for run in runs)
    if solver == "all" and template is None and not stopped and not native.refusal(problem, "exact"):
        runs.append(Run(solve(problem, "native", None, time_limit, gap=gap, progress=progress)))
    return Comparison(runs, gap)


def build(problem: Problem, formulation: str | None = None, *, template: FilePath | None = None) -> Any:
    """The Pyomo instance."""
    from plmodels import mip

    return mip.build(_stated(problem), formulation, template)


def export(
    problem: Problem, path: FilePath, formulation: str | None = None, *, template: FilePath | None = None
) -> tuple[str, ...]:
    """Write an .lp, .mps, .nl, .py or .dat file. Returns anything that its reader should know."""
    if Path(path).suffix.lower() == ".dat":
        from plmodels.formats import write_dat

        write_dat(problem, path)
        return ()
    from plmodels import mip

    return mip.export(_stated(problem), path, formulation, template)


def read(path: FilePath, *, template: FilePath | None = None, **options: Any) -> Problem:
    """Read a .dat file or a table. Options override the file; a template may declare more parameters."""
    from plmodels import formats

    if template is not None:
        from plmodels import mip

        options["declarations"] = mip.declarations(template)
    return formats.read(path, **options)
