"""plmodels tune"""

from __future__ import annotations

import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from plmodels.cli.display import note, print_json, print_table, progress_bar
from plmodels.cli.options import (
    OF_THE_PENALTY,
    Command,
    Numbers,
    Sizes,
    Source,
    json_option,
    output_option,
    plot_option,
    problem_options,
    protect_inputs,
    solver_options,
)
from plmodels.cli.path import count_option, lambdas_option, refuse_together
from plmodels.cli.solve import loss_and_penalty, print_own
from plmodels.cli.subsets import notes_on_sizes

if TYPE_CHECKING:
    from plmodels.formats import Dataset
    from plmodels.selection import Assessment, Tuning

_TABLE = click.Path(exists=True, dir_okay=False, path_type=Path)
_SHARE = click.FloatRange(0, 1, min_open=True, max_open=True)
_LAYOUT = ("drop_missing", "decimal", "header_line", "sheet")
_PASSED_ON = ("sizes", "gammas", "score", "screen", "criterion", "effort", "seed", "jobs", "scheduler")
_MOST_OTHERS = 10


def worker_options(command: Command) -> Command:
    command = click.option("--scheduler", metavar="ADDRESS", help="Run on this Dask cluster.")(command)
    return click.option("--jobs", default=1, show_default=True, help="Processes; -1 for one a core.")(command)


def _other_rows(path: Path, source: Source, dataset: Dataset) -> tuple[Any, ...]:
    from plmodels.formats import read_rows

    layout = {name: source.given[name] for name in _LAYOUT if name in source.given}
    layout["with_offset"] = bool(dataset.problem.offset.any())
    rows = read_rows(path, dataset.encoding, features=dataset.problem.feature_names, response=True, **layout)
    for text in rows.notes:
        note(text)
    return rows.X, rows.y, None, rows.offset


def _solve_command(tuning: Tuning, source: Source, solving: dict[str, Any]) -> str:
    changes: dict[str, Any] = {"lam": tuning.chosen.lam, "standardize": tuning.problem.standardize}
    if tuning.size is not None:  # lambda needs a mention only to override a file's
        changes |= {"lam": 0 if tuning.problem.lam else None, "max_features": tuning.size}
    if tuning.chosen.gamma is not None:
        changes["gamma"] = tuning.chosen.gamma
    if len(tuning.columns) < tuning.problem.X.shape[1]:
        changes["only"] = tuning.solution.problem.feature_names
    route = [
        word for name in ("solver", "method") if name in solving for word in (f"--{name}", solving[name])
    ]
    return shlex.join(["plmodels", "solve", *source.arguments(**changes), *route])


def _print_features(tuning: Tuning) -> None:
    import numpy as np

    problem, frequent = tuning.problem, tuning.frequent()
    labels = [] if problem.classes is None else [str(label) for label in problem.classes]
    columns = labels if problem.multiclass else ["coefficient"]
    coef = dict(zip(problem.feature_names, np.atleast_2d(tuning.coef).T.tolist(), strict=True))
    selected = set(tuning.solution.selected)
    others = [name for name in frequent if name not in selected] if tuning.folds > 1 else []
    shown = [name for name in frequent if name in selected] + others[:_MOST_OTHERS]
    rows = [["(intercept)", *np.ravel(tuning.solution.intercept).tolist(), ""]]
    rows += [[name, *coef[name], f"{frequent[name] * tuning.folds:.0f} of {tuning.folds}"] for name in shown]
    header = ["feature", *columns] + (["folds that chose it"] if tuning.folds > 1 else [])
    print_table(header, [row[: len(header)] for row in rows])
    if len(others) > _MOST_OTHERS:
        click.echo(f"Folds also chose {len(others) - _MOST_OTHERS} other features; --json lists them.")


def _estimate(value: float, standard_error: float) -> str:
    return f"{float(f'{value:.4g}'):g} ± {float(f'{standard_error:.2g}'):g}"


def _describe_test(test: Assessment | None) -> str:
    if test is None:
        return "not estimated: add --nested 5, --test-share 0.25 or --test FILE"
    how = (
        f"nested cross-validation, {test.folds} outer folds" if test.folds > 1 else f"{test.rows} unseen rows"
    )
    return f"{_estimate(test.error, test.standard_error)} ({test.measure}; {how})"


def _print_tuning(tuning: Tuning, test: Assessment | None, solve: str) -> None:
    chosen, solution = tuning.chosen, tuning.solution
    where = f"{tuning.folds} folds" if tuning.folds > 1 else "the tuning set"
    gap = f", gap {solution.gap:.1%}: the best found, not proved" if solution.status == "time_limit" else ""
    tuned, value = ("lambda", chosen.lam) if tuning.size is None else ("size", tuning.size)
    summary = {
        "problem": ", ".join(loss_and_penalty(tuning.problem, solution.replaced, tuning.size is None)),
        tuned: f"{value:g}",
        "gamma": None if chosen.gamma is None else f"{chosen.gamma:g}",
        "selected": f"{len(solution.selected)} of {tuning.problem.X.shape[1]} features",
        "status": solution.status + gap,
        "tuning fits": f"{tuning.proved_fits} of {tuning.fits} proved optimal; "
        f"{chosen.proved} of {tuning.folds} at this {tuned}",
        "tuning score": f"{_estimate(chosen.score, chosen.standard_error)} ({tuning.measure} on {where}; "
        "it chose the model, so it is optimistic)",
        "test error": _describe_test(test),
    }
    print_table([], [row for row in summary.items() if row[1] is not None])
    click.echo()
    _print_features(tuning)
    print_own(solution)
    lead = "To fit this model again:" if solution.proved else "To solve this problem again, perhaps better:"
    click.echo(f"\n{lead}\n  {solve}")


