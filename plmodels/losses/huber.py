"""r² up to |r| = δ, then 2δ|r| − δ², for r = y − f."""

from dataclasses import dataclass
from typing import Any

from numpy import maximum, minimum

from plmodels.losses.base import Smooth


@dataclass(frozen=True)
class Huber(Smooth):
    huber_delta: float
    degree = 2

    def terms(self, y: Any, error: Any) -> tuple[Any, Any, Any]:
        clipped = minimum(maximum(error, -self.huber_delta), self.huber_delta)
        return clipped * (2.0 * error - clipped), 2.0 * clipped, 2.0 * (clipped == error)

    def tangent(self, y: Any, slope: Any) -> tuple[Any, Any]:
        slope = minimum(maximum(slope, -2.0 * self.huber_delta), 2.0 * self.huber_delta)
        return slope, -0.25 * slope * slope


LOSS = Huber
