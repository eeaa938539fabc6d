"""Provably optimal variable selection for regression and support vector machines."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from plmodels.api import build, compare, export, path, solve
    from plmodels.errors import InputError, PlmodelsError, SolverError
    from plmodels.estimators import SparseRegressor, SparseRegressorCV, SparseSVC, SparseSVCCV
    from plmodels.formats import read
    from plmodels.problem import Problem
    from plmodels.solution import Solution

__all__ = [
    "InputError",
    "PlmodelsError",
    "Problem",
    "Solution",
    "SolverError",
    "SparseRegressor",
    "SparseRegressorCV",
    "SparseSVC",
    "SparseSVCCV",
    "build",
    "compare",
    "export",
    "path",
    "read",
    "solve",
]

# Names load on first use, so that importing the package costs nothing.
_HOMES = {
    "api": ("build", "compare", "export", "path", "solve"),
    "errors": ("InputError", "PlmodelsError", "SolverError"),
    "estimators": ("SparseRegressor", "SparseRegressorCV", "SparseSVC", "SparseSVCCV"),
    "formats": ("read",),
    "problem": ("Problem",),
    "solution": ("Solution",),
}


def __getattr__(name: str) -> Any:
    for module, names in _HOMES.items():
        if name in names:
            globals()[name] = getattr(import_module(f"plmodels.{module}"), name)
            return globals()[name]
    raise AttributeError(f"module 'plmodels' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
