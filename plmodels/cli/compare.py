"""plmodels compare"""

from __future__ import annotations

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from plmodels.cli import NO_ANSWER
from plmodels.cli.display import note, print_json, print_table, solve_progress
from plmodels.cli.options import Source, json_option, plot_option, problem_options, solver_options
from plmodels.cli.solve import describe
from plmodels.errors import listing

if TYPE_CHECKING:
    from plmodels.mip.compare import Run

_MOST_NAMES = 12


def _row(run: Run) -> dict[str, Any]:
    solution, names = run.solution, run.solution.selected
    return {
        "formulation": solution.formulation,
        "solver": solution.solver,
        "variables": run.variables,
        "binaries": run.binaries,
        "constraints": run.constraints,
        "root bound": run.root_bound,
        "nodes": solution.nodes,
        "seconds": f"{solution.seconds:.2f}",
        "status": solution.status,
        "objective": solution.objective,
        "selected": listing(names, _MOST_NAMES) or "(none)",
    }


@click.command("compare")
@problem_options()
@click.option(
    "--solver", default="auto", metavar="NAME", help="auto, highs, cbc, glpk or all.", show_default=True
)
@solver_options(without=("solver", "formulation", "method", "threads"))
@plot_option
@json_option
def command(source: Source, solver: str, solving: dict[str, Any], plot: Path | None, as_json: bool) -> None:
    """Solve every formulation of the problem in FILE, and check that they agree.

    The exit status is 0 only if every run is proved and the objectives lie within the gap. `--solver all`
    repeats the runs on each installed solver, and adds the native engine.
    """
    from plmodels import api

    if plot:
        from plmodels import plots

        plots.check_picture_path(plot)
    problem, encoding, _ = source.load()
    with solve_progress() as progress:
        comparison = api.compare(problem, solver, template=source.template, progress=progress, **solving)
    if as_json:
        print_json(comparison.to_dict())
    else:
        rows = [_row(run) for run in comparison.runs]
        click.echo(describe(problem, encoding.target) + "\n")
        print_table(list(rows[0]), [list(row.values()) for row in rows])
        click.echo("\n" + comparison.verdict)
        for text in dict.fromkeys(text for run in comparison.runs for text in run.solution.notes):
            note(text)
    if plot:
        plots.plot_comparison(comparison, plot)
    if not comparison.agree:
        sys.exit(NO_ANSWER)
