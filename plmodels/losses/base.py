"""What a route may ask of a loss.

A row's *error* is its score less its target. Working from that keeps the digits of a small loss. With two
classes `y` is ±1, and is the target.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from enum import Enum
from typing import Any, ClassVar, NamedTuple

import numpy as np

from plmodels.aliases import Floats


class Kind(Enum):
    """Routes accept a loss by this."""

    KINKED = "two slopes"
    SQUARED = "a square"
    SMOOTH = "a smooth, falling function of the margin"


@dataclass(frozen=True)
class Loss(ABC):
    """A subclass's fields are its parameters, and are filled from the `Problem` fields of the same names."""

    kind: ClassVar[Kind]
    labelled: ClassVar[bool] = False  # the response is a class
    degree: ClassVar[int] = 1  # the loss is in the response's units, to this power
    measure: ClassVar[str | None] = None  # the usual name of its mean

    @abstractmethod
    def values(self, y: Floats, errors: Floats) -> Floats:
        """Each row's loss."""

    @abstractmethod
    def slopes(self, y: Floats) -> tuple[Any, Any]:
        """(the greatest, the least) slope in each score."""

    @abstractmethod
    def conjugate_terms(self, dual: Floats, share: Floats, target: Floats) -> Floats:
        """Terms that sum to minus the mean loss's conjugate, for dual values within `share` × `slopes`."""

    def errors(self, y: Floats, scores: Floats) -> Floats:
        return scores - y

    def at(self, y: Floats, scores: Floats) -> Floats:
        return self.values(y, self.errors(y, scores))

    def for_classes(self, count: int) -> "Loss | None":
        """The loss with one score for each of three or more classes, if there is one."""
        return None


class Kinked(Loss):
    """Linear on each side of a zero error. A subclass gives only its two `slopes`."""

    kind = Kind.KINKED

    def values(self, y: Floats, errors: Floats) -> Floats:
        up, down = self.slopes(y)
        return np.maximum(up * errors, down * errors)

    def conjugate_terms(self, dual: Floats, share: Floats, target: Floats) -> Floats:
        return -dual * target


class Cone(NamedTuple):
    """V(u) = min Σ s, over s with  by_margin·u + by_slack·s + constant  in a cone.

    Its first entry must be at least 0, and the others lie in a second-order cone.
    """

    by_margin: list[float]
    by_slack: list[list[float]]
    constant: list[float]


class Smooth(Loss):
    """V(u) of the margin u = y·score: straight up to `bend`, then curving down towards zero."""

    kind, labelled = Kind.SMOOTH, True
    bend: ClassVar[float]
    cone: ClassVar[Cone]

    @abstractmethod
    def tangents(self, margin: Floats) -> tuple[Floats, Floats]:
        """(intercept, slope) of V's tangent at each margin from `bend` on."""

    def values(self, y: Floats, errors: Floats) -> Floats:
        margin = 1.0 + y * errors
        intercept, slope = self.tangents(np.maximum(margin, self.bend))
        return intercept + slope * margin

    def slopes(self, y: Floats) -> tuple[Floats, Floats]:
        steepest = self.tangents(np.array([self.bend]))[1] * y
        return np.maximum(steepest, 0.0), np.minimum(steepest, 0.0)
