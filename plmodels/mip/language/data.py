"""A problem's numbers, as the dictionary that a rendered model is instantiated with."""

import dataclasses
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from plmodels import shape
from plmodels.aliases import Floats
from plmodels.losses import Kind
from plmodels.mip import clock
from plmodels.mip.ampl.data import class_names, responses, row_names
from plmodels.mip.ampl.translation import translate
from plmodels.mip.bounds.box import Box, response_unit
from plmodels.mip.language.custom import own_values, reads_data, template_data
from plmodels.mip.language.mesh import Mesh
from plmodels.mip.language.recipe import CONVEX_PIECES, NO_LOSS, Recipe
from plmodels.mip.language.render import Rendering
from plmodels.problem import Problem
from plmodels.tangents import Tangents

Data = dict[str, dict[Any, Any]]

# A column whose mean is this many standard deviations from zero is nearly a copy of the intercept's.
_FAR_OFF_CENTRE, _TOO_FAR_OFF_CENTRE = 3.0, 1e3
_FACTORISATION_NOISE = 1e-14


class Shift(NamedTuple):
    """What is taken off the columns and the response. The intercept absorbs it, so w is unchanged."""

    x: Floats
    y: float


def centring(problem: Problem, beyond: float = _FAR_OFF_CENTRE) -> Shift:
    """The means that lie `beyond` this many standard deviations from 0."""
    mean, spread = problem.unit_scaling
    far_y = problem.in_response_units and abs(problem.constant_score) > beyond * response_unit(problem)
    return Shift(np.where(np.abs(mean) > beyond * spread, mean, 0.0), problem.constant_score * far_y)


def needs_centring(problem: Problem) -> bool:
    """Whether solvers would fail with the intercept as a plain variable, which users find easier."""
    shift = centring(problem, _TOO_FAR_OFF_CENTRE)
    return bool(shift.y or shift.x.any())


def shift_for(problem: Problem, recipe: Recipe) -> Shift:
    return centring(problem) if recipe.centred else Shift(np.zeros(len(problem.feature_names)), 0.0)


def _scalars(**values: Any) -> Data:
    return {name: {None: value} for name, value in values.items()}


def _indexed(keys: Iterable[Any], values: Floats) -> dict[Any, float]:
    return dict(zip(keys, values.ravel().tolist(), strict=True))


def _finite(keys: Iterable[Any], values: Floats) -> dict[Any, float]:
    return {key: value for key, value in _indexed(keys, values).items() if np.isfinite(value)}


def _cells(rows: Sequence[str], X: Floats) -> dict[str, tuple[float, ...]]:
    cells = {}
    for name, values in zip(rows, X, strict=True):
        clock.check()
        cells[name] = tuple(values.tolist())
    return cells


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


def _tangent_data(problem: Problem, rows: Sequence[str], tangents: Tangents) -> Data:
    cases = [(i, k) for k in class_names(problem) for i in rows] if problem.multiclass else list(zip(rows))
    order = np.lexsort((tangents.slope, tangents.case))
    case = tangents.case[order]
    numbers = np.arange(1, len(case) + 1) - np.searchsorted(case, case)
    keys = [(*cases[each], t) for each, t in zip(case.tolist(), numbers.tolist(), strict=True)]
    return {
        **_scalars(TANGENTS=keys),
        "target": _indexed(rows, problem.targets),
        "tangent_height": _indexed(keys, tangents.height[order]),
        "tangent_slope": _indexed(keys, tangents.slope[order]),
    }


def _loss_data(problem: Problem, rows: Sequence[str], recipe: Recipe, shift: Shift, mesh: Mesh) -> Data:
    data = {"y": dict(zip(rows, responses(problem), strict=True))}
    data |= _scalars(CLASSES=class_names(problem), **dataclasses.asdict(problem.loss_function))
    if recipe.loss_part == NO_LOSS:
        return data
    if problem.loss_function.kind is Kind.SQUARED and not recipe.mod_loss:
        data |= _triangle(problem, problem.sample.X - shift.x, problem.sample.y - shift.y)
    elif mesh.tangents:
        data |= _tangent_data(problem, rows, mesh.tangents)
    return data


