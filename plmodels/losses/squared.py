"""(y − f)²"""

from plmodels.aliases import Floats
from plmodels.losses.base import Kind, Loss


class Squared(Loss):
    kind, degree, measure = Kind.SQUARED, 2, "mean squared error"

    def values(self, y: Floats, errors: Floats) -> Floats:
        return errors * errors


LOSS = Squared
