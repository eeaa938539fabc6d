"""What the estimators share: from scikit-learn's inputs to a Problem, and from a Solution to attributes."""

import warnings
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import Tags, compute_class_weight
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from plmodels import checks
from plmodels.aliases import Floats
from plmodels.errors import choose
from plmodels.losses import CLASSIFICATION_LOSSES, LOSSES
from plmodels.problem import Problem
from plmodels.solution import Solution, predict_labels

# The parameters that are fields of Problem under the same name. Not every estimator has them all.
_PROBLEM_FIELDS = (
    "penalty",
    "lam",
    "gamma",
    "epsilon",
    "penalty_factor",
    "lower",
    "upper",
    "max_features",
    "ridge",
    "standardize",
    "quantile",
    "scad_a",
    "breakpoints",
    "slopes",
    "adaptive",
)


class SparseModel(BaseEstimator):
    _losses: tuple[str, ...]
    loss: str
    fit_intercept: bool

    def _keep(self, arguments: dict[str, Any]) -> None:
        """Store the constructor's arguments unchanged, as scikit-learn requires."""
        for name, value in arguments.items():
            if name != "self":
                setattr(self, name, value)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def _weights(self, y: np.ndarray, sample_weight: Any) -> Any:
        return sample_weight

    def _problem(self, X: Any, y: Any, sample_weight: Any, fewest_rows: int = 1) -> Problem:
        X, y = validate_data(self, X, y, accept_sparse="csr", dtype=float, ensure_min_samples=fewest_rows)
        return Problem(
            X,
            y,
            choose("loss", self.loss, self._losses),
            weight=self._weights(y, None if sample_weight is None else np.asarray(sample_weight)),
            intercept=self.fit_intercept,
            feature_names=getattr(self, "feature_names_in_", ()),
            **{name: value for name, value in vars(self).items() if name in _PROBLEM_FIELDS},
        )

    def _adopt(self, solution: Solution, coef: Floats, remedy: str) -> None:
        self.coef_, self.intercept_ = coef, solution.intercept
        self.support_ = np.atleast_2d(coef).any(axis=0)
        self.status_, self.gap_ = solution.status, solution.gap
        self.objective_, self.bound_ = solution.objective, solution.bound
        if solution.status == "time_limit":
            message = (
                f"The model is not proved optimal: its gap is {solution.gap:.2%}. Raise {remedy} to go on."
            )
            warnings.warn(message, ConvergenceWarning, stacklevel=3)

    def _scores(self, X: Any) -> Floats:
        check_is_fitted(self)
        X = validate_data(self, X, accept_sparse="csr", dtype=float, reset=False)
        return X @ self.coef_.T + self.intercept_


class Regressor(RegressorMixin, SparseModel):
    _losses = tuple(loss for loss in LOSSES if loss not in CLASSIFICATION_LOSSES)

    def predict(self, X: Any) -> Floats:
        return self._scores(X)


class Classifier(ClassifierMixin, SparseModel):
    _losses = CLASSIFICATION_LOSSES
    class_weight: Any

    def _weights(self, y: np.ndarray, sample_weight: Any) -> Any:
        check_classification_targets(y)
        if self.class_weight is None:
            return sample_weight
        weight = checks.weights(sample_weight, len(y))
        counted = weight > 0
        classes, index = np.unique(y[counted], return_inverse=True)
        factors = compute_class_weight(
            self.class_weight, classes=classes, y=y[counted], sample_weight=weight[counted]
        )
        weight[counted] *= factors[index]
        return weight

    def _adopt(self, solution: Solution, coef: Floats, remedy: str) -> None:
        super()._adopt(solution, np.atleast_2d(coef), remedy)
        self.intercept_ = np.atleast_1d(self.intercept_)
        self.classes_ = solution.problem.classes

    def decision_function(self, X: Any) -> Floats:
        """One score a row for two classes, positive for `classes_[1]`; for more, one a row and class."""
        scores = self._scores(X)
        return scores[:, 0] if scores.shape[1] == 1 else scores

    def predict(self, X: Any) -> np.ndarray:
        return predict_labels(self.decision_function(X), self.classes_)
