"""Choose a model by the error on held-out rows: over the recipe's candidates, over λ and γ, or over sizes."""

import dataclasses
import math
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from plmodels import checks
from plmodels.aliases import FilePath
from plmodels.control import DEFAULT_GAP
from plmodels.errors import InputError, choose
from plmodels.mip import Models
from plmodels.problem import Problem
from plmodels.selection import fitting, recipe, workers
from plmodels.selection.candidates import Fits, Lassos, Part, Sizes, Stretch, fits_of
from plmodels.selection.fitting import Fitter
from plmodels.selection.grid import DEFAULT_COUNT, lambda_grid
from plmodels.selection.groups import GroupedFolds
from plmodels.selection.ranking import screened
from plmodels.selection.result import RULES, Trial, Tuning, pick
from plmodels.selection.scoring import (
    SCORES,
    Errors,
    HeldOut,
    Score,
    chosen_score,
    errors_of,
    measure_name,
    pooled,
)
from plmodels.selection.splits import Folds, Rows, Split, make_splits
from plmodels.selection.units import restated, unit_free
from plmodels.solution import Solution, at_chosen_lambda, relative_gap

DEFAULT_FOLDS = 5
DEFAULT_EFFORT = 80.0
PROOFS = ("chosen", "all")
# By default the recipe's final proof gets this work, and these seconds unless all the rest took longer.
_PROOF_WORK, _PROOF_SECONDS = 1.5, 5.0
_FOLDS_SHARE = 0.7  # of a time limit: no more folds are begun after this
_LEAST_SECONDS = 0.05
# A grid is cut into stretches until there are this many tasks, whatever the number of workers.
_FEWEST_TASKS = 4


class _Scored(NamedTuple):
    errors: Errors
    selected: Rows
    proved: bool


@dataclass(frozen=True)
class _Learner:
    """Everything that is learned from rows, so that each fold can do it with its own."""

    fitter: Fitter
    screen: int | None
    criterion: str
    merge_rows: bool
    score: Score

    def prepared(self, problem: Problem) -> tuple[Problem, Rows]:
        """The problem to fit, and where its columns stand in the one given."""
        if self.merge_rows:
            problem = fitting.merge_rows(problem)
        if self.screen is None:
            return problem, np.arange(problem.X.shape[1])
        columns = screened(problem, self.screen, self.criterion)
        return problem.subset(columns=columns), columns

    def whole(self, problem: Problem, part: Part, work: float) -> list[Solution]:
        return part.solutions(self.fitter, self.prepared(problem.replace(**part.settings))[0], work)

    def scored(self, training: Problem, fits: Fits, columns: Rows, held_out: HeldOut) -> list[_Scored]:
        held_out = held_out._replace(X=held_out.X[:, columns])
        errors = errors_of(training, fits.scores(held_out.X), held_out, self.score)
        return list(
            map(_Scored, errors, (columns[support] for support in fits.support), fits.proved, strict=True)
        )

    def fold(self, problem: Problem, split: Split, part: Part, work: float) -> list[_Scored]:
        training, columns = self.prepared(problem.subset(split.train).replace(**part.settings))
        held_out = HeldOut.rows_of(problem, split.test, training)
        return self.scored(training, fits_of(part, self.fitter, training, work), columns, held_out)


def _values(setting: str, given: Iterable[float], **limits: float) -> list[float]:
    values = {checks.number(setting, value, **limits) for value in np.ravel(np.array(given, dtype=object))}
    if not values:
        raise InputError(f"Give at least one value of {setting}.")
    return sorted(values)


