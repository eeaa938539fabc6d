"""plmodels tune"""

import math
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from plmodels.cli.display import note, print_json, ticking_bar
from plmodels.cli.model_report import bootstrap_option, summarized
from plmodels.cli.options import (
    Command,
    Numbers,
    Seconds,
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
from plmodels.cli.subsets import notes_on_sizes
from plmodels.cli.tune_report import print_tuning, solve_command
from plmodels.fields import OF_THE_PENALTY

if TYPE_CHECKING:
    from plmodels.formats import Dataset
    from plmodels.selection import Assessment

_TABLE = click.Path(exists=True, dir_okay=False, path_type=Path)
_SHARE = click.FloatRange(0, 1, min_open=True, max_open=True)
_PASSED_ON = ("sizes", "gammas", "screen", "criterion", "effort", "seed", "jobs", "scheduler")


def worker_options(command: Command) -> Command:
    command = click.option("--scheduler", metavar="ADDRESS", help="Run on this Dask cluster.")(command)
    return click.option("--jobs", default=1, show_default=True, help="Processes; -1 for one a core.")(command)


def _other_rows(path: Path, source: Source, dataset: Dataset) -> tuple[Any, ...]:
    from plmodels.formats import read_rows

    layout = source.layout
    layout.update(with_offset=bool(dataset.problem.offset.any()), classes=dataset.problem.classes)
    rows = read_rows(path, dataset.encoding, features=dataset.problem.feature_names, response=True, **layout)
    for text in rows.notes:
        note(text)
    return rows.X, rows.y, None, rows.offset


def _folds(dataset: Dataset, given: dict[str, Any]) -> Any:
    from plmodels.selection.groups import GroupedFolds

    folds = "loo" if given["loo"] else given["folds"] or given["tuning_share"]
    return folds if dataset.fold_labels is None else GroupedFolds(dataset.fold_labels, folds)


def _time_limits(seconds: float | None, outer: float | None) -> tuple[float | None, float | None]:
    """(for the estimate of the test error, for the model), so that each tuning has the same time."""
    if seconds is None:
        return None, None
    if not seconds > 0:
        raise click.UsageError(f"--time-limit must be positive; got {seconds:g}.")
    tunings = math.ceil(outer or 0)
    return seconds * tunings / (tunings + 1), seconds / (tunings + 1)


def _test_dict(test: Assessment | None) -> dict[str, Any] | None:
    return None if test is None else test._asdict()


@click.command("tune")
@problem_options(without=("lam", "budget"), fold_column=True)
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
    "--score",
    metavar="NAME",
    help="error, loss, log-loss, auc, balanced-error, or a scikit-learn scorer such as f1 or r2.  "
    "[default: auto: the loss, but for an SVM the misclassification rate]",
)
@click.option("--screen", type=int, metavar="Q", help="Keep the Q best-ranked features, inside each fold.")
@click.option("--criterion", default="auto", metavar="NAME", help="How to rank them; see `plmodels rank`.")
@click.option(
    "--nested", type=click.IntRange(2), metavar="K", help="Estimate the test error by K outer folds."
)
@click.option("--test-share", type=_SHARE, metavar="X", help="Estimate it on this share of the rows.")
@click.option("--test", type=_TABLE, help="Measure it on this table.")
@click.option(
    "--prove",
    type=click.Choice(["chosen", "all"]),
    help="Prove only the chosen model, or tune lambda and try to prove every fit.  [default: chosen]",
)
@click.option(
    "--effort",
    type=float,
    metavar="X",
    help="The work that searches may spend, in about seconds: half over the folds, and half on proving the "
    "chosen model. It bounds neither forward selection nor the least work that every fit gets, so it is no "
    "time limit.  [default: quick folds and a short proof; 80 with a stated penalty, sizes or --prove all]",
)
@click.option(
    "--time-limit",
    type=Seconds(),
    help="Stop tuning after about this long, --nested included, with the best model so far.  [default: none]",
)
@bootstrap_option
@click.option("--seed", default=0, show_default=True, help="For dividing and resampling the rows.")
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
    """Choose a model on held-out rows, and fit it on all rows.

    The candidates are the lasso, the lasso held to fewer features, and the best subsets under a ridge. The
    sparsest that is practically as good as the best wins. State a penalty, --lambdas or --sizes to tune
    only that.

    Columns are standardised, inside each fold, unless you say --no-standardize.
    """
    from plmodels import plots, selection
    from plmodels.formats.saved import save_model
    from plmodels.selection import scoring

    for names in (("folds", "loo", "tuning_set", "tuning_share"), ("nested", "test_share", "test")):
        refuse_together(**{name: given[name] for name in names})
    refuse_together(lambdas=given["lambdas"], count=given["count"])
    refuse_together(gammas=given["gammas"], gamma=source.given.get("gamma"))
    for name in ("lambdas", "count", "gammas", *OF_THE_PENALTY):
        refuse_together(sizes=given["sizes"], **{name: (source.given | given).get(name)})
    outer, grouped_by = given["nested"] or given["test_share"], source.given.get("fold_column")
    if not outer:  # there would be no rows to divide
        refuse_together(fold_column=grouped_by, tuning_set=given["tuning_set"])
    time_for_test, time_for_model = _time_limits(given["time_limit"], outer)
    protect_inputs([given["tuning_set"], given["test"]], [output, plot])
    plots.check_picture_path(plot)
    dataset = source.load(standardize=True)
    problem = dataset.problem.preferring_logistic()
    score = scoring.chosen_score(problem, given["score"] or "auto")
    unseen = given["test"] and _other_rows(given["test"], source, dataset)
    options = {
        **{name: given[name] for name in _PASSED_ON},
        "score": score,
        # Even a default value, once it is written, says which penalty is wanted.
        "prove": "all" if source.given.keys() & set(OF_THE_PENALTY) else given["prove"],
        "lambdas": given["lambdas"] or given["count"],
        "folds": _folds(dataset, given),
        "tuning_set": given["tuning_set"] and _other_rows(given["tuning_set"], source, dataset),
        "rule": "1se" if given["one_se"] else None,
        "standardize": problem.standardize,
        "threads": 2,
        **solving,
        **source.own,
    }
    options = {name: value for name, value in options.items() if value is not None}
    test = None
    if outer:
        with ticking_bar("Estimating the test error") as update:
            test = selection.assess(problem, outer, time_limit=time_for_test, progress=update, **options)
    with ticking_bar("Tuning") as update:
        tuning = selection.tune(problem, time_limit=time_for_model, progress=update, **options)
    if unseen:
        test = selection.assessment.on_rows(tuning, *unseen)

    asked = given["sizes"] or ()
    impossible = set(asked).difference(tuning.sizes or ())
    for text in [*notes_on_sizes(asked, impossible, tuning.solution), *tuning.solution.notes]:
        note(text)
    if output:  # first, so that an interrupted bootstrap does not cost the model
        evidence = {"score": scoring.natural(score, tuning.chosen.score), "measure": tuning.measure}
        evidence |= {"folds": tuning.folds, "test": _test_dict(test)}
        save_model(output, tuning.solution, dataset.encoding, evidence)
    summary = summarized(tuning, given["bootstrap"], test=unseen, seed=given["seed"], **source.own)
    solve = solve_command(tuning, source, dataset.problem, solving)
    if as_json:
        more = {"summary": summary.to_dict(), "test": _test_dict(test), "command": solve}
        print_json(tuning.to_dict() | more)
    else:
        print_tuning(tuning, summary, test, solve, grouped_by)
    if plot:
        plots.plot_tuning(tuning, plot)
