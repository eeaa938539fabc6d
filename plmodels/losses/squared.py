"""(y − f)²"""

import math

from plmodels.aliases import Floats
from plmodels.losses.base import Kind, Loss


class Squared(Loss):
    kind, degree, measure = Kind.SQUARED, 2, "mean squared error"
    log_spread = 1 + math.log(2 * math.pi)

    def values(self, y: Floats, errors: Floats) -> Floats:
        return errors * errors


LOSS = Squared
