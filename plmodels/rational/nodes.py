"""One node of a search, settled exactly: its bound, its best point in doubles, and where to split it.

A node limits each feature's magnitude to an interval, on which the penalty is replaced by its convex hull.
Features enter the exact program only if floating point cannot show that they stay at zero.
"""

from collections.abc import Generator
from typing import Any, NamedTuple

import numpy as np
from flint import fmpq_mat

from plmodels import shape
from plmodels.accuracy import UNIT_ROUNDOFF
from plmodels.conditioning import blame_rounding
from plmodels.losses import Floats, dwd_hinges
from plmodels.problem import Problem
from plmodels.rational import active_set, dependence, numbers, rounding
from plmodels.rational.programs import Gram, Hull, Program
from plmodels.solution import Fit, fit_of

# As a split: into "the feature is zero" and "it counts towards max_features".
ZERO_OR_COUNTED = -1.0
# As the lower end of an interval: any magnitude but zero.
NONZERO = 1e-300

# Past these sizes a single step takes seconds, or gigabytes.
MOST_VARIABLES, MOST_CELLS = 400, 5_000_000
_MOST_REFINEMENTS = 60
_BATCH = 8
_BUDGET_SLACK = 2e-8


class Node(NamedTuple):
    """Magnitudes are those of w. A feature whose `high` is not positive is zero."""

    low: Floats
    high: Floats
    counted: np.ndarray


class Outcome(NamedTuple):
    bound: float
    fit: Fit | None = None
    split: tuple[int, float] | None = None  # (feature, magnitude); None if splitting cannot help
    note: str | None = None  # why the bound and the fit are apart, if they are and there is no split


def root(problem: Problem) -> Node:
    lower, upper = problem.box
    return Node(np.zeros(len(lower)), np.full(len(lower), np.inf), (lower > 0) | (upper < 0))


def around(problem: Problem, size: Floats) -> Node:
    """The node in which the zeros stay zero, and each other magnitude on its piece of the penalty."""
    ends = np.concatenate(([NONZERO], np.maximum(shape.kinks(problem), NONZERO), [np.inf]))
    piece = np.searchsorted(ends, size, side="right").clip(1)
    return Node(np.where(size > 0, ends[piece - 1], 0.0), np.where(size > 0, ends[piece], 0.0), size > 0)


def _lower_hull(sizes: Floats, values: Floats, final_slope: float) -> Hull:
    """The convex hull of points in rising order, and of a ray from the last."""
    knots, slopes, at = [], [], 0
    while at + 1 < len(sizes):
        chords = (values[at + 1 :] - values[at]) / (sizes[at + 1 :] - sizes[at])
        if chords.min() >= final_slope:
            break
        knots.append(sizes[at])
        slopes.append(max(chords.min(), 0.0))
        at += 1 + int(chords.argmin())
    if final_slope < np.inf:
        knots.append(sizes[at])
        slopes.append(final_slope)
    rises = np.diff(slopes, prepend=0.0)
    return Hull(float(values[0]), np.where(np.array(knots) > 1e-200, knots, 0.0)[rises > 0], rises[rises > 0])


