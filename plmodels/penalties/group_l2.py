"""(Σₖ wₖ²)^½, which drops a feature from all classes at once."""

from plmodels.penalties.supnorm import SupNorm


class GroupL2(SupNorm):
    norm = 2


PENALTY = GroupL2
