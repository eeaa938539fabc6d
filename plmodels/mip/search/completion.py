"""What a user's model makes of given coefficients: hold w and b, and solve for everything else."""

import contextlib

import numpy as np

from plmodels.aliases import Floats
from plmodels.errors import NumericalError
from plmodels.mip.backends import highs
from plmodels.mip.backends.base import Task
from plmodels.mip.programs import convex
from plmodels.mip.programs.model import OBJECTIVE_SIZE
from plmodels.mip.programs.outer import Tangents
from plmodels.mip.programs.program import Program

_GAP = 1e-9
FEASIBILITY = 1e-7  # of a scaled row


def whole_solution(program: Program, seconds: float) -> Floats | None:
    """The best x for the integers that HiGHS chooses, with squares taken at their tangents; None if none."""
    x = np.zeros(len(program.cost))
    with contextlib.suppress(NumericalError):
        if program.integer.any():
            tangents = Tangents(program)
            tangents.spread(OBJECTIVE_SIZE)
            answer = highs.solve(tangents.linearised(program), Task(_GAP, seconds))
            if answer.stop == "interrupted":
                raise KeyboardInterrupt
            if answer.x is None:
                return None
            x = answer.x[: len(x)]
        optimum = convex.minimise(program.settled(x), seconds)
        if optimum is not None and program.violations(optimum.x).max(initial=0.0) <= FEASIBILITY:
            return optimum.x
    return None