class _Relaxation:
    """The state of one node's solve. `coef` has one row a class."""

    def __init__(self, problem: Problem, gram: Gram, node: Node, start: Fit, tolerance: float) -> None:
        self.problem, self.gram, self.node, self.tolerance = problem, gram, node, tolerance
        self.scale, (lower, upper) = problem.sample.scale, problem.box
        self.weight = shape.price(problem) * problem.penalty_factor
        full = problem.max_features is not None and node.counted.sum() >= problem.max_features
        reach = np.minimum(upper, -lower) if problem.multiclass else np.maximum(upper, -lower)
        self.low = np.maximum(node.low, np.maximum(lower, -upper))
        allowed = np.where(full & ~node.counted, 0.0, np.clip(node.high, 0.0, problem.big_m or np.inf))
        self.high = np.minimum(allowed, reach)
        self.lower = np.maximum(problem.lower, -allowed / self.scale)
        self.upper = np.minimum(problem.upper, allowed / self.scale)
        self.coef = np.atleast_2d(start.coef) * (self.high > 0)
        self.intercept = np.atleast_1d(start.intercept) * problem.intercept
        self.features: list[int] = (self.coef.any(axis=0) | (self.low > 0)).nonzero()[0].tolist()
        # Where tangents touch the curved functions: a row's DWD loss, and a square inside a budget.
        self.touches: dict[tuple[str, int], Floats] = {}

    def hull(self, j: int) -> Hull:
        """Feature j's charge, on the magnitude of its coefficient in the user's units."""
        problem, low, high = self.problem, self.low[j], self.high[j]
        if problem.penalty == "l2":
            touch = self.touches.get(("square", j), np.zeros(1))
            hull = Hull(0.0, (touch[1:] + touch[:-1]) / 2, 2 * np.diff(touch))
        else:
            inner = [kink for kink in shape.kinks(problem) if low < kink < high]
            sizes = np.array([low, *inner, *([high] if low < high < np.inf else [])])
            final_slope = shape.tail(problem).slope if high == np.inf else np.inf
            hull = _lower_hull(sizes, problem.penalty_values(sizes), final_slope)
        weight, scale = self.weight[j], self.scale[j]
        charged = hull.rises * weight > 0
        return Hull(weight * hull.floor, hull.knots[charged] / scale, weight * scale * hull.rises[charged])

    def _add_loss(self, program: Program) -> Generator[float, None, None]:
        problem, sample = self.problem, self.problem.sample
        if problem.loss == "squared":
            program.add_squared_loss((yield from self.gram.of(self.features)))
        elif problem.loss == "dwd":
            hinges = [dwd_hinges(self.touches.get(("row", i), np.array([0.5]))) for i in range(len(sample.y))]
            cases = np.repeat(np.arange(len(hinges)), [len(corner) for corner, _ in hinges])
            corner, slope = (np.concatenate(part) * sample.y[cases] for part in zip(*hinges, strict=True))
            slope *= -sample.share[cases]
            program.add_kinked_loss(cases, corner, np.minimum(slope, 0.0), np.maximum(slope, 0.0))
        else:
            up, down = problem.loss_slopes
            cases = (up > down).nonzero()[0]
            target = np.full(len(up), -1.0) if problem.multiclass else sample.y
            program.add_kinked_loss(cases, target[cases], down[cases], up[cases])

    def _minimize(self) -> Generator[float, None, tuple[Program, active_set.Minimum] | None]:
        """The program on the working features and its minimum; None if the budget rules the node out."""
        problem, program = self.problem, Program(self.problem, self.features)
        yield from self._add_loss(program)
        squares = shape.square_prices(problem) * self.scale**2
        for place, j in enumerate(self.features):
            program.add_square(place, squares[j])
            program.add_limits(place, self.lower[j], self.upper[j])
            program.add_charge(place, self.hull(j))
        terms = program.terms()
        least = np.tile(np.clip(0.0, self.lower, self.upper), (len(self.coef), 1))
        feasible = program.point(least, 0 * self.intercept)
        if problem.budget is not None and terms.rows[-1] @ feasible * (1 + 1e-13) > terms.kink[-1]:
            return None
        hint = program.point(np.clip(self.coef, self.lower, self.upper), self.intercept)
        natural = np.tile(problem.response_scale / problem.unit_scaling[1], (len(self.coef), 1))
        unit = np.abs(program.point(natural, np.full(len(self.coef), problem.response_scale)))
        return program, (yield from active_set.minimize(program.quadratic(), terms, unit, hint, feasible))

    def take(self, values: Floats, program: Program) -> None:
        by_class = program.classes @ values.T
        self.coef = np.zeros_like(self.coef)
        self.coef[:, self.features] = by_class[:, : len(self.features)]
        self.intercept = by_class[:, -1] if self.problem.intercept else self.intercept

    def _entering(self, program: Program, minimum: active_set.Minimum) -> list[int]:
        """Features outside the program that its multipliers may not hold at zero, the likeliest first."""
        problem, sample = self.problem, self.problem.sample
        outside = np.setdiff1d((self.high > 0).nonzero()[0], self.features)
        if not len(outside):
            return []
        if problem.loss == "squared":
            point = fmpq_mat(program.width + 1, 1, [*minimum.dual_point.entries()[: program.width], -1])
            dual = 2 * sample.share * numbers.product(np.column_stack((program.design, sample.y)), point).T
        else:
            slopes, count = minimum.multipliers[: len(program.data_rows)], len(self.coef) * len(sample.y)
            dual = np.bincount(program.data_rows, slopes, count).reshape(len(self.coef), -1)
        columns = sample.X[:, outside]
        gradient = dual @ columns
        if not problem.multiclass:
            pull = np.maximum(
                -gradient[0] * (self.upper[outside] > 0), gradient[0] * (self.lower[outside] < 0)
            )
        elif shape.norm(problem) == np.inf:
            pull = np.abs(gradient - np.median(gradient, axis=0)).sum(axis=0)
        else:
            pull = np.ptp(gradient, axis=0) / 2
        error = (
            2 * (dual.size + _MOST_REFINEMENTS) * UNIT_ROUNDOFF * (np.abs(dual).sum(axis=0) @ np.abs(columns))
        )
        slope = (self.weight * self.scale * shape.slope_below(problem, self.high))[outside]
        excess = pull + error - slope * (1.0 if problem.budget is None else minimum.multipliers[-1])
        order = np.argsort(-excess / problem.unit_scaling[1][outside], kind="stable")
        return outside[order[excess[order] > 0][: max(_BATCH, len(self.features) // 2)]].tolist()

    def _touch(self, key: tuple[str, int], first: float, points: Floats) -> None:
        near = np.outer(points[points > first], 1 + np.sqrt(self.tolerance) * np.array([-1, 0, 1]))
        self.touches[key] = np.union1d(self.touches.get(key, [first]), near[near > first])

    def _refine(self, program: Program, minimum: active_set.Minimum) -> bool:
        """Add tangents where the point undercuts a curved function. False if it hardly does."""
        problem, sample, refined = self.problem, self.problem.sample, False
        if problem.loss == "dwd":
            margins = sample.y * numbers.product(program.design, program.by_column(minimum.point))[:, 0]
            touches = (self.touches.get(("row", i), np.array([0.5])) for i in range(len(margins)))
            charged = [
                slope @ np.maximum(corner - u, 0)
                for u, (corner, slope) in zip(margins, map(dwd_hinges, touches), strict=True)
            ]
            short = problem.row_losses(sample.y * margins - sample.y) - charged
            refined = bool(sample.share @ short > self.tolerance * minimum.bound)
            for i in (short > self.tolerance * minimum.bound).nonzero()[0].tolist() if refined else ():
                self._touch(("row", i), 0.5, margins[i : i + 1])
        if problem.penalty == "l2" and problem.budget is not None:
            w = np.abs(self.coef * self.scale)
            if (w**2 @ self.weight).sum() > problem.budget * (1 + _BUDGET_SLACK):
                refined = True
                for j in self.features:  # no coefficient can pass the square root of the whole budget
                    most = np.sqrt(problem.budget / self.weight[j]) if self.weight[j] else np.inf
                    self._touch(("square", j), 0.0, np.minimum(w[:, j], most))
        return refined

    def solve(self) -> Generator[float, None, tuple[Program, active_set.Minimum] | Outcome]:
        if (
            (self.low > self.high).any()
            or (self.lower > self.upper).any()
            or self.node.counted.sum() > self.problem.cap
        ):
            return Outcome(np.inf)
        for _ in range(_MOST_REFINEMENTS):
            while True:
                width = (len(self.features) + 1) * len(self.coef)
                rows = 0 if self.problem.loss == "squared" else len(self.coef) * len(self.problem.sample.y)
                if width > MOST_VARIABLES or rows * width > MOST_CELLS:
                    return Outcome(
                        0.0,
                        note="Rounding hides the proof, and the problem is too large to settle in exact arithmetic.",
                    )
                if (solved := (yield from self._minimize())) is None:
                    return Outcome(np.inf)
                program, minimum = solved
                self.take(np.nan_to_num(numbers.doubles(program.by_column(minimum.point))), program)
                entering = self._entering(program, minimum)
                yield dependence.SECONDS_A_CELL * program.design.size + 1e-3
                if not entering:
                    break
                self.features = self.features + entering
            if not self._refine(program, minimum):
                break
        return program, minimum

    def sizes(self) -> Floats:
        return shape.magnitudes(self.problem, self.coef * self.scale)

    def shortfalls(self) -> Floats:
        """How much less than its penalty each feature is charged."""
        result, problem, sizes = np.zeros(len(self.scale)), self.problem, self.sizes()
        if shape.concave_anywhere(problem):
            true = self.weight * problem.penalty_values(sizes)
            for j in self.features:
                result[j] = true[j] - self.hull(j)(sizes[j] / self.scale[j])
            result[result <= 1e-11 * true] = 0.0
        return result

    def cut(self, j: int, size: float) -> float:
        low, high = self.low[j], self.high[j]
        kinks = shape.kinks(self.problem)
        inner = kinks[((kinks > low * (1 + 1e-12)) | (low == 0)) & (kinks < high * (1 - 1e-12))]
        return float(
            inner[-1] if len(inner) else np.clip(size, 0.8 * low + 0.2 * high, 0.2 * low + 0.8 * high)
        )

    def fit(self) -> Fit:
        coef: Any = self.coef if self.problem.multiclass else np.clip(self.coef[0], self.lower, self.upper)
        return fit_of(
            self.problem, coef + 0.0, self.intercept if self.problem.multiclass else float(self.intercept[0])
        )


class Settler:
    """Settles nodes of problems that share their data."""

    def __init__(self, problem: Problem) -> None:
        self._gram = Gram(problem)

    def settle(
        self, problem: Problem, node: Node, start: Fit, cutoff: float, tolerance: float
    ) -> Generator[float, None, Outcome]:
        """Yields nominal seconds. `start` only saves time; `tolerance` is the relative error that may remain."""
        relaxation = _Relaxation(problem, self._gram, node, start, tolerance)
        solved = yield from relaxation.solve()
        if isinstance(solved, Outcome):
            return solved
        program, minimum = solved
        bound, sizes, shortfalls = max(minimum.bound, 0.0), relaxation.sizes(), relaxation.shortfalls()
        if bound >= cutoff:
            return Outcome(bound)
        exact, priced = program.by_column(minimum.point), problem.budget is None
        importance = np.abs(relaxation.coef).max(axis=0) * problem.unit_scaling[1]
        undecided = (sizes > 0) & ~node.counted
        split = None
        if shortfalls.sum() > (tolerance * bound if priced else _BUDGET_SLACK * problem.budget):
            j = int((shortfalls * importance).argmax())
            split = j, relaxation.cut(j, sizes[j])
        elif np.count_nonzero(sizes) > problem.cap:
            split = int((importance * undecided).argmax()), ZERO_OR_COUNTED
        value = bound + shortfalls.sum() * priced
        if not np.isfinite(numbers.doubles(exact)).all() or importance.max(initial=0.0) > 1e150:
            return Outcome(bound, None, split, "The optimum's coefficients are too large for floating point.")
        relaxation.take(rounding.nearest(exact), program)
        fit = relaxation.fit()
        if value < cutoff and value * (1 + 2 * tolerance) < fit.objective < np.inf:
            inside = (relaxation.coef > relaxation.lower) & (relaxation.coef < relaxation.upper)
            movable = (inside.all(axis=0) & (sizes > 0))[relaxation.features].tolist() + [
                True
            ] * problem.intercept
            relaxation.take(
                rounding.cancelling(exact, program.design, problem.sample.share, np.array(movable, bool)),
                program,
            )
            fit = min(fit, relaxation.fit(), key=lambda each: each.objective)
        if fit.objective <= value * (1 + 5 * tolerance) or fit.objective == np.inf:
            return Outcome(bound, fit, split)
        # Doubles cannot hold this point. Its last digits are then noise, which is charged to it, and
        # a better fit may lie where one of the largest coefficients is zero.
        noise = problem.loss_error(fit.coef, fit.intercept, fit.loss)
        fit = fit._replace(objective=fit.objective + noise, loss=fit.loss + noise)
        if split is None and (huge := undecided & (importance > 1e-3 * importance.max())).any():
            split = int((importance * huge).argmax()), ZERO_OR_COUNTED
        return Outcome(bound, fit, split, blame_rounding(problem, fit.coef, fit.intercept))
