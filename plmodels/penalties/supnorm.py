"""maxₖ |wₖ|, which drops a feature from all classes at once."""

from plmodels.penalties.pieces import Piece, Pieces


class SupNorm(Pieces):
    linear = takes_classes = needs_classes = True

    def pieces(self) -> list[Piece]:
        return [Piece(0.0, 1.0)]


PENALTY = SupNorm
