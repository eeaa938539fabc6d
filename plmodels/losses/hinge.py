"""max(0, 1 − y f); with three or more classes, Σ over k ≠ y of max(0, 1 + fₖ)."""

from dataclasses import dataclass

import numpy as np

from plmodels.aliases import Floats
from plmodels.losses.base import Kinked, Loss


@dataclass(frozen=True)
class MulticlassHinge(Kinked):
    """`y` is the class's column among the scores, and every target is −1."""

    classes: int
    labelled = True

    def slopes(self, y: Floats) -> tuple[Floats, Floats]:
        """One row a class."""
        up = 1.0 * (y != np.arange(self.classes)[:, None])
        return up, np.zeros(up.shape)

    def errors(self, y: Floats, scores: Floats) -> Floats:
        return scores + 1.0

    def values(self, y: Floats, errors: Floats) -> Floats:
        return super().values(y, errors.T).sum(axis=0)

    def conjugate_terms(self, dual: Floats, share: Floats, target: Floats) -> Floats:
        return dual


class Hinge(Kinked):
    labelled = True

    def slopes(self, y: Floats) -> tuple[Floats, Floats]:
        up = 0.5 - 0.5 * y
        return up, up - 1.0

    def for_classes(self, count: int) -> Loss:
        return MulticlassHinge(count)


LOSS = Hinge
