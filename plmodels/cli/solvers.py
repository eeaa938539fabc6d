"""plmodels solvers"""

from importlib.metadata import version

import click

from plmodels.cli.display import print_json, print_table
from plmodels.cli.options import json_option


@click.command("solvers")
@json_option
def command(as_json: bool) -> None:
    """List the solvers, and how to get those that are missing."""
    from plmodels import mip

    solvers = [mip.SolverInfo("native", True, version("plmodels"), "built in", ""), *mip.solvers()]
    if as_json:
        print_json({"solvers": [solver._asdict() for solver in solvers]})
        return
    print_table(
        ["solver", "installed", "version", "how it is reached, or how to get it"],
        [
            [each.name, "yes", each.version, each.reached]
            if each.available
            else [each.name, "no", None, each.install]
            for each in solvers
        ],
    )
