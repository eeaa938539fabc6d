"""The true objective, and the best solution known."""

from typing import Any, NamedTuple

import numpy as np

from plmodels.native import curves
from plmodels.native.jit import HUGE, copy, inline, kernel, record
from plmodels.native.relaxation import Relaxation, restrict, settle
from plmodels.native.scaling import Penalty
from plmodels.native.state import Fit

_SCORE = np.dtype([("objective", np.float64), ("loss", np.float64)])


class Incumbent(NamedTuple):
    score: Any
    coef: np.ndarray  # (scores a row, features + 1)
    size: np.ndarray  # each feature's magnitude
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
    other.score["objective"], other.score["loss"] = best.score["objective"], best.score["loss"]


@kernel
def objective(penalty: Penalty, loss: float, size: np.ndarray) -> float:
    total, used = loss, 0
    for j in range(len(penalty.least)):
        if size[j] > 0.0:
            total += curves.value(curves.load(penalty.curves, j), size[j])
            used += 1
    return total if used <= penalty.cap else HUGE


@inline
def estimate(penalty: Penalty, fit: Fit) -> float:
    """The true objective at a relaxation's solution, up to the noise that `settle` removes."""
    total = fit.state.loss
    for place in range(fit.state.active):
        j = fit.active[place]
        total += curves.value(curves.load(penalty.curves, j), abs(fit.value[j]))
    return total if fit.state.active <= penalty.cap else HUGE


@kernel
def offer(best: Incumbent, penalty: Penalty, relaxation: Relaxation) -> float:
    """Keep the relaxation's solution if it is the best so far. Returns its objective."""
    rough = estimate(penalty, relaxation.fit)
    if rough >= min(best.score.objective + 1e-8, HUGE):
        return rough
    loss = settle(relaxation, best.trial_coef, best.trial_size, best.scratch)
    exact = objective(penalty, loss, best.trial_size)
    if exact < best.score.objective:
        best.score.objective, best.score.loss = exact, loss
        copy(best.size, best.trial_size, len(best.size))
        for k in range(len(best.coef)):
            copy(best.coef[k], best.trial_coef[k], len(best.size))
    return exact


@kernel
def confine(relaxation: Relaxation, penalty: Penalty, j: int, low: float, high: float) -> None:
    """Relax feature j over magnitudes from low to high, as far as its bounds allow them."""
    curve, least = curves.load(penalty.curves, j), penalty.least[j]
    if least > 0.0:
        low, high = (least, HUGE) if least >= curve.flat else (low, max(high, low))
    restrict(relaxation, j, curve, low, high)