def _stretches(
    problem: Problem,
    learner: _Learner,
    lambdas: int | Sequence[float],
    gammas: Sequence[float] | None,
    paths: int,
) -> list[Part]:
    tunable = hasattr(problem.penalty_function, "gamma")
    if gammas is not None and not tunable:
        raise InputError(f"Only the l0l1 penalty has a gamma to tune; this problem has {problem.penalty}.")
    shares = [problem.gamma] if gammas is None else _values("gamma", gammas, least=0, most=1)
    pieces = -(-_FEWEST_TASKS // (paths * len(shares)))
    stretches: list[Part] = []
    for gamma in shares:
        given, settings = problem.replace(gamma=gamma), {"gamma": gamma}
        if isinstance(lambdas, int | np.integer):
            settings |= restated(given, unit_free(given))
            whole = learner.prepared(problem.replace(**settings))[0]
            grid = lambda_grid(whole, lambdas, None, **learner.fitter.route)
        else:
            grid = np.array(_values("lambda", lambdas, least=0)[::-1])
        parts = (part.tolist() for part in np.array_split(grid, pieces) if len(part))
        stretches += [Stretch(part, settings, gamma if tunable else None) for part in parts]
    return stretches


def _sizes(problem: Problem, sizes: Sequence[int], fitter: Fitter) -> Sizes:
    if not (possible := fitter.possible_sizes(problem, sizes)):
        raise InputError("The data and the rules admit no model of any of these sizes.", "sizes")
    return Sizes(possible, {})


def _report(progress: workers.Reporter | None, total: int, done: int) -> None:
    if progress is not None:
        progress(done, total)


def _run(
    groups: list[list[Callable[[], list[Any]]]],
    report: Callable[[int], None],
    deadline: float,
    jobs: int | None,
    scheduler: str | None,
) -> list[list[Any]]:
    """Each group's results, joined in order. Past the deadline, only the first groups that are complete."""
    width, results, done = len(groups[0]), {}, 0
    complete, tasks = 0, [task for group in groups for task in group]
    for number, result in workers.run(tasks, jobs, scheduler):
        results[number] = result
        report(done := done + len(result))
        while all(complete * width + place in results for place in range(width)):
            complete += 1
        if complete > 1 and time.monotonic() > deadline:
            break
    return [[each for k in range(width) for each in results[group * width + k]] for group in range(complete)]


def _trial(fit: Solution, owner: tuple[Part, Any], folds: Sequence[_Scored]) -> Trial:
    problem, errors = fit.problem, pooled([fold.errors for fold in folds])
    part, value = owner
    share = value[1] if isinstance(part, Lassos) else None
    return Trial(
        lam=problem.lam or 0.0,
        gamma=part.gamma,
        score=errors.mean,
        standard_error=errors.standard_error,
        mean_size=sum(len(fold.selected) for fold in folds) / len(folds),
        proved=sum(fold.proved for fold in folds),
        max_features=None if isinstance(part, Stretch) or share == 1 else problem.max_features,
        ridge=problem.ridge,
        share=share,
    )


def _final_fit(on_path: Solution, fitter: Fitter, work: float, threads: int) -> Solution:
    """Solve the chosen problem as `solve` would, unless the path knew a better solution."""
    alone = fitter.solve(on_path.problem, work, threads)
    if alone.proved or not (on_path.proved or relative_gap(alone.objective, on_path.objective) > DEFAULT_GAP):
        return alone
    if on_path.proved or on_path.bound > alone.bound:
        return on_path
    bound = min(alone.bound, on_path.objective)
    figures: dict[str, Any] = {
        "bound": bound,
        "gap": relative_gap(on_path.objective, bound),
        "seconds": alone.seconds,
    }
    return dataclasses.replace(on_path, status=alone.status, **figures)


def tune(
    problem: Problem,
    lambdas: int | Sequence[float] | None = None,
    gammas: Sequence[float] | None = None,
    *,
    sizes: Sequence[int] | None = None,
    folds: Folds = DEFAULT_FOLDS,
    tuning_set: tuple[Any, ...] | None = None,
    rule: str = "auto",
    score: Score = "auto",
    standardize: bool = True,
    screen: int | None = None,
    criterion: str = "auto",
    merge_rows: bool = False,
    prove: str = "chosen",
    effort: float | None = None,
    usual_effort: float = DEFAULT_EFFORT,
    time_limit: float | None = None,
    solver: str = "auto",
    method: str = "exact",
    model: Models = None,
    template: FilePath | None = None,
    seed: int = 0,
    jobs: int | None = 1,
    scheduler: str | None = None,
    threads: int = 1,
    progress: workers.Reporter | None = None,
) -> Tuning:
    """Score candidates by cross-validation, or on `tuning_set` = (X, y), and fit the best choice on all rows.

    If nothing is said of the penalty, they are the recipe's. Otherwise `lambdas` is the size of a grid to
    derive, or the values; or with `sizes` they are the best subsets. `effort` is the work that searches may
    spend, in about seconds of one core: half over the folds, and half on proving the chosen model. Without
    it the recipe spends little, and all else `usual_effort`. `progress` hears of (fits done, fits in all).
    docs/tuning.md describes the rest.
    """
    started, limit = time.monotonic(), math.inf
    problem, rule = problem.preferring_logistic(), choose("rule", rule, RULES)
    score = chosen_score(problem, score)
    work = usual_effort if effort is None else checks.number("effort", effort, above=0)
    if time_limit is not None:
        limit = checks.number("time_limit", time_limit, "The time limit", above=0)
    if problem.budget is not None:
        chosen = "lambda" if sizes is None else "the size"
        raise InputError(f"Tuning chooses {chosen}, and a budget takes its place. Leave the budget out.")
    if sizes is not None and (gammas is not None or lambdas is not None):
        raise InputError("Sizes take the place of the penalty, so they go with neither lambdas nor gammas.")
    if problem.standardize != standardize:
        problem = problem.replace(standardize=standardize)
    held_out = None if tuning_set is None else HeldOut.checked(problem, *tuning_set)
    splits = make_splits(problem, folds, seed) if held_out is None else []
    if rule == "1se" and score not in SCORES and len(splits) < 2:
        raise InputError(
            f"On one held-out set, {measure_name(problem, score)} has no standard error, "
            "so the one-standard-error rule needs folds.",
            "rule",
        )
    fitter = Fitter(solver, method, model, template)
    learner = _Learner(fitter, screen, criterion, merge_rows, score)
    if fitter.custom and (screen is not None or merge_rows):
        raise InputError(
            "A model may name any feature or row, so it goes with neither screen nor merge_rows."
        )
    if progress is not None:
        progress(0, 1)

    whole, columns = learner.prepared(problem)
    unsaid = (
        choose("prove", prove, PROOFS) == "chosen" and lambdas is None and gammas is None and sizes is None
    )
    if by_recipe := unsaid and recipe.applies(problem, fitter):
        if whole.sparse:  # a search would need it dense, and convex fits are proved all the same
            learner = dataclasses.replace(learner, fitter=(fitter := Fitter(solver, "local")))
        parts = recipe.parts(whole, fitter)
    elif sizes is None:
        parts = _stretches(
            problem, learner, DEFAULT_COUNT if lambdas is None else lambdas, gammas, len(splits) + 1
        )
    else:
        parts = [_sizes(whole, sizes, fitter)]
    owners = [(part, value) for part in parts for value in part.values]
    fits = (len(splits) + 1) * len(owners)
    each = recipe.FOLD_WORK if by_recipe and effort is None else min(work, limit) / 2 / fits
    if time_limit is not None:
        # All rows and the first fold, which no answer can do without, take half of it at most.
        hurried = dataclasses.replace(fitter, seconds=limit / 4 / len(owners))
        learner = dataclasses.replace(learner, fitter=hurried)
    if not workers.is_serial(jobs, scheduler):  # compile here once, not in every worker
        last: Any = parts[-1]
        learner.whole(problem, last._replace(values=last.values[:1]), each)
    tasks: list[list[Any]] = [[partial(learner.whole, problem, part, each) for part in parts]]
    tasks += [[partial(learner.fold, problem, split, part, each) for part in parts] for split in splits]
    report = partial(_report, progress, fits + 1)
    path, *by_fold = _run(tasks, report, started + _FOLDS_SHARE * limit, jobs, scheduler)
    if held_out is not None:
        by_fold = [learner.scored(whole, Fits.of(path), columns, held_out)]

    trials = [_trial(fit, owner, scores) for fit, owner, *scores in zip(path, owners, *by_fold, strict=True)]
    rule = ("close" if by_recipe else "min") if rule == "auto" else rule
    judged = trials
    if by_recipe and rule == "close":
        extra = recipe.handicaps(
            trials, [[each.errors for each in scores] for scores in zip(*by_fold, strict=True)]
        )
        judged = [trial._replace(score=trial.score + more) for trial, more in zip(trials, extra, strict=True)]
    best, spent = pick(judged, rule), time.monotonic() - started
    seconds, work = max(limit - spent, _LEAST_SECONDS), work / 2
    if by_recipe and effort is None:
        seconds, work = min(seconds, max(spent, _PROOF_SECONDS)), _PROOF_WORK
    path[best] = _final_fit(path[best], dataclasses.replace(fitter, seconds=seconds), work, threads)
    if lambdas is None or isinstance(lambdas, int | np.integer):
        path = list(map(at_chosen_lambda, path))
    if len(by_fold) < len(splits):
        note = f"The time limit left room for only {len(by_fold)} of the {len(splits)} folds."
        path[best] = dataclasses.replace(path[best], notes=(*path[best].notes, note))
    if fitter.method != method and not path[best].proved:
        note = "The table was kept sparse, so no proof was sought. Solving this problem by itself seeks one."
        path[best] = dataclasses.replace(path[best], notes=(*path[best].notes, note))
    report(fits + 1)
    chosen_by_folds = np.concatenate([fold[best].selected for fold in by_fold])
    return Tuning(
        problem=problem,
        solution=path[best],
        columns=columns,
        trials=trials,
        path=path,
        best=best,
        frequency=np.bincount(chosen_by_folds, minlength=problem.X.shape[1]) / len(by_fold),
        folds=len(by_fold),
        measure=measure_name(problem, score),
        rule=rule,
        seconds=time.monotonic() - started,
        score=score,
        recipe=by_recipe,
        groups=folds.numbered(problem) if isinstance(folds, GroupedFolds) else None,
    )
