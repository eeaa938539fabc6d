"""A grid of λ from the data: from the smallest λ that selects nothing to where the fit saturates."""

import math
from decimal import ROUND_CEILING

import numpy as np

from plmodels import checks, shape
from plmodels.aliases import FilePath, Floats
from plmodels.errors import InputError
from plmodels.losses.base import Kind, Smooth
from plmodels.mip import Models
from plmodels.problem import Problem
from plmodels.sample import moments
from plmodels.selection.fitting import Fitter
from plmodels.selection.units import PRINTED_DIGITS, lambda_unit, rounded
from plmodels.solution import Solution

DEFAULT_COUNT = 40
MOST_LAMBDAS = 10_000

_PROBE_WORK = 0.25
_DEAR = 1e3  # a λ, over its unit
_BRACKET_STEP, _BRACKET_STEPS = 4.0, 60
_FEWEST_DECADES, _MOST_DECADES, _L2_DECADES = 2, 20, 7
_DIGITS = 3  # of a level, so that it does not carry the rounding noise of a fit
_JUST_ABOVE = 1 + 1e-5
_EXACT, _SEPARATED = 1e-9, 1e-3  # losses, over a constant's


class _Levels:
    """Fits by level, which is λ over its unit. Levels are what is rounded, for they are free of units."""

    def __init__(self, problem: Problem, fitter: Fitter) -> None:
        if problem.budget is not None:
            raise InputError(
                "A budget takes the place of lambda, so there is no lambda to vary. Leave it out."
            )
        self.problem, self.fitter, self.unit = problem, fitter, lambda_unit(problem)
        self._prepared = problem

    def lam(self, level: float, digits: int = _DIGITS) -> float:
        return rounded(rounded(level, digits) * self.unit, digits + PRINTED_DIGITS - _DIGITS)

    def of(self, solution: Solution) -> float:
        return rounded(_lam(solution) / self.unit, _DIGITS)

    def fit(self, level: float) -> Solution:
        solution = self.fitter.solve(self._prepared.replace(lam=self.lam(level)), _PROBE_WORK)
        self._prepared = solution.problem  # with any adaptive factors, so that they are found once
        return solution


def removable(problem: Problem) -> np.ndarray:
    """The features that a large enough λ removes."""
    forced = problem.members(np.clip(0.0, problem.lower, problem.upper))
    return (problem.penalty_factor > 0) & ~forced


def _size(solution: Solution) -> int:
    return int((solution.support & removable(solution.problem)).sum())


def _lam(solution: Solution) -> float:
    return solution.problem.lam or 0.0


def _parts(solution: Solution) -> tuple[float, float]:
    """(the objective at λ = 0, the penalty that λ multiplies)."""
    rest, _, penalty = solution.problem.replace(lam=0.0).evaluate(
        solution.coef, solution.intercept, solution.own
    )
    return rest, penalty


def _crossing(sparse: Solution, empty: Solution) -> float:
    """The λ at which two solutions have the same objective; where λ is inside the penalty, a midpoint."""
    if not sparse.problem.penalty_function.holds_lambda:
        (sparse_rest, sparse_penalty), (empty_rest, empty_penalty) = _parts(sparse), _parts(empty)
        if sparse_penalty > empty_penalty:
            return (empty_rest - sparse_rest) / (sparse_penalty - empty_penalty)
    return math.sqrt(_lam(sparse) * _lam(empty))


def _spreads(problem: Problem) -> Floats:
    """How much each column, as the penalty sees it, can move the scores. A constant one gives 0."""
    sample = problem.sample
    mean, deviation = moments(sample.X, sample.share)
    return (deviation if problem.intercept else np.hypot(mean, deviation)) / sample.scale


def _l2_top(problem: Problem) -> float:
    """L2 never selects nothing: this is a level at which the scores vary by a few percent of the response."""
    penalised = problem.penalty_factor > 0
    total = float((_spreads(problem)[penalised] ** 2 / problem.penalty_factor[penalised]).sum()) or 1.0
    return rounded(10 * total, _DIGITS)


def _slopes_when_empty(problem: Problem) -> Floats | None:
    """The slope of the mean loss in each row's scores at the best constant, where that has a closed form."""
    sample, loss = problem.sample, problem.loss_function
    if loss.kind is Kind.KINKED:
        return None
    if problem.multiclass:
        own = sample.y == np.arange(problem.scores)[:, None]
        chances = (own @ sample.share)[:, None] if problem.intercept else 1 / problem.scores
        return sample.share * (chances - own)
    errors = problem.constant_score - problem.targets
    slopes = sample.share * (loss.terms(sample.y, errors)[1] if isinstance(loss, Smooth) else 2 * errors)
    is_best = not problem.intercept or abs(slopes.sum()) <= 1e-9 * np.abs(slopes).sum()
    return slopes if is_best else None


def _lasso_threshold(problem: Problem) -> float:
    """The λ at which the first feature enters a plain lasso, with no fit; 0 for any other problem."""
    plain = problem.convex and not (problem.bounded or problem.adaptive) and problem.penalty_factor.all()
    lasso = problem.penalty == "l1" or (problem.penalty_function.l1_share == 1 and not problem.multiclass)
    if not (plain and lasso) or (slopes := _slopes_when_empty(problem)) is None:
        return 0.0
    X, centred = problem.sample.X, problem.intercept and not problem.sparse  # an offset would cost digits
    gradient = slopes @ (X - X[0] if centred else X)
    # Over the classes the coefficients sum to zero, so the cheapest move raises one and lowers another.
    steepest = np.ptp(gradient, axis=0) / 2 if problem.multiclass else np.abs(gradient)
    return float((steepest / (problem.sample.scale * problem.penalty_factor)).max())


