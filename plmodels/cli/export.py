"""plmodels export"""

from pathlib import Path
from typing import Any

import click

from plmodels.cli.display import note
from plmodels.cli.options import Source, output_option, problem_options, solver_options


@click.command("export")
@problem_options()
@solver_options(without=("solver", "method", "time_limit", "gap", "threads", "solver_options", "log"))
@output_option("The file to write: .mod, .lp, .mps, .nl, .tex, .py or .dat.", required=True)
def command(source: Source, solving: dict[str, Any], output: Path) -> None:
    """Write the problem for another solver, as an AMPL or Pyomo model, as mathematics, or as a .dat file."""
    from plmodels import api

    for text in api.export(source.load().problem, output, **source.own, **solving):
        note(text)
    click.echo(f"Wrote {output}.", err=True)
