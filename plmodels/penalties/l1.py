"""|w|; with three or more classes, Σₖ |wₖ|."""

from plmodels.penalties.l0l1 import Counting


class L1(Counting):
    l1_share, linear, norm = 1.0, True, 1


PENALTY = L1
