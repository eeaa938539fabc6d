"""Provably optimal variable selection for regression and support vector machines."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from plmodels.api import build, compare, export, import_solution, path, read, solve, subsets
    from plmodels.errors import InputError, PlmodelsError, SolverError
    from plmodels.estimators import (
        SparseLogistic,
        SparseLogisticCV,
        SparseRegressor,
        SparseRegressorCV,
        SparseSVC,
        SparseSVCCV,
    )
    from plmodels.formats.saved import load_model, save_model
    from plmodels.problem import Problem
    from plmodels.selection import assess, exact_path, lambda_grid, rank, summarize, tune
    from plmodels.solution import Solution
    from plmodels.studies import simulate

__all__ = [
    "InputError",
    "PlmodelsError",
    "Problem",
    "Solution",
    "SolverError",
    "SparseLogistic",
    "SparseLogisticCV",
    "SparseRegressor",
    "SparseRegressorCV",
    "SparseSVC",
    "SparseSVCCV",
    "assess",
    "build",
    "compare",
    "exact_path",
    "export",
    "import_solution",
    "lambda_grid",
    "load_model",
    "path",
    "rank",
    "read",
    "save_model",
    "simulate",
    "solve",
    "subsets",
    "summarize",
    "tune",
]

# Names load on first use, so that importing the package costs nothing.
_HOMES = {
    "api": ("build", "compare", "export", "import_solution", "path", "read", "solve", "subsets"),
    "errors": ("InputError", "PlmodelsError", "SolverError"),
    "estimators": (
        "SparseLogistic",
        "SparseLogisticCV",
        "SparseRegressor",
        "SparseRegressorCV",
        "SparseSVC",
        "SparseSVCCV",
    ),
    "formats.saved": ("load_model", "save_model"),
    "problem": ("Problem",),
    "selection": ("assess", "exact_path", "lambda_grid", "rank", "summarize", "tune"),
    "solution": ("Solution",),
    "studies": ("simulate",),
}


def __getattr__(name: str) -> Any:
    for module, names in _HOMES.items():
        if name in names:
            globals()[name] = getattr(import_module(f"plmodels.{module}"), name)
            return globals()[name]
    raise AttributeError(f"module 'plmodels' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
