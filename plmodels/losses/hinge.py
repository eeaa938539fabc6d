"""max(0, 1 − y f); with three or more classes, Σ over k ≠ y of max(0, 1 + fₖ)."""

import numpy as np

from plmodels.aliases import Floats
from plmodels.losses.base import Kinked, Loss, Multiclass


class MulticlassHinge(Multiclass, Kinked):
    def slopes(self, y: Floats) -> tuple[Floats, Floats]:
        """One row a class."""
        return self.rivals(y), np.zeros((self.classes, len(y)))

    def values(self, y: Floats, errors: Floats) -> Floats:
        return super().values(y, errors.T).sum(axis=0)


class Hinge(Kinked):
    labelled = True

    def slopes(self, y: Floats) -> tuple[Floats, Floats]:
        up = 0.5 - 0.5 * y
        return up, up - 1.0

    def for_classes(self, count: int) -> Loss:
        return MulticlassHinge(count)


LOSS = Hinge
