"""plmodels compare"""

import sys
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import click

from plmodels.cli import NO_ANSWER
from plmodels.cli.display import cell, note, print_json, print_table, solve_progress
from plmodels.cli.options import (
    Source,
    json_option,
    output_option,
    plot_option,
    problem_options,
    solver_options,
)
from plmodels.cli.path import lambdas_option, refuse_together
from plmodels.cli.solve import describe
from plmodels.errors import InputError, listing

if TYPE_CHECKING:
    from plmodels.mip.compare import Comparison, Run
    from plmodels.problem import Problem

_MOST_NAMES = 12


class _Case(NamedTuple):
    data: str
    response: str | None
    problem: Problem


def _cases(source: Source, lambdas: list[float] | None) -> Iterator[_Case]:
    """Each file that holds features is a data set, and the others apply to all."""
    from plmodels.formats.loading import data_sets

    for paths in data_sets(source.paths, source.given.get("encoding")):
        problem, encoding, _ = replace(source, paths=paths).load()
        for each in [problem] if lambdas is None else map(problem.at, lambdas):
            yield _Case(str(paths[0]), encoding.target, each)


def _row(run: Run) -> dict[str, Any]:
    solution = run.solution
    return {
        "formulation": solution.formulation,
        "solver": solution.solver,
        "variables": run.variables,
        "binaries": run.binaries,
        "constraints": run.constraints,
        "root bound": run.root_bound,
        "nodes": solution.nodes,
        "seconds": round(solution.seconds, 3),
        "status": solution.status,
        "objective": solution.objective if solution.found else None,
    }


def _print_comparison(case: _Case, comparison: Comparison, named: bool) -> None:
    rows = [
        _row(run)
        | {
            "seconds": f"{run.solution.seconds:.3f}",
            "selected": listing(run.solution.selected, _MOST_NAMES) or "(none)",
        }
        for run in comparison.runs
    ]
    stated = describe(case.problem, case.response, comparison.runs[0].solution.replaced)
    click.echo(f"{case.data}: " * named + stated + "\n")
    print_table(list(rows[0]), [list(row.values()) for row in rows])
    click.echo("\n" + comparison.verdict + "\n" * named)
    for text in dict.fromkeys(
        [*comparison.notes, *(text for run in comparison.runs for text in run.solution.notes)]
    ):
        note(text)


def _write_table(path: Path, results: list[tuple[_Case, Comparison]]) -> None:
    from plmodels.formats import write_csv
    from plmodels.formats.tables.latex import write_latex

    rows = [
        {
            "data": case.data,
            "lambda": case.problem.lam,
            **_row(run),
            "agree": "yes" if comparison.agree else "no",
        }
        for case, comparison in results
        for run in comparison.runs
    ]
    if path.suffix.lower() == ".csv":
        write_csv(path, list(rows[0]), [list(row.values()) for row in rows])
    else:
        write_latex(path, list(rows[0]), [list(map(cell, row.values())) for row in rows])


@click.command("compare")
@problem_options()
@click.option(
    "--formulation",
    "formulations",
    multiple=True,
    metavar="NAME",
    help="A stock formulation, or your own .mod or .py.j2 file, which runs beside stock ones. Repeatable.",
)
@lambdas_option
@click.option(
    "--solver", default="auto", metavar="NAME", help="One of `plmodels solvers`, or all.", show_default=True
)
@click.option("--threads", default=1, metavar="N", help="Threads for each run.", show_default=True)
@solver_options(without=("solver", "formulation", "method", "threads"))
@output_option("Write every run as a table: .csv or .tex.")
@plot_option
@json_option
def command(
    source: Source,
    formulations: tuple[str, ...],
    lambdas: list[float] | None,
    solving: dict[str, Any],
    output: Path | None,
    plot: Path | None,
    as_json: bool,
    **how: Any,
) -> None:
    """Solve a problem in every formulation, and check that they agree.

    The exit status is 0 only if every run is proved and the objectives lie within the gap. `--solver all`
    repeats the runs on each installed solver, and adds the native engine. With several data sets or
    `--lambdas`, `--plot` draws a performance profile.
    """
    from plmodels import api, plots

    refuse_together(lambdas=lambdas, **{"lambda": source.given.get("lam")})
    refuse_together(lambdas=lambdas, budget=source.given.get("budget"))
    if output and output.suffix.lower() not in (".csv", ".tex"):
        raise InputError(f"The table's name must end in .csv or .tex; got {output.name!r}.")
    plots.check_picture_path(plot)
    cases, results = list(_cases(source, lambdas)), []
    for case in cases:
        with solve_progress() as progress:
            comparison = api.compare(
                case.problem, formulation=formulations, progress=progress, **source.own, **solving, **how
            )
        results.append((case, comparison))
        if not as_json:
            _print_comparison(case, comparison, len(cases) > 1)
        if comparison.runs[-1].solution.status == "interrupted":
            break
    agreeing = sum(comparison.agree for _, comparison in results)
    verdict = f"The runs agree on {agreeing} of {len(cases)} problems."
    if as_json:
        listed = [{"data": case.data, "lambda": case.problem.lam, **each.to_dict()} for case, each in results]
        runs = [
            {"data": each["data"], "lambda": each["lambda"], **run} for each in listed for run in each["runs"]
        ]
        problems = [{name: value for name, value in each.items() if name != "runs"} for each in listed]
        several = {"agree": agreeing == len(cases), "verdict": verdict, "problems": problems, "runs": runs}
        print_json(several if len(cases) > 1 else comparison.to_dict())
    elif len(cases) > 1:
        click.echo(verdict)
    if output:
        _write_table(output, results)
    if plot and len(cases) > 1:
        plots.plot_profile([comparison for _, comparison in results], plot)
    elif plot:
        plots.plot_comparison(comparison, plot)
    if agreeing < len(cases):
        sys.exit(NO_ANSWER)
