"""Penalties that are made of straight and parabolic pieces."""

import math
from abc import abstractmethod
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from plmodels.aliases import Floats
from plmodels.penalties.base import Penalty, Tail


class Piece(NamedTuple):
    """It ends where the next begins. The first starts at 0, and the last is straight."""

    start: float
    slope: float  # at its start
    decay: float = 0.0  # the rate, never negative, at which the slope falls


class Ramp(NamedTuple):
    """slope·size, plus a climb by `height`: steady up to `bend`, then ever gentler until `flat`."""

    slope: float
    height: float
    bend: float
    flat: float


class Pieces(Penalty):
    """A subclass gives only its `pieces`."""

    @abstractmethod
    def pieces(self) -> list[Piece]: ...

    @cached_property
    def _table(self) -> tuple[Floats, ...]:
        """(start, slope, decay, width) of every piece."""
        pieces = self.pieces()
        ends = [piece.start for piece in pieces[1:]] + [math.inf]
        rows = [(*piece, end - piece.start) for piece, end in zip(pieces, ends, strict=True)]
        return tuple(np.array(rows, float).T.copy())

    def values(self, size: Floats) -> Floats:
        (start, slope, decay, width), jump = self._table, self.jump
        covered = np.minimum(np.maximum(size[..., None] - start, 0.0), width)
        if self.curved:
            total = (covered * (slope - 0.5 * decay * covered)).sum(axis=-1)
        else:
            total = covered.dot(slope)
        return total + jump * (size > 0) if jump else total

    def slope_at(self, size: Floats) -> Floats:
        start, slope, decay, _ = self._table
        piece = np.searchsorted(start, size, side="right") - 1
        own = np.maximum(slope[piece] - decay[piece] * (size - start[piece]), 0.0)
        return np.where(size == 0, np.inf, own) if self.jump else own

    def reach(self, allowance: Floats) -> Floats:
        knee, offset, slope = self.tail
        if slope > 0:
            return np.maximum(knee, (allowance - offset) / slope)
        return np.where(allowance < offset * (1 - 1e-9), knee, np.inf)

    @property
    def kinks(self) -> Floats:
        return self._table[0][not self.jump :]

    @cached_property
    def tail(self) -> Tail:
        pieces, offset = self.pieces(), self.jump
        for piece, following in pairwise(pieces):
            width = following.start - piece.start
            offset += width * (piece.slope - pieces[-1].slope - 0.5 * piece.decay * width)
        return Tail(pieces[-1].start, offset, pieces[-1].slope)

    @cached_property
    def convex(self) -> bool:
        rising = all(before.slope <= after.slope for before, after in pairwise(self.pieces()))
        return rising and not self.jump and not self.curved

    @cached_property
    def curved(self) -> tuple[float, float] | None:
        spans = [(piece.start, after.start) for piece, after in pairwise(self.pieces()) if piece.decay]
        return (spans[0][0], spans[-1][1]) if spans else None

    @cached_property
    def ramp(self) -> Ramp | None:
        """The same function in the form that the native engine is quickest with, if it has that form."""
        (flat, height, slope), climb = self.tail, self.pieces()[:-1]
        bend = self.curved[0] if self.curved else flat
        if [piece.decay > 0 for piece in climb] not in ([], [False], [True], [False, True]) or height < 0:
            return None
        steady = slope + 2 * (height - self.jump) / (bend + flat) if flat else None
        if steady is not None and (self.jump or not all(math.isclose(p.slope, steady) for p in climb)):
            return None
        return Ramp(slope, height, bend, flat)
