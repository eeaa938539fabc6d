"""1 − y f up to y f = ½, then 1 / (4 y f): distance-weighted discrimination."""

from typing import Any

from numpy import maximum, minimum, sqrt

from plmodels.losses.base import Vanishing


class DWD(Vanishing):
    def terms(self, y: Any, error: Any) -> tuple[Any, Any, Any]:
        margin = 1.0 + y * error
        ratio = 0.5 / maximum(margin, 0.5)
        slope = ratio * ratio
        return 0.5 * ratio + maximum(0.5 - margin, 0.0), -y * slope, 4.0 * slope * ratio * (margin > 0.5)

    def tangent(self, y: Any, slope: Any) -> tuple[Any, Any]:
        size = minimum(maximum(-y * slope, 0.0), 1.0)
        return -y * size, sqrt(size) - size


LOSS = DWD