def _test_dict(test: Assessment | None) -> dict[str, Any] | None:
    return None if test is None else test._asdict()


@click.command("tune")
@problem_options(without=("lam", "budget"))
@lambdas_option
@count_option
@click.option("--gammas", type=Numbers(), help="Also tune gamma, over these values.")
@click.option("--sizes", type=Sizes(), help="Choose among the best subsets of these sizes, such as 1-10.")
@click.option("--folds", type=click.IntRange(2), metavar="K", help="Cross-validation folds.  [default: 5]")
@click.option("--loo", "--leave-one-out", is_flag=True, help="One fold for each row.")
@click.option("--tuning-set", type=_TABLE, help="Score on this table, with no folds.")
@click.option(
    "--tuning-share", type=_SHARE, metavar="X", help="Score on this share of the rows, with no folds."
)
@click.option("--one-se", is_flag=True, help="Take the sparsest model within a standard error of the best.")
@click.option(
    "--score", default="error", metavar="NAME", help="For classes: error or loss.  [default: error]"
)
@click.option("--screen", type=int, metavar="Q", help="Keep the Q best-ranked features, inside each fold.")
@click.option("--criterion", default="auto", metavar="NAME", help="How to rank them; see `plmodels rank`.")
@click.option(
    "--nested", type=click.IntRange(2), metavar="K", help="Estimate the test error by K outer folds."
)
@click.option("--test-share", type=_SHARE, metavar="X", help="Estimate it on this share of the rows.")
@click.option("--test", type=_TABLE, help="Measure it on this table.")
@click.option("--effort", type=float, metavar="X", help="Work to spend, in about seconds.  [default: 80]")
@click.option("--seed", default=0, show_default=True, help="For dividing the rows.")
@solver_options(without=("formulation", "time_limit", "gap", "solver_options", "log"))
@worker_options
@output_option("Save the model as JSON, for `plmodels predict`.")
@plot_option
@json_option
def command(
    source: Source,
    solving: dict[str, Any],
    output: Path | None,
    plot: Path | None,
    as_json: bool,
    **given: Any,
) -> None:
    """Choose lambda, or the size, on held-out rows, and fit the model on all rows.

    Columns are standardised, inside each fold, unless you say --no-standardize.
    """
    from plmodels import plots, selection
    from plmodels.formats.saved import save_model

    for names in (("folds", "loo", "tuning_set", "tuning_share"), ("nested", "test_share", "test")):
        refuse_together(**{name: given[name] for name in names})
    refuse_together(lambdas=given["lambdas"], count=given["count"])
    refuse_together(gammas=given["gammas"], gamma=source.given.get("gamma"))
    for name in ("lambdas", "count", "gammas", *OF_THE_PENALTY):
        refuse_together(sizes=given["sizes"], **{name: (source.given | given).get(name)})
    protect_inputs([given["tuning_set"], given["test"]], [output, plot])
    plots.check_picture_path(plot)
    dataset = source.load(standardize=True)
    problem = dataset.problem
    unseen = given["test"] and _other_rows(given["test"], source, dataset)
    options = {
        **{name: given[name] for name in _PASSED_ON},
        "lambdas": given["lambdas"] or given["count"],
        "folds": "loo" if given["loo"] else given["folds"] or given["tuning_share"],
        "tuning_set": given["tuning_set"] and _other_rows(given["tuning_set"], source, dataset),
        "rule": "1se" if given["one_se"] else None,
        "standardize": problem.standardize,
        "threads": 2,
        **solving,
        **source.own,
    }
    options = {name: value for name, value in options.items() if value is not None}
    test = None
    if outer := given["nested"] or given["test_share"]:
        with progress_bar("Estimating the test error") as update:
            test = selection.assess(problem, outer, progress=update, **options)
    with progress_bar("Tuning") as update:
        tuning = selection.tune(problem, progress=update, **options)
    if unseen:
        test = selection.assessment.on_rows(tuning, *unseen)

    asked = given["sizes"] or ()
    impossible = set(asked).difference(tuning.sizes or ())
    for text in [*notes_on_sizes(asked, impossible, tuning.solution), *tuning.solution.notes]:
        note(text)
    solve = _solve_command(tuning, source, solving)
    if as_json:
        print_json({**tuning.to_dict(), "test": _test_dict(test), "command": solve})
    else:
        _print_tuning(tuning, test, solve)
    if output:
        evidence = {"score": tuning.chosen.score, "measure": tuning.measure, "folds": tuning.folds}
        save_model(output, tuning.solution, dataset.encoding, evidence | {"test": _test_dict(test)})
    if plot:
        plots.plot_tuning(tuning, plot)
