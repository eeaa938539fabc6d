"""What `plmodels tune` prints."""

import shlex
from typing import TYPE_CHECKING, Any

import click

from plmodels.cli.display import print_table
from plmodels.cli.model_report import print_features, print_performance
from plmodels.cli.options import Source
from plmodels.cli.path import restating_options
from plmodels.cli.solve import loss_and_penalty, print_own
from plmodels.fields import SETTINGS

if TYPE_CHECKING:
    from plmodels.problem import Problem
    from plmodels.selection import Assessment, Trial, Tuning
    from plmodels.selection.model_summary import ModelSummary


def solve_command(tuning: Tuning, source: Source, stated: Problem, solving: dict[str, Any]) -> str:
    """The user's own words, and each setting in which the chosen problem differs from the `stated` one."""
    import numpy as np

    chosen = tuning.solution.problem
    before, after = stated.settings(), chosen.settings()
    changes = {
        name: np.asarray(after[name]).tolist()
        for name, setting in SETTINGS.items()
        if setting.scalar and not np.array_equal(before[name], after[name])
    }
    if tuning.size is not None:  # lambda needs a mention only to override a file's
        changes |= {"lam": 0 if stated.lam else None, "max_features": chosen.max_features}
    changes["standardize"] = chosen.standardize  # the default of `solve` is not that of `tune`
    if len(tuning.columns) < stated.X.shape[1]:
        changes["only"] = chosen.feature_names
    changes |= restating_options(source, stated, chosen)
    route = [
        word for name in ("solver", "method") if name in solving for word in (f"--{name}", solving[name])
    ]
    return shlex.join(["plmodels", "solve", *source.arguments(**changes), *route])


def _estimate(value: float, standard_error: float) -> str:
    return f"{float(f'{value:.4g}'):g}" + f" ± {float(f'{standard_error:.2g}'):g}" * bool(standard_error)


def _score(tuning: Tuning, trial: Trial) -> str:
    from plmodels.selection.scoring import natural

    return _estimate(natural(tuning.score, trial.score), trial.standard_error)


def _describe_test(test: Assessment | None) -> str:
    if test is None:
        return "not estimated: add --nested 5, --test-share 0.25 or --test FILE"
    how = (
        f"nested cross-validation, {test.folds} outer folds" if test.folds > 1 else f"{test.rows} unseen rows"
    )
    return f"{_estimate(test.error, test.standard_error)} ({test.measure}; {how})"


def _best_of_kind(tuning: Tuning, lasso: bool) -> str | None:
    """The best score among the recipe's lasso fits, or among its subsets."""
    own = [k for k, trial in enumerate(tuning.trials) if trial.share == (1 if lasso else None)]
    if not own:
        return None
    best = min(own, key=lambda k: (tuning.trials[k].score, tuning.trials[k].mean_size))
    size = len(tuning.path[best].selected)
    return f"{_score(tuning, tuning.trials[best])} with {size} feature{'s' * (size != 1)}"


def _choice(tuning: Tuning) -> dict[str, str | None]:
    """The lines that say what kind of model won, and with which settings."""
    chosen, solution = tuning.chosen, tuning.solution
    size, problem = tuning.size, solution.problem
    stated = ", ".join(loss_and_penalty(problem, solution.replaced, size is None and not tuning.recipe))
    if tuning.recipe:
        subset = f"the best subset of size {size}" + f", with ridge {problem.ridge:g}" * bool(problem.ridge)
        cap = f", held to {chosen.max_features} features" * bool(chosen.max_features)
        lasso = f"the lasso with lambda {chosen.lam:g}{cap.removesuffix('s' * (chosen.max_features == 1))}"
        model = lasso if size is None else subset if size else "a constant"
        return {"problem": stated, "model": model}
    if size is not None:
        return {"problem": stated, "size": str(size)}
    gamma = None if chosen.gamma is None else f"{chosen.gamma:g}"
    return {"problem": stated, "lambda": f"{chosen.lam:g}", "gamma": gamma}


def _evidence(tuning: Tuning, grouped_by: str | None) -> dict[str, str | None]:
    chosen = tuning.chosen
    where = f"{tuning.folds} folds" if tuning.folds > 1 else "one held-out set"
    where += f", grouped by {grouped_by!r}" if grouped_by else ""
    fits = (
        f"{tuning.proved_fits} of {tuning.fits} proved optimal; "
        f"{chosen.proved} of {tuning.folds} at this {'lambda' if tuning.size is None else 'size'}"
    )
    quick = tuning.recipe and not any(trial.proved for trial in tuning.trials if trial.share is None)
    caveat = "it chose the model, so it is optimistic"
    lines: dict[str, str | None] = {
        "tuning fits": f"{tuning.fits} quick fits, of {len(tuning.trials)} candidates" if quick else fits,
        "tuning score": f"{_score(tuning, chosen)} ({tuning.measure} on {where}; {caveat})",
    }
    if tuning.recipe:
        lines |= {"best lasso": _best_of_kind(tuning, True), "best subset": _best_of_kind(tuning, False)}
    return lines


def print_tuning(
    tuning: Tuning, summary: ModelSummary, test: Assessment | None, solve: str, grouped_by: str | None
) -> None:
    from plmodels.selection.scoring import is_merit

    solution = tuning.solution
    gap = f", gap {solution.gap:.1%}: the best found, not proved" if solution.status == "time_limit" else ""
    lines = {
        **_choice(tuning),
        "selected": f"{len(solution.selected)} of {tuning.problem.X.shape[1]} features",
        "status": solution.status + gap,
        **_evidence(tuning, grouped_by),
        "test score" if is_merit(tuning.score) else "test error": _describe_test(test),
    }
    print_table([], [row for row in lines.items() if row[1] is not None])
    folds = {
        name: f"{share * tuning.folds:.0f} of {tuning.folds}" for name, share in tuning.frequent().items()
    }
    print_features(summary, folds if tuning.folds > 1 else None)
    print_own(solution)
    print_performance(summary)
    lead = "To fit this model again:" if solution.proved else "To solve this problem again, perhaps better:"
    click.echo(f"\n{lead}\n  {solve}")
