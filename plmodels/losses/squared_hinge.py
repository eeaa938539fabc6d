"""max(0, 1 − y f)²"""

from typing import Any

from numpy import maximum

from plmodels.losses.base import Smooth


class SquaredHinge(Smooth):
    labelled, degree = True, 2

    def terms(self, y: Any, error: Any) -> tuple[Any, Any, Any]:
        missing = maximum(-y * error, 0.0)
        return missing * missing, -2.0 * y * missing, 2.0 * (missing > 0.0)

    def tangent(self, y: Any, slope: Any) -> tuple[Any, Any]:
        size = maximum(-y * slope, 0.0)
        return -y * size, -0.25 * size * size


LOSS = SquaredHinge
