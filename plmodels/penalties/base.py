"""What a route may ask of a penalty, as a function of a feature's size |w|, before factors and before λ.

Every penalty starts at 0 and never falls. Unless it is the square, it is concave between its kinks: that is
what puts its chords below it, on which every bound rests.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, NamedTuple

import numpy as np

from plmodels.aliases import Floats


class Tail(NamedTuple):
    """From `knee` on, the penalty is at least `offset + slope × size`; if it ends straight, exactly that."""

    knee: float
    offset: float
    slope: float


@dataclass(frozen=True)
class Penalty(ABC):
    """A subclass's fields are its parameters, and are filled from the `Problem` fields of the same names.

    With `lam` among them, λ is inside the penalty and does not multiply it.
    """

    concave: ClassVar[bool] = True  # everywhere, whatever its parameters
    square: ClassVar[bool] = False  # it is w², which the routes keep as it is
    linear: ClassVar[bool] = False  # it is the size itself
    takes_classes: ClassVar[bool] = False  # three or more
    needs_classes: ClassVar[bool] = False
    # Of a feature's coefficients over the classes. Only a linear penalty or the square can have another.
    norm: ClassVar[float] = np.inf

    @abstractmethod
    def values(self, size: Floats) -> Floats: ...

    @abstractmethod
    def slope_at(self, size: Floats) -> Floats:
        """Just to the right of each size, leaving out a square; infinite at a jump."""

    @abstractmethod
    def reach(self, allowance: Floats) -> Floats:
        """A size past which the penalty exceeds each allowance; infinite if it never does."""

    @property
    @abstractmethod
    def kinks(self) -> Floats:
        """Where its formula changes."""

    @property
    @abstractmethod
    def tail(self) -> Tail: ...

    @property
    @abstractmethod
    def convex(self) -> bool: ...

    @property
    @abstractmethod
    def curved(self) -> tuple[float, float] | None:
        """The sizes between which its slope falls steadily, so that no finite set of chords is exact."""

    @cached_property
    def holds_lambda(self) -> bool:
        return hasattr(self, "lam")

    @property
    def jump(self) -> float:
        """Its limit as the size falls to 0: what a feature pays for being in at all."""
        return 0.0

    @property
    def euclidean(self) -> bool:
        """Whether it acts on a norm that no finite set of planes describes."""
        return self.norm == 2 and not self.square

    @property
    def l1_share(self) -> float | None:
        """γ, if this is a case of Liu and Wu's penalty, which has formulations of its own."""
        return None

    def magnitudes(self, w: Floats) -> Floats:
        """The size of each feature's coefficient or, with one row of `w` a class, the norm of its column."""
        return np.abs(w) if w.ndim == 1 else np.linalg.norm(w, ord=self.norm, axis=0)

    def slope_below(self, reach: Floats) -> Floats:
        """The steepest line through the origin that stays under the penalty from 0 to each reach."""
        if self.square:
            return np.zeros_like(reach)
        finite = np.isfinite(reach) & (reach > 0)
        end = np.where(finite, reach, 1.0)
        slope = np.where(finite, self.values(end) / end, self.tail.slope)
        for kink in () if self.concave else self.kinks[self.kinks > 0]:
            inner = np.minimum(kink, np.where(finite, reach, np.inf))
            slope = np.minimum(slope, self.values(inner) / inner)
        return slope
