"""A grid of λ from the data: from the smallest λ that selects nothing to where the fit saturates."""

import math
from decimal import ROUND_CEILING, ROUND_HALF_EVEN, Context

import numpy as np

from plmodels import checks
from plmodels.aliases import FilePath, Floats
from plmodels.errors import InputError
from plmodels.mip import Models
from plmodels.problem import Problem
from plmodels.sample import moments
from plmodels.selection.fitting import Fitter
from plmodels.solution import Solution

DEFAULT_COUNT = 40
MOST_LAMBDAS = 10_000

_PROBE_WORK = 0.25
_DEAR = 1e3  # a λ, over the loss of a constant
_BRACKET_STEP, _BRACKET_STEPS = 4.0, 60
_FEWEST_DECADES, _MOST_DECADES, _L2_DECADES = 2, 12, 7


def _rounded(value: float, digits: int = 3, rounding: str = ROUND_HALF_EVEN) -> float:
    """Short values can be retyped exactly, and do not carry the rounding noise of a fit."""
    return float(Context(digits, rounding).create_decimal(value))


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


def _l2_top(problem: Problem) -> float:
    """L2 never selects nothing: this is a λ at which the scores vary by a few percent of the response."""
    sample = problem.sample
    mean, deviation = moments(sample.X, sample.share)
    spread = (deviation**2 + (0.0 if problem.intercept else mean**2)) / sample.scale**2
    penalised = problem.penalty_factor > 0
    total = float((spread[penalised] / problem.penalty_factor[penalised]).sum()) or 1.0
    return _rounded(10 * total / problem.response_scale ** (2 - problem.loss_function.degree))


def _fewest(problem: Problem, fitter: Fitter) -> int:
    """How many features a user's model or rules keep however dear they are."""
    if not (fitter.custom or (problem.ruled and not problem.penalty_factor.all())):
        return 0
    return _size(fitter.solve(problem.replace(lam=_rounded(_DEAR * problem.loss_scale)), _PROBE_WORK))


def _bracket(problem: Problem, fitter: Fitter, fewest: int) -> tuple[Solution | None, Solution]:
    """A fit with more than the fewest features (None if no λ gives one), and one at a larger λ without."""
    last = fitter.solve(problem.replace(lam=_rounded(problem.loss_scale)), _PROBE_WORK)
    rising = _size(last) > fewest
    first = last
    for _ in range(_BRACKET_STEPS if rising else _BRACKET_STEPS // 3):
        lam = _rounded(_lam(last) * _BRACKET_STEP ** (1 if rising else -1))
        previous, last = last, fitter.solve(last.problem.replace(lam=lam), _PROBE_WORK)
        if (_size(last) > fewest) != rising:
            return (previous, last) if rising else (last, previous)
    if rising:
        raise InputError("No lambda removes every feature under this penalty. Give the values of lambda.")
    return None, first


def largest_lambda(
    problem: Problem,
    solver: str = "auto",
    method: str = "exact",
    model: Models = None,
    template: FilePath | None = None,
) -> float:
    """The smallest λ, to three digits, at which no penalised feature is selected that could be done without.

    This is Dinkelbach's iteration: a fit that selects something stays better than the empty one up to the
    λ where their objectives cross, so the next fit is made just above it.
    """
    if problem.budget is not None:
        raise InputError("A budget takes the place of lambda, so there is no lambda to vary. Leave it out.")
    if problem.penalty_function.square:
        return _l2_top(problem)
    fitter = Fitter(solver, method, model, template)
    fewest = _fewest(problem, fitter)
    sparse, empty = _bracket(problem, fitter, fewest)
    while sparse is not None:
        lam = _rounded(max(_crossing(sparse, empty), _lam(sparse)) * (1 + 1e-5), rounding=ROUND_CEILING)
        if lam >= _lam(empty):
            break
        fit = fitter.solve(empty.problem.replace(lam=lam), _PROBE_WORK)
        sparse, empty = (fit, empty) if _size(fit) > fewest else (sparse, fit)
    return _lam(empty)


def _saturated(solution: Solution) -> bool:
    """Whether a smaller λ could only fit noise."""
    problem, size = solution.problem, int(solution.support.sum())
    n, p = problem.sample.X.shape
    if solution.loss <= 1e-9 * problem.loss_scale or n / 2 <= size < p:
        return True
    # A feature that is pure noise lowers the loss by about loss / n.
    return solution.objective - _parts(solution)[0] <= size * solution.loss / (4 * n)


def _decades(problem: Problem, top: float, fitter: Fitter) -> int:
    if problem.penalty_function.square:
        return _L2_DECADES
    for decades in range(_FEWEST_DECADES, _MOST_DECADES):
        if _saturated(fitter.solve(problem.replace(lam=top / 10**decades), _PROBE_WORK)):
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
    fitter = Fitter(solver, method, model, template)
    top = largest_lambda(problem, **vars(fitter))
    ratio = ratio or 10.0 ** -_decades(problem, top, fitter)
    digits = max(3, math.ceil(2 - math.log10(-math.log(ratio) / count)))  # enough to keep neighbours apart
    return np.array([_rounded(lam, digits) for lam in np.geomspace(top, top * ratio, int(count))])
