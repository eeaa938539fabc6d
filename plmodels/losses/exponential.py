"""e^(−y f)"""

from typing import Any

from numpy import exp, log, maximum

from plmodels.losses.base import Vanishing


class Exponential(Vanishing):
    def terms(self, y: Any, error: Any) -> tuple[Any, Any, Any]:
        value = exp(-1.0 - y * error)
        return value, -y * value, value

    def tangent(self, y: Any, slope: Any) -> tuple[Any, Any]:
        size = maximum(-y * slope, 1e-300)
        return -y * size, -size * log(size)


LOSS = Exponential
