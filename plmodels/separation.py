"""Whether a fit's coefficients could grow for ever and keep lowering its loss, so that no optimum exists."""

from typing import Any

import numpy as np

from plmodels import shape
from plmodels.aliases import Floats, Mask
from plmodels.errors import listing
from plmodels.matrices import dense
from plmodels.problem import Problem

_FADED = 1e-3  # a case with a larger loss is not on its way to 0
_DEPENDENT = 1e-11  # a singular value, over the largest
_STRICT = 1e-6  # the least gain in the margins, of rows of length one, that is not a solver's tolerance


def _cases(problem: Problem, design: Floats, errors: Floats) -> tuple[Floats, Mask]:
    """(a row for each margin that must not fall, whether its loss has faded). The others must not move."""
    loss, y = problem.loss_function, problem.sample.y
    if not problem.multiclass:
        sign = loss.escapes(y)
        return design * np.where(sign < 0, -1, 1)[:, None], (sign != 0) & (loss.values(y, errors) < _FADED)
    own, each = y.astype(np.intp), np.eye(problem.scores)[:, 1:]  # only differences between classes count
    rows, rivals = (own[:, None] != np.arange(problem.scores)).nonzero()
    margins = design[rows, :, None] * (each[own[rows]] - each[rivals])[:, None, :]
    return margins.reshape(len(rows), -1), errors[rows, rivals] - errors.max(axis=1)[rows] < np.log(_FADED)


def _direction(margins: Floats, faded: Mask, signs: Floats) -> Floats | None:
    """One that widens some margin and narrows none. Each row of `signs` times it must not be negative."""
    held = margins[~faded]
    length = np.linalg.norm(held, axis=0)
    length = np.where(length > 0, length, np.linalg.norm(margins, axis=0) + 1e-300)
    _, values, vectors = np.linalg.svd(np.linalg.qr(np.vstack((held / length, 0 * length)), mode="r"))
    free = vectors[np.count_nonzero(values > _DEPENDENT * values.max()) :].T
    if not free.size:
        return None
    from scipy.optimize import linprog

    rows = margins[faded] / length
    rows = rows / (np.linalg.norm(rows, axis=1, keepdims=True) + 1e-300) @ free
    limits = np.vstack((rows, signs @ free))
    best = linprog(-rows.sum(axis=0), -limits, np.zeros(len(limits)), bounds=(-1, 1))
    return free @ best.x if best.success and -best.fun > _STRICT else None


def separation_note(problem: Problem, coef: Floats, intercept: Any, objective: float) -> tuple[str, ...]:
    """What to tell the user, if it is so."""
    if problem.ridge or not problem.may_separate:
        return ()
    lower, upper = problem.box
    open_ended = np.isinf([lower, upper]).all(axis=0) if problem.multiclass else np.isinf(upper - lower)
    flat = np.isinf(shape.affordable(problem, objective))
    features = (flat & open_ended & np.atleast_2d(coef).any(axis=0)).nonzero()[0]
    if not len(features):
        return ()
    # After a limit one fit stands for many sizes, and each look takes several passes over the rows.
    key = coef.tobytes(), np.asarray(intercept, float).tobytes(), features.tobytes()
    if (latest := problem.memo.get("separation")) is None or latest[0] != key:
        latest = problem.memo["separation"] = key, _note_on(problem, coef, intercept, features)
    return latest[1]


def _note_on(problem: Problem, coef: Floats, intercept: Any, features: np.ndarray) -> tuple[str, ...]:
    sample, (lower, upper) = problem.sample, problem.box
    errors = ((sample.X @ coef.T + intercept).T - problem.targets).T
    # Centring on a row that is fitted worst keeps a column exactly 0 where it is constant among such rows.
    columns = dense(sample.X[:, features])
    origin = columns[problem.row_losses(errors).argmax()] * problem.intercept
    design = np.hstack((columns - origin, np.ones((len(errors), int(problem.intercept)))))
    margins, faded = _cases(problem, design, errors)
    sides = 1.0 * np.isfinite(lower[features]) - np.isfinite(upper[features])
    signs = np.diag(np.pad(sides, (0, margins.shape[1] - len(sides))))
    if not faded.any() or (direction := _direction(margins, faded, signs)) is None:
        return ()
    size = np.abs(direction).reshape(design.shape[1], -1).max(axis=1)[: len(features)]
    names = listing([problem.feature_names[j] for j in features[size >= _STRICT * size.max()]])
    what = "the classes, or some of their rows," if problem.classes is not None else "some counts of 0"
    return (
        f"With {names}, {what} can be separated perfectly, so no finite coefficients are best and the "
        "size of these means nothing. A ridge, or any penalty that keeps growing, gives a finite answer.",
    )
