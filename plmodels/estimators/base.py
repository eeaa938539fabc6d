"""What the estimators share: from scikit-learn's inputs to a Problem, and from a Solution to attributes."""

import warnings
from collections.abc import Callable
from inspect import Parameter, Signature
from typing import TYPE_CHECKING, Any

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin, is_classifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import Tags, compute_class_weight
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from plmodels import checks, matching
from plmodels.aliases import Floats, Mask
from plmodels.errors import InputError, choose
from plmodels.fields import SETTINGS, parameters
from plmodels.losses import LOSSES, loss_type
from plmodels.prediction import log_probabilities, predict_labels, predictions
from plmodels.problem import Problem
from plmodels.solution import Solution
from plmodels.tabular.applying import encoded_rows
from plmodels.tabular.table import frame_table, has_text

_SPELLING = {"intercept": "fit_intercept"}  # as scikit-learn has it
# `fit` takes the first two. A classifier has the third in scikit-learn's own, wider sense.
_NOT_SETTINGS = ("weight", "offset", "class_weight")


def _losses(labelled: bool) -> tuple[str, ...]:
    """Those of a regressor, or of a classifier that has no probabilities."""
    kinds = {name: loss_type(name) for name in LOSSES}
    return tuple(name for name, kind in kinds.items() if kind.labelled == labelled and kind.link != "logit")


def with_parameters[Estimator: SparseModel](
    *, without: tuple[str, ...] = (), **own: Any
) -> Callable[[type[Estimator]], type[Estimator]]:
    """Give an estimator its constructor: `Problem`'s settings, then its own parameters or other defaults."""

    def decorate(estimator: type[Estimator]) -> type[Estimator]:
        used = {name for loss in estimator._losses for name in parameters(loss_type(loss))}
        unused = {name for loss in LOSSES for name in parameters(loss_type(loss))} - used
        names = [name for name in SETTINGS if name not in (*unused, *without, *_NOT_SETTINGS)]
        defaults = {_SPELLING.get(name, name): SETTINGS[name].default for name in names}
        defaults |= {"impute": False, **own}
        first = [Parameter("self", Parameter.POSITIONAL_OR_KEYWORD)]
        if "lam" in defaults:
            first.append(Parameter("lam", Parameter.POSITIONAL_OR_KEYWORD, default=defaults.pop("lam")))
        rest = [Parameter(name, Parameter.KEYWORD_ONLY, default=value) for name, value in defaults.items()]
        signature = Signature(first + rest)

        def __init__(self: Any, *values: Any, **named: Any) -> None:
            given = signature.bind(self, *values, **named)
            given.apply_defaults()
            del given.arguments["self"]
            vars(self).update(given.arguments)  # unchanged, as scikit-learn requires

        __init__.__signature__ = signature  # type: ignore[attr-defined]
        estimator.__init__ = __init__  # type: ignore[method-assign]
        return estimator

    return decorate


def _refuse_masks(**parts: Any) -> None:
    """scikit-learn's checks would drop them."""
    for name, part in parts.items():
        if checks.is_masked(part):
            raise InputError(f"{name} has masked values. Fill them in, or leave those rows out.", name)


