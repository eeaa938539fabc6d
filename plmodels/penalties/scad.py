"""Fan and Li's p_λ(|w|): its slope is λ up to λ, and falls steadily to 0 at aλ."""

from dataclasses import dataclass

from plmodels.penalties.pieces import Piece, Pieces


@dataclass(frozen=True)
class SCAD(Pieces):
    lam: float
    scad_a: float

    def pieces(self) -> list[Piece]:
        lam, a = self.lam, self.scad_a
        return [Piece(0.0, lam), Piece(lam, lam, decay=1 / (a - 1)), Piece(a * lam, 0.0)]


PENALTY = SCAD
