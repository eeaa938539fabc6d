"""The summary of one model, as `solve` and `tune` print it."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import click

from plmodels.cli.display import cell, print_table, progress_bar

if TYPE_CHECKING:
    from plmodels.selection import Tuning
    from plmodels.selection.model_summary import ModelSummary
    from plmodels.solution import Solution

MOST_OTHERS = 10

bootstrap_option = click.option(
    "--bootstrap",
    type=click.IntRange(1),
    metavar="B",
    help="Fit the same problem to B resamples of the rows, and show how often each feature is selected.",
)


def summarized(fitted: Solution | Tuning, bootstrap: int | None, **options: Any) -> ModelSummary:
    from plmodels.selection.model_summary import summarize_model

    with progress_bar("Bootstrap") as update:
        return summarize_model(fitted, bootstrap=bootstrap or 0, progress=update, **options)


def _short(value: Any) -> Any:
    """Four digits, for what is read and never retyped."""
    return "" if value is None else float(f"{value:.4g}") if isinstance(value, float) else value


def print_features(summary: ModelSummary, folds: Mapping[str, str] | None = None) -> None:
    """The coefficients. `folds` adds a column, and rows for the features that only it names."""
    (header, rows), scores = summary.coefficients, summary.problem.scores
    others = [name for name in folds or () if name not in summary.solution.selected]
    rows = [[*row[: 1 + scores], *map(_short, row[1 + scores :])] for row in rows]
    rows += [[name, *[0] * scores, *[""] * (len(header) - scores - 1)] for name in others[:MOST_OTHERS]]
    if scores > 1:
        header = ["feature", *summary.labels, *header[1 + scores :]]
    if folds is not None:
        header, rows = [*header, "folds that chose it"], [[*row, folds.get(row[0], "")] for row in rows]
    click.echo()
    print_table(header, rows)
    if len(others) > MOST_OTHERS:
        click.echo(f"Folds also chose {len(others) - MOST_OTHERS} other features; --json lists them.")
    if (labels := summary.problem.classes) is not None and scores == 1:
        click.echo(f"\nA positive score predicts {cell(labels[1])}, and any other {cell(labels[0])}.")
    if summary.bootstrap:
        _print_bootstrap(summary)


def _print_bootstrap(summary: ModelSummary) -> None:
    from plmodels.errors import listing

    selected = set(summary.solution.selected)
    others = [
        f"{cell(name)} {share:.2g}" for name, share in summary.frequency.items() if name not in selected
    ]
    also = f" They also chose: {listing(others, MOST_OTHERS)}." if others else ""
    click.echo(f"\nbootstrap: the share of {summary.bootstrap:,} quick fits to resampled rows.{also}")


def print_performance(summary: ModelSummary) -> None:
    from plmodels.selection.model_summary import NO_P_VALUES

    for words, tables in summary.performance_sections():
        click.echo(f"\n{words}")
        for header, rows in tables:
            click.echo()
            print_table(header, [list(map(_short, row)) for row in rows])
    click.echo(f"\n{NO_P_VALUES}")
