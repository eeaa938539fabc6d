"""|y − f|"""

from plmodels.aliases import Floats
from plmodels.losses.base import Kinked


class Absolute(Kinked):
    measure = "mean absolute error"

    def slopes(self, y: Floats) -> tuple[float, float]:
        return 1.0, -1.0


LOSS = Absolute
