"""The public functions: pick a route, run it, verify the answer."""

import dataclasses
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from plmodels import best_subsets, mip, native
from plmodels.aliases import FilePath
from plmodels.control import DEFAULT_GAP, DEFAULT_TIME_LIMIT, Control, Progress
from plmodels.errors import InputError, choose
from plmodels.mip import Blueprint, Models
from plmodels.mip.language.blueprint import listed
from plmodels.problem import Problem
from plmodels.routes import SOLVERS, Route
from plmodels.solution import Candidate, Solution, advised_once, verify

if TYPE_CHECKING:
    from plmodels.mip.compare import Comparison

# A feature that the pilot fit ignores gets this many times the smallest adaptive factor.
_LARGEST_FACTOR_RATIO = 1e6

Log = bool | Callable[[str], None]


def listener(log: Log) -> Callable[[str], None] | None:
    return log if callable(log) else partial(print, end="", file=sys.stderr, flush=True) if log else None


def with_adaptive_factors(problem: Problem, control: Control | None = None) -> Problem:
    """Divide each penalty factor by the feature's size in a first L2 fit, which `control`'s time covers."""
    if not problem.adaptive:
        return problem
    pilot = problem.without_rules().replace(
        penalty="l2", lam=problem.pilot_lambda, budget=None, max_features=None, adaptive=False
    )
    control = control or Control()
    before, first = control.elapsed, solve(pilot, time_limit=control.time_limit)
    if first.status == "interrupted":
        raise KeyboardInterrupt
    control.started += control.elapsed - before - first.seconds  # which leave out any compiling
    size = np.abs(np.atleast_2d(first.coef)).max(axis=0) * problem.sample.scale
    size = np.fmax(size, size.max() / _LARGEST_FACTOR_RATIO if size.max() > 0 else 1.0)
    return problem.adapted(size, provisional=first.status == "time_limit")


def _stated(problem: Problem, control: Control | None = None) -> Problem:
    """The problem with nothing left to decide."""
    if problem.lam is None and problem.budget is None:
        if problem.max_features is None and problem.spending_cap is None:
            raise InputError("Give lambda, budget or max_features, or let `tune` choose lambda.", "lam")
        problem = problem.replace(lam=0.0)
    return with_adaptive_factors(problem, control)


def solve(
    problem: Problem,
    solver: str = "auto",
    formulation: FilePath | None = None,
    time_limit: float | None = DEFAULT_TIME_LIMIT,
    *,
    gap: float = DEFAULT_GAP,
    method: str = "exact",
    model: Models = None,
    template: FilePath | None = None,
    work_limit: float | None = None,
    threads: int = 2,
    solver_options: Mapping[str, Any] | None = None,
    log: Log = False,
    progress: Callable[[Progress], None] | None = None,
) -> Solution:
    """Find the optimum and prove it, or return the best solution found with its bound."""
    control = Control(gap, time_limit, work_limit, threads, progress, solver_options or {}, listener(log))
    problem = _stated(problem, control)
    route = Route(problem, solver, method, Blueprint.of(formulation, template, model))
    return route.solve(problem, control)[1]


def _share_upwards(results: list[tuple[Candidate, Solution]], control: Control) -> None:
    """Let each unproved fit take the next smaller λ's coefficients, found later, if they are better."""
    for place in reversed(range(len(results) - 1)):
        (own, solution), below = results[place], results[place + 1][0]
        if not solution.proved and below.coef is not None:
            borrowed = own._replace(coef=below.coef, intercept=below.intercept, own=below.own)
            checked = verify(solution.problem, borrowed, control)
            if not checked.objective >= solution.objective:
                results[place] = borrowed, dataclasses.replace(checked, seconds=solution.seconds)


def path(
    problem: Problem,
    lambdas: Iterable[float],
    solver: str = "auto",
    formulation: FilePath | None = None,
    time_limit: float | None = DEFAULT_TIME_LIMIT,
    *,
    gap: float = DEFAULT_GAP,
    method: str = "exact",
    model: Models = None,
    template: FilePath | None = None,
    work_limit: float | None = None,
    threads: int = 2,
    solver_options: Mapping[str, Any] | None = None,
    log: Log = False,
    progress: Callable[[Progress], None] | None = None,
    on_solution: Callable[[Solution], None] | None = None,
) -> list[Solution]:
    """One solution for each λ, in the order given. The limits apply to each λ."""
    if problem.budget is not None:
        raise InputError("A path varies lambda, so it takes no budget.", "budget")
    control = Control(gap, time_limit, work_limit, threads, progress, solver_options or {}, listener(log))
    problem = with_adaptive_factors(problem, control)
    blueprint = Blueprint.of(formulation, template, model)
    route = Route(problem, solver, method, blueprint)
    problems = [problem.at(lam) for lam in lambdas]  # after the route, so as to share what it computed
    order = sorted(range(len(problems)), key=lambda place: -(problems[place].lam or 0.0))
    results: list[tuple[Candidate, Solution]] = []
    for place in order:
        if results and results[-1][0].stop == "interrupted":  # what is in hand serves for the rest
            in_hand = results[-1][0]._replace(bound=results[-1][0].floor, nodes=0)
            results.append((in_hand, verify(route.stated(problems[place]), in_hand, control)))
            continue
        results.append(route.solve(problems[place], control))
        if on_solution:
            on_solution(results[-1][1])
        control.restart()
    if route.method != "lqa" and not blueprint.custom:
        _share_upwards(results, control)
    return advised_once([solution for _, (_, solution) in sorted(zip(order, results, strict=True))])


