"""plmodels export"""

from pathlib import Path
from typing import Any

import click

from plmodels.cli.display import note
from plmodels.cli.options import Source, output_option, problem_options, solver_options


@click.command("export")
@problem_options()
@solver_options(without=("solver", "method", "time_limit", "gap", "threads"))
@output_option("The file to write: .lp, .mps, .nl, .py or .dat.", required=True)
def command(source: Source, solving: dict[str, Any], output: Path) -> None:
    """Write the problem in FILE for another solver, as a Pyomo model, or as a .dat file."""
    from plmodels import api

    for text in api.export(source.load().problem, output, template=source.template, **solving):
        note(text)
    click.echo(f"Wrote {output}.", err=True)
