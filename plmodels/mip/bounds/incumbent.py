"""The best feasible point so far, valued by the problem itself and never by a solver."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from plmodels.aliases import Floats
from plmodels.losses import Kind
from plmodels.objective import OwnTerms
from plmodels.problem import Problem
from plmodels.solution import Candidate, to_user_units

# Half of what `verify` allows.
_BUDGET_SLACK = 5e-8
_TIE = 1e-12
_CUTS = np.append(0.0, 2.0 ** np.arange(-40, 1))


class Point(NamedTuple):
    w: Floats  # (p,), or (classes, p)
    b: Any  # a float, or one a class

    @classmethod
    def of(cls, problem: Problem, candidate: Candidate) -> Point:
        sample, coef = problem.sample, np.asarray(candidate.coef)
        return cls(coef * sample.scale, candidate.intercept + coef @ sample.center)

    @property
    def size(self) -> Floats:
        """Each feature's largest magnitude."""
        return np.abs(np.atleast_2d(self.w)).max(axis=0)


def _summing_to_zero(values: Floats) -> Floats:
    """Move each column's rounding error into its largest entry, which leaves the zeros alone."""
    result = values.copy()
    result[np.abs(values).argmax(axis=0), np.arange(values.shape[1])] -= values.sum(axis=0)
    return result


class Incumbent:
    """Under a user's model, `complete` finds what that makes of a point, or None if it forbids the point."""

    def __init__(
        self,
        problem: Problem,
        complete: Callable[[Point], OwnTerms | None] | None = None,
        own_objective: bool = False,
    ) -> None:
        self._problem, self._complete, self._own_objective = problem, complete, own_objective
        self._cuts = (
            _CUTS[_CUTS < _BUDGET_SLACK] if complete else _CUTS
        )  # more might break a user's constraints
        self.point: Point | None = None
        self.own: OwnTerms | None = None
        self.value = math.inf

    def _within_budget(self, w: Floats, budget: float) -> Floats:
        """Chords understate a curved penalty, so a model's point overspends a little until it is shrunk."""
        problem, penalty = self._problem, self._problem.penalty_function
        for cut in self._cuts:
            shrunk = np.clip(w * np.where(problem.penalty_factor > 0, 1 - cut, 1.0), *problem.box)
            if problem.penalty_factor @ penalty.values(penalty.magnitudes(shrunk)) <= budget:
                break
        return shrunk

    def offer(self, point: Point, own: OwnTerms | None = None) -> float:
        """Keep the best point yet. Returns its objective, or inf if it is seen to break a rule."""
        problem = self._problem
        w, b = np.clip(point.w, *problem.box), point.b
        if problem.multiclass:
            balanced, b = _summing_to_zero(w), _summing_to_zero(b[:, None])[:, 0]
            if (np.abs(balanced - w) > 1e-8 * np.abs(w))[np.clip(balanced, *problem.box) != balanced].any():
                return math.inf
            w = balanced
        if problem.budget is not None and problem.penalty_function.curved:
            w = self._within_budget(w, problem.budget)
        point, coefficients = Point(w, b), to_user_units(problem, w, b)
        if np.count_nonzero(point.size) > problem.cap or (
            problem.ruled and problem.rules.broken(problem.members(w, own))
        ):
            return math.inf
        value, _, penalty = problem.evaluate(*coefficients, own)
        if self._complete and own is None and (self._own_objective or self._beats(value)):
            if (own := self._complete(point)) is None:
                return math.inf
            value, _, penalty = problem.evaluate(*coefficients, own)
        if problem.budget is not None and penalty > problem.budget * (1 + _BUDGET_SLACK):
            return math.inf
        if self._beats(value):
            self.point, self.value, self.own = point, value, own
        return value

    def _beats(self, value: float) -> bool:
        return value + _TIE * abs(value) < self.value

    def offer_constants(self) -> None:
        """Try predictions that use no feature, so that even the shortest run has an answer."""
        problem, sample = self._problem, self._problem.sample
        p = len(problem.feature_names)
        if problem.multiclass:
            self.offer(Point(np.zeros((problem.scores, p)), np.zeros(problem.scores)))
            return
        constants = [problem.constant_score]
        if problem.loss_function.kind is Kind.KINKED:  # the quantile at which the two slopes balance
            up, down = problem.loss_slopes
            level = min(-down.sum() / (up - down).sum(), 1.0)
            constants.append(np.quantile(sample.y, level, weights=up - down, method="inverted_cdf"))
        for b in constants if problem.intercept else (0.0,):
            self.offer(Point(np.zeros(p), float(b)))
