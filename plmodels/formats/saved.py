"""A fitted model as plain JSON. docs/saved-models.md defines the format.

Every later release must read every version. Add keys freely; raise the version only for a change that would
make an older reader predict wrongly.
"""

import json
from dataclasses import dataclass, field, replace
from importlib import metadata
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from plmodels import checks, matching
from plmodels.aliases import FilePath, Floats
from plmodels.errors import InputError, SolverError
from plmodels.fields import SETTINGS, Form
from plmodels.formats.atomic import replacing
from plmodels.formats.new_rows import read_rows
from plmodels.prediction import Link, Predictor
from plmodels.problem import Problem
from plmodels.solution import Solution
from plmodels.tabular.encoding import Encoding

if TYPE_CHECKING:
    from sklearn.base import BaseEstimator

FORMAT = "plmodels-model"
# A model is written in the first version that holds it.
VERSIONS = PLAIN, WITH_PRODUCTS, OF_COUNTS, IMPUTING = 1, 2, 3, 4
_LARGEST_FILE = 1 << 28
_FIT = ("status", "objective", "bound", "gap", "solver")


@dataclass(frozen=True, eq=False)
class Model(Predictor):
    """A saved model: only its selected features, in the user's units."""

    features: list[str]
    coef: Floats  # (features,), or (classes, features)
    intercept: Floats  # a scalar, or one a class
    classes: np.ndarray | None
    encoding: Encoding = field(repr=False)
    about: dict[str, Any] = field(repr=False)  # how it was fitted; no prediction depends on this
    link: Link | None = None
    has_offset: bool = False

    def _selected_columns(self, X: Any) -> Floats:
        encoding = self.encoding
        if matching.goes_by_name(X, encoding.columns):
            return matching.frame_features(X, encoding, self.features)
        return matching.new_rows(X, encoding.feature_names)[:, encoding.positions(self.features)]

    def scores(self, selected: Floats) -> Floats:
        """intercept + coef·x, for a matrix of just the model's `features`."""
        return selected @ self.coef.T + self.intercept

    def decision_function(self, X: Any) -> Floats:
        """Scores for a data frame, with columns matched by name, or a matrix of all features in order."""
        return self.scores(self._selected_columns(X))

    def predict(self, X: Any, offset: Any = None) -> np.ndarray:
        """A data frame gives the offset itself, if that came from a column."""
        if offset is None and self.encoding.offset is not None and matching.column_names(X):
            offset = read_rows(X, self.encoding, features=()).offset
        return super().predict(X, offset)


def _settings(problem: Problem) -> dict[str, Any]:
    """All but those of single rows. Of a value for each feature, only those that are not the usual one."""
    about = {}
    for name, value in problem.settings().items():
        setting = SETTINGS[name]
        if setting.form is Form.PER_FEATURE:
            pairs = zip(problem.feature_names, value.tolist(), strict=True)
            about[name] = {feature: each for feature, each in pairs if each != setting.filler}
        elif setting.names_features:
            about[name] = value
        elif setting.scalar:
            about[setting.word] = np.asarray(value).tolist()
    return about


def _version(solution: Solution, encoding: Encoding) -> int:
    if encoding.imputes:
        return IMPUTING
    if solution.link == "log":
        return OF_COUNTS
    return WITH_PRODUCTS if encoding.interactions else PLAIN


