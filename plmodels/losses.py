"""loss(y, f), one value an observation.

hinge      max(0, 1 − y f); with three or more classes, Σ over k ≠ y of max(0, 1 + fₖ)
absolute   |y − f|
quantile   τ max(0, y − f) + (1 − τ) max(0, f − y)
squared    (y − f)²
dwd        1 − y f up to y f = ½, then 1 / (4 y f)
"""

import numpy as np

from plmodels.aliases import Floats

CLASSIFICATION_LOSSES = ("hinge", "dwd")
LOSSES = ("hinge", "absolute", "squared", "quantile", "dwd")


def targets(y: Floats, scores: Floats) -> Floats:
    """What each score is measured from: the response or, with a score for each class, −1."""
    return y if scores.ndim == 1 else np.full((len(y), 1), -1.0)


def losses_at(loss: str, y: Floats, errors: Floats, quantile: float = 0.5) -> Floats:
    """Each row's loss from its scores less their `targets`, which keeps the digits of a small loss."""
    if errors.ndim == 2:
        excess = np.maximum(0.0, errors)
        excess[np.arange(len(y)), y.astype(np.intp)] = 0.0
        return excess.sum(axis=1)
    if loss == "hinge":
        return np.maximum(0.0, -y * errors)
    if loss == "dwd":
        margin = 1.0 + y * errors
        return np.where(margin <= 0.5, 1.0 - margin, 0.25 / np.maximum(margin, 0.5))
    if loss == "squared":
        return errors * errors
    if loss == "absolute":
        return np.abs(errors)
    return np.maximum(-quantile * errors, (1.0 - quantile) * errors)


def loss_values(loss: str, y: Floats, scores: Floats, quantile: float = 0.5) -> Floats:
    """Each row's loss. `y` is ±1 for two classes; for more it is the class's column in `scores`."""
    return losses_at(loss, y, scores - targets(y, scores), quantile)
