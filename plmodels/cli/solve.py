"""plmodels solve"""

from __future__ import annotations

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from plmodels.cli import NO_ANSWER
from plmodels.cli.display import cell, note, print_json, print_table, solve_progress
from plmodels.cli.options import Source, json_option, output_option, problem_options, solver_options

if TYPE_CHECKING:
    from plmodels.problem import Problem
    from plmodels.solution import Solution

_MEANINGS = {
    "optimal": "proved",
    "optimal_within_m": "proved, but only inside an assumed bound on the coefficients",
    "time_limit": "the best found in the time, not proved",
    "interrupted": "the best found so far, not proved",
    "local": "no claim of optimality",
    "infeasible": "the constraints admit nothing",
}


def describe(problem: Problem, response: str | None) -> str:
    """One line that says what is solved."""
    rows, features = problem.X.shape
    settings = {"lambda": problem.lam, "budget": problem.budget, "max features": problem.max_features}
    settings["gamma"] = getattr(problem.penalty_function, "gamma", None)
    parts = [f"{rows} rows", f"{features} features", *([f"response {response!r}"] if response else [])]
    parts += [f"{problem.loss} loss", f"{problem.penalty} penalty"]
    parts += [f"{name} {cell(value)}" for name, value in settings.items() if value is not None]
    return ", ".join(parts + ["standardised"] * problem.standardize)


def _print_coefficients(solution: Solution) -> None:
    import numpy as np

    problem, labels = solution.problem, solution.problem.classes
    header = list(map(str, labels)) if labels is not None and problem.multiclass else ["coefficient"]
    values = np.atleast_2d(solution.coef)[:, solution.support].T.tolist()
    rows = [[name, *row] for name, row in zip(solution.selected, values, strict=True)]
    if problem.intercept:
        rows.insert(0, ["(intercept)", *np.atleast_1d(solution.intercept).tolist()])
    click.echo()
    print_table(["feature", *header], rows)
    if labels is not None and not problem.multiclass:
        click.echo(f"\nA positive score predicts {cell(labels[1])}, and any other {cell(labels[0])}.")


def print_solution(solution: Solution, response: str | None = None) -> None:
    """The status and figures, then the nonzero coefficients. Notes go to standard error."""
    route = solution.solver + (f", {solution.formulation} formulation" if solution.formulation else "")
    nodes = "" if solution.nodes is None else f", {solution.nodes:,} node{'s' * (solution.nodes != 1)}"
    explained = solution.found or solution.status == "infeasible"
    facts = [
        ("problem", describe(solution.problem, response)),
        ("status", f"{solution.status} ({_MEANINGS[solution.status] if explained else 'no solution found'})"),
        ("solver", f"{route}{nodes}, {solution.seconds:.2f} s"),
    ]
    if solution.found:
        facts += [
            ("objective", f"{solution.objective:.8g} (mean loss {solution.loss:.8g})"),
            ("bound", f"{solution.bound:.8g} (gap {solution.gap:.2g})"),
            ("selected", f"{len(solution.selected)} of {len(solution.support)} features"),
        ]
    for name, text in facts:
        click.echo(f"{name:<11}{text}")
    if solution.found:
        _print_coefficients(solution)
    for text in solution.notes:
        note(text)


@click.command("solve")
@problem_options()
@solver_options()
@output_option("Save the model as JSON, for `plmodels predict`.")
@json_option
def command(source: Source, solving: dict[str, Any], output: Path | None, as_json: bool) -> None:
    """Fit one model to FILE, a .dat file or a table, and prove it optimal.

    Options override the file. The time limit or Ctrl-C gives the best solution so far, with its gap.
    """
    from plmodels import api

    problem, encoding, _ = source.load()
    with solve_progress() as progress:
        solution = api.solve(problem, template=source.template, progress=progress, **solving)
    if as_json:
        print_json(solution.to_dict())
    else:
        print_solution(solution, encoding.target)
    if not solution.found:
        sys.exit(NO_ANSWER)
    if output:
        from plmodels.formats.saved import save_model

        save_model(output, solution, encoding)
