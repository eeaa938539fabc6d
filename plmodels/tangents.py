"""Tangents that lie under a smooth loss, for the routes that can state only straight pieces.

A *case* is one term of the loss: a row or, under softmax, a (class, row). Softmax is the least, over a shift
of each row's scores, of the Poisson losses of its classes, with a count of 1 for the row's own.
"""

import numpy as np

from plmodels.aliases import Floats
from plmodels.losses import Smooth
from plmodels.losses.poisson import Poisson
from plmodels.problem import Problem

_FIRST_ERRORS = (-1.0, 1.0, -3.0, 3.0)  # times an error's natural size
_FIRST_TOLERANCE = 1e-2  # of a constant fit's loss
# Tangents lie at distances from a solution that grow by this factor. With them only close by, the next
# solution would just slip past them.
_LADDER, _MOST_RUNGS = 5.0, 6
# Times what a case is charged already, plus a whole loss: an exponential's far tangent would swamp a solver.
_STEEPEST = 10.0


class Tangents:
    """Line t says that the loss of `case[t]` is at least height[t] + slope[t] × its error. So is 0."""

    def __init__(self, problem: Problem) -> None:
        sample, loss, copies = problem.sample, problem.loss_function, problem.scores
        self._problem, self.share = problem, np.tile(sample.share, copies)
        if isinstance(loss, Smooth):
            self._loss, self._y, self.target = loss, sample.y, problem.targets
        else:
            self._loss, self._y = Poisson(), 1.0 * (sample.y == np.arange(copies)[:, None]).ravel()
            self.target = np.zeros(len(self._y))
        self.case, self.height, self.slope = np.empty(0, np.intp), np.empty(0), np.empty(0)

    def spread(self) -> None:
        """Give the loss its rough shape."""
        problem = self._problem
        for error in _FIRST_ERRORS:
            errors = np.full(len(self._y), error * problem.response_scale)
            self._touch(errors, _FIRST_TOLERANCE * problem.loss_scale)

    def bracket(self, errors: Floats, tolerance: float) -> None:
        """One tangent on each side of the rows' errors: all that is needed if those are an optimum's."""
        errors = self._case_errors(errors)
        step = 0.25 * self._step(errors, tolerance / self._problem.scores)
        for side in (-1, 1):
            self._touch(errors + side * step, 1e-3 * tolerance)

    def _step(self, errors: Floats, tolerance: float) -> Floats:
        """Between tangents h apart, the loss is h² × curvature / 8 above them."""
        with np.errstate(all="ignore"):
            step = np.sqrt(8 * tolerance / self._loss.terms(self._y, errors)[2])
        return np.fmin(step, self._problem.response_scale)

    def _charged(self, errors: Floats) -> Floats:
        charged = np.zeros(len(errors))
        np.maximum.at(charged, self.case, self.height + self.slope * errors[self.case])
        return charged

    def _shortfalls(self, errors: Floats) -> Floats:
        return self._loss.values(self._y, errors) - self._charged(errors)

    def _touch(self, errors: Floats, tolerance: float, among: np.ndarray | bool = True) -> None:
        """Add a tangent for each case that is undercharged by more than `tolerance` at its error."""
        ceiling = _STEEPEST * (self._charged(errors) + self._problem.loss_scale / self.share)
        while (steep := self._loss.values(self._y, errors) > ceiling).any():
            errors = np.where(steep, 0.8 * errors, errors)
        wanted = ((self._shortfalls(errors) > tolerance) & among).nonzero()[0]
        value, slope, _ = self._loss.terms(self._y[wanted], errors[wanted])
        self.case, self.slope = np.append(self.case, wanted), np.append(self.slope, slope)
        self.height = np.append(self.height, value - slope * errors[wanted])

    def _case_errors(self, errors: Floats) -> Floats:
        if errors.ndim == 1:
            return errors
        return (errors.T - np.logaddexp.reduce(errors, axis=1)).ravel()

    def shortfall(self, errors: Floats) -> float:
        """How much less than the mean loss the tangents charge at the rows' errors."""
        return float(self.share @ self._shortfalls(self._case_errors(errors)))

    def refine(self, errors: Floats, tolerance: float) -> bool:
        """Bring the mean shortfall near the rows' errors under `tolerance`. False if nothing was added."""
        errors, before, tolerance = (
            self._case_errors(errors),
            len(self.case),
            tolerance / self._problem.scores,
        )
        short, reach = self._shortfalls(errors) > tolerance, self._problem.response_scale
        self._touch(errors, tolerance)
        step = np.maximum(self._step(errors, tolerance), reach * _LADDER**-_MOST_RUNGS)
        while (near := (step <= reach) & (short | self._problem.multiclass)).any():
            for side in (-1, 1):
                self._touch(errors + side * step * near, tolerance, near)
            step = step * _LADDER
        return len(self.case) > before

    def kinks(self) -> tuple[np.ndarray, Floats, Floats]:
        """The same as a sum of hinges, (case, the score where it starts, its slope), rounded downwards."""
        side = np.sign(self.slope)
        order = np.lexsort((np.abs(self.slope), side, self.case))
        case, side, height, slope = (each[order] for each in (self.case, side, self.height, self.slope))
        follows = np.append(False, (np.diff(case) == 0) & (np.diff(side) == 0))
        fall, rise = (each - follows * np.roll(each, 1) for each in (height, slope))
        case, side, fall, rise = (each[rise != 0] for each in (case, side, fall, rise))
        knot, target = -fall / rise, self.target[case]
        return case, target + knot + 2 * side * np.spacing(np.abs(target) + np.abs(knot)), rise
