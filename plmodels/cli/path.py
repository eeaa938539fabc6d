"""plmodels path"""

import math
import re
import shlex
import time
from collections.abc import Iterator, Sequence
from itertools import count as counting
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from plmodels.cli.display import note, print_json, print_table, progress_bar, status_line
from plmodels.cli.options import (
    Numbers,
    Seconds,
    Source,
    json_option,
    plot_option,
    problem_options,
    solver_options,
)
from plmodels.errors import SolverError, listing

if TYPE_CHECKING:
    from plmodels.problem import Problem
    from plmodels.selection import ExactPath
    from plmodels.solution import Solution

# For each λ: a whole path should not take forty times as long as one solve may.
DEFAULT_TIME_LIMIT = 5.0
_MOST_NAMES = 6

lambdas_option = click.option("--lambdas", type=Numbers(), help="Your own values of lambda.")
count_option = click.option(
    "--count", type=int, metavar="N", help="The size of the grid derived from the data.  [default: 40]"
)


def refuse_together(**given: Any) -> None:
    """Refuse two options that each answer the same question."""
    flags = [
        f"--{name.replace('_', '-')}"
        for name, value in given.items()
        if value is not None and value is not False
    ]
    if len(flags) > 1:
        raise click.UsageError(f"Give only one of {' and '.join(flags)}.")


def restating_options(source: Source, given: Problem, fitted: Problem) -> dict[str, Any]:
    """The changes for `Source.arguments` that state what `unit_free` made of the problem."""
    from plmodels.formats.dat.writer import quoted
    from plmodels.selection.units import restated

    changes = restated(given, fitted)
    if factors := changes.pop("penalty_factor", None):  # it has no option of its own
        replaced = ("penalty_factor", "lambda", "standardize", *changes)
        assigned = source.given.get("assignments", ())
        kept = [each for each in assigned if re.split(r"[\[:=]", each)[0].strip() not in replaced]
        pairs = (
            f"{quoted(name)} {factor}" for name, factor in zip(fitted.feature_names, factors, strict=True)
        )
        changes["assignments"] = [*kept, f"penalty_factor={' '.join(pairs)}"]
    return changes


def _changes(solutions: Sequence[Solution]) -> Iterator[tuple[list[str], list[str]]]:
    """For each solution, the features that enter and those that leave."""
    before: list[str] = []
    for solution in solutions:
        now = solution.selected
        was, stays = set(before), set(now)
        yield [name for name in now if name not in was], [name for name in before if name not in stays]
        before = now


def _brief(sign: str, names: list[str]) -> list[str]:
    return [listing([sign + name for name in names], _MOST_NAMES, " ")] if names else []


def _entries(solutions: Sequence[Solution]) -> list[dict[str, Any]]:
    return [
        {"lambda": fit.problem.lam, "size": len(fit.selected), "loss": fit.loss if fit.found else None}
        | {"entered": entered, "left": left, **fit.to_dict()}
        for fit, (entered, left) in zip(solutions, _changes(solutions), strict=True)
    ]


def _print_rows(header: list[str], figures: list[list[Any]], solutions: Sequence[Solution]) -> None:
    """Each row's own figures, and then its status and what changes."""
    rows = [
        [
            *own,
            fit.status + (f", gap {fit.gap:.1%}" if fit.found and fit.status == "time_limit" else ""),
            " ".join(_brief("+", entered) + _brief("-", left)),
        ]
        for own, fit, (entered, left) in zip(figures, solutions, _changes(solutions), strict=True)
    ]
    print_table([*header, "status", "enter (+) or leave (-)"], rows)


def _print_notes(solutions: Sequence[Solution]) -> None:
    for text in dict.fromkeys(text for solution in solutions for text in solution.notes):
        note(text)


def _print_path(solutions: Sequence[Solution], repeating: dict[str, Any], as_json: bool) -> None:
    if as_json:
        print_json({"path": _entries(solutions), **repeating})
    else:
        figures = [[fit.problem.lam, len(fit.selected), fit.loss, fit.objective] for fit in solutions]
        _print_rows(["lambda", "size", "loss", "objective"], figures, solutions)
    _print_notes(solutions)
    if repeating:
        note(f"To repeat a fit, add its --lambda to: {repeating['command']}")


