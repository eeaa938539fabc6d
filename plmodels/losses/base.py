"""What a route may ask of a loss.

A row's *error* is its score less its target. Working from that keeps the digits of a small loss. With two
classes `y` is ±1, and is the target.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from enum import Enum
from typing import Any, ClassVar, Literal

import numpy as np

from plmodels.aliases import Floats

# What turns a score into a probability, or into an expected count.
Link = Literal["logit", "log"]


class Kind(Enum):
    """Routes accept a loss by this."""

    KINKED = "two slopes"
    SQUARED = "a square"
    SMOOTH = "a convex function with no kink"


@dataclass(frozen=True)
class Loss(ABC):
    """A subclass's fields are its parameters, and are filled from the `Problem` fields of the same names."""

    kind: ClassVar[Kind]
    labelled: ClassVar[bool] = False  # the response is a class
    degree: ClassVar[int] = 1  # the loss is in the response's units, to this power
    measure: ClassVar[str | None] = None  # the usual name of its mean
    link: ClassVar[Link | None] = None

    @abstractmethod
    def values(self, y: Floats, errors: Floats) -> Floats:
        """Each row's loss."""

    @property
    def log_spread(self) -> float | None:
        """If errors have a density exp(−loss / s) / Z: −degree × the mean log-likelihood at the best s, less
        the logarithm of the mean loss."""
        return None

    def saturated(self, y: Floats) -> Floats:
        """With a link: each row's negative log-likelihood, less its loss."""
        return np.zeros(len(y))

    def check(self, y: Floats) -> None:
        """Refuse a response that the loss has no meaning for."""
        return

    def targets(self, y: Floats) -> Floats:
        return y

    def at(self, y: Floats, scores: Floats) -> Floats:
        return self.values(y, (scores.T - self.targets(y)).T)

    def constant(self, y: Floats, share: Floats, offset: Floats) -> float:
        """One score that suits all rows. This one is exact for a constant response."""
        typical = y[share.argmax()]
        return float(typical + share @ (y - typical))

    def escapes(self, y: Floats) -> Floats:
        """The sign of the direction in which each row's loss falls for ever; 0 where it has a minimum."""
        return np.zeros(len(y))

    def drift(self, noise: float, loss: float, y: Floats) -> float:
        """How far a mean loss moves if the scores move by this root mean square."""
        return noise * (2 * loss**0.5 + noise) if self.degree == 2 else noise

    def for_classes(self, count: int) -> Loss | None:
        """The loss with one score for each of three or more classes, if there is one."""
        return None


class Kinked(Loss):
    """Linear on each side of a zero error. A subclass gives only its two `slopes`."""

    kind = Kind.KINKED

    @abstractmethod
    def slopes(self, y: Floats) -> tuple[Any, Any]:
        """(the greater, the lesser) slope in each score."""

    def values(self, y: Floats, errors: Floats) -> Floats:
        up, down = self.slopes(y)
        return np.maximum(up * errors, down * errors)


class Smooth(Loss):
    """Convex, with a continuous slope, and with 0 as its infimum. A subclass gives two methods."""

    kind = Kind.SMOOTH

    @abstractmethod
    def terms(self, y: Any, error: Any) -> tuple[Any, Any, Any]:
        """(value, slope, curvature), for arrays and for single numbers: the engine compiles this very method.

        It may use arithmetic, its own fields, and functions imported from NumPy by name. The slope must be
        right to a few last digits, however small it is.
        """

    @abstractmethod
    def tangent(self, y: Any, slope: Any) -> tuple[Any, Any]:
        """(the nearest slope that the loss has, minus the conjugate there: that tangent's value at no error)

        It is compiled as `terms` is.
        """

    def values(self, y: Floats, errors: Floats) -> Floats:
        with np.errstate(over="ignore", invalid="ignore"):
            return np.nan_to_num(self.terms(y, errors)[0], nan=np.inf, posinf=np.inf)


class Vanishing(Smooth):
    """A function of the margin y·score = 1 + y·error that falls towards 0 and never gets there."""

    labelled = True

    def escapes(self, y: Floats) -> Floats:
        return y


@dataclass(frozen=True)
class Multiclass(Loss):
    """`y` is the class's column among the scores, and every target is −1."""

    classes: int
    labelled = True

    def targets(self, y: Floats) -> Floats:
        return np.full(len(y), -1.0)

    def rivals(self, y: Floats) -> Floats:
        """One row a class, which is 1 where the class is not the row's own."""
        return 1.0 * (y != np.arange(self.classes)[:, None])