def save_model(
    path: FilePath,
    solution: Solution | BaseEstimator,
    encoding: Encoding | None = None,
    tuning: dict[str, Any] | None = None,
) -> None:
    """Write the model of a solution or a fitted estimator. The `encoding` is by default its problem's."""
    if not isinstance(solution, Solution):
        if not hasattr(solution, "solution_"):
            raise InputError(
                "save_model takes a Solution, such as tuning.solution, or a plmodels estimator that has been "
                f"fitted. This {type(solution).__name__} is neither."
            )
        solution, encoding = solution.solution_, encoding or solution.encoding_
    if not solution.found:
        raise SolverError(f"There is no model to save: the status is {solution.status}.")
    problem, figures = solution.problem, solution.to_dict()
    classes = problem.classes
    if classes is not None and classes.dtype.kind == "S":
        classes = classes.astype(str)
    if encoding is None or problem.encoding.imputes:  # only the problem knows the medians of its own rows
        encoding = problem.encoding
    document = {
        "format": FORMAT,
        "version": _version(solution, encoding),
        "link": solution.link,
        "has_offset": solution.has_offset,
        "classes": None if classes is None else classes.tolist(),
        "features": solution.selected,
        "coef": solution.coef[..., solution.support].tolist(),
        "intercept": np.asarray(solution.intercept).tolist(),
        "about": {
            "plmodels": metadata.version("plmodels"),
            **_settings(problem),
            **{name: figures[name] for name in _FIT},
            **({"replaced": solution.replaced} if solution.replaced else {}),
            "tuning": tuning,
        },
        "encoding": encoding.to_dict(),
        "numbered": isinstance(encoding.columns, checks.Numbered),
    }
    with replacing(path) as draft:
        draft.write_text(json.dumps(document, indent=1, allow_nan=False) + "\n", encoding="utf-8")


def _numbers(document: dict[str, Any], key: str, shape: tuple[int, ...]) -> Floats:
    values = np.array(document[key])
    if values.shape != shape or values.dtype.kind not in "if" or not np.isfinite(values).all():
        raise ValueError(f"{key} must hold finite numbers, in the shape {list(shape)}")
    return values.astype(float)


def _model(document: dict[str, Any]) -> Model:
    encoding, features = Encoding.from_dict(document["encoding"]), document["features"]
    if document.get("numbered") is True:  # it was fitted on columns that had no names
        encoding = replace(encoding, columns=checks.Numbered(encoding.columns))
    if not isinstance(features, list) or not set(features) <= set(encoding.feature_names):
        raise ValueError("features must list names that the encoding makes")
    classes = None if document["classes"] is None else np.array(document["classes"])
    if classes is not None and (classes.ndim != 1 or classes.dtype.kind == "O" or len(set(classes)) < 2):
        raise ValueError("classes must list two or more labels")
    per_class = (len(classes),) if classes is not None and len(classes) > 2 else ()
    coef = _numbers(document, "coef", (*per_class, len(features)))
    intercept = _numbers(document, "intercept", per_class)
    if (link := document.get("link")) not in (None, "log" if classes is None else "logit"):
        raise ValueError(f"link cannot be {link!r}")
    return Model(
        features,
        coef,
        intercept,
        classes,
        encoding,
        document.get("about", {}),
        link,
        document.get("has_offset") is True,
    )


def load_model(path: FilePath) -> Model:
    """Read a model that `save_model` wrote, in this release or an earlier one."""
    try:
        if Path(path).stat().st_size > _LARGEST_FILE:
            raise InputError(f"{path} is over {_LARGEST_FILE >> 20} MB, which is too large for a model.")
        document = json.loads(Path(path).read_bytes())
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror or error}.") from None
    except (json.JSONDecodeError, UnicodeDecodeError, RecursionError) as error:
        raise InputError(f"{path} is not a saved model: it is not JSON ({error}).") from None
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        raise InputError(f"{path} is not a saved model. `tune -o` and `solve -o` write one.")
    if document.get("version") not in VERSIONS:
        raise InputError(
            f"{path} has format version {document.get('version')!r}, and this release reads up to "
            f"version {VERSIONS[-1]}. Upgrade plmodels."
        )
    try:
        return _model(document)
    except KeyError as error:
        raise InputError(f"{path} is damaged: it has no {error}.") from None
    except (TypeError, ValueError) as error:
        raise InputError(f"{path} is damaged: {str(error).rstrip('.')}.") from None
