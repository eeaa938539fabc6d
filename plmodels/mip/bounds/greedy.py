"""A rough fit that needs no model, for a solve that ends before its solver has an answer."""

import math
import time
from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy import optimize

from plmodels import shape
from plmodels.aliases import Floats
from plmodels.losses.base import Kinked
from plmodels.mip.bounds.box import coefficient_units, response_unit
from plmodels.mip.bounds.incumbent import Incumbent, Point
from plmodels.mip.programs.program import Indices
from plmodels.problem import Problem

_ROUNDED = 0.05  # a kink is rounded over this share of an error's natural size
_GROWTH = 0.3  # of the features that are in, the share that a step adds
_ITERATIONS = 30
_FRUITLESS_STEPS = 3
_WORTHWHILE = 1e-4  # the least relative gain that counts
_SHRINKAGES = 0.7 ** np.arange(12)  # for meeting a budget


def _loss_and_slopes(problem: Problem, scores: Floats) -> tuple[float, Floats]:
    """The mean loss, with any kink rounded, and its slope in each score. `scores` has one row a class."""
    loss: Any = problem.loss_function
    y, share = problem.sample.y, problem.sample.share
    errors = scores - problem.targets
    if isinstance(loss, Kinked):
        up, down = loss.slopes(y)
        width = _ROUNDED * problem.response_scale
        slopes = np.clip(errors / width, down, up)
        values = (slopes * (errors - width / 2 * slopes)).sum(axis=0)
    elif problem.multiclass:
        values, by_row, _ = loss.terms(y, errors.T)
        slopes = by_row.T
    else:
        (values,), slopes, _ = loss.terms(y, errors)
    return float(share @ values), share * slopes


