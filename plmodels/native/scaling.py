"""A problem as the kernels read it."""

from functools import cache
from itertools import combinations
from typing import NamedTuple

import numpy as np

from plmodels.losses import Floats
from plmodels.native.curves import BEND, HEIGHT
from plmodels.native.gram import Gram, new_gram
from plmodels.native.jit import HUGE
from plmodels.native.units import Units, loss_slopes
from plmodels.problem import Problem

_SHAKE = 1e-9


class LinearData(NamedTuple):
    """Row (k, i) costs up·e for e > 0 and down·e for e < 0, where e is class k's score less the target."""

    columns: Floats  # (features + 1, n); the last is the intercept's, and is zero without one
    atoms: Floats
    target: Floats
    shaken: Floats  # the targets, moved a little so that no vertex is degenerate; bounds use the true ones
    up: Floats
    down: Floats
    lower: Floats
    upper: Floats


class QuadraticData(NamedTuple):
    gram: Gram  # with the weights folded in
    moment: Floats
    total: float
    curvature: Floats  # gram − diag(curvature) is positive semidefinite
    distinctness: Floats  # the length of what the other columns leave unexplained
    lower: Floats
    upper: Floats


class Penalty(NamedTuple):
    curves: Floats  # (5, features): the fields of `Curve`
    least: Floats  # the smallest magnitude that each feature's bounds allow
    cap: int


@cache
def _atoms(penalty: str, classes: int) -> Floats:
    """The corners of the unit ball among vectors that sum to zero, one of each ± pair."""
    rising = 1 if penalty == "l1" else classes // 2
    corners = []
    for plus in combinations(range(classes), rising):
        for minus in combinations(sorted(set(range(plus[0], classes)) - set(plus)), rising):
            corner = np.zeros(classes)
            corner[list(plus)], corner[list(minus)] = 1.0, -1.0
            corners.append(corner / 2 if penalty == "l1" else corner)
    return np.array(corners)


@cache
def _shake(rows: int) -> Floats:
    return _SHAKE * np.random.default_rng(0).uniform(0.1, 1.0, rows)


def _split_diagonal(gram: Floats, ridge: Floats) -> tuple[Floats, Floats]:
    """(curvature, distinctness). Curvature is the ridge plus the largest valid multiple of distinctness²."""
    margin = 1e-12 * len(ridge)  # far above the rounding error in G and in its eigenvalues
    inverse = np.linalg.inv(gram - np.diag(ridge - margin))
    unexplained = 1.0 / np.maximum(np.abs(inverse.diagonal()), 1.0)
    root = np.sqrt(unexplained)
    largest = np.abs(np.linalg.eigvalsh(inverse * root * root[:, None])).max()
    return ridge + np.maximum(0.98 * unexplained / max(largest, 1.0) - 2.0 * margin, 0.0), root


def _linear(problem: Problem, units: Units, lower: Floats, upper: Floats) -> LinearData:
    up, down = loss_slopes(problem)
    atoms, target = np.ones((1, 1)), units.target
    if problem.multiclass:
        atoms, target = _atoms(problem.penalty, problem.scores), np.full(len(up), -1.0)
    return LinearData(units.columns, atoms, target, target + _shake(len(target)), up, down, lower, upper)


def _quadratic(problem: Problem, units: Units, lower: Floats, upper: Floats, prove: bool) -> QuadraticData:
    columns, root = units.columns[:-1], np.sqrt(problem.sample.share)
    p, n = columns.shape
    columns *= root  # in place: a wide table leaves no room for a copy
    target, ridge = units.target * root, units.ridge(problem)
    gram = new_gram(columns, ridge)
    splittable = prove and not problem.convex and gram.complete and p < n
    split = _split_diagonal(gram.rows, ridge) if splittable else (ridge, np.ones(p))
    moment, total = columns @ target, float(target @ target)
    return QuadraticData(gram, moment, total, *split, lower[:p], upper[:p])


def _curves_at_one(problem: Problem, units: Units) -> Floats:
    """The penalty's curves at λ = 1. The l2 penalty has none: it is part of G."""
    factor = problem.penalty_factor * (problem.penalty != "l2") / units.yardstick
    if problem.penalty == "scad":
        tail, height, bend, flat = 0.0, (problem.scad_a + 1) / 2, 1.0, problem.scad_a
    else:
        tail, height, bend, flat = problem.l1_share, 1 - problem.l1_share, problem.epsilon, problem.epsilon
    width = (height * factor > 0) / units.unit
    return np.array([0 * factor, tail * factor * units.unit, height * factor, bend * width, flat * width])


class Scaled:
    """The data, which is fixed, and the penalty, which `set_lambda` moves."""

    def __init__(self, problem: Problem, prove: bool) -> None:
        self.units = units = Units(problem)
        p = len(units.unit)
        lower, upper = np.full(p + 1, -HUGE), np.full(p + 1, HUGE)
        if problem.bounded:
            lower[:p], upper[:p] = np.clip(problem.box / units.unit, -HUGE, HUGE)
        self.data: LinearData | QuadraticData
        if problem.loss == "squared":
            self.data = _quadratic(problem, units, lower, upper, prove)
        else:
            self.data = _linear(problem, units, lower, upper)
        least = np.maximum(np.maximum(lower[:p], -upper[:p]), 0.0)
        cap = p if problem.max_features is None else min(problem.max_features, p)
        self.penalty = Penalty(np.zeros((5, p)), least, cap)
        self._curves_at_one = _curves_at_one(problem, units)

    def set_lambda(self, problem: Problem) -> None:
        lam, curves = problem.lam or 0.0, self.penalty.curves
        if problem.penalty == "scad":
            np.multiply(self._curves_at_one, lam, out=curves)
            curves[HEIGHT] *= lam
        else:
            curves[BEND:] = self._curves_at_one[BEND:]
            np.multiply(self._curves_at_one[:BEND], lam, out=curves[:BEND])
