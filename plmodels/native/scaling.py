"""A problem as the kernels read it."""

from functools import cache
from itertools import combinations
from typing import NamedTuple

import numpy as np

from plmodels.aliases import Floats
from plmodels.native.audit import sum_error
from plmodels.native.curves import BEND, HEIGHT
from plmodels.native.gram import Gram, add_ridge, new_gram, shifted
from plmodels.native.jit import HUGE
from plmodels.native.splitting import split
from plmodels.native.units import Units
from plmodels.problem import Problem

_SHAKE = 1e-9
_LARGEST_CELL = 32.0  # a row with an outlying cell is divided down to this, and its slopes multiplied
# Below this share of the response's variance, a loss is the difference of two nearly equal sums.
_CLOSE_FIT = 1e-5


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
    size: Floats  # at least each column's root mean square under the weights 1 / `lightness`
    lightness: Floats
    grain: Floats  # by column, and last the response: the size that its rounding errors are relative to


class QuadraticData(NamedTuple):
    """The loss is total − 2 moment·u + u'Gu, where u = v − origin."""

    gram: Gram  # with the weights folded in
    origin: Floats  # zero, unless a few large coefficients explain nearly all of the response
    moment: Floats
    total: float
    length: Floats  # of each column, with its ridge
    curvature: Floats  # gram − diag(curvature) is positive semidefinite
    distinctness: Floats  # the length of what the other columns leave unexplained
    lower: Floats
    upper: Floats
    grain: Floats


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


def _linear(problem: Problem, units: Units, lower: Floats, upper: Floats) -> LinearData:
    (up, down), columns, share = problem.loss_slopes, units.columns, problem.sample.share
    atoms, target, shrink = np.ones((1, 1)), units.target, np.ones(len(share))
    if len(outlying := (units.column_size > _LARGEST_CELL).nonzero()[0]):
        largest = np.abs(columns[outlying]).max(axis=0)
        shrink = np.ldexp(1.0, -np.maximum(np.frexp(largest / _LARGEST_CELL)[1], 0))
        columns *= shrink
    lightness = shrink**2 / share
    if problem.multiclass:
        atoms, target = _atoms(problem.penalty, problem.scores), np.full(len(up), -1.0)
        shrink, lightness = np.tile(shrink, problem.scores), np.tile(lightness, problem.scores)
    targets = (target * shrink, (target + _shake(len(target))) * shrink)
    sizes = (units.column_size, lightness, np.append(units.grain, units.response_grain))
    return LinearData(columns, atoms, *targets, up / shrink, down / shrink, lower, upper, *sizes)


def _dominant_part(gram: Gram, moment: Floats, total: float) -> Floats:
    """The large coefficients of a least-squares fit, if they leave almost nothing of the response."""
    p, n = gram.columns.shape
    fit: np.ndarray = np.zeros(p)
    if gram.complete and p < n:
        fit = np.linalg.solve(shifted(gram.rows, 1e-14 * p), moment)
    elif gram.diagonal[best := np.abs(moment).argmax()] > 0:
        fit[best] = moment[best] / gram.diagonal[best]
    left = total - float(fit @ moment)
    if left > _CLOSE_FIT or np.abs(fit).sum() > 100:  # large terms that cancel would make a worse origin
        return 0 * fit
    return fit * (np.abs(fit) > 10 * np.sqrt(max(left, 1e-15)))


def _quadratic(problem: Problem, units: Units, lower: Floats, upper: Floats, prove: bool) -> QuadraticData:
    columns, share = units.columns[:-1], problem.sample.share
    (p, n), root = columns.shape, np.sqrt(share)
    if problem.intercept:
        units.centre_again(share)
    columns *= root  # in place: a wide table leaves no room for a copy
    gram, ridge = new_gram(columns), units.ridge(problem)
    curvature, distinctness = np.zeros(p), np.ones(p)
    if prove and not problem.convex and gram.complete and p < n:
        curvature, distinctness = split(problem, columns, gram.rows, sum_error(n + p))
    length = np.sqrt(gram.diagonal + ridge)
    length[gram.diagonal < 0.5] = np.hypot(
        columns[gram.diagonal < 0.5].any(axis=1), length[gram.diagonal < 0.5]
    )
    add_ridge(gram, ridge)

    target = units.target * root
    moment, total = columns @ target, float(target @ target)
    origin = _dominant_part(gram, moment, total)
    if origin.any():
        # Rounding shifts v by its last digit about the origin, which must not carry it over a limit.
        origin[
            (origin < lower[:p] + 1e-3 * np.abs(origin)) | (origin > upper[:p] - 1e-3 * np.abs(origin))
        ] = 0.0
        target = units.residuals(problem, origin) * root
        moment, total = columns @ target - ridge * origin, float(target @ target + ridge @ origin**2)
    limits = (lower[:p], upper[:p], np.append(units.grain, units.response_grain))
    return QuadraticData(gram, origin, moment, total, length, curvature + ridge, distinctness, *limits)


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
        self.problem = problem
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
        self.penalty = Penalty(np.zeros((5, p)), least, problem.cap)
        self._curves_at_one = _curves_at_one(problem, units)

    def set_lambda(self, problem: Problem) -> None:
        self.problem, lam, curves = problem, problem.lam or 0.0, self.penalty.curves
        if problem.penalty == "scad":
            np.multiply(self._curves_at_one, lam, out=curves)
            curves[HEIGHT] *= lam
        else:
            curves[BEND:] = self._curves_at_one[BEND:]
            np.multiply(self._curves_at_one[:BEND], lam, out=curves[:BEND])
