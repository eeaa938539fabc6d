"""μ − y − y log(μ / y), for the expected count μ = e^(f + offset): half the Poisson deviance."""

from typing import Any

import numpy as np
from numpy import exp, expm1, log, log1p, maximum

from plmodels.aliases import Floats
from plmodels.errors import InputError
from plmodels.losses.base import Smooth


class Poisson(Smooth):
    link, measure = "log", "half the mean Poisson deviance"

    def terms(self, y: Any, error: Any) -> tuple[Any, Any, Any]:
        ratio, excess = exp(error), expm1(error)
        at_zero = (y == 0.0) * ratio
        return y * (excess - error) + at_zero, y * excess + at_zero, y * ratio + at_zero

    def tangent(self, y: Any, slope: Any) -> tuple[Any, Any]:
        slope = maximum(slope, 1e-300 - (1.0 - 1e-15) * y)
        logarithm = (y > 0.0) * log1p(slope / (y + (y == 0.0))) + (y == 0.0) * log(maximum(slope, 1e-300))
        return slope, slope - (y + slope) * logarithm

    def saturated(self, y: Floats) -> Floats:
        from scipy.special import gammaln

        return y - y * self.targets(y) + gammaln(y + 1)

    def check(self, y: Floats) -> None:
        if y.min() < 0:
            raise InputError(f"The poisson loss needs counts, and the response holds {y.min():g}.", "y")
        if not y.any():
            raise InputError("Every count is 0, so the poisson loss has nothing to fit.", "y")

    def targets(self, y: Floats) -> Floats:
        return np.log(np.where(y > 0, y, 1.0))

    def constant(self, y: Floats, share: Floats, offset: Floats) -> float:
        return float(np.log(share @ y) - np.log(share @ exp(offset - offset.max())) - offset.max())

    def escapes(self, y: Floats) -> Floats:
        return -1.0 * (y == 0)

    def drift(self, noise: float, loss: float, y: Floats) -> float:
        return noise * (1 + 2 * loss + 2 * float(y.max() * loss) ** 0.5)


LOSS = Poisson
