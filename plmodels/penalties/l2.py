"""w²; with three or more classes, Σₖ wₖ²."""

import numpy as np

from plmodels.aliases import Floats
from plmodels.penalties.pieces import Piece, Pieces


class L2(Pieces):
    """Its pieces are what is left beside the square: nothing."""

    square, concave, takes_classes, norm = True, False, True, 2

    def pieces(self) -> list[Piece]:
        return [Piece(0.0, 0.0)]

    def values(self, size: Floats) -> Floats:
        return size * size

    def reach(self, allowance: Floats) -> Floats:
        return np.sqrt(allowance)


PENALTY = L2
