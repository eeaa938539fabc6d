"""Penalties that are one smooth concave function."""

from abc import abstractmethod
from typing import Any, ClassVar

import numpy as np

from plmodels.aliases import Floats
from plmodels.penalties.base import Penalty, Tail

# Sizes are looked for between these powers of two: no coefficient that matters lies outside.
_LEAST_POWER, _GREATEST_POWER = -400.0, 400.0
_HALVINGS = 30


class Concave(Penalty):
    """A subclass gives only `value` and `slope`.

    The native engine compiles both with Numba, so they may use arithmetic, NumPy's functions and the
    subclass's fields, and nothing else of `self`.
    """

    final_slope: ClassVar[float] = 0.0  # the slope's limit

    @abstractmethod
    def value(self, size: Any) -> Any: ...

    @abstractmethod
    def slope(self, size: Any) -> Any: ...

    def values(self, size: Floats) -> Floats:
        return self.value(size)

    def slope_at(self, size: Floats) -> Floats:
        with np.errstate(divide="ignore"):  # it may start vertically
            return self.slope(size)

    def reach(self, allowance: Floats) -> Floats:
        low, high = np.full(len(allowance), _LEAST_POWER), np.full(len(allowance), _GREATEST_POWER)
        for _ in range(_HALVINGS):
            middle = (low + high) / 2
            over = self.value(2.0**middle) > allowance
            low, high = np.where(over, low, middle), np.where(over, middle, high)
        return np.where(high < _GREATEST_POWER, 2.0**high, np.inf)

    @property
    def kinks(self) -> Floats:
        return np.empty(0)

    @property
    def tail(self) -> Tail:
        return Tail(0.0, 0.0, self.final_slope)

    @property
    def convex(self) -> bool:
        return False

    @property
    def curved(self) -> tuple[float, float]:
        return 0.0, np.inf