def _fewest(levels: _Levels) -> int:
    """How many features a user's model or rules keep however dear they are."""
    problem = levels.problem
    if not (levels.fitter.custom or (problem.ruled and not problem.penalty_factor.all())):
        return 0
    return _size(levels.fit(_DEAR))


def _bracket(levels: _Levels, fewest: int) -> tuple[Solution | None, Solution]:
    """A fit with more than the fewest features (None if no λ gives one), and one at a larger λ without."""
    first = last = levels.fit(1.0)
    rising = _size(last) > fewest
    for _ in range(_BRACKET_STEPS if rising else _BRACKET_STEPS // 3):
        previous, last = last, levels.fit(levels.of(last) * _BRACKET_STEP ** (1 if rising else -1))
        if (_size(last) > fewest) != rising:
            return (previous, last) if rising else (last, previous)
    if rising:
        raise InputError("No lambda removes every feature under this penalty. Give the values of lambda.")
    return None, first


def _top(levels: _Levels) -> float:
    """The level of `largest_lambda`.

    This is Dinkelbach's iteration: a fit that selects something stays better than the empty one up to the
    λ where their objectives cross, so the next fit is made just above it.
    """

    def above(lam: float) -> float:
        return rounded(lam / levels.unit * _JUST_ABOVE, _DIGITS, ROUND_CEILING)

    if levels.problem.penalty_function.square:
        return _l2_top(levels.problem)
    if not levels.fitter.custom and (threshold := _lasso_threshold(levels.problem)):
        return above(threshold)
    fewest = _fewest(levels)
    sparse, empty = _bracket(levels, fewest)
    while sparse is not None:
        level = above(max(_crossing(sparse, empty), _lam(sparse)))
        if level >= levels.of(empty):
            break
        fit = levels.fit(level)
        sparse, empty = (fit, empty) if _size(fit) > fewest else (sparse, fit)
    return levels.of(empty)


def largest_lambda(
    problem: Problem,
    solver: str = "auto",
    method: str = "exact",
    model: Models = None,
    template: FilePath | None = None,
) -> float:
    """The smallest λ, to within 1%, at which no penalised feature is selected that could be done without."""
    levels = _Levels(problem, Fitter(solver, method, model, template))
    return levels.lam(_top(levels))


def _dearest_entry(solution: Solution) -> float:
    """The most that a feature which is out would pay for a coefficient of the size that noise gives."""
    problem, spreads = solution.problem, _spreads(solution.problem)
    out, given = ~solution.support & (spreads > 0), problem.settings()
    left = solution.loss / problem.loss_scale if problem.in_response_units else 1.0
    error = problem.response_scale * left ** (1 / problem.loss_function.degree)
    sizes = error / math.sqrt(len(problem.sample.y)) / spreads[out]
    # An adaptive factor makes a feature dear for being weak, which is no reason to go on.
    prices = 1.0 if given["adaptive"] else problem.penalty_function.values(sizes)
    return shape.price(problem) * float((given["penalty_factor"][out] * prices).max(initial=0.0))


def _saturated(solution: Solution) -> bool:
    """Whether a smaller λ could only fit noise."""
    problem, size = solution.problem, int(solution.support.sum())
    n, p = problem.sample.X.shape
    endless = problem.classes is not None and problem.loss_function.kind is Kind.SMOOTH
    if solution.loss <= (_SEPARATED if endless else _EXACT) * problem.loss_scale or n / 2 <= size < p:
        return True
    # A feature that is pure noise lowers the loss by about loss / n. Those that are in may be cheap only
    # through their units or their factors, so those that are out must be within reach too.
    noise = solution.loss / n
    return solution.objective - _parts(solution)[0] <= size * noise / 4 and _dearest_entry(solution) <= noise


def _decades(levels: _Levels, top: float) -> int:
    if levels.problem.penalty_function.square:
        return _L2_DECADES
    for decades in range(_FEWEST_DECADES, _MOST_DECADES):
        if _saturated(levels.fit(top / 10**decades)):
            return decades
    return _MOST_DECADES


def lambda_grid(
    problem: Problem,
    count: int = DEFAULT_COUNT,
    ratio: float | None = None,
    solver: str = "auto",
    method: str = "exact",
    model: Models = None,
    template: FilePath | None = None,
) -> Floats:
    """`count` falling values of λ, evenly spaced in the logarithm, from `largest_lambda` to `ratio` times it.

    Without a `ratio`, the grid ends at the first power of ten below which the fit could only gain noise.
    """
    checks.number("The number of lambdas", checks.count("count", count), least=1, most=MOST_LAMBDAS)
    if ratio is not None:
        checks.number("ratio", ratio, above=0, below=1)
    levels = _Levels(problem, Fitter(solver, method, model, template))
    top = _top(levels)
    ratio = ratio or 10.0 ** -_decades(levels, top)
    digits = max(_DIGITS, math.ceil(2 - math.log10(-math.log(ratio) / count)))  # to keep neighbours apart
    return np.array([levels.lam(level, digits) for level in np.geomspace(top, top * ratio, int(count))])
