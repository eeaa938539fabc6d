"""Choose λ, and optionally γ, or else the size, by the error on held-out rows."""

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
from plmodels.selection import fitting, workers
from plmodels.selection.fitting import Fitter
from plmodels.selection.grid import DEFAULT_COUNT, lambda_grid
from plmodels.selection.ranking import screened
from plmodels.selection.result import RULES, Trial, Tuning, pick
from plmodels.selection.scoring import SCORES, Errors, HeldOut, errors_on, measure_name, pooled
from plmodels.selection.splits import Folds, Rows, Split, make_splits
from plmodels.solution import Solution, relative_gap

DEFAULT_FOLDS = 5
DEFAULT_EFFORT = 80.0
# A grid is cut into stretches until there are this many tasks, whatever the number of workers.
_FEWEST_TASKS = 4


class _Stretch(NamedTuple):
    """Neighbouring values of λ at one γ: the unit of work that shares warm starts."""

    gamma: float
    values: list[float]

    def fit(self, fitter: Fitter, problem: Problem, work: float) -> list[Solution]:
        return fitter.path(problem.replace(gamma=self.gamma), self.values, work)


class _Sizes(NamedTuple):
    """Every size to try. One search serves them all, so they are never cut into stretches."""

    values: list[int]

    def fit(self, fitter: Fitter, problem: Problem, work: float) -> list[Solution]:
        return fitter.subsets(problem, self.values, work)


_Candidates = _Stretch | _Sizes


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
    score: str

    def prepared(self, problem: Problem) -> tuple[Problem, Rows]:
        """The problem to fit, and where its columns stand in the one given."""
        if self.merge_rows:
            problem = fitting.merge_rows(problem)
        if self.screen is None:
            return problem, np.arange(problem.X.shape[1])
        columns = screened(problem, self.screen, self.criterion)
        return problem.subset(columns=columns), columns

    def scored(self, solutions: Iterable[Solution], columns: Rows, held_out: HeldOut) -> list[_Scored]:
        held_out = held_out._replace(X=held_out.X[:, columns])
        return [
            _Scored(errors_on(fit, held_out, self.score), columns[fit.support], fit.proved)
            for fit in solutions
        ]

    def fold(self, problem: Problem, split: Split, part: _Candidates, work: float) -> list[_Scored]:
        training, columns = self.prepared(problem.subset(split.train))
        solutions = part.fit(self.fitter, training, work)
        return self.scored(solutions, columns, HeldOut.rows_of(problem, split.test))


def _values(setting: str, given: Iterable[float], **limits: float) -> list[float]:
    values = {checks.number(setting, value, **limits) for value in np.ravel(np.array(given, dtype=object))}
    if not values:
        raise InputError(f"Give at least one value of {setting}.")
    return sorted(values)


