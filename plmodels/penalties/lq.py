"""|w|^q for 0 < q < 1, the bridge penalty."""

from dataclasses import dataclass
from typing import Any

from plmodels.penalties.concave import Concave


@dataclass(frozen=True)
class Lq(Concave):
    lq_q: float

    def value(self, size: Any) -> Any:
        return size**self.lq_q

    def slope(self, size: Any) -> Any:
        return self.lq_q * size ** (self.lq_q - 1)


PENALTY = Lq
