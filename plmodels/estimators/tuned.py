"""Estimators that choose λ by cross-validation. docs/estimators.md describes parameters and attributes."""

from typing import Any, Self

import numpy as np
from sklearn.model_selection import check_cv
from sklearn.utils import check_random_state

from plmodels.errors import InputError
from plmodels.estimators.base import Classifier, Logistic, Regressor, SparseModel, with_parameters
from plmodels.problem import Problem
from plmodels.selection.grid import DEFAULT_COUNT
from plmodels.selection.tuning import DEFAULT_FOLDS, tune

# Less than the command's: an estimator is often fitted many times over.
DEFAULT_EFFORT = 10.0
_TUNE_OPTIONS = {
    "lambdas": DEFAULT_COUNT,
    "gammas": None,
    "rule": "min",
    "standardize": True,
    "screen": None,
    "criterion": "auto",
    "effort": DEFAULT_EFFORT,
    "solver": "auto",
    "method": "exact",
}
_PARAMETERS: dict[str, Any] = {
    "without": ("lam", "budget"),
    **_TUNE_OPTIONS,
    "cv": DEFAULT_FOLDS,
    "scoring": "error",
    "random_state": 0,
    "n_jobs": None,
}
_LOGISTIC: dict[str, Any] = {"without": ("lam", "budget", "loss"), "scoring": "loss"}


class _CrossValidated(SparseModel):
    cv: Any
    scoring: str
    random_state: Any
    n_jobs: int | None

    def _folds(self, problem: Problem, groups: Any) -> Any:
        if not isinstance(self.cv, int | float | str | np.number | None):
            return check_cv(self.cv).split(problem.X, problem.y, groups)
        if groups is not None:
            raise InputError("groups needs a splitter that uses them, such as cv=GroupKFold().")
        return DEFAULT_FOLDS if self.cv is None else self.cv

    def _seed(self) -> int:
        if isinstance(self.random_state, int | np.integer):
            return int(self.random_state)
        return int(check_random_state(self.random_state).randint(2**31 - 1))

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None, offset: Any = None) -> Self:
        problem = self._problem(X, y, sample_weight, offset, fewest_rows=2)
        tuning = tune(
            problem,
            folds=self._folds(problem, groups),
            score=self.scoring,
            merge_rows=True,
            seed=self._seed(),
            jobs=self.n_jobs,
            **{name: getattr(self, name) for name in _TUNE_OPTIONS},
        )
        self.lam_, self.gamma_, self.best_index_ = tuning.chosen.lam, tuning.chosen.gamma, tuning.best
        columns = zip(*tuning.trials, strict=True)
        self.cv_results_ = dict(zip(tuning.chosen._fields, map(np.array, columns), strict=True))
        self.selection_frequency_ = tuning.frequency
        self._adopt(tuning.solution, tuning.coef, tuning.support, "effort")
        return self


@with_parameters(loss="squared", **_PARAMETERS)
class SparseRegressorCV(Regressor, _CrossValidated):
    """`SparseRegressor` with λ, and optionally γ, chosen by cross-validation."""


@with_parameters(loss="hinge", class_weight=None, **_PARAMETERS)
class SparseSVCCV(Classifier, _CrossValidated):
    """`SparseSVC` with λ, and optionally γ, chosen by stratified cross-validation."""


@with_parameters(class_weight=None, **_PARAMETERS | _LOGISTIC)
class SparseLogisticCV(Logistic, _CrossValidated):
    """`SparseLogistic` with λ, and optionally γ, chosen by the log loss in stratified cross-validation."""
