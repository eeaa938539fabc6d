"""A node's convex relaxation, solved exactly.

A node limits each feature's magnitude to an interval, on which the penalty is replaced by its convex hull.
Features enter the exact program only if floating point cannot show that they stay at zero.
"""

from collections import defaultdict
from collections.abc import Generator
from typing import Any, Literal, NamedTuple

import numpy as np
from flint import fmpq_mat

from plmodels import shape
from plmodels.accuracy import UNIT_ROUNDOFF
from plmodels.aliases import Floats
from plmodels.losses import Kind
from plmodels.problem import Problem
from plmodels.rational import active_set, dependence, hulls, numbers
from plmodels.rational.hulls import Hull
from plmodels.rational.programs import Gram, Program
from plmodels.solution import Fit, fit_of, holding
from plmodels.tangents import Tangents

# Past these sizes a single step takes seconds, or gigabytes.
MOST_VARIABLES, MOST_CELLS = 400, 5_000_000
# A point may overspend the budget by this share: a fifth of what `verify` allows.
BUDGET_SLACK = 2e-8
_MOST_REFINEMENTS = 60  # each at least halves the distance to the optimum, or doubles a growing margin
_FEW_OUTSIDE = 60  # features: their exact inner products, made once, spare a pass over the rows at every node
_SECONDS_A_PROGRAM = 3e-3  # nominal, to state it
_FIRST_SHARE = 1e-2  # of a shortfall: what the next tangents leave of it
_NO_LOSS = 1e-18  # of a constant fit's
_BATCH = 8  # features that enter at a time, at least


class Node(NamedTuple):
    """Magnitudes are those of w. A feature whose `high` is not positive is zero."""

    low: Floats
    high: Floats
    counted: np.ndarray  # towards max_features; under rules, the feature is in


