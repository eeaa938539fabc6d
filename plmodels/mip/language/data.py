"""A problem's numbers, as the dictionary that a rendered model is instantiated with."""

import dataclasses
from collections.abc import Iterable, Sequence
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from plmodels import shape
from plmodels.aliases import Floats
from plmodels.losses import Kind
from plmodels.mip.bounds.box import Box, column_moments
from plmodels.mip.language.custom import custom_data
from plmodels.mip.language.mesh import Mesh
from plmodels.mip.language.recipe import CONVEX_PIECES, COUNTING, PIECEWISE, Recipe
from plmodels.mip.language.render import Rendering
from plmodels.problem import Problem

Data = dict[str, dict[Any, Any]]

# A column whose mean is this many standard deviations from zero is nearly a copy of the intercept's.
_FAR_OFF_CENTRE = 3.0
_FACTORISATION_NOISE = 1e-14


class Shift(NamedTuple):
    """What is taken off the columns and the response. The intercept absorbs it, so w is unchanged."""

    x: Any = 0.0
    y: float = 0.0


def centring(problem: Problem) -> Shift:
    if not problem.intercept:
        return Shift()
    mean, deviation = column_moments(problem)
    sample = problem.sample
    response = 0.0 if sample.classes is not None else sample.mean_response
    return Shift(np.where(np.abs(mean) > _FAR_OFF_CENTRE * deviation, mean, 0.0), response)


def class_names(problem: Problem) -> list[str]:
    return [] if problem.classes is None else [str(label) for label in problem.classes.tolist()]


def _scalars(**values: Any) -> Data:
    return {name: {None: value} for name, value in values.items()}


def _indexed(keys: Iterable[Any], values: Floats) -> dict[Any, float]:
    return dict(zip(keys, values.ravel().tolist(), strict=True))


def _finite(keys: Iterable[Any], values: Floats) -> dict[Any, float]:
    return {key: value for key, value in _indexed(keys, values).items() if np.isfinite(value)}


def _triangle(problem: Problem, X: Floats, y: Floats) -> Data:
    """The squared loss as a QR factorisation leaves it."""
    ones = np.ones((len(y), int(problem.intercept)))
    table = np.sqrt(problem.sample.share)[:, None] * np.column_stack((ones, X, y))
    triangle = np.asarray(np.linalg.qr(table, mode="r"))
    triangle[np.abs(triangle) < _FACTORISATION_NOISE * np.linalg.norm(triangle, axis=0)] = 0.0
    rows, rest = np.split(triangle, [table.shape[1] - 1])
    terms = list(range(1, len(rows) + 1))
    cells = _indexed(product(terms, problem.feature_names), rows[:, ones.shape[1] : -1])
    return {
        **_scalars(TERMS=terms, unexplained=float(np.square(rest).sum())),
        "rotated_one": {1: float(rows[0, 0])} if problem.intercept else {},
        "rotated_x": {key: value for key, value in cells.items() if value},
        "rotated_y": _indexed(terms, rows[:, -1]),
    }


def _loss_data(problem: Problem, rows: Sequence[str], X: Floats, y: Floats, mesh: Mesh) -> Data:
    if problem.multiclass:
        labels = class_names(problem)
        return {**_scalars(CLASSES=labels), "y": {i: labels[int(k)] for i, k in zip(rows, y, strict=True)}}
    data = {"y": _indexed(rows, y), **_scalars(**dataclasses.asdict(problem.loss_function))}
    if problem.loss_function.kind is Kind.SQUARED:
        data |= _triangle(problem, X, y)
    elif mesh.margins:
        margins = zip(rows, mesh.margins, strict=True)
        touch = {(i, t): u for i, points in margins for t, u in enumerate(points.tolist(), 1)}
        data |= {**_scalars(TANGENTS=list(touch)), "touch": touch}
    return data


def _knots(problem: Problem, reach: Floats, mesh: Mesh) -> Data:
    data: Data = {"last": {}, "knot": {}, "height": {}}
    for j in shape.penalised(problem).nonzero()[0].tolist():
        name, end = problem.feature_names[j], reach[j] or 1.0  # a coefficient held at 0 still needs a piece
        knots = np.concatenate(([0.0], mesh.knots[j][mesh.knots[j] < end], [end]))
        keys = [(name, s) for s in range(len(knots))]
        data["last"][name] = len(knots) - 1
        data["knot"] |= _indexed(keys, knots)
        data["height"] |= _indexed(keys, problem.penalty_function.values(knots))
    return data


def _penalty_data(problem: Problem, recipe: Recipe, box: Box, mesh: Mesh) -> Data:
    charged = shape.penalised(problem)
    names = [name for name, pays in zip(problem.feature_names, charged, strict=True) if pays]
    data = _scalars(PENALISED=names)
    if recipe.formulation in COUNTING:
        data |= _scalars(gamma=problem.penalty_function.l1_share, epsilon=problem.epsilon)
        data["M"] = _indexed(names, np.maximum(box.reach[charged], problem.epsilon))
    elif recipe.formulation in PIECEWISE:
        data |= _knots(problem, box.reach, mesh)
    elif recipe.penalty_part == CONVEX_PIECES:
        starts = np.append(0.0, problem.penalty_function.kinks)
        pieces = list(range(1, len(starts) + 1))
        data |= _scalars(PIECES=pieces)
        data["slope"] = _indexed(pieces, problem.penalty_function.slope_at(starts))
        data["width"] = _indexed(pieces[:-1], np.diff(starts))
    return data


def model_data(problem: Problem, rendering: Rendering, box: Box, mesh: Mesh, shift: Shift) -> Data:
    sample, features = problem.sample, problem.feature_names
    rows = [problem.obs_names[i] for i in sample.rows]
    X, y = sample.standardized() - shift.x, sample.y - shift.y
    data = {
        **_scalars(OBS=rows, FEATURES=list(features), lam=problem.lam or 0.0, budget=problem.budget),
        **_scalars(ridge=problem.ridge, max_features=problem.max_features),
        "share": _indexed(rows, sample.share),
        "penalty_factor": _indexed(features, problem.penalty_factor),
        "lower": _finite(features, box.lower),
        "upper": _finite(features, box.upper),
        **_penalty_data(problem, rendering.recipe, box, mesh),
        **_loss_data(problem, rows, X, y, mesh),
        "row": dict(zip(rows, map(tuple, X.tolist()), strict=True)),
    }
    custom = custom_data(rendering, problem.extra, set(problem.obs_names) - set(rows))
    declared = {name: value for name, value in data.items() if rendering.abstract.component(name) is not None}
    return declared | custom
