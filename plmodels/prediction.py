"""From a linear model's scores to its predictions."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np

from plmodels import checks, matching
from plmodels.aliases import Floats
from plmodels.errors import InputError
from plmodels.losses.base import Link

__all__ = ["Link", "Predictor", "log_probabilities", "predict_labels", "predictions"]


def predict_labels(scores: Floats, classes: np.ndarray) -> np.ndarray:
    return classes[scores.argmax(axis=1) if scores.ndim == 2 else (scores > 0).astype(np.intp)]


def log_probabilities(scores: Floats) -> Floats:
    """One column for each class."""
    every = scores if scores.ndim == 2 else np.column_stack((np.zeros(len(scores)), scores))
    return every - np.logaddexp.reduce(every, axis=1, keepdims=True)


def predictions(scores: Floats, classes: Any, link: Link | None, has_offset: bool, offset: Any) -> np.ndarray:
    """Labels, expected counts, or the scores themselves."""
    if offset is not None and link != "log":
        raise InputError("An offset goes with a model that was fitted with the poisson loss.", "offset")
    if offset is None and has_offset:
        raise InputError(
            "The model was fitted with an offset. Give the new rows' offset, or 0 for rates.", "offset"
        )
    if classes is not None:
        return predict_labels(scores, classes)
    if link != "log":
        return scores
    with np.errstate(over="ignore"):
        return np.exp(scores + checks.offsets(offset, len(scores)))


class Predictor(ABC):
    classes: np.ndarray | None
    link: Link | None
    has_offset: bool

    @abstractmethod
    def decision_function(self, X: Any) -> Floats: ...

    def predicted(self, scores: Floats, offset: Any = None) -> np.ndarray:
        return predictions(scores, self.classes, self.link, self.has_offset, offset)

    def predict(self, X: Any, offset: Any = None) -> np.ndarray:
        matching.row_labels(X=X, offset=offset)
        return self.predicted(self.decision_function(X), offset)

    def predict_proba(self, X: Any) -> Floats:
        """One column for each of the sorted classes."""
        if self.link != "logit":
            raise InputError("Only a model that was fitted with the logistic loss has probabilities.", "loss")
        return np.exp(log_probabilities(self.decision_function(X)))
