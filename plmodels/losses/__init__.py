"""The losses, one file each. docs/architecture.md says how to add one."""

from functools import cache
from importlib import import_module

from plmodels.losses.base import Kind, Loss, Smooth

__all__ = ["LOSSES", "Kind", "Loss", "Smooth", "loss_type"]

LOSSES = (
    *("hinge", "logistic", "squared-hinge", "exponential", "dwd"),
    *("squared", "absolute", "quantile", "huber", "poisson"),
)


@cache
def loss_type(name: str) -> type[Loss]:
    return import_module(f"{__name__}.{name.replace('-', '_')}").LOSS