class SparseModel(BaseEstimator):
    _losses: tuple[str, ...]
    impute: bool
    method: str

    if TYPE_CHECKING:

        def __init__(self, lam: float | None = None, **parameters: Any) -> None: ...

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.input_tags.allow_nan = bool(self.impute)
        return tags

    def _weights(self, y: np.ndarray, sample_weight: Any) -> Any:
        return sample_weight

    def _validated(self, X: Any, *y: Any, text: bool, impute: bool, **options: Any) -> Any:
        """scikit-learn's checks. In a table with text they leave the cells to the encoding."""
        finite = False if text else "allow-nan" if impute else True
        kind = object if text else float
        return validate_data(
            self, X, *y, accept_sparse="csr", dtype=kind, ensure_all_finite=finite, **options
        )

    def _column_names(self) -> tuple[str, ...]:
        return checks.names("X", getattr(self, "feature_names_in_", ()), self.n_features_in_, "x")

    def _problem(
        self, X: Any, y: Any, sample_weight: Any, offset: Any, fewest_rows: int = 1, **decided: Any
    ) -> Problem:
        _refuse_masks(X=X, y=y, sample_weight=sample_weight, offset=offset)
        matching.row_labels(X=X, y=y, sample_weight=sample_weight, offset=offset)
        text = has_text(X)
        numbers, y = self._validated(X, y, text=text, impute=self.impute, ensure_min_samples=fewest_rows)
        own = vars(self) | decided
        settings = {name: own[key] for name in SETTINGS if (key := _SPELLING.get(name, name)) in own}
        loss = choose("loss", own.get("loss", self._losses[0]), self._losses)
        settings |= {"loss": loss, "offset": offset, "class_weight": None, "impute": self.impute}
        weight = self._weights(y, None if sample_weight is None else np.asarray(sample_weight))
        problem = Problem(
            X if text else numbers, y, weight=weight, feature_names=self._column_names(), **settings
        )
        self.encoding_ = problem.encoding  # of every feature, also those that tuning screens out
        self.problem_ = problem  # before equal rows are merged
        return problem

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The accuracy of a classifier, or a regressor's R²."""
        _refuse_masks(y=y, sample_weight=sample_weight)
        matching.row_labels(X=X, y=y, sample_weight=sample_weight)
        mixin = ClassifierMixin if is_classifier(self) else RegressorMixin
        return mixin.score(self, X, y, sample_weight)

    def _adopt(self, solution: Solution, coef: Floats, support: Mask, remedy: str) -> None:
        self.coef_, self.intercept_, self.support_ = coef, solution.intercept, support
        self.status_, self.gap_ = solution.status, solution.gap
        self.objective_, self.bound_ = solution.objective, solution.bound
        self.solution_, self.notes_ = solution, solution.notes
        if solution.status == "unattained":
            warnings.warn(" ".join(solution.notes), ConvergenceWarning, stacklevel=3)
        if not solution.proved and str(self.method).lower() == "exact":
            gap = f"The model is not proved optimal: its gap is {solution.gap:.2%}."
            advice = [f"Raise {remedy} to go on."] * (solution.status == "time_limit")
            warnings.warn(" ".join([gap, *advice, *solution.notes]), ConvergenceWarning, stacklevel=3)

    def _scores(self, X: Any) -> Floats:
        check_is_fitted(self)
        _refuse_masks(X=X)
        if hasattr(self, "feature_names_in_"):
            X = matching.in_order(X, self.feature_names_in_.tolist())
        encoding = self.encoding_
        text = bool(encoding.levels) or len(encoding.columns) < self.n_features_in_
        rows = self._validated(X, text=text, impute=encoding.imputes, reset=False)
        if text or encoding.imputes:
            table = frame_table(X if has_text(X) else rows, self._column_names())
            rows = encoded_rows(table, encoding, encoding.feature_names)
        return rows @ self.coef_.T + self.intercept_


class Regressor(RegressorMixin, SparseModel):
    _losses = _losses(labelled=False)
    score = SparseModel.score

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.positive_only = vars(self)["loss"] == "poisson"
        return tags

    def _adopt(self, solution: Solution, coef: Floats, support: Mask, remedy: str) -> None:
        super()._adopt(solution, coef, support, remedy)
        self._link, self._has_offset = solution.link, solution.has_offset

    def predict(self, X: Any, offset: Any = None) -> Floats:
        """Under the poisson loss, expected counts."""
        matching.row_labels(X=X, offset=offset)
        return predictions(self._scores(X), None, self._link, self._has_offset, offset)


class Classifier(ClassifierMixin, SparseModel):
    _losses = _losses(labelled=True)
    score = SparseModel.score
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

    def _adopt(self, solution: Solution, coef: Floats, support: Mask, remedy: str) -> None:
        super()._adopt(solution, np.atleast_2d(coef), support, remedy)
        self.intercept_ = np.atleast_1d(self.intercept_)
        self.classes_: Any = solution.problem.classes

    def decision_function(self, X: Any) -> Floats:
        """One score a row for two classes, positive for `classes_[1]`; for more, one a row and class."""
        scores = self._scores(X)
        return scores[:, 0] if scores.shape[1] == 1 else scores

    def predict(self, X: Any) -> np.ndarray:
        return predict_labels(self.decision_function(X), self.classes_)


class Logistic(Classifier):
    _losses = ("logistic",)

    def predict_log_proba(self, X: Any) -> Floats:
        return log_probabilities(self.decision_function(X))

    def predict_proba(self, X: Any) -> Floats:
        """One column for each of `classes_`."""
        return np.exp(self.predict_log_proba(X))
