"""1 − y f up to y f = ½, then 1 / (4 y f): distance-weighted discrimination."""

import numpy as np

from plmodels.aliases import Floats
from plmodels.losses.base import Cone, Smooth


class DWD(Smooth):
    bend = 0.5
    # V(u) = min η + t over η ≥ 0 and 4 t (u + η) ≥ 1; the cone holds (t + u + η, t − u − η, 1).
    cone = Cone([0, 1, -1, 0], [[1, 0], [1, 1], [-1, 1], [0, 0]], [0, 0, 0, 1])

    def tangents(self, margin: Floats) -> tuple[Floats, Floats]:
        return 0.5 / margin, -((0.5 / margin) ** 2)

    def conjugate_terms(self, dual: Floats, share: Floats, target: Floats) -> Floats:
        return np.sqrt(share * np.abs(dual))


LOSS = DWD
