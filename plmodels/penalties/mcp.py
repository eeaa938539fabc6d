"""Zhang's minimax concave penalty: λ|w| − w² / (2a) up to aλ, then flat."""

from dataclasses import dataclass

from plmodels.penalties.pieces import Piece, Pieces


@dataclass(frozen=True)
class MCP(Pieces):
    lam: float
    mcp_a: float

    def pieces(self) -> list[Piece]:
        return [Piece(0.0, self.lam, decay=1 / self.mcp_a), Piece(self.mcp_a * self.lam, 0.0)]


PENALTY = MCP
