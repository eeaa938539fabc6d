"""The relaxation for kinked losses: a weighted lasso as a linear program."""

from plmodels.native.relaxations.linear.data import for_another_thread, prepare
from plmodels.native.relaxations.linear.proof import prove, savings, suspect_design
from plmodels.native.relaxations.linear.solver import (
    charged,
    descent_rate,
    extract,
    new,
    optimize,
    restrict,
    steepest,
    tightening_work,
    tilt,
)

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
    "tilt",
]
