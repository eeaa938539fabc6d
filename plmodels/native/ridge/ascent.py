"""A kinked loss plus a ridge by ascent on one row's dual value at a time, which needs no n × n matrix.

It is quick where the rows are nearly at right angles, as they are with far more columns than rows. The
intercept's constraint, that the dual values sum to zero, is kept by the method of multipliers.
"""

import numpy as np

from plmodels import shape
from plmodels.aliases import Floats
from plmodels.control import Steps
from plmodels.native.jit import entry
from plmodels.problem import Problem

_INTERCEPT_PULL = 10.0  # the curvature that it adds along a common change, over that of one row's own


@entry
def _sweep(
    X: Floats, by_row: Floats, by_column: Floats, order: np.ndarray, intercept: float, pull: float
) -> None:
    target, down, up = by_row[0], by_row[1], by_row[2]
    dual, error, curvature = by_row[3], by_row[4], by_row[5]
    centre, give, coef = by_column[0], by_column[1], by_column[2]
    total = 0.0
    for i in order:
        row, score = X[i], 0.0
        for j in range(len(coef)):
            score += (row[j] - centre[j]) * coef[j]
        if curvature[i] == 0.0:
            own = pull + 1e-300
            for j in range(len(coef)):
                own += (row[j] - centre[j]) ** 2 * give[j]
            curvature[i] = own
        error[i] = score + intercept - pull * total - target[i]
        change = min(max(dual[i] + error[i] / curvature[i], down[i]), up[i]) - dual[i]
        if change != 0.0:
            dual[i], total = dual[i] + change, total + change
            for j in range(len(coef)):
                coef[j] -= change * (row[j] - centre[j]) * give[j]


class Ascent:
    """In the user's units. Every feature must have a ridge."""

    def __init__(self, problem: Problem) -> None:
        sample, (centre, spread) = problem.sample, problem.unit_scaling
        self._X, (up, down) = np.ascontiguousarray(sample.X), problem.loss_slopes
        give = 0.5 / (shape.square_prices(problem) * sample.scale**2)
        self._by_row = np.array([problem.targets, down, up, *np.zeros((3, len(up)))])
        self._by_column = np.array([centre, give, 0 * give])
        self._pull = problem.intercept * _INTERCEPT_PULL * float(give @ spread**2) / len(up)
        self.dual, self.coef, self._centred_intercept = (
            self._by_row[3],
            self._by_column[2],
            problem.constant_score,
        )
        self.settled = False

    @property
    def intercept(self) -> float:
        return self._centred_intercept - float(self._by_column[0] @ self.coef)

    def steps(self, gap: float, most: int) -> Steps:
        random, (_, down, up, dual, error, _) = np.random.default_rng(0), self._by_row
        for _ in range(most):
            before, start = dual.copy(), self._centred_intercept - self._pull * dual.sum()
            _sweep(self._X, self._by_row, self._by_column, random.permutation(len(dual)), start, self._pull)
            self._centred_intercept -= self._pull * dual.sum()
            loss = np.maximum(up * error, down * error).sum()
            objective = loss + 0.5 * self.coef**2 @ (1 / self._by_column[1])
            unbalanced = bool(self._pull) * abs(dual.sum()) > gap * np.abs(dual).sum()
            self.settled = loss - before @ error <= gap * objective and not unbalanced
            yield 4.0 * self._X.size
            if self.settled:
                return
