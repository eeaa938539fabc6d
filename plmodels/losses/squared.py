"""(y − f)²"""

import math

import numpy as np

from plmodels.aliases import Floats
from plmodels.losses.base import Kind, Loss


class Squared(Loss):
    kind, degree, measure = Kind.SQUARED, 2, "mean squared error"
    log_spread = 1 + math.log(2 * math.pi)

    def values(self, y: Floats, errors: Floats) -> Floats:
        return errors * errors

    def terms(self, y: Floats, errors: Floats) -> tuple[Floats, Floats, Floats]:
        """(value, slope, curvature)"""
        return errors * errors, 2 * errors, np.full(len(errors), 2.0)


LOSS = Squared
