"""|y − f|"""

import math

from plmodels.aliases import Floats
from plmodels.losses.base import Kinked


class Absolute(Kinked):
    measure = "mean absolute error"
    log_spread = 1 + math.log(2)

    def slopes(self, y: Floats) -> tuple[float, float]:
        return 1.0, -1.0


LOSS = Absolute
