"""solve, path, compare, export and build: pick a route, run it, verify the answer."""

import dataclasses
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from plmodels import native
from plmodels.aliases import FilePath
from plmodels.control import DEFAULT_GAP, DEFAULT_TIME_LIMIT, Control, Progress
from plmodels.errors import InputError, choose
from plmodels.problem import Problem
from plmodels.routes import SOLVERS, Route
from plmodels.solution import Candidate, Solution, verify

if TYPE_CHECKING:
    from plmodels.mip.compare import Comparison

# A feature that the pilot fit ignores gets this many times the smallest adaptive factor.
_LARGEST_FACTOR_RATIO = 1e6


def _with_adaptive_factors(problem: Problem) -> Problem:
    """Divide each penalty factor by the feature's size in a first L2 fit."""
    if not problem.adaptive:
        return problem
    pilot = problem.replace(
        penalty="l2", lam=problem.pilot_lambda, budget=None, max_features=None, adaptive=False
    )
    size = np.abs(np.atleast_2d(solve(pilot).coef)).max(axis=0) * problem.sample.scale
    size = np.fmax(size, size.max() / _LARGEST_FACTOR_RATIO if size.max() > 0 else 1.0)
    return problem.adapted(size)


def _stated(problem: Problem) -> Problem:
    """The problem with nothing left to decide."""
    if problem.lam is None and problem.budget is None:
        if problem.max_features is None:
            raise InputError("Give lambda, budget or max_features, or let `tune` choose lambda.", "lam")
        problem = problem.replace(lam=0.0)
    return _with_adaptive_factors(problem)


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
    return Route(problem, solver, method, formulation, template).solve(problem, control)[1]


def _share_upwards(results: list[tuple[Candidate, Solution]], control: Control) -> None:
    """Let each unproved fit take the next smaller λ's coefficients, found later, if they are better."""
    for place in reversed(range(len(results) - 1)):
        (own, solution), below = results[place], results[place + 1][0]
        if not solution.proved and below.coef is not None:
            borrowed = own._replace(coef=below.coef, intercept=below.intercept)
            checked = verify(solution.problem, borrowed, control)
            if not checked.objective >= solution.objective:
                results[place] = borrowed, dataclasses.replace(checked, seconds=solution.seconds)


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
    route = Route(problem, solver, method, formulation, template)
    problems = [problem.at(lam) for lam in lambdas]  # after the route, so as to share what it computed
    order = sorted(range(len(problems)), key=lambda place: -(problems[place].lam or 0.0))
    results: list[tuple[Candidate, Solution]] = []
    for place in order:
        if results and results[-1][0].stop == "interrupted":  # what is in hand serves for the rest
            in_hand = results[-1][0]._replace(bound=0.0, nodes=0)
            results.append((in_hand, verify(problems[place], in_hand, control)))
            continue
        results.append(route.solve(problems[place], control))
        if on_solution:
            on_solution(results[-1][1])
        control.restart()
    if route.method != "lqa":
        _share_upwards(results, control)
    return [solution for _, (_, solution) in sorted(zip(order, results, strict=True))]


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
