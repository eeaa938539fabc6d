"""Estimators at one λ. docs/estimators.md describes the parameters and attributes."""

from typing import Any, Self

from plmodels import api
from plmodels.control import DEFAULT_GAP, DEFAULT_TIME_LIMIT
from plmodels.estimators.base import Classifier, Regressor, SparseModel
from plmodels.selection.fitting import merge_rows, usable

DEFAULT_LAMBDA = 0.05
_SOLVE_OPTIONS = ("solver", "method", "time_limit", "work_limit", "gap", "threads")


class _AtOneLambda(SparseModel):
    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        problem = merge_rows(self._problem(X, y, sample_weight))
        solution = usable(api.solve(problem, **{name: getattr(self, name) for name in _SOLVE_OPTIONS}))
        self._adopt(solution, solution.coef, "time_limit or work_limit")
        return self


class SparseRegressor(Regressor, _AtOneLambda):
    """Linear regression that minimises mean loss + `lam` × penalty, and proves the minimum."""

    def __init__(
        self,
        lam: float | None = DEFAULT_LAMBDA,
        *,
        loss: str = "squared",
        penalty: str = "l0l1",
        gamma: float = 0.01,
        epsilon: float = 0.01,
        fit_intercept: bool = True,
        standardize: bool = False,
        max_features: int | None = None,
        ridge: float = 0.0,
        penalty_factor: Any = None,
        lower: Any = None,
        upper: Any = None,
        quantile: float = 0.5,
        scad_a: float = 3.7,
        breakpoints: Any = None,
        slopes: Any = None,
        adaptive: bool = False,
        solver: str = "auto",
        method: str = "exact",
        time_limit: float | None = DEFAULT_TIME_LIMIT,
        work_limit: float | None = None,
        gap: float = DEFAULT_GAP,
        threads: int = 1,
    ) -> None:
        self._keep(locals())


class SparseSVC(Classifier, _AtOneLambda):
    """A linear SVM, for two or more classes, that minimises mean loss + `lam` × penalty and proves it."""

    def __init__(
        self,
        lam: float | None = DEFAULT_LAMBDA,
        *,
        loss: str = "hinge",
        penalty: str = "l0l1",
        gamma: float = 0.01,
        epsilon: float = 0.01,
        fit_intercept: bool = True,
        standardize: bool = False,
        max_features: int | None = None,
        ridge: float = 0.0,
        penalty_factor: Any = None,
        lower: Any = None,
        upper: Any = None,
        class_weight: Any = None,
        scad_a: float = 3.7,
        breakpoints: Any = None,
        slopes: Any = None,
        adaptive: bool = False,
        solver: str = "auto",
        method: str = "exact",
        time_limit: float | None = DEFAULT_TIME_LIMIT,
        work_limit: float | None = None,
        gap: float = DEFAULT_GAP,
        threads: int = 1,
    ) -> None:
        self._keep(locals())
