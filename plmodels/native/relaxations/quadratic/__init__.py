"""The relaxation for squared loss: convex envelopes that borrow curvature from the Gram matrix."""

from plmodels.native.relaxations.quadratic.active_set import new
from plmodels.native.relaxations.quadratic.data import for_another_thread, prepare
from plmodels.native.relaxations.quadratic.proof import prove, savings, suspect_design
from plmodels.native.relaxations.quadratic.solver import (
    charged,
    descent_rate,
    extract,
    optimize,
    restrict,
    steepest,
    tightening_work,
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
]
