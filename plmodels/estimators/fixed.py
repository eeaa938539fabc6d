"""Estimators at one λ. docs/estimators.md describes the parameters and attributes."""

from typing import Any, Self

from plmodels import api
from plmodels.control import DEFAULT_GAP, DEFAULT_TIME_LIMIT
from plmodels.estimators.base import Classifier, Logistic, Regressor, SparseModel, with_parameters
from plmodels.selection.fitting import merge_rows, usable

DEFAULT_LAMBDA = 0.05
_SOLVE_OPTIONS: dict[str, Any] = {
    "solver": "auto",
    "method": "exact",
    "time_limit": DEFAULT_TIME_LIMIT,
    "work_limit": None,
    "gap": DEFAULT_GAP,
    "threads": 1,
}


class _AtOneLambda(SparseModel):
    def fit(self, X: Any, y: Any, sample_weight: Any = None, offset: Any = None) -> Self:
        problem = merge_rows(self._problem(X, y, sample_weight, offset))
        solution = usable(api.solve(problem, **{name: getattr(self, name) for name in _SOLVE_OPTIONS}))
        self._adopt(solution, solution.coef, solution.support, "time_limit or work_limit")
        return self


@with_parameters(lam=DEFAULT_LAMBDA, loss="squared", **_SOLVE_OPTIONS)
class SparseRegressor(Regressor, _AtOneLambda):
    """Linear regression that minimises mean loss + `lam` × penalty, and proves the minimum."""


@with_parameters(lam=DEFAULT_LAMBDA, loss="hinge", class_weight=None, **_SOLVE_OPTIONS)
class SparseSVC(Classifier, _AtOneLambda):
    """A linear SVM, for two or more classes, that minimises mean loss + `lam` × penalty and proves it."""


@with_parameters(without=("loss",), lam=DEFAULT_LAMBDA, class_weight=None, **_SOLVE_OPTIONS)
class SparseLogistic(Logistic, _AtOneLambda):
    """Logistic regression for any number of classes that minimises log loss + `lam` × penalty, with proof."""
