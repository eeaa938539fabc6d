"""A kinked loss as the linear relaxation reads it."""

from functools import cache
from itertools import combinations
from typing import NamedTuple

import numpy as np

from plmodels.aliases import Floats
from plmodels.native.jit import add_multiple, kernel
from plmodels.native.reference import by_reference
from plmodels.native.units import Units
from plmodels.problem import Problem

_PERTURBATION = 1e-9  # of the targets: far above rounding, so it breaks ties, and far below any gap
_LARGEST_CELL = 32.0  # a row with an outlying cell is divided down to this, and its slopes multiplied
_BLOCK = 2048  # rows whose scores stay in the cache while each column is added


@by_reference
class LinearData(NamedTuple):
    """Row (k, i) costs up·e for e > 0 and down·e for e < 0, where e is class k's score less the target."""

    columns: Floats  # (features + 1, n); the last is the intercept's, and is zero without one
    atoms: Floats
    target: Floats
    perturbed: Floats  # the targets, moved a little so that no vertex is degenerate; bounds use the true ones
    up: Floats
    down: Floats
    lower: Floats
    upper: Floats
    size: Floats  # at least each column's root mean square under the weights 1 / `lightness`
    lightness: Floats
    grain: Floats  # by column, and last the response: the size that its rounding errors are relative to


@cache
def _atoms(norm: float, classes: int) -> Floats:
    """The corners of the unit ball among vectors that sum to zero, one of each ± pair."""
    rising = 1 if norm == 1 else classes // 2
    corners = []
    for plus in combinations(range(classes), rising):
        for minus in combinations(sorted(set(range(plus[0], classes)) - set(plus)), rising):
            corner = np.zeros(classes)
            corner[list(plus)], corner[list(minus)] = 1.0, -1.0
            corners.append(corner / 2 if norm == 1 else corner)
    return np.array(corners)


@cache
def _perturbation(rows: int) -> Floats:
    return _PERTURBATION * np.random.default_rng(0).uniform(0.1, 1.0, rows)


def prepare(problem: Problem, units: Units, lower: Floats, upper: Floats, prove: bool) -> LinearData:
    (up, down), columns, share = problem.loss_slopes, units.columns, problem.sample.share
    atoms, target, shrink = np.ones((1, 1)), units.target, np.ones(len(share))
    if len(outlying := (units.column_size > _LARGEST_CELL).nonzero()[0]):
        largest = np.abs(columns[outlying]).max(axis=0)
        shrink = np.ldexp(1.0, -np.maximum(np.frexp(largest / _LARGEST_CELL)[1], 0))
        columns *= shrink
    lightness = shrink**2 / share
    if problem.multiclass:
        atoms, target = _atoms(problem.penalty_function.norm, problem.scores), np.full(len(up), -1.0)
        shrink, lightness = np.tile(shrink, problem.scores), np.tile(lightness, problem.scores)
    targets = (target * shrink, (target + _perturbation(len(target))) * shrink)
    sizes = (units.column_size, lightness, np.append(units.grain, units.response_grain))
    return LinearData(columns, atoms, *targets, up / shrink, down / shrink, lower, upper, *sizes)


def for_another_thread(data: LinearData) -> LinearData:
    return data


@kernel
def cell(data: LinearData, variable: int, k: int, i: int) -> float:
    """How the variable moves row i's score for class k."""
    j, atom = divmod(variable, len(data.atoms)) if len(data.atoms) > 1 else (variable, 0)
    return data.atoms[atom, k] * data.columns[j, i]


@kernel
def add_scores(data: LinearData, coef: Floats, size: Floats, scores: Floats) -> float:
    """Of the features that have a size, with one row of coefficients a class. Returns the cells read."""
    n, cells = data.columns.shape[1], 0
    for start in range(0, n, _BLOCK):
        count = min(_BLOCK, n - start)
        for j in range(len(size)):
            for k in range(len(coef) if size[j] > 0.0 else 0):
                add_multiple(scores[k * n + start :], coef[k, j], data.columns[j, start:], count)
                cells += count
    return float(cells)
