"""The engine's units, in which the usual cells of every column and of the response have size about one."""

from typing import Any

import numpy as np

from plmodels import shape
from plmodels.aliases import Floats
from plmodels.losses import Kind
from plmodels.problem import Problem

# What engines have worked out from one table, loss, ridge and set of bounds, for others under other rules.
Prepared = dict[Any, Any]

_GLANCE = 16  # rows that show whether a column's usual cells are far closer than its spread suggests
_CLOSE = 1e-3
_DWARFED = 100.0  # a spread this many times the median distance comes from a few outlying cells
_FAR = 1e5  # spreads from zero: the rounding error of such a mean shows in the centred column


def _robust(values: Floats, centre: Floats, spread: Floats, centred: bool) -> tuple[Floats, Floats]:
    """The columns' centres and spreads, by medians where a few cells dwarf the rest."""
    steps = np.abs(np.diff(values[:: 1 + len(values) // _GLANCE], axis=0))
    doubtful = np.flatnonzero(((steps > 0) & (steps < _CLOSE * spread)).any(axis=0))
    centre, spread = centre.copy(), spread.copy()
    for j in doubtful.tolist():
        median = np.sort(values[:, j])[len(values) // 2] if centred else 0.0
        distance = np.sort(np.abs(values[:, j] - median))
        usual = distance[(np.searchsorted(distance, 0.0, "right") + len(distance) - 1) // 2]
        if spread[j] > _DWARFED * usual:
            centre[j], spread[j] = median, max(usual, 1e-100 * spread[j])
    return centre, spread


class Units:
    """w = v × `unit`, and the problem's objective is the engine's × `yardstick`."""

    def __init__(self, problem: Problem) -> None:
        sample = problem.sample
        n, p = sample.X.shape
        mean, deviation = problem.unit_scaling
        self._centre, spread = mean, deviation
        self._offset = problem.constant_score if sample.classes is None else 0.0
        self.error_unit, self.yardstick, loss = (
            problem.response_scale,
            problem.loss_scale,
            problem.loss_function,
        )
        if loss.kind is not Kind.SQUARED:  # where outliers really do decide the fit
            self._centre, spread = _robust(sample.X, mean, deviation, problem.intercept)
            if problem.in_response_units:
                usual = _robust(
                    sample.y[:, None],
                    np.array([self._offset]),
                    np.array([self.error_unit]),
                    problem.intercept,
                )
                self._offset, self.error_unit = (float(part[0]) for part in usual)
                smooth = loss.kind is Kind.SMOOTH
                self.yardstick = float(loss.values(*usual)[0]) if smooth else self.error_unit

        # One row a feature. The last is the intercept's, and is zero without one.
        self.columns = np.empty((p + 1, n))
        np.subtract(sample.X.T, self._centre[:, None], out=self.columns[:p])
        self.columns[:p] *= (1.0 / spread)[:, None]
        self.columns[p] = problem.intercept
        self.target = (problem.targets - self._offset) / self.error_unit

        # At least each column's root mean square; and that, before centring, with the response's last.
        self.column_size = np.append(np.hypot(deviation, mean - self._centre) / spread, 1.0)
        self.grain = self.column_size + np.append(np.abs(self._centre) / spread, 0.0)
        self.response_grain = abs(self._offset) / self.error_unit + float(sample.share @ np.abs(self.target))

        self._per_unit = self.error_unit / spread
        self.unit = self._per_unit * sample.scale
        self._limits = problem.box / sample.scale if problem.bounded else None
        self._left = np.zeros(p + 1)  # what `centre_again` took off each column, and off the response
        self._recentred = False

    def centre_again(self, share: Floats) -> None:
        """Make the means zero to within rounding, for a loss whose intercept is then left out."""
        for j in (self.grain[:-1] > _FAR).nonzero()[0].tolist():
            self._left[j] = share @ self.columns[j]
            self.columns[j] -= self._left[j]
            self._recentred = True
        if self.response_grain > _FAR:
            self._left[-1] = share @ self.target
            self.target -= self._left[-1]
            self._recentred = True

    def ridge(self, problem: Problem) -> Floats:
        """Each feature's coefficient of v²."""
        return shape.square_prices(problem) * self.unit**2 / self.yardstick

    def coefficients(self, v: Floats) -> tuple[Floats, float | Floats]:
        """(coef, intercept) in the user's units, from one row of v a score, each with its intercept last."""
        v = v[0] if len(v) == 1 else v
        coef = v[..., :-1] * self._per_unit + 0.0  # no negative zeros
        if self._limits is not None:
            coef = np.clip(coef, *self._limits)
        constant = (
            v[..., -1] + self._left[-1] - v[..., :-1] @ self._left[:-1] if self._recentred else v[..., -1]
        )
        intercept = self._offset - coef.dot(self._centre) + constant * self.error_unit
        # Over classes the intercepts sum to zero, which large offsets would blur.
        return coef, intercept - intercept.mean() if v.ndim == 2 else float(intercept) + 0.0

    def point(self, coef: Floats, intercept: float | Floats) -> Floats:
        """The v that `coefficients` would turn into these."""
        coef = np.atleast_2d(coef)
        constant = (intercept - self._offset + coef @ self._centre) / self.error_unit
        return np.column_stack((coef / self._per_unit, constant))

    def residuals(self, problem: Problem, v: Floats) -> Floats:
        """The target less the scores of v, which has no intercept, right to the last digit of each."""
        coef = v * self._per_unit
        errors = problem.exact_errors(coef, self._offset - coef @ self._centre) / self.error_unit
        for _ in range(2 * problem.intercept):
            errors -= problem.sample.share @ errors
        return -errors
