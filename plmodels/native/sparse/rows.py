"""The loss at given errors. Every array has one line for each row of the table, and one place a score."""

from typing import Any, NamedTuple

import numpy as np

from plmodels.aliases import Floats
from plmodels.losses import Kind
from plmodels.problem import Problem


class Terms(NamedTuple):
    """Each is weighted by its row's share. A row's Hessian is diag(curvature) − curvature·blendᵀ."""

    values: Floats  # one a row
    slopes: Floats
    curvatures: Floats
    blend: Floats  # with no rows where the scores do not interact


class Rows:
    """A kinked loss is rounded off as in the method of multipliers: each slope is its `anchor` plus a stiff
    multiple of its error, clipped to the loss's two slopes."""

    def __init__(self, problem: Problem) -> None:
        self._problem, self.kinked = problem, problem.loss_function.kind is Kind.KINKED
        self._none = np.zeros((0, problem.scores))
        if self.kinked:
            self.up, self.down = (each.reshape(problem.scores, -1).T.copy() for each in problem.loss_slopes)
            self.anchor, self.stiffness = np.zeros_like(self.up), 1.0

    def _rounded_off(self, errors: Floats) -> Terms:
        stiff = self.stiffness / self._problem.response_scale * (self.up - self.down)
        pushed = self.anchor + stiff * errors
        slopes = np.clip(pushed, self.down, self.up)
        values = slopes * errors - np.square(slopes - self.anchor) / (2 * stiff + 1e-300)
        return Terms(values.sum(axis=1), slopes, stiff * (slopes == pushed), self._none)

    def at(self, errors: Floats) -> Terms:
        if self.kinked:
            return self._rounded_off(errors)
        problem, loss = self._problem, self._problem.loss_function
        smooth: Any = loss
        y, share = problem.sample.y, problem.sample.share
        with np.errstate(over="ignore", invalid="ignore"):
            values, slopes, curvatures = smooth.terms(y, errors if problem.multiclass else errors[:, 0])
        slopes, curvatures = (
            np.ascontiguousarray(each).reshape(errors.shape) for each in (slopes, curvatures)
        )
        blend = curvatures if problem.multiclass else self._none
        return Terms(share * values, share[:, None] * slopes, share[:, None] * curvatures, blend)

    def loss(self, errors: Floats, terms: Terms) -> float:
        """The true mean loss."""
        return float(
            (np.maximum(self.up * errors, self.down * errors) if self.kinked else terms.values).sum()
        )
