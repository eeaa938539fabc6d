"""log(1 + e^(−y f)); with three or more classes, log Σₖ e^fₖ less the score of the row's own class."""

from typing import Any

import numpy as np
from numpy import exp, log, log1p, maximum, minimum

from plmodels.aliases import Floats
from plmodels.losses.base import Kind, Loss, Multiclass, Vanishing


class Softmax(Multiclass):
    kind, link, measure = Kind.SMOOTH, "logit", "log loss"

    def values(self, y: Floats, errors: Floats) -> Floats:
        below = errors.T - errors.max(axis=1)
        own = below[y.astype(np.intp), np.arange(len(y))]
        return log1p((exp(below) * self.rivals(y)).sum(axis=0) + np.expm1(own)) - own

    def terms(self, y: Floats, errors: Floats) -> tuple[Floats, Floats, Floats]:
        """(value, the slope in each score, the probabilities p). The curvature is diag(p) − p pᵀ."""
        odds, rivals = exp(errors.T - errors.max(axis=1)), self.rivals(y)
        chances = odds / odds.sum(axis=0)
        slopes = chances * rivals
        return self.values(y, errors), (slopes - (1 - rivals) * slopes.sum(axis=0)).T, chances.T

    def escapes(self, y: Floats) -> Floats:
        return np.ones(len(y))


class Logistic(Vanishing):
    link, measure = "logit", "log loss"

    def terms(self, y: Any, error: Any) -> tuple[Any, Any, Any]:
        margin = 1.0 + y * error
        odds = exp(-abs(margin))  # of the less likely class, so that nothing overflows
        likelier = 1.0 / (1.0 + odds)
        wrong = likelier * maximum(odds, 1.0 * (margin < 0.0))
        return maximum(-margin, 0.0) + log1p(odds), -y * wrong, odds * likelier * likelier

    def tangent(self, y: Any, slope: Any) -> tuple[Any, Any]:
        wrong = minimum(maximum(-y * slope, 1e-300), 1.0 - 1e-15)
        return -y * wrong, -wrong * (1.0 + log(wrong)) - (1.0 - wrong) * log1p(-wrong)

    def constant(self, y: Floats, share: Floats, offset: Floats) -> float:
        return float(np.log(share @ (y > 0)) - np.log(share @ (y < 0)))

    def for_classes(self, count: int) -> Loss:
        return Softmax(count)


LOSS = Logistic
