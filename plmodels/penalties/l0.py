"""min(|w| / ε, 1); at ε = 0 it counts w ≠ 0."""

from plmodels.penalties.l0l1 import Counting


class L0(Counting):
    l1_share = 0.0


PENALTY = L0
