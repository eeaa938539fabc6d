"""loss(y, f), one value an observation.

hinge      max(0, 1 − y f); with three or more classes, Σ over k ≠ y of max(0, 1 + fₖ)
absolute   |y − f|
quantile   τ max(0, y − f) + (1 − τ) max(0, f − y)
squared    (y − f)²
dwd        1 − y f up to y f = ½, then 1 / (4 y f)
"""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]

CLASSIFICATION_LOSSES = ("hinge", "dwd")
LOSSES = ("hinge", "absolute", "squared", "quantile", "dwd")


def loss_values(loss: str, y: Floats, scores: Floats, quantile: float = 0.5) -> Floats:
    """Each row's loss. `y` is ±1 for two classes; for more it is the class's column in `scores`."""
    if scores.ndim == 2:
        excess = np.maximum(0.0, 1.0 + scores)
        excess[np.arange(len(y)), y.astype(np.intp)] = 0.0
        return excess.sum(axis=1)
    if loss == "hinge":
        return np.maximum(0.0, 1.0 - y * scores)
    if loss == "dwd":
        margin = y * scores
        return np.where(margin <= 0.5, 1.0 - margin, 0.25 / np.maximum(margin, 0.5))
    residual = y - scores
    if loss == "squared":
        return residual * residual
    if loss == "absolute":
        return np.abs(residual)
    return np.maximum(quantile * residual, (quantile - 1.0) * residual)
