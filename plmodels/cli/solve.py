"""plmodels solve"""

import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from plmodels.cli import NO_ANSWER
from plmodels.cli.display import cell, note, print_json, print_table, solve_progress
from plmodels.cli.model_report import bootstrap_option, print_features, print_performance, summarized
from plmodels.cli.options import Source, json_option, output_option, problem_options, solver_options

if TYPE_CHECKING:
    from plmodels.formats import Encoding
    from plmodels.problem import Problem
    from plmodels.selection.model_summary import ModelSummary
    from plmodels.solution import Solution

_MOST_MEMBERS = 12
_MEANINGS = {
    "optimal": "proved",
    "optimal_within_m": "proved, but only inside an assumed bound on the coefficients",
    "unattained": "proved as near to the best as matters, but larger coefficients always fit a little better",
    "time_limit": "the best found in the time, not proved",
    "interrupted": "the best found so far, not proved",
    "local": "no claim of optimality",
    "infeasible": "the constraints admit nothing",
}


def loss_and_penalty(problem: Problem, replaced: Sequence[str], penalised: bool = True) -> list[str]:
    parts = ("loss", "penalty") if penalised else ("loss",)
    return [f"{'your own' if part in replaced else getattr(problem, part)} {part}" for part in parts]


def describe(
    problem: Problem, response: str | None, replaced: Sequence[str] = (), penalised: bool = True
) -> str:
    """One line that says what is solved. It is not `penalised` where sizes take the penalty's place."""
    rows, features = problem.X.shape
    settings = {"lambda": problem.lam, "budget": problem.budget, "max features": problem.max_features}
    settings["spending cap"] = problem.spending_cap
    settings["delta"] = getattr(problem.loss_function, "huber_delta", None)
    settings["gamma"] = None if "penalty" in replaced else getattr(problem.penalty_function, "gamma", None)
    if not penalised:
        settings |= {"lambda": None, "budget": None, "gamma": None, "ridge": problem.ridge or None}
    parts = [f"{rows} rows", f"{features} features", *([f"response {response!r}"] if response else [])]
    parts += loss_and_penalty(problem, replaced, penalised)
    parts += [f"{name} {cell(value)}" for name, value in settings.items() if value is not None]
    marks = {"with rules": problem.ruled, "with an offset": problem.offset.any()}
    marks |= {"classes balanced": problem.class_weight, "standardised": problem.standardize}
    return ", ".join(parts + [words for words, holds in marks.items() if holds])


def print_coefficients(solution: Solution) -> None:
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


def _members(name: str, values: Any, plain: Callable[[float], bool], rest: str) -> list[list[Any]]:
    """A row for each member; of many, only for some of those that are not `plain`."""
    from plmodels.solution import index_text

    if not isinstance(values, dict):
        return [[name, values]]
    rows: list[list[Any]] = [[f"{name}[{index_text(index)}]", value] for index, value in values.items()]
    if len(rows) <= _MOST_MEMBERS:
        return rows
    telling = [row for row in rows if not plain(row[1])]
    hidden, left = len(telling[_MOST_MEMBERS:]), len(rows) - len(telling)
    counts = [f"{hidden:,} more in --json"] * bool(hidden) + [f"{left:,} {rest}"] * bool(left)
    return [*telling[:_MOST_MEMBERS], [f"{name}: {', '.join(counts)}", ""]]


def print_own(solution: Solution) -> None:
    """The variables and the constraints of a user's model."""
    variables = [
        row for item in solution.variables.items() for row in _members(*item, lambda v: v == 0, "at 0")
    ]
    slacks = [
        row for item in solution.slacks.items() for row in _members(*item, lambda v: v > 0, "not binding")
    ]
    for header, rows in ((["your variable", "value"], variables), (["your constraint", "slack"], slacks)):
        if rows:
            click.echo()
            print_table(header, rows)


def print_solution(solution: Solution, summary: ModelSummary | None, response: str | None) -> None:
    """The status and figures, then the nonzero coefficients. Notes go to standard error."""
    route = solution.solver + (f", {solution.formulation} formulation" if solution.formulation else "")
    nodes = "" if solution.nodes is None else f", {solution.nodes:,} node{'s' * (solution.nodes != 1)}"
    explained = solution.found or solution.status == "infeasible"
    facts = [
        ("problem", describe(solution.problem, response, solution.replaced)),
        ("status", f"{solution.status} ({_MEANINGS[solution.status] if explained else 'no solution found'})"),
        ("solver", f"{route}{nodes}, {solution.seconds:.2f} s"),
    ]
    if solution.found:
        loss = "loss" if "loss" in solution.replaced else "mean loss"
        facts += [
            (
                "objective",
                f"{solution.objective:.8g} ({loss} {solution.loss:.8g})",
            ),
            ("bound", f"{solution.bound:.8g} (gap {solution.gap:.2g})"),
            ("selected", f"{len(solution.selected)} of {len(solution.support)} features"),
        ]
    for name, text in facts:
        click.echo(f"{name:<11}{text}")
    if summary:
        print_features(summary)
        print_own(solution)
        print_performance(summary)
    for text in solution.notes:
        note(text)


def report(
    solution: Solution,
    encoding: Encoding,
    output: Path | None,
    as_json: bool,
    bootstrap: int | None = None,
    **own: Any,
) -> None:
    if output and solution.found:  # first, so that an interrupted bootstrap does not cost the model
        from plmodels.formats.saved import save_model

        save_model(output, solution, encoding)
    if bootstrap and solution.status == "interrupted":
        note("The bootstrap was left out, as the solve was interrupted.")
        bootstrap = None
    summary = summarized(solution, bootstrap, **own) if solution.found else None
    if as_json:
        print_json(solution.to_dict() | {"summary": summary and summary.to_dict()})
    else:
        print_solution(solution, summary, encoding.target)
    if not solution.found:
        sys.exit(NO_ANSWER)


@click.command("solve")
@problem_options()
@solver_options()
@bootstrap_option
@output_option("Save the model as JSON, for `plmodels predict`.")
@json_option
def command(
    source: Source, solving: dict[str, Any], bootstrap: int | None, output: Path | None, as_json: bool
) -> None:
    """Fit one model to a table, .dat files or both, and prove it optimal.

    Options override the files. The time limit or Ctrl-C gives the best solution so far, with its gap.
    """
    from plmodels import api

    problem, encoding, _ = source.load()
    with solve_progress() as progress:
        solution = api.solve(problem, progress=progress, **source.own, **solving)
    report(solution, encoding, output, as_json, bootstrap, **source.own)
