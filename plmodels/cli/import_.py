"""plmodels import"""

from pathlib import Path
from typing import Any

import click

from plmodels.cli.options import Source, json_option, output_option, problem_options, solver_options
from plmodels.cli.solve import report


@click.command("import")
@problem_options()
@click.option(
    "--solution",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    required=True,
    help="A solution file of CPLEX, Gurobi, SCIP, HiGHS, CBC or GLPK.",
)
@solver_options(without=("solver", "method", "time_limit", "gap", "threads", "solver_options", "log"))
@output_option("Save the model as JSON, for `plmodels predict`.")
@json_option
def command(
    source: Source, solution: Path, solving: dict[str, Any], output: Path | None, as_json: bool
) -> None:
    """Check another solver's answer to an exported model, and give it in the data's units.

    Give the files and the options that the model was exported with. No claim of optimality is made.
    """
    from plmodels import api

    problem, encoding, _ = source.load()
    report(api.import_solution(problem, solution, **source.own, **solving), encoding, output, as_json)
