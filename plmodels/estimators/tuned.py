"""Estimators that tune themselves. docs/estimators.md describes the parameters and attributes."""

from typing import Any, ClassVar, Self

import numpy as np
from sklearn.model_selection import check_cv
from sklearn.utils import check_random_state

from plmodels import matching
from plmodels.estimators.base import Classifier, Logistic, Regressor, SparseModel, with_parameters
from plmodels.problem import Problem
from plmodels.selection.groups import GroupedFolds
from plmodels.selection.scoring import Score, natural
from plmodels.selection.tuning import DEFAULT_FOLDS, tune

# Less than the command's: an estimator is often fitted many times over.
DEFAULT_EFFORT = 10.0
_TUNE_OPTIONS = {
    "lambdas": None,
    "gammas": None,
    "rule": "auto",
    "standardize": True,
    "screen": None,
    "criterion": "auto",
    "prove": "chosen",
    "effort": None,
    "time_limit": None,
    "solver": "auto",
    "method": "exact",
}
_PARAMETERS: dict[str, Any] = {
    "without": ("lam", "budget"),
    **_TUNE_OPTIONS,
    "cv": DEFAULT_FOLDS,
    "scoring": "auto",
    "random_state": 0,
    "n_jobs": None,
}
_LOGISTIC: dict[str, Any] = {"without": ("lam", "budget", "loss")}


class _CrossValidated(SparseModel):
    # Under metadata routing, groups that reach the outer splitter must reach these folds too.
    __metadata_request__fit: ClassVar = {"groups": True}

    cv: Any
    scoring: Score
    random_state: Any
    n_jobs: int | None

    def _folds(self, problem: Problem, groups: Any) -> Any:
        if isinstance(self.cv, int | float | str | np.number | None):
            folds: Any = DEFAULT_FOLDS if self.cv is None else self.cv
            return folds if groups is None else GroupedFolds(groups, None if self.cv is None else folds)
        if isinstance(self.cv, GroupedFolds):
            return self.cv if groups is None else GroupedFolds(groups, self.cv.folds)
        return check_cv(self.cv).split(problem.X, problem.y, groups)

    def _seed(self) -> int:
        if isinstance(self.random_state, int | np.integer):
            return int(self.random_state)
        return int(check_random_state(self.random_state).randint(2**31 - 1))

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None, offset: Any = None) -> Self:
        matching.row_labels(X=X, y=y, groups=groups)
        problem = self._problem(X, y, sample_weight, offset, fewest_rows=2)
        tuning = tune(
            problem,
            folds=self._folds(problem, groups),
            score=self.scoring,
            merge_rows=True,
            usual_effort=DEFAULT_EFFORT,
            seed=self._seed(),
            jobs=self.n_jobs,
            **{name: getattr(self, name) for name in _TUNE_OPTIONS},
        )
        fitted, self.best_index_ = tuning.solution.problem, tuning.best
        self.lam_, self.epsilon_, self.penalty_ = tuning.chosen.lam, fitted.epsilon, fitted.penalty
        self.gamma_ = None if tuning.chosen.gamma is None else fitted.gamma
        columns = zip(*tuning.trials, strict=True)
        self.cv_results_ = dict(zip(tuning.chosen._fields, map(np.array, columns), strict=True))
        self.cv_results_["score"] = natural(tuning.score, self.cv_results_["score"])
        self.max_features_, self.ridge_ = fitted.max_features, fitted.ridge
        self.tuning_ = tuning
        self.selection_frequency_ = tuning.frequency
        self._adopt(tuning.solution, tuning.coef, tuning.support, "effort")
        return self


@with_parameters(loss="squared", **_PARAMETERS)
class SparseRegressorCV(Regressor, _CrossValidated):
    """`SparseRegressor` with its sparsity and shrinkage chosen by cross-validation."""


@with_parameters(loss="hinge", class_weight=None, **_PARAMETERS)
class SparseSVCCV(Classifier, _CrossValidated):
    """`SparseSVC` with its sparsity and shrinkage chosen by stratified cross-validation."""


@with_parameters(class_weight=None, **_PARAMETERS | _LOGISTIC)
class SparseLogisticCV(Logistic, _CrossValidated):
    """`SparseLogistic` with its sparsity and shrinkage chosen by the cross-validated log loss."""
