"""The penalties, one file each. docs/architecture.md says how to add one."""

from functools import cache
from importlib import import_module

from plmodels.penalties.base import Penalty

__all__ = ["PENALTIES", "Penalty", "penalty_type"]

PENALTIES = ("l0l1", "l0", "l1", "l2", "scad", "mcp", "lq", "supnorm", "group-l2", "piecewise")


@cache
def penalty_type(name: str) -> type[Penalty]:
    return import_module(f"{__name__}.{name.replace('-', '_')}").PENALTY
