"""The relaxation for smooth losses, and for kinked ones with a ridge or a Euclidean norm: Newton's method."""

from plmodels.native.relaxations.newton.data import for_another_thread, prepare
from plmodels.native.relaxations.newton.point import (
    charged,
    descent_rate,
    extract,
    new,
    restrict,
    steepest,
    tightening_work,
)
from plmodels.native.relaxations.newton.proof import prove, savings, suspect_design
from plmodels.native.relaxations.newton.solver import optimize

__all__ = [
    "charged",
    "descent_rate",
    "extract",
    "for_another_thread",
    "new",
    "optimize",
    "prepare",
    "prove",
    "restrict",
    "savings",
    "steepest",
    "suspect_design",
    "tightening_work",
]
