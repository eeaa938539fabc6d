"""The engine's units, in which every column and the response have size about one."""

import numpy as np

from plmodels.losses import Floats
from plmodels.problem import Problem


class Units:
    """w = v × `unit`, and the problem's objective is the engine's × `yardstick`."""

    def __init__(self, problem: Problem) -> None:
        sample = problem.sample
        n, p = sample.X.shape
        mean, spread = problem.unit_scaling
        # One row a feature. The last is the intercept's, and is zero without one.
        self.columns = np.empty((p + 1, n))
        np.subtract(sample.X.T, mean[:, None], out=self.columns[:p])
        self.columns[:p] /= spread[:, None]
        self.columns[p] = problem.intercept

        self.yardstick = problem.loss_scale
        self._size = problem.response_scale
        self._offset = sample.mean_response if sample.classes is None and problem.intercept else 0.0
        self._shift = (mean - sample.center) / sample.scale
        self._box = problem.box if problem.bounded else None
        self.target = (sample.y - self._offset) / self._size
        self.unit = self._size * sample.scale / spread

    def ridge(self, problem: Problem) -> Floats:
        """Each feature's coefficient of v²."""
        strength = problem.ridge + (problem.penalty == "l2") * (problem.lam or 0.0) * problem.penalty_factor
        return strength * self.unit**2 / self.yardstick

    def coefficients(self, v: Floats) -> tuple[Floats, float | Floats]:
        """(w, b) from one row of engine coefficients a score, each with its intercept last."""
        v = v[0] if len(v) == 1 else v
        w = v[..., :-1] * self.unit
        if self._box is not None:
            w = np.clip(w, *self._box)
        return w, v[..., -1] * self._size + self._offset - w @ self._shift


def loss_slopes(problem: Problem) -> tuple[Floats, Floats]:
    """(up, down): the loss costs up·e for e > 0 and down·e for e < 0, where e = score − target.

    With several classes there is one entry for each (class, row), and every target is −1.
    """
    share, y = problem.sample.share, problem.sample.y
    if problem.multiclass:
        up = (share * (y != np.arange(problem.scores)[:, None])).ravel()
        return up, np.zeros(len(up))
    if problem.loss == "hinge":
        return share * (y < 0), -share * (y > 0)
    if problem.loss == "quantile":
        return share * (1.0 - problem.quantile), -share * problem.quantile
    return share, -share