def _print_exact_path(path: ExactPath, as_json: bool) -> None:
    from plmodels.solution import advised_once

    solutions = advised_once([piece.solution for piece in path.pieces])
    if as_json:
        entries = [
            {"lambda_high": piece.high if piece.high < math.inf else None, "lambda_low": piece.low}
            | {"rest": piece.rest, "penalty": piece.penalty, **entry}
            for piece, entry in zip(path.pieces, _entries(solutions), strict=True)
        ]
        print_json({"breakpoints": path.breakpoints, "path": entries, "notes": list(path.notes)})
    else:
        figures = [
            [piece.high, piece.low, len(fit.selected), fit.loss, piece.penalty]
            for piece, fit in zip(path.pieces, solutions, strict=True)
        ]
        _print_rows(["lambda from", "down to", "size", "loss", "penalty"], figures, solutions)
    _print_notes(solutions)
    for text in path.notes:
        note(text)


def _follow_exactly(problem: Problem, options: dict[str, Any]) -> ExactPath:
    """How many solves it will take is not known, so there is a line of progress and no bar."""
    from plmodels.selection import exact_path

    solves, started = counting(1), time.monotonic()
    with status_line() as show:

        def report(fit: Solution) -> None:
            where = f"lambda {fit.problem.lam:.4g}  size {fit.support.sum()}"
            show(f"Path  {where}  {next(solves):,} solves  {time.monotonic() - started:.0f} s")

        return exact_path(problem, on_solution=report, **options)


def _with_defaults(source: Source, route: dict[str, Any]) -> tuple[Problem, dict[str, Any]]:
    """The problem for a derived grid, and the settings and the command that state it to `solve`."""
    from plmodels.selection.units import restated, unit_free

    given = source.load(standardize=True).problem
    problem = unit_free(given.preferring_logistic())
    changes = {"lam": None, "standardize": problem.standardize, **restating_options(source, given, problem)}
    if problem.loss != given.loss:
        changes["loss"] = problem.loss
    words = source.arguments(**changes)
    words += [word for name, value in route.items() for word in (f"--{name}", value)]
    settings = {name: getattr(problem, name) for name in ("loss", "standardize", "gamma", "epsilon")}
    settings |= restated(given, problem)
    return problem, {"settings": settings, "command": shlex.join(["plmodels", "solve", *words])}


@click.command("path")
@problem_options(without=("lam", "budget"))
@lambdas_option
@count_option
@click.option("--exact", is_flag=True, help="Find every breakpoint in lambda, with no grid.")
@click.option(
    "--ratio", type=float, metavar="X", help="The last lambda over the first.  [default: by the data]"
)
@solver_options(without=("time_limit",))
@click.option(
    "--time-limit",
    type=Seconds(),
    default=DEFAULT_TIME_LIMIT,
    show_default=True,
    help="Stop the proof at each lambda after this long, or 'none'.",
)
@plot_option
@json_option
def command(
    source: Source,
    lambdas: list[float] | None,
    count: int | None,
    exact: bool,
    ratio: float | None,
    solving: dict[str, Any],
    time_limit: float | None,
    plot: Path | None,
    as_json: bool,
) -> None:
    """Fit a model at each value of lambda, from the smallest that selects nothing downwards.

    With a grid derived from the data, no unit matters: columns are standardised unless you say
    --no-standardize, and gamma and epsilon go by the spread of the response. Classes then get the logistic
    loss unless you name another. With --lambdas or --exact the problem is solved as stated.
    """
    from plmodels import api, plots
    from plmodels.plots import plot_exact_path
    from plmodels.selection.grid import DEFAULT_COUNT, lambda_grid
    from plmodels.solution import at_chosen_lambda

    refuse_together(lambdas=lambdas, count=count, exact=exact)
    refuse_together(lambdas=lambdas, ratio=ratio)
    plots.check_picture_path(plot)
    if exact:
        problem = source.load().problem
        path = _follow_exactly(problem, {"ratio": ratio, "time_limit": time_limit, **source.own, **solving})
        _print_exact_path(path, as_json)
        if plot:
            plot_exact_path(path, plot)
        return
    if lambdas is None:
        route: dict[str, Any] = {name: solving[name] for name in ("solver", "method") if name in solving}
        problem, repeating = _with_defaults(source, route)
        grid = lambda_grid(problem, DEFAULT_COUNT if count is None else count, ratio, **route, **source.own)
        lambdas = [float(lam) for lam in grid]
    else:
        problem, repeating = source.load().problem, {}
    with progress_bar("Path") as update:
        done = iter(range(1, len(lambdas) + 1))
        solutions = api.path(
            problem,
            lambdas,
            time_limit=time_limit,
            on_solution=lambda _: update(next(done, len(lambdas)), len(lambdas)),
            **source.own,
            **solving,
        )
    if repeating:
        solutions = [at_chosen_lambda(solution) for solution in solutions]
    _print_path(solutions, repeating, as_json)
    if not any(solution.found for solution in solutions):
        raise SolverError("No value of lambda gave a solution.")
    if plot:
        plots.plot_path(solutions, plot)
