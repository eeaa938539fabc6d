"""(1 − γ) min(|w| / ε, 1) + γ |w|; at ε = 0 the first term counts w ≠ 0."""

from abc import abstractmethod
from dataclasses import dataclass

from plmodels.penalties.pieces import Piece, Pieces


@dataclass(frozen=True)
class Counting(Pieces):
    """Liu and Wu's penalty, at the γ that a subclass gives."""

    epsilon: float
    takes_classes = True

    @property
    @abstractmethod
    def l1_share(self) -> float: ...

    @property
    def jump(self) -> float:
        return 0.0 if self.epsilon else 1.0 - self.l1_share

    def pieces(self) -> list[Piece]:
        gamma = self.l1_share
        if gamma == 1 or self.epsilon == 0:
            return [Piece(0.0, gamma)]
        return [Piece(0.0, (1.0 - gamma) / self.epsilon + gamma), Piece(self.epsilon, gamma)]


@dataclass(frozen=True)
class L0L1(Counting):
    gamma: float

    @property
    def l1_share(self) -> float:
        return self.gamma


PENALTY = L0L1