def _stretches(
    problem: Problem,
    lambdas: int | Sequence[float],
    gammas: Sequence[float] | None,
    fitter: Fitter,
    paths: int,
) -> list[_Stretch]:
    if gammas is not None and not hasattr(problem.penalty_function, "gamma"):
        raise InputError(f"Only the l0l1 penalty has a gamma to tune; this problem has {problem.penalty}.")
    shares = [problem.gamma] if gammas is None else _values("gamma", gammas, least=0, most=1)
    pieces = -(-_FEWEST_TASKS // (paths * len(shares)))
    stretches = []
    for gamma in shares:
        if isinstance(lambdas, int | np.integer):
            grid = lambda_grid(problem.replace(gamma=gamma), lambdas, None, **vars(fitter))
        else:
            grid = np.array(_values("lambda", lambdas, least=0)[::-1])
        stretches += [_Stretch(gamma, part.tolist()) for part in np.array_split(grid, pieces) if len(part)]
    return stretches


def _sizes(problem: Problem, sizes: Sequence[int], fitter: Fitter) -> _Sizes:
    if not (possible := fitter.possible_sizes(problem, sizes)):
        raise InputError("The data and the rules admit no model of any of these sizes.", "sizes")
    return _Sizes(possible)


def _run(
    tasks: list[list[Callable[[], list[Any]]]],
    fits: int,
    jobs: int | None,
    scheduler: str | None,
    progress: workers.Reporter | None,
) -> list[list[Any]]:
    """Run groups of tasks all together, and return each group's results joined in order."""
    flat = [(group, task) for group, members in enumerate(tasks) for task in members]
    results, done = {}, 0
    for number, result in workers.run([task for _, task in flat], jobs, scheduler):
        results[number] = result
        done += len(result)
        if progress is not None:
            progress(done, fits)
    joined: list[list[Any]] = [[] for _ in tasks]
    for number, (group, _) in enumerate(flat):
        joined[group] += results[number]
    return joined


def _trial(fit: Solution, folds: Sequence[_Scored], penalised: bool) -> Trial:
    problem, errors = fit.problem, pooled([fold.errors for fold in folds])
    return Trial(
        lam=problem.lam or 0.0,
        gamma=getattr(problem.penalty_function, "gamma", None) if penalised else None,
        score=errors.mean,
        standard_error=errors.standard_error,
        mean_size=sum(len(fold.selected) for fold in folds) / len(folds),
        proved=sum(fold.proved for fold in folds),
    )


def _final_fit(on_path: Solution, fitter: Fitter, work: float, threads: int) -> Solution:
    """Solve the chosen problem as `solve` would, unless the path knew a better solution."""
    alone = fitter.solve(on_path.problem, work, threads)
    path_is_better = relative_gap(alone.objective, on_path.objective) > DEFAULT_GAP
    return on_path if not alone.proved and (path_is_better or on_path.proved) else alone


def tune(
    problem: Problem,
    lambdas: int | Sequence[float] = DEFAULT_COUNT,
    gammas: Sequence[float] | None = None,
    *,
    sizes: Sequence[int] | None = None,
    folds: Folds = DEFAULT_FOLDS,
    tuning_set: tuple[Any, ...] | None = None,
    rule: str = "min",
    score: str = "error",
    standardize: bool = True,
    screen: int | None = None,
    criterion: str = "auto",
    merge_rows: bool = False,
    effort: float = DEFAULT_EFFORT,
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
    """Score a grid by cross-validation, or on `tuning_set` = (X, y), and fit the best choice on all rows.

    `lambdas` is the size of a grid to derive, or the values. With `sizes` the grid is instead the best subset
    of each size. `effort` is the work allowed, in about seconds of one core: half is spread over the grid,
    and half goes to proving the chosen model. `progress` hears of (fits done, fits in all). docs/tuning.md
    describes the rest.
    """
    started = time.monotonic()
    rule, score = choose("rule", rule, RULES), choose("score", score, SCORES)
    effort = checks.number("effort", effort, above=0)
    if problem.budget is not None:
        chosen = "lambda" if sizes is None else "the size"
        raise InputError(f"Tuning chooses {chosen}, and a budget takes its place. Leave the budget out.")
    if sizes is not None and (gammas is not None or not np.array_equal(lambdas, DEFAULT_COUNT)):
        raise InputError("Sizes take the place of the penalty, so they go with neither lambdas nor gammas.")
    if problem.standardize != standardize:
        problem = problem.replace(standardize=standardize)
    held_out = None if tuning_set is None else HeldOut.checked(problem, *tuning_set)
    splits = make_splits(problem, folds, seed) if held_out is None else []
    fitter = Fitter(solver, method, model, template)
    learner = _Learner(fitter, screen, criterion, merge_rows, score)
    if fitter.custom and (screen is not None or merge_rows):
        raise InputError(
            "A model may name any feature or row, so it goes with neither screen nor merge_rows."
        )
    whole, columns = learner.prepared(problem)

    by_size = None if sizes is None else _sizes(whole, sizes, fitter)
    parts: Sequence[_Candidates] = (
        [by_size] if by_size else _stretches(whole, lambdas, gammas, fitter, len(splits) + 1)
    )
    fits = (len(splits) + 1) * sum(len(part.values) for part in parts)
    work = effort / 2 / fits
    if not workers.is_serial(jobs, scheduler):  # compile here once, not in every worker
        first: Any = parts[0]
        first._replace(values=first.values[:1]).fit(fitter, whole, work)
    tasks: list[list[Any]] = [[partial(part.fit, fitter, whole, work) for part in parts]]
    tasks += [[partial(learner.fold, problem, split, part, work) for part in parts] for split in splits]
    path, *by_fold = _run(tasks, fits + 1, jobs, scheduler, progress)
    if held_out is not None:
        by_fold = [learner.scored(path, columns, held_out)]

    trials = [_trial(fit, scores, sizes is None) for fit, *scores in zip(path, *by_fold, strict=True)]
    best = pick(trials, rule)
    path[best] = _final_fit(path[best], fitter, effort / 2, threads)
    if progress is not None:
        progress(fits + 1, fits + 1)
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
        sizes=by_size.values if by_size else None,
    )