class _Greedy:
    """Forward selection. `v` has one row a class, and holds each coefficient over its natural size."""

    def __init__(self, problem: Problem, deadline: float) -> None:
        self._problem, self._deadline = problem, deadline
        self._unit, self._score_unit = coefficient_units(problem), response_unit(problem)
        self._lower, self._upper = np.array(problem.box) / self._unit
        self._base = problem.constant_score if problem.intercept and not problem.multiclass else 0.0
        self.v = np.tile(np.clip(0.0, self._lower, self._upper), (problem.scores, 1))
        self._shift = np.zeros((problem.scores, 1))  # of the intercept

    def _columns(self, features: Indices) -> Floats:
        mean, spread = self._problem.unit_scaling
        return ((self._problem.sample.X[:, features] - mean[features]) / spread[features]).T

    def _loss(self, v: Floats, shift: Floats, columns: Floats) -> tuple[float, Floats]:
        value, slopes = _loss_and_slopes(self._problem, self._base + self._score_unit * (shift + v @ columns))
        return value, self._score_unit * slopes

    def _balanced(self, values: Floats) -> Floats:
        return values - values.mean(axis=0) if self._problem.multiclass else values

    def _prices(self) -> Floats:
        """Of each |v|: the penalty's slope where a feature is in, and its last slope where it is not."""
        problem, penalty = self._problem, self._problem.penalty_function
        size = np.abs(self.v).max(axis=0) * self._unit
        slope = np.where(size > 0, penalty.slope_at(size), penalty.tail.slope)
        price = shape.price(problem) * (problem.budget is None) / problem.scores
        return price * problem.penalty_factor * slope * self._unit

    @property
    def inside(self) -> Indices:
        return self.v.any(axis=0).nonzero()[0]

    def drop_weakest(self) -> bool:
        """False if no feature may leave."""
        free = [j for j in self.inside if self._lower[j] <= 0 <= self._upper[j]]
        if free:
            self.v[:, min(free, key=lambda j: np.abs(self.v[:, j]).max())] = 0.0
        return bool(free)

    def promising(self) -> Indices:
        """The features on which the loss pulls harder than the penalty, the strongest first."""
        problem, inside, (mean, spread) = self._problem, self.inside, self._problem.unit_scaling
        slopes = self._balanced(self._loss(self.v[:, inside], self._shift, self._columns(inside))[1])
        gradient = (slopes @ problem.sample.X - slopes.sum(axis=1, keepdims=True) * mean) / spread
        pull = np.maximum(gradient * (self._lower < 0), -gradient * (self._upper > 0)).max(axis=0)
        pull -= self._prices()
        pull[inside] = 0.0
        return np.argsort(-pull, kind="stable")[: np.count_nonzero(pull > 0)]

    def refit(self, features: Indices) -> None:
        """Over each coefficient's positive and negative part, in which the penalty's tangent is linear."""
        problem, columns, prices = self._problem, self._columns(features), self._prices()[features]
        squares, count = (shape.square_prices(problem) * self._unit**2)[features], len(features)

        def parts(x: Floats) -> tuple[Floats, Floats, Floats]:
            above, below, shift = np.split(x.reshape(problem.scores, -1), [count, 2 * count], axis=1)
            return self._balanced(above - below), above + below, self._balanced(shift)

        def objective(x: Floats) -> tuple[float, Floats]:
            v, size, shift = parts(x)
            value, slopes = self._loss(v, shift, columns)
            slopes = self._balanced(slopes)
            pull = slopes @ columns.T + 2 * squares * v
            gradient = np.hstack((prices + pull, prices - pull, slopes.sum(axis=1, keepdims=True)))
            value += float((prices * size + squares * v**2).sum())
            return value / problem.loss_scale, gradient.ravel() / problem.loss_scale

        def watch(_: Floats) -> None:
            if time.monotonic() > self._deadline:
                raise StopIteration

        lower, upper, v = self._lower[features], self._upper[features], self.v[:, features]
        free = math.inf if problem.intercept else 0.0
        least = np.append(np.maximum([lower, -upper], 0.0), -free)
        most = np.append(np.maximum([upper, -lower], 0.0), free)
        result = optimize.minimize(
            objective,
            np.hstack((np.maximum(v, 0.0), np.maximum(-v, 0.0), self._shift)).ravel(),
            method="L-BFGS-B",
            jac=True,
            bounds=optimize.Bounds(np.tile(least, problem.scores), np.tile(most, problem.scores)),
            callback=watch,
            options={"maxiter": _ITERATIONS},
        )
        self.v[:, features], _, self._shift = parts(result.x)

    def points(self) -> Iterator[Point]:
        problem, sample = self._problem, self._problem.sample
        for shrinkage in _SHRINKAGES if problem.budget is not None else (1.0,):
            w = shrinkage * self.v * self._unit
            b = self._base + self._score_unit * self._shift[:, 0]
            b = b + (w / sample.scale) @ (sample.center - problem.unit_scaling[0])
            yield Point(w, b) if problem.multiclass else Point(w[0], float(b[0]))


def rough_fit(problem: Problem, incumbent: Incumbent, seconds: float) -> None:
    """Offer fits with more and more features while they improve, then with fewer. One is made in any case."""
    deadline = time.monotonic() + seconds
    greedy, least, fruitless = _Greedy(problem, deadline), math.inf, 0
    best = greedy.v.copy()

    def improves(features: Indices) -> bool:
        nonlocal least, best
        with np.errstate(all="ignore"):  # an exponential may overflow on a trial step
            greedy.refit(features)
        if better := (value := min(map(incumbent.offer, greedy.points()))) < least * (1 - _WORTHWHILE):
            least, best = value, greedy.v.copy()
        return better

    while fruitless < _FRUITLESS_STEPS:
        inside = greedy.inside
        more = min(1 + int(_GROWTH * len(inside)), max(problem.cap - len(inside), 0))
        fruitless = 0 if improves(np.append(inside, greedy.promising()[:more])) else fruitless + 1
        if time.monotonic() > deadline:
            return
    greedy.v = best.copy()
    while time.monotonic() < deadline and greedy.drop_weakest() and improves(greedy.inside):
        pass
