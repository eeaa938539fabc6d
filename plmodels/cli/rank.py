"""plmodels rank"""

import math
from pathlib import Path

import click

from plmodels.cli.display import print_json, print_table
from plmodels.cli.options import Source, json_option, output_option, plot_option, problem_options
from plmodels.fields import SETTINGS

# A ranking fits nothing, so the options that define a fit mean nothing to it.
_FIT_OPTIONS = (*(SETTINGS.keys() - {"loss"}), "template", "model", "hierarchy", "whole_factors")


@click.command("rank")
@problem_options(without=_FIT_OPTIONS)
@click.option(
    "--criterion",
    default="auto",
    metavar="NAME",
    help="t-test, golub, furey, pavlidis (or fisher), bw or correlation.  "
    "[default: t-test for two classes, bw for more, else correlation]",
)
@click.option("--top", type=click.IntRange(1), metavar="Q", help="Show only the best Q.")
@output_option("Also write the ranking as CSV.")
@plot_option
@json_option
def command(
    source: Source, criterion: str, top: int | None, output: Path | None, plot: Path | None, as_json: bool
) -> None:
    """Rank the features by how well each alone tells the classes apart, or follows the response."""
    from plmodels import formats, plots
    from plmodels.selection import rank

    plots.check_picture_path(plot)
    ranking = rank(source.load().problem, criterion)
    best = zip(ranking.names[:top], ranking.scores[ranking.order].tolist(), strict=False)
    rows = [(place, name, score) for place, (name, score) in enumerate(best, 1)]
    if as_json:
        listed = [
            {"rank": place, "feature": name, "score": score if math.isfinite(score) else None}
            for place, name, score in rows
        ]
        print_json({"criterion": ranking.criterion, "ranking": listed})
    else:
        print_table(["rank", "feature", ranking.criterion], rows)
    if output:
        formats.write_csv(output, ["rank", "feature", ranking.criterion], rows)
    if plot:
        plots.plot_ranking(ranking, plot)
