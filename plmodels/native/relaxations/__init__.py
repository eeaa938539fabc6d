"""The registry of relaxations: one folder for each kind of loss. Importing it does not load Numba."""

from importlib import import_module
from typing import TYPE_CHECKING, Any, NamedTuple

from plmodels.losses import Kind

if TYPE_CHECKING:
    from plmodels.native.relaxations.interface import Package


class Entry(NamedTuple):
    folder: str
    takes_ridge: bool

    def load(self) -> "Package":
        package: Any = import_module(f"{__name__}.{self.folder}")
        return package


REGISTRY = {
    Kind.KINKED: Entry("linear", takes_ridge=False),
    Kind.SQUARED: Entry("quadratic", takes_ridge=True),
}
