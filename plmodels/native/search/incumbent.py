"""The true objective, and the best solution known."""

from typing import Any, NamedTuple

import numpy as np

from plmodels import shape, solution
from plmodels.aliases import Floats
from plmodels.native import curves
from plmodels.native.jit import HUGE, copy, kernel, record
from plmodels.native.penalty import Penalty, compiled, cost
from plmodels.native.reference import by_reference
from plmodels.native.relaxations.interface import Relaxation, extract, restrict
from plmodels.native.relaxations.state import Fit
from plmodels.native.search.decisions import NONZERO, Decisions, admit, allows
from plmodels.native.units import Units
from plmodels.objective import OwnTerms
from plmodels.problem import Problem
from plmodels.rules import nonzero_features

_SCORE = np.dtype([("objective", np.float64), ("loss", np.float64), ("exact", np.bool_)], align=True)


@by_reference
class Incumbent(NamedTuple):
    """Its objective is never understated: it includes all that rounding could add."""

    score: Any
    # (scores a row, features + 1); if `score.exact`, in the user's units, to keep every digit.
    coef: np.ndarray
    size: np.ndarray  # each feature's magnitude; NONZERO if it is in without a coefficient
    trial_coef: np.ndarray
    trial_size: np.ndarray
    scratch: np.ndarray


def new_incumbent(classes: int, p: int, scratch: int) -> Incumbent:
    score = record(_SCORE)
    score["objective"] = score["loss"] = HUGE
    coef, size = np.zeros((2, classes, p + 1)), np.zeros((2, p + 1))
    return Incumbent(score, coef[0], size[0], coef[1], size[1], np.zeros(scratch))


def share(best: Incumbent, other: Incumbent) -> None:
    """Leave the better of two solutions in both."""
    if other.score["objective"] < best.score["objective"]:
        best, other = other, best
    other.coef[:], other.size[:] = best.coef, best.size
    for name in _SCORE.names or ():
        other.score[name] = best.score[name]


def adopt(best: Incumbent, units: Units, problem: Problem, fit: solution.Fit) -> None:
    """Take a solution that was valued in the user's units."""
    best.coef[:, :-1], best.coef[:, -1] = fit.coef, fit.intercept
    best.size[:-1] = (
        problem.penalty_function.magnitudes(best.coef[:, :-1] * problem.sample.scale) / units.unit
    )
    if problem.ruled:
        best.size[:-1] = np.maximum(best.size[:-1], NONZERO * problem.members(fit.coef, fit.own))
    squares = np.square(best.coef[:, :-1] * problem.sample.scale).sum(axis=0)
    best.score["loss"] = (fit.loss + shape.square_prices(problem) @ squares) / units.yardstick
    best.score["objective"], best.score["exact"] = min(fit.objective / units.yardstick, HUGE), True


def in_users_units(best: Incumbent, units: Units) -> tuple[Floats, float | Floats]:
    if not best.score["exact"]:
        return units.coefficients(best.coef)
    coef, intercept = best.coef[:, :-1].copy(), best.coef[:, -1].copy()
    return (coef[0], float(intercept[0])) if len(coef) == 1 else (coef, intercept)


def held_in(best: Incumbent, problem: Problem, coef: Floats) -> OwnTerms | None:
    """The features that are in, where the coefficients alone do not settle that."""
    if not (problem.ruled and problem.rules.open):
        return None
    return OwnTerms(used=problem.rules.trimmed(best.size[:-1] > 0, nonzero_features(coef)))


@kernel
def objective(penalty: Penalty, loss: float, size: np.ndarray) -> float:
    total, used = loss, 0
    for j in range(len(penalty.least)):
        if size[j] > 0.0:
            total += cost(penalty, j, size[j])
            used += 1
    return total if used <= penalty.cap else HUGE


@kernel
def estimate(penalty: Penalty, fit: Fit) -> float:
    """The true objective at a relaxation's solution, up to the noise that `extract` removes."""
    total = fit.state.loss
    for place in range(fit.state.active):
        j = fit.active[place]
        total += cost(penalty, j, abs(fit.value[j]))
    return total if fit.state.active <= penalty.cap else HUGE


@kernel
def offer(best: Incumbent, penalty: Penalty, relaxation: Relaxation, decisions: Decisions) -> float:
    """Keep the relaxation's solution if it is the best so far. Returns its objective."""
    rough = estimate(penalty, relaxation.fit)
    if rough >= min(best.score.objective + 1e-8, HUGE):
        return rough
    if decisions.state.ruled and not allows(decisions, relaxation.fit.active[: relaxation.fit.state.active]):
        return HUGE  # and the dearer `extract` is spared
    loss = extract(relaxation, best.trial_coef, best.trial_size, best.scratch)
    if decisions.state.ruled and not admit(decisions, best.trial_size):
        return HUGE
    exact = objective(penalty, loss, best.trial_size)
    if exact < best.score.objective:
        best.score.objective, best.score.loss, best.score.exact = exact, loss, False
        copy(best.size, best.trial_size, len(best.size))
        for k in range(len(best.coef)):
            copy(best.coef[k], best.trial_coef[k], len(best.size))
    return exact


@kernel
def confine(relaxation: Relaxation, penalty: Penalty, j: int, low: float, high: float) -> None:
    """Relax feature j over magnitudes from low to high, as far as its bounds allow them."""
    least = penalty.least[j]
    if least > 0.0 and compiled(penalty):
        low, high = max(low, least), max(high, low, least)
    elif least > 0.0:
        low, high = (least, HUGE) if least >= penalty.curves[curves.FLAT, j] else (low, max(high, low))
    restrict(relaxation, j, penalty, low, high)
