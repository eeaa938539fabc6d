"""The best subsets of each size, or the best by a criterion."""

import dataclasses
from collections.abc import Callable, Iterable

from plmodels import checks
from plmodels.best_subsets.search import Search
from plmodels.best_subsets.standings import Standings
from plmodels.control import Control
from plmodels.criteria import CRITERIA, Criterion
from plmodels.errors import InputError, choose
from plmodels.problem import Problem
from plmodels.routes import Route
from plmodels.solution import Solution

MOST_PLACES = 10_000


def _unpenalised(problem: Problem) -> Problem:
    """Sizes take the place of λ and the penalty."""
    if problem.budget is not None:
        raise InputError("Sizes take the place of the penalty, so leave the budget out.", "budget")
    return problem.replace(lam=0.0, penalty="l0", epsilon=0.0, adaptive=False)


def _sizes(problem: Problem, given: Iterable[int] | int | None, least: int) -> list[int]:
    cap, n = problem.max_features, len(problem.sample.y)
    if given is None:
        # With as many features as rows, the larger models fit any response.
        most = problem.group_count if problem.X.shape[1] < n - 1 else min(problem.group_count, max(n // 2, 1))
        most = most if cap is None else min(cap, problem.group_count)
        return list(range(min(least, most), most + 1))
    sizes = {checks.count("sizes", size) or 0 for size in (given if isinstance(given, Iterable) else [given])}
    if not sizes:
        raise InputError("Give at least one size.")
    if cap is not None and max(sizes) > cap:
        raise InputError(f"max_features is {cap}, so no model has a size of {max(sizes)}.", "max_features")
    return sorted(sizes)


def find(
    problem: Problem,
    route_for: Callable[[Problem], Route],
    sizes: Iterable[int] | int | None,
    best: int,
    criterion: str | None,
    control: Control,
    progress: Callable[[int, int], None] | None,
) -> list[Solution]:
    places = int(checks.number("best", checks.count("best", best), least=1, most=MOST_PLACES))
    plain = _unpenalised(problem)
    route = route_for(plain)
    judge = None if criterion is None else Criterion(choose("criterion", criterion, CRITERIA), plain)
    if judge and route.floor < 0:
        raise InputError(f"A model that changes the objective has no {judge.name.upper()}.")
    standings = Standings(_sizes(plain, sizes, int(not judge)), places, judge, plain)
    contest = Search(route, route.stated(plain), standings, control, progress)
    contest.run()
    notes = route.notes + ("Sizes take the place of the penalty, so lambda plays no part.",) * bool(
        problem.lam
    )
    solutions = contest.solutions(every_size=sizes is not None)
    return [dataclasses.replace(each, notes=each.notes + notes) for each in solutions] if notes else solutions
