"""τ max(0, y − f) + (1 − τ) max(0, f − y)"""

import math
from dataclasses import dataclass

from plmodels.aliases import Floats
from plmodels.losses.base import Kinked


@dataclass(frozen=True)
class Quantile(Kinked):
    quantile: float

    @property
    def log_spread(self) -> float:
        return 1 - math.log(self.quantile * (1 - self.quantile))

    def slopes(self, y: Floats) -> tuple[float, float]:
        return 1.0 - self.quantile, -self.quantile


LOSS = Quantile
