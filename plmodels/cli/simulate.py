"""plmodels simulate"""

from pathlib import Path
from typing import Any

import click

from plmodels.cli.display import note, print_json, print_table, progress_bar
from plmodels.cli.options import OutputFile, json_option, layout_options, plot_option, protect_inputs
from plmodels.cli.tune import worker_options


@click.command("simulate")
@click.argument("name")
@click.option("--replications", type=click.IntRange(1), metavar="N", help="[default: as published]")
@click.option("--seed", default=0, show_default=True)
@click.option("--data", type=click.Path(path_type=Path), metavar="FILE", help="The table, for genes.")
@click.option("--target", metavar="COLUMN", help="Its classes.  [default: the last column]")
@layout_options()
@click.option("--positive", metavar="LABEL", help="The class to set against the rest.  [default: the last]")
@click.option(
    "--checkpoint",
    type=OutputFile(),
    help="Keep finished replications in this file, to resume or extend the study.  "
    "[default: a cache file, removed when the study ends]",
)
@worker_options
@plot_option
@json_option
def command(
    name: str,
    replications: int | None,
    seed: int,
    data: Path | None,
    target: str | None,
    layout: dict[str, Any],
    positive: str | None,
    checkpoint: Path | None,
    jobs: int,
    scheduler: str | None,
    plot: Path | None,
    as_json: bool,
) -> None:
    """Rerun a published study, and print our figures beside the published ones.

    NAME is separable, overlapping, cubic, lad, least-squares (Liu and Wu's Tables 1 to 5), ionosphere,
    weston, four-class or genes. After an interruption, the same command goes on where it stopped.
    """
    from plmodels import formats, plots, studies

    protect_inputs([data], [plot, checkpoint])
    plots.check_picture_path(plot)
    if layout and data is None:
        raise click.UsageError(f"--{next(iter(layout)).replace('_', '-')} goes with --data.")
    problem = None
    if data is not None:
        dataset = formats.load(data, target=target, loss="hinge", **layout)
        problem = dataset.problem
        for text in dataset.notes:
            note(text)
    with progress_bar("Replications") as update:
        try:
            outcome = studies.simulate(
                name,
                replications,
                seed,
                data=problem,
                positive=positive,
                checkpoint=checkpoint or True,
                jobs=jobs,
                scheduler=scheduler,
                progress=update,
            )
        except KeyboardInterrupt:
            note("The finished replications are kept. The same command goes on from there.")
            raise
    if outcome.resumed:
        note(f"{outcome.resumed} of {outcome.replications} replications came from an earlier run.")
    if as_json:
        print_json(outcome.to_dict())
    else:
        click.echo(f"{outcome.study.title}: {outcome.replications} replications, seed {seed}")
        for table in studies.tables(outcome):
            click.echo(f"\n{table.caption}")
            print_table(table.header, table.rows)
    if plot:
        studies.plot_study(outcome, plot)
