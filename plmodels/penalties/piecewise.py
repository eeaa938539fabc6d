"""The integral of the user's slopes from 0 to |w|."""

from dataclasses import dataclass
from itertools import pairwise

from plmodels.errors import InputError
from plmodels.penalties.pieces import Piece, Pieces


@dataclass(frozen=True)
class Piecewise(Pieces):
    breakpoints: tuple[float, ...] | None
    slopes: tuple[float, ...] | None
    concave = False

    def __post_init__(self) -> None:
        starts = (0.0, *(self.breakpoints or ()))
        if self.slopes is None:
            raise InputError("The piecewise penalty needs breakpoints and slopes.", "penalty")
        if len(self.slopes) != len(starts):
            message = f"{len(starts) - 1} breakpoint(s) need {len(starts)} slopes, not {len(self.slopes)}."
            raise InputError(message, "slopes")
        if any(after <= before for before, after in pairwise(starts)):
            raise InputError("The breakpoints must be positive, finite and increasing.", "breakpoints")

    def pieces(self) -> list[Piece]:
        return list(map(Piece, (0.0, *(self.breakpoints or ())), self.slopes or (), strict=True))


PENALTY = Piecewise
