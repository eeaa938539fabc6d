"""(y − f)²"""

import numpy as np

from plmodels.aliases import Floats
from plmodels.losses.base import Kind, Loss


class Squared(Loss):
    kind, degree, measure = Kind.SQUARED, 2, "mean squared error"

    def values(self, y: Floats, errors: Floats) -> Floats:
        return errors * errors

    def slopes(self, y: Floats) -> tuple[float, float]:
        return np.inf, -np.inf

    def conjugate_terms(self, dual: Floats, share: Floats, target: Floats) -> Floats:
        return np.concatenate((-dual * target, -(dual**2) / (4 * share)))


LOSS = Squared
