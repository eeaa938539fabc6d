"""plmodels path"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from plmodels.cli.display import note, print_json, print_table, progress_bar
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


def _print_path(solutions: Sequence[Solution], as_json: bool) -> None:
    steps = list(zip(solutions, _changes(solutions), strict=True))
    if as_json:
        rows = [
            {"lambda": fit.problem.lam, "size": len(fit.selected), "loss": fit.loss if fit.found else None}
            | {"entered": entered, "left": left, **fit.to_dict()}
            for fit, (entered, left) in steps
        ]
        print_json({"path": rows})
        return
    print_table(
        ["lambda", "size", "loss", "objective", "status", "enter (+) or leave (-)"],
        [
            [
                fit.problem.lam,
                len(fit.selected),
                fit.loss,
                fit.objective,
                fit.status + (f", gap {fit.gap:.1%}" if fit.found and fit.status == "time_limit" else ""),
                " ".join(_brief("+", entered) + _brief("-", left)),
            ]
            for fit, (entered, left) in steps
        ],
    )


@click.command("path")
@problem_options(without=("lam", "budget"))
@lambdas_option
@count_option
@click.option(
    "--ratio", type=float, metavar="X", help="Its last value over its first.  [default: by the data]"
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
    ratio: float | None,
    solving: dict[str, Any],
    time_limit: float | None,
    plot: Path | None,
    as_json: bool,
) -> None:
    """Fit a model at each value of lambda, from the smallest that selects nothing downwards."""
    from plmodels import api, plots
    from plmodels.selection.grid import DEFAULT_COUNT, lambda_grid

    refuse_together(lambdas=lambdas, count=count)
    refuse_together(lambdas=lambdas, ratio=ratio)
    plots.check_picture_path(plot)
    problem = source.load().problem
    if lambdas is None:
        route = {name: solving[name] for name in ("solver", "method") if name in solving}
        grid = lambda_grid(problem, DEFAULT_COUNT if count is None else count, ratio, **route, **source.own)
        lambdas = [float(lam) for lam in grid]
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
    _print_path(solutions, as_json)
    for text in dict.fromkeys(text for solution in solutions for text in solution.notes):
        note(text)
    if not any(solution.found for solution in solutions):
        raise SolverError("No value of lambda gave a solution.")
    if plot:
        plots.plot_path(solutions, plot)
