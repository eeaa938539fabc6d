"""scikit-learn's scorers as errors, for which lower is better. scikit-learn loads only when one is used."""

import re
import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np

from plmodels.aliases import Floats
from plmodels.errors import InputError, suggestion
from plmodels.prediction import log_probabilities, predict_labels
from plmodels.problem import Problem

# On class codes these would run, and mean nothing.
_FOR_NUMBERS = re.compile(r"r2|explained_variance|d2_absolute_error_score|neg_.*_(error|deviance)")


def known_name(score: object, own: Sequence[str]) -> str:
    from sklearn.metrics import get_scorer_names

    if (name := str(score).lower().replace("-", "_")) in get_scorer_names():
        return name
    raise InputError(
        f"Unknown score {score!r}.{suggestion(name, [*own, *get_scorer_names()])} "
        f"Choose from: {', '.join(own)}, or the name of a scikit-learn scorer.",
        "score",
    )


def measure_name(score: Any) -> str:
    if isinstance(score, str):
        return score.removeprefix("neg_").replace("_", " ")
    return getattr(score, "__name__", None) or repr(score)


def natural(score: Any, error: Any) -> Any:
    """A "neg_" scorer's error is natural as it is, and any other scorer's value is."""
    if isinstance(score, str):
        return error if score.startswith("neg_") else 1 - error
    return -error


def _error(score: Any, value: float) -> float:
    """The distance from a perfect score where that is known, so that a relative margin has a meaning."""
    return 1 - value if isinstance(score, str) and not score.startswith("neg_") else -value


class _Fitted:
    """Stands for a fitted estimator, whose scores on the held-out rows are already known."""

    def __init__(self, problem: Problem, classes: Any, X: Floats, scores: Floats) -> None:
        self._link, self._X, self._scores = problem.loss_function.link, X, scores
        self.classes_ = classes

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import Tags, TargetTags

        return Tags("regressor" if self.classes_ is None else "classifier", TargetTags(required=True))

    def decision_function(self, X: Any) -> Floats:
        if X is not self._X and not np.array_equal(X, self._X, equal_nan=True):
            raise ValueError("a scorer may ask for predictions only on the X that it is given")
        return self._scores

    def __getattr__(self, name: str) -> Any:
        """Only the logistic loss has probabilities, and scorers find out by asking."""
        if name != "predict_proba" or self._link != "logit":
            raise AttributeError(f"{type(self).__name__} has no {name}")

        def predict_proba(X: Any) -> Floats:
            return np.exp(log_probabilities(self.decision_function(X)))

        return predict_proba

    def predict(self, X: Any) -> np.ndarray:
        scores = self.decision_function(X)
        if self.classes_ is not None:
            return predict_labels(scores, self.classes_)
        return np.exp(scores) if self._link == "log" else scores


def errors(problem: Problem, score: Any, scores: Floats, X: Floats, y: Any, weight: Floats) -> list[float]:
    """One error for each fit's scores, which hold any offset."""
    from sklearn.metrics import get_scorer

    def refusal(reason: object) -> InputError:
        said = " ".join(str(reason).replace(_Fitted.__name__, f"a model of the {problem.loss} loss").split())
        name = score if isinstance(score, str) else measure_name(score)
        return InputError(
            f"The score {name} cannot be used here: {said.rstrip('.')}. Choose another.", "score"
        )

    classes = problem.classes
    if classes is None:
        y = y.astype(float)
    elif isinstance(score, str):
        if _FOR_NUMBERS.fullmatch(score):
            raise refusal("it is for a numeric response, and this one has classes")
        if np.isin(y, classes).all():  # the named scorers take the class 1 for the positive one
            y, classes = np.searchsorted(classes, y), np.arange(len(classes))
    scorer, weighted = get_scorer(score), {"sample_weight": weight} if np.ptp(weight) else {}
    try:
        with warnings.catch_warnings():
            # The sparsest candidates predict one class, and many scorers warn of that.
            warnings.simplefilter("ignore", UserWarning)
            values = [float(scorer(_Fitted(problem, classes, X, each), X, y, **weighted)) for each in scores]
    except (AttributeError, TypeError, ValueError) as error:
        raise refusal(error) from error
    if not np.isfinite(values).all():
        raise refusal("it is undefined on some held-out rows, which may be too few")
    return [_error(score, value) for value in values]