def _knots(problem: Problem, reach: Floats, mesh: Mesh) -> Data:
    data: Data = {"last": {}, "knot": {}, "height": {}}
    for j in shape.penalised(problem).nonzero()[0].tolist():
        name, end = (
            problem.feature_names[j],
            reach[j] if 0 < reach[j] < np.inf else 1.0,
        )  # there is always a piece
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
    share = problem.penalty_function.l1_share
    data |= _scalars(gamma=problem.gamma if share is None else share, epsilon=problem.counting_size)
    reach = np.maximum(box.reach, problem.counting_size) / (
        problem.sample.scale if recipe.own_penalty else 1.0
    )
    data["M"] = _indexed(names, reach[charged])
    if recipe.penalty_part == "piecewise" and not recipe.mod_penalty:
        data |= _knots(problem, box.reach, mesh)
    elif mesh.ratios:
        classes = class_names(problem)
        data["ratio"] = {
            (problem.feature_names[j], classes[k], t): ratio
            for (j, k), ratios in mesh.ratios.items()
            for t, ratio in enumerate(ratios.tolist(), 1)
        }
    elif recipe.penalty_part == CONVEX_PIECES:
        starts = np.append(0.0, problem.penalty_function.kinks)
        pieces = list(range(1, len(starts) + 1))
        data |= _scalars(PIECES=pieces)
        data["slope"] = _indexed(pieces, problem.penalty_function.slope_at(starts))
        data["width"] = _indexed(pieces[:-1], np.diff(starts))
    return data | _scalars(RATIOS=list(data.get("ratio", ())))


def _rule_data(problem: Problem) -> Data:
    names, counts = problem.feature_names, Counter[str]()
    data: Data = {"RULE_FEATURES": {}, "rule_weight": {}, "rule_limit": {}}
    for row in problem.rules.rows:
        counts[row.label] += 1
        label = row.label if counts[row.label] == 1 else f"{row.label} {counts[row.label]}"
        weights = {names[j]: weight for j, weight in zip(row.features, row.weights, strict=True)}
        data["RULE_FEATURES"][label], data["rule_limit"][label] = list(weights), row.limit
        data["rule_weight"] |= {(label, name): weight for name, weight in weights.items()}
    return data | _scalars(RULE_ROWS=list(data["rule_limit"]))


def _translated(problem: Problem, rendering: Rendering, box: Box) -> Data:
    mod, inside = rendering.mod, rendering.component_name
    own = own_values(problem, mod.declarations)
    variables, constraints, objectives = translate(
        mod, problem, own, mod_reach(problem, box), rendering.recipe.indicators
    )
    return _scalars(
        mod_variables=[(inside(name), members) for name, members in variables.items()],
        mod_constraints=[(inside(name), members) for name, members in constraints.items()],
        mod_objectives=[(f"mod_{role}", *form) for role, form in objectives.items()],
    )


def mod_reach(problem: Problem, box: Box) -> Floats:
    """The M of a .mod file: in the data's units, and never under ε, so that M − ε is a length."""
    return np.maximum(box.reach, problem.counting_size) / problem.sample.scale


def model_data(problem: Problem, rendering: Rendering, box: Box, mesh: Mesh) -> Data:
    sample, features, recipe = problem.sample, problem.feature_names, rendering.recipe
    rows, shift = row_names(problem), shift_for(problem, recipe)
    data = {
        **_scalars(OBS=rows, FEATURES=list(features), lam=problem.lam or 0.0, budget=problem.budget),
        **_scalars(ridge=problem.ridge, max_features=problem.max_features, y_mean=shift.y),
        "share": _indexed(rows, sample.share),
        "penalty_factor": _indexed(features, problem.penalty_factor),
        "column_scale": _indexed(features, sample.scale) if problem.standardize else {},
        "column_mean": _indexed(features, shift.x),
        "lower": _finite(features, box.lower / sample.scale),
        "upper": _finite(features, box.upper / sample.scale),
        **_penalty_data(problem, recipe, box, mesh),
        **_loss_data(problem, rows, recipe, shift, mesh),
        **({} if recipe.loss_part == NO_LOSS else {"row": _cells(rows, sample.X)}),
        **(_rule_data(problem) if recipe.rule_rows else {}),
        **(_translated(problem, rendering, box) if recipe.translated else {}),
    }
    components = {name: rendering.abstract.component(name) for name in data}
    # A user's name gets the stock data only in a block that replaces a stock one.
    fed = {
        name: data[name]
        for name, component in components.items()
        if component is not None
        and (name not in rendering.own or (reads_data(component) and rendering.blocks.keys() - {"extra"}))
    }
    return fed | template_data(rendering, problem, fed.keys())