def subsets(
    problem: Problem,
    sizes: Iterable[int] | int | None = None,
    best: int = 1,
    solver: str = "auto",
    formulation: FilePath | None = None,
    time_limit: float | None = DEFAULT_TIME_LIMIT,
    *,
    criterion: str | None = None,
    gap: float = DEFAULT_GAP,
    method: str = "exact",
    model: Models = None,
    template: FilePath | None = None,
    work_limit: float | None = None,
    threads: int = 2,
    solver_options: Mapping[str, Any] | None = None,
    log: Log = False,
    progress: Callable[[int, int], None] | None = None,
) -> list[Solution]:
    """The `best` best subsets of each size, by size and then by rank; under a `criterion`, of all sizes.

    The limits are for the whole call. `progress` hears of (sizes settled, sizes in all).
    """
    control = Control(gap, time_limit, work_limit, threads, None, solver_options or {}, listener(log))
    route_for = partial(
        Route, solver=solver, method=method, blueprint=Blueprint.of(formulation, template, model)
    )
    return best_subsets.find(
        problem.preferring_logistic().densified(), route_for, sizes, best, criterion, control, progress
    )


def compare(
    problem: Problem,
    solver: str = "auto",
    time_limit: float | None = DEFAULT_TIME_LIMIT,
    *,
    formulation: Models = None,
    gap: float = DEFAULT_GAP,
    model: Models = None,
    template: FilePath | None = None,
    threads: int = 1,
    solver_options: Mapping[str, Any] | None = None,
    log: Log = False,
    progress: Callable[[Progress], None] | None = None,
) -> Comparison:
    """Solve the stock formulations that are named, or else all that apply, and those in a user's files.

    `solver="all"` uses each installed solver, and the native one.
    """
    from plmodels.mip.compare import Comparison, Run, contestants, run_formulations, warm_up_problem

    solver = choose("solver", solver, (*SOLVERS, "all"))
    if solver == "native":
        raise InputError("The native solver has no formulations. Compare with solver all, which includes it.")
    if solver_options and solver in ("auto", "all"):
        raise InputError(f"Solver options need the solver that they are for: {', '.join(mip.SOLVERS)}.")
    problem = _stated(problem).densified()
    control = Control(gap, time_limit, None, threads, progress, solver_options or {}, listener(log))
    blueprints = contestants(problem, Blueprint.of(None, template, model), listed(formulation))
    solvers = [info.name for info in mip.solvers() if info.available] if solver == "all" else [solver]
    runs, notes = run_formulations(problem, solvers, blueprints, control)
    stopped = any(run.solution.status == "interrupted" for run in runs)
    if solver == "all" and not blueprints[0].custom and not stopped and not native.refusal(problem, "exact"):
        solve(warm_up_problem(problem), "native", None, time_limit)
        runs.append(
            Run(solve(problem, "native", None, time_limit, gap=gap, threads=threads, progress=progress))
        )
    return Comparison(runs, gap, notes)


def build(
    problem: Problem,
    formulation: FilePath | None = None,
    *,
    model: Models = None,
    template: FilePath | None = None,
) -> Any:
    """The Pyomo instance."""
    return mip.build(_stated(problem).densified(), Blueprint.of(formulation, template, model))


def export(
    problem: Problem,
    path: FilePath,
    formulation: FilePath | None = None,
    *,
    model: Models = None,
    template: FilePath | None = None,
) -> tuple[str, ...]:
    """Write an .lp, .mps, .nl, .mod, .tex, .py or .dat file. Returns anything that its reader should know."""
    problem, blueprint = problem.densified(), Blueprint.of(formulation, template, model)
    if Path(path).suffix.lower() != ".dat":
        return mip.export(_stated(problem), path, blueprint)
    from plmodels.formats import write_dat

    if problem.left_out:
        from plmodels.mip.language.custom import own_values

        remaining = own_values(
            problem, mip.declared(model, template, formulation)["declarations"], weighted=False
        )
        problem = problem.replace(extra={**problem.extra, **remaining})
    write_dat(problem, path)
    return ()


def import_solution(
    problem: Problem,
    path: FilePath,
    formulation: FilePath | None = None,
    *,
    model: Models = None,
    template: FilePath | None = None,
) -> Solution:
    """Another solver's answer to an exported model, checked and in the user's units. Nothing is proved."""
    from plmodels.mip.readers.importing import imported

    blueprint = Blueprint.of(formulation, template, model)
    return imported(_stated(problem).densified(), Path(path), blueprint, Control())


def read(
    path: FilePath | Sequence[FilePath],
    *,
    model: Models = None,
    template: FilePath | None = None,
    formulation: Models = None,
    **options: Any,
) -> Problem:
    """Read a table, .dat files, or both. Options override them; a user's files may declare more."""
    from plmodels import formats

    return formats.read(path, **mip.declared(model, template, formulation), **options)