class Relaxation:
    """`coef` has one row a class. With `intercept` it is the latest point, in the user's units."""

    program: Program
    minimum: active_set.Minimum

    def __init__(self, problem: Problem, gram: Gram, node: Node, start: Fit, tolerance: float) -> None:
        self.problem, self._gram, self._tolerance = problem, gram, tolerance
        self._scale, (lower, upper) = problem.sample.scale, problem.box
        self.weight = shape.price(problem) * problem.penalty_factor
        self._held = holding(problem, node.counted)
        self._spare = problem.cap - np.count_nonzero(node.counted)
        allowed = np.clip(node.high, 0.0, problem.big_m or np.inf)
        allowed[~node.counted & (self._spare <= 0)] = 0.0
        reach = np.minimum(upper, -lower) if problem.multiclass else np.maximum(upper, -lower)
        self.low, self.high = np.maximum(node.low, np.maximum(lower, -upper)), np.minimum(allowed, reach)
        self.lower = np.maximum(problem.lower, -allowed / self._scale)
        self.upper = np.minimum(problem.upper, allowed / self._scale)
        self.coef = np.atleast_2d(start.coef) * (self.high > 0)
        self.intercept = np.atleast_1d(start.intercept) * problem.intercept
        self.features: list[int] = (self.coef.any(axis=0) | (self.low > 0)).nonzero()[0].tolist()
        # Where tangents touch the curved functions: a smooth loss, a Euclidean norm, a square in a budget.
        self._loss = problem.loss_function
        self._tangents = Tangents(problem) if self._loss.kind is Kind.SMOOTH else None
        if self._tangents and start.objective < np.inf:
            self._tangents.bracket(
                problem.exact_errors(start.coef, start.intercept), tolerance * start.objective
            )
        elif self._tangents:
            self._tangents.spread()
        self._directions: dict[int, Floats] = defaultdict(lambda: np.eye(problem.scores))
        self._squares: dict[int, Floats] = defaultdict(lambda: np.zeros(1))

    def hull(self, j: int) -> Hull:
        """Feature j's charge, on the magnitude of its coefficient in the user's units."""
        if self.problem.penalty_function.square:
            return hulls.under_square(self._squares[j]).scaled(self.weight[j], self._scale[j])
        return hulls.under_penalty(self.problem, self.low[j], self.high[j]).scaled(
            self.weight[j], self._scale[j]
        )

    def _add_loss(self) -> Generator[float]:
        problem = self.problem
        if self._loss.kind is Kind.SQUARED:
            self.program.add_squared_loss((yield from self._gram.of(self.features)))
        elif self._tangents:
            cases, kink, slope = self._tangents.kinks()
            slope = slope * self._tangents.share[cases]
            self.program.add_kinked_loss(cases, kink, np.minimum(slope, 0.0), np.maximum(slope, 0.0))
        else:
            up, down = problem.loss_slopes
            cases = (up > down).nonzero()[0]
            target = np.tile(problem.targets, problem.scores)
            self.program.add_kinked_loss(cases, target[cases], down[cases], up[cases])

    def _minimize(self) -> Generator[float, None, bool]:
        """Solve on the working features. False if the budget rules the node out."""
        problem, classes = self.problem, len(self.coef)
        program = self.program = Program(problem, self.features)
        yield from self._add_loss()
        squares = shape.square_prices(problem) * self._scale**2
        for place, j in enumerate(self.features):
            program.add_square(place, squares[j])
            program.add_limits(place, self.lower[j], self.upper[j])
            program.add_charge(place, self.hull(j), self._directions[j])
        terms = program.terms()
        feasible = program.point(
            np.tile(np.clip(0.0, self.lower, self.upper), (classes, 1)), np.zeros(classes)
        )
        if problem.budget is not None and terms.rows[-1] @ feasible * (1 + 1e-13) > terms.kink[-1]:
            return False
        hint = program.point(np.clip(self.coef, self.lower, self.upper), self.intercept)
        natural = np.tile(problem.response_scale / problem.unit_scaling[1], (classes, 1))
        unit = np.abs(program.point(natural, np.full(classes, problem.response_scale)))
        self.minimum = yield from active_set.minimize(program.quadratic(), terms, unit, hint, feasible)
        self.take(numbers.doubles(self.exact).clip(-1e200, 1e200))
        return True

    @property
    def exact(self) -> fmpq_mat:
        """The minimum: one row for each column of the program's design."""
        return self.program.by_column(self.minimum.point)

    def take(self, values: Floats) -> None:
        """Move to doubles that are laid out as `exact` is."""
        by_class = self.program.classes @ values.T
        self.coef = np.zeros_like(self.coef)
        self.coef[:, self.features] = by_class[:, : len(self.features)]
        self.intercept = by_class[:, -1] if self.problem.intercept else self.intercept

    def fit(self) -> Fit:
        if self.problem.multiclass:
            return fit_of(self.problem, self.coef + 0.0, self.intercept + 0.0, self._held)
        coef = np.clip(self.coef[0], self.lower, self.upper) + 0.0
        return fit_of(self.problem, coef, float(self.intercept[0]) + 0.0, self._held)

    def _gradients(self, outside: np.ndarray) -> Generator[float, None, tuple[Floats, Floats]]:
        """(the loss's derivative in each class's coefficient of these features, how far off it may be)."""
        program, sample, classes = self.program, self.problem.sample, len(self.coef)
        if self._loss.kind is not Kind.SQUARED:
            slopes = self.minimum.multipliers[: len(program.cases)]
            dual: Any = np.bincount(program.cases, slopes, classes * len(sample.y)).reshape(classes, -1)
        else:
            point = fmpq_mat(program.width + 1, 1, [*self.minimum.dual_point.entries()[: program.width], -1])
            if len(outside) <= _FEW_OUTSIDE:
                products, count = (
                    (yield from self._gram.of(self.features + outside.tolist())),
                    len(self.features),
                )
                design = [*range(2, 2 + count), *[1] * self.problem.intercept, 0]
                gradient = 2 * numbers.doubles(numbers.from_cells(products[2 + count :, design]) * point).T
                return gradient, 4 * UNIT_ROUNDOFF * np.abs(gradient[0])
            dual = 2 * sample.share * numbers.product(np.column_stack((program.design, sample.y)), point).T
        yield dependence.SECONDS_A_CELL * program.design.size
        columns, operations = sample.X[:, outside], dual.size + len(program.cases) + 4
        return dual @ columns, operations * UNIT_ROUNDOFF * (np.abs(dual).sum(axis=0) @ np.abs(columns))

    def _entering(self) -> Generator[float, None, list[int]]:
        """Features outside the program that its multipliers may not hold at zero, the likeliest first."""
        problem, outside = self.problem, np.setdiff1d((self.high > 0).nonzero()[0], self.features)
        if not len(outside):
            return []
        gradient, error = yield from self._gradients(outside)
        if not problem.multiclass:
            pull = np.maximum(
                -gradient[0] * (self.upper[outside] > 0), gradient[0] * (self.lower[outside] < 0)
            )
        elif problem.penalty_function.norm == np.inf:
            pull = np.abs(gradient - np.median(gradient, axis=0)).sum(axis=0)
        elif problem.penalty_function.euclidean:
            pull = np.linalg.norm(gradient - gradient.mean(axis=0), axis=0)
        else:
            pull = np.ptp(gradient, axis=0) / 2
        slope = (self.weight * self._scale * problem.penalty_function.slope_below(self.high))[outside]
        excess = pull + error - slope * (1.0 if problem.budget is None else self.minimum.multipliers[-1])
        order = np.argsort(-excess / problem.unit_scaling[1][outside], kind="stable")
        return outside[order[excess[order] > 0][: max(_BATCH, len(self.features) // 2)]].tolist()

    def _refine_loss(self, tangents: Tangents) -> bool:
        problem, design = self.problem, self.program.design
        if problem.multiclass:
            errors = numbers.product(design, self.exact) @ self.program.classes.T
        else:
            point = fmpq_mat(design.shape[1] + 1, 1, [*self.exact.entries(), -1])
            errors = numbers.product(np.column_stack((design, problem.targets)), point)[:, 0]
        size = max(self.minimum.bound, _NO_LOSS * problem.loss_scale)
        # Fine tangents are wasted on a point that is still far from the optimum.
        short = min(tangents.shortfall(errors), problem.loss_scale)
        if short <= self._tolerance * size:
            return False
        tangents.spread()
        return tangents.refine(errors, max(0.5 * self._tolerance * size, _FIRST_SHARE * short))

    def _refine_directions(self) -> bool:
        allowed, before = min(self._tolerance, BUDGET_SLACK), sum(map(len, self._directions.values()))
        for j in (self.weight * self.coef.any(axis=0)).nonzero()[0].tolist():
            unit = self.coef[:, j] / np.linalg.norm(self.coef[:, j])
            if (short := 1 - np.abs(self._directions[j] @ unit).max()) > allowed:
                near = unit + np.sqrt(short) / 2 * np.vstack(
                    (0 * unit, np.eye(len(unit)), -np.eye(len(unit)))
                )
                self._directions[j] = np.vstack(
                    (self._directions[j], near / np.linalg.norm(near, axis=1)[:, None])
                )
        return sum(map(len, self._directions.values())) > before

    def _refine_squares(self, budget: float) -> bool:
        w = np.abs(self.coef * self._scale)
        if (w**2 @ self.weight).sum() <= budget * (1 + BUDGET_SLACK):
            return False
        for j in (self.weight * w.any(axis=0)).nonzero()[0].tolist():
            points = np.minimum(w[:, j], np.sqrt(budget / self.weight[j]))  # none can go farther
            self._squares[j] = hulls.with_touches(self._squares[j], points, BUDGET_SLACK)
        return True

    def _refine(self) -> bool:
        """Add tangents where the point undercuts a curved function. False if it hardly does."""
        budget = self.problem.budget if self.problem.penalty_function.square else None
        loss = self._tangents is not None and self._refine_loss(self._tangents)
        norms = self.problem.penalty_function.euclidean and self._refine_directions()
        return (budget is not None and self._refine_squares(budget)) or loss or norms

    def solve(self) -> Generator[float, None, Literal["solved", "infeasible", "too large"]]:
        if (self.low > self.high).any() or (self.lower > self.upper).any() or self._spare < 0:
            return "infeasible"
        kinked, refinements = self._loss.kind is not Kind.SQUARED, 0
        while True:
            classes, rows = len(self.coef), len(self.problem.sample.y)
            width = (len(self.features) + 1) * classes + rows * bool(classes > 1 and self._tangents)
            cases = len(self._tangents.case) if self._tangents else classes * rows
            if width > MOST_VARIABLES or kinked * cases * width > MOST_CELLS:
                return "too large"
            if not (yield from self._minimize()):
                return "infeasible"
            entering = yield from self._entering()
            yield _SECONDS_A_PROGRAM
            self.features, refinements = self.features + entering, refinements + (not entering)
            if not entering and (refinements == _MOST_REFINEMENTS or not self._refine()):
                return "solved"
